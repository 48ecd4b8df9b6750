//! Objects of our own that only add fields to one that Helm owns.

use foldhash::{HashMap, HashSet};

use super::changes::Changes;
use super::placed::Placed;
use crate::deployment::Deployment;
use crate::redact::Secrecy;

const FIELDS_STAY: &str =
    "a chart has this object too, so it stays, and nothing takes these fields off it";

impl Changes<'_> {
    /// Takes such objects out of both sides, where they would hide the chart's, and records how
    /// they differ. If the chart's comes or goes, its own change says all.
    pub fn additions(&mut self, sides: [&mut Vec<Placed>; 2], new: &Deployment) {
        let [(owned_before, was), (owned_now, is)] = sides.map(|side| {
            let owned = side.iter().filter(|own| own.owner().is_some());
            let owned: HashSet<_> = owned.map(|own| new.scopes.identity(&own.object.id)).collect();
            let is_addition = |own: &mut Placed| {
                own.by_helm.is_none() && owned.contains(&new.scopes.identity(&own.object.id))
            };
            let additions: Vec<_> =
                side.extract_if(.., is_addition).map(|own| own.object).collect();
            (owned, additions)
        });
        let mut before: HashMap<_, _> =
            was.iter().map(|own| (new.scopes.identity(&own.id), *own)).collect();
        for now in is.iter().filter(|own| owned_before.contains(&new.scopes.identity(&own.id))) {
            match before.remove(&new.scopes.identity(&now.id)) {
                Some(then) => self.object(then, now, new),
                None => {
                    _ = self.compare((&now.id).into(), [&now.id.stub(), &now.node], Secrecy::Public)
                }
            }
        }
        for then in was {
            let identity = new.scopes.identity(&then.id);
            if before.contains_key(&identity) && owned_now.contains(&identity) {
                let sides = [&then.node, &then.id.stub()];
                let change = self.compare((&then.id).into(), sides, Secrecy::Public);
                change.into_iter().for_each(|change| change.notes.push(FIELDS_STAY.to_owned()));
            }
        }
    }
}
