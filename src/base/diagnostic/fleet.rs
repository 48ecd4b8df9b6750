//! The faults of many clusters, each reported once for all that have it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Diagnostic, Diagnostics, Severity};
use crate::base::words;

/// Gathers the faults of all clusters, so that a fault that many share is reported once.
#[derive(Default)]
pub struct FleetFaults {
    faults: Vec<Diagnostic>,
    /// Keyed by severity, place and message. Each message is entered twice: as it is, and with the
    /// cluster's name taken out.
    seen: HashMap<(Severity, String, String), usize>,
}

impl FleetFaults {
    pub fn add(&mut self, region: &Arc<str>, diagnostics: Diagnostics) {
        for fault in diagnostics.all {
            let place = fault.0.span.key();
            let general = words::replace_word(&fault.0.message, region, "\0");
            let keys = [fault.0.message.clone(), general]
                .map(|message| (fault.0.severity, place.clone(), message));
            let known = keys.iter().find_map(|key| self.seen.get(key).copied());
            let index = known.unwrap_or_else(|| {
                self.faults.push(fault);
                self.faults.len() - 1
            });
            self.seen.extend(keys.map(|key| (key, index)));
            let regions = &mut self.faults[index].0.regions;
            if regions.last() != Some(region) {
                regions.push(region.clone());
            }
        }
    }

    /// The merged faults. Each lists its clusters, unless all `total` clusters have it.
    pub fn finish(mut self, total: usize) -> Diagnostics {
        for fault in &mut self.faults {
            if fault.0.regions.len() == total {
                fault.0.regions.clear();
            }
        }
        self.faults.into_iter().collect()
    }
}
