//! What it costs to open the charts: time against Helm alone, Helm processes, and memory.

use std::path::Path;

use crate::chart_fleet::ChartFleet;
use crate::chart_source::{Chart, Extra};
use crate::measure::{Ratio, Report, Target, Usage, medians, on_all_cores, time, usage};

const BUMPED: &str = "autoscaler";

const PLATFORM: &[Chart] = &[
    Chart { name: "monitoring", components: 12, extra: Extra::CrdFolder, names_cluster: false },
    Chart { name: "ingress", components: 6, extra: Extra::Capabilities, names_cluster: false },
    Chart { name: "database", components: 5, extra: Extra::RandomPassword, names_cluster: false },
    Chart { name: "delivery", components: 12, extra: Extra::None, names_cluster: false },
    Chart { name: "certificates", components: 8, extra: Extra::None, names_cluster: false },
    Chart { name: BUMPED, components: 6, extra: Extra::None, names_cluster: false },
    Chart { name: "balancer", components: 6, extra: Extra::None, names_cluster: true },
    Chart { name: "logs", components: 8, extra: Extra::None, names_cluster: true },
];

const LARGE: Chart =
    Chart { name: "operator", components: 4, extra: Extra::CrdTemplates, names_cluster: true };

/// The group `charts`.
pub fn speed(scratch: &Path, cores: usize, report: &mut Report) {
    let fleet = ChartFleet::new(&scratch.join("charts"), PLATFORM, 30);
    let cold_synth = || {
        time(&mut fleet.helmsynth(&["cache", "clean"]));
        // This pulls the archives again, and renders nothing.
        fleet.lock(None);
        time(&mut fleet.helmsynth(&["synth"]))
    };
    let helm_loop = || on_all_cores(fleet.helm_loop(), cores);
    let warm_check = || time(&mut fleet.helmsynth(&["check"]));
    let [synth, check, helm] = medians([&cold_synth, &warm_check, &helm_loop]);
    report.add(
        Ratio::new("helm template of each release / cold synth", helm, synth),
        Target::AtLeast(2.5),
    );
    report.add(
        Ratio::new("helm template of each release / warm check", helm, check),
        Target::AtLeast(50.0),
    );
    count_helm_runs(&fleet, report);
}

fn count_helm_runs(fleet: &ChartFleet, report: &mut Report) {
    let runs = fleet.helm_runs(&["check"]).len();
    assert!(runs > 0, "check does not ask the wrapper for its version");
    report.add_figure("Helm processes in a warm check", runs as f64, "", Target::AtMost(1.0));

    fleet.lock(Some(BUMPED));
    let runs = fleet.helm_runs(&["diff"]);
    let has =
        |args: &[String], word: &str| args.iter().any(|arg| arg.rsplit('=').next() == Some(word));
    let renders = runs.iter().filter(|args| has(args, "template"));
    let (bumped, others): (Vec<_>, Vec<_>) = renders.partition(|args| has(args, BUMPED));
    assert!(!bumped.is_empty(), "diff did not render the bumped chart: {runs:?}");
    report.add_figure(
        "renders of other charts in diff after one bump",
        others.len() as f64,
        &format!("{} of the bumped one", bumped.len()),
        Target::AtMost(0.0),
    );
}

/// The group `memory`.
pub fn memory(scratch: &Path, report: &mut Report) {
    let mut fleet = ChartFleet::new(&scratch.join("memory"), &[LARGE], 100);
    for (hydrates, what, most) in [(false, "renders", 1000.0), (true, "hydrated renders", 512.0)] {
        fleet.hydrates = hydrates;
        fleet.lock(None);
        let mut measure = |command: &str| {
            let Usage { seconds, megabytes } = usage(&mut fleet.helmsynth(&[command]), 0);
            let name = format!("peak memory of {command}, 100 {what} of 5 MB, MB");
            report.add_figure(&name, megabytes, &format!("{seconds:.1} s"), Target::AtMost(most));
        };
        measure("synth");
        measure("check");
        fleet.lock(Some(LARGE.name));
        measure("diff");
    }
}
