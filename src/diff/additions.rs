//! Objects of our own that only add fields to one that Helm owns.

use foldhash::HashMap;

use super::changes::Changes;
use crate::kube::Object;
use crate::model::{Deployment, Manifest, Placed};
use crate::redact::Secrecy;

const FIELDS_GO: &str = "a chart has this object too, so it stays, and only these fields leave it";

impl Changes<'_> {
    /// Records the changes to such objects, and removes them from both sides. Otherwise they would
    /// hide the chart's object of the same id.
    pub fn additions(&mut self, sides: [&mut Vec<Placed>; 2], new: &Deployment) {
        let scopes = &new.scopes;
        let [(_, was), (of_charts, is)] = sides.map(|side| {
            let owned = side.iter().filter(|placed| placed.owner().is_some());
            let owned: HashMap<_, _> =
                owned.map(|placed| (scopes.identity(&placed.object.id), placed.object)).collect();
            let is_addition = |placed: &mut Placed| {
                placed.by_helm.is_none() && owned.contains_key(&scopes.identity(&placed.object.id))
            };
            let additions: Vec<_> =
                side.extract_if(.., is_addition).map(|placed| placed.object).collect();
            (owned, additions)
        });
        let mut before: HashMap<_, _> =
            was.iter().map(|object| (scopes.identity(&object.id), *object)).collect();
        for now in is {
            // Only the whole object tells what the server would refuse.
            let identity = scopes.identity(&now.id);
            let Some(charts) = of_charts.get(&identity) else { continue };
            let with = |addition: &Manifest| Object {
                id: addition.id.clone(),
                node: charts.node.merged(&addition.node),
            };
            let then = before.remove(&identity).unwrap_or(charts);
            self.object(&with(then), &with(now), new);
        }
        // If the chart's object is deleted too, its own change is enough.
        for then in was {
            let identity = scopes.identity(&then.id);
            if before.contains_key(&identity) && of_charts.contains_key(&identity) {
                let sides = [&then.node, &then.id.stub()];
                let change = self.compare((&then.id).into(), sides, Secrecy::Public);
                change.into_iter().for_each(|change| change.notes.push(FIELDS_GO.to_owned()));
            }
        }
    }
}
