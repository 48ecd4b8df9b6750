//! Tells why a run takes long: a progress line on the terminal, and a note of each wait.

use std::io::{Write, stderr};
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::words;

/// All the progress lines. They are drawn only on a terminal.
static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Says what the run is about to wait for. This also shows in a log.
pub fn announce(wait: &str) {
    LINES.suspend(|| drop(writeln!(stderr(), "note: {}", words::printable(wait))));
}

/// A line that shows until it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Counts up to `total` of the things that `noun` names.
    pub fn start(label: &str, total: usize, noun: &str) -> Self {
        Self::with_template(
            format!("{label} {}", words::count(total, noun)),
            "{msg}, {pos} done, {elapsed}",
        )
    }

    /// Names one slow thing, such as a run of Helm.
    pub fn activity(what: &str) -> Self {
        Self::with_template(words::printable(what).into_owned(), "  {wide_msg}")
    }

    fn with_template(message: String, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("our own template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_message(message);
        let bar = LINES.add(bar.with_finish(ProgressFinish::AndClear));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    /// Counts one thing as done, and hands its result on.
    pub fn count<T>(&self, result: T) -> T {
        self.0.inc(1);
        result
    }
}
