//! Tiny builders for projects with templates, tokens and charts of their own.

use serde_json::{Value, json};

use crate::support::{Outcome, Project};

/// An object of a kind with no schema, up to its `spec:` on line 4.
pub const PROBE: &str =
    "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: probe, namespace: default}\nspec:\n";
pub const PROBE_ID: &str = "example.com/v1/Probe/default/probe";

/// Stands for a value that must never be printed.
pub const SECRET: &str = "hunter2-xyz";

/// A document with an id and nothing else. Cluster scope is `""`.
pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let metadata = format!("metadata:\n  name: {name}\n  namespace: {namespace}\n");
    format!("---\napiVersion: {api_version}\nkind: {kind}\n{metadata}")
}

impl Project {
    /// The template `file`, which holds [`PROBE`] with this `spec`.
    pub fn probe(&self, file: &str, spec: &str) -> &Self {
        self.template(file, &format!("{PROBE}{spec}\n"))
    }

    #[track_caller]
    pub fn probed(&self) -> Value {
        self.synth().object(PROBE_ID)["spec"].take()
    }

    pub fn tokens(&self, tokens: Value) -> &Self {
        self.set("helmsynth.tokens", tokens)
    }

    pub fn inputs(&self, yaml: &str) -> &Self {
        self.write("inputs.yaml", yaml).set("helmsynth.inputs", json!("inputs.yaml"))
    }

    /// A catalog with one line for each release, from line 2: its name, and more flow-style keys.
    pub fn charts(&self, releases: &[(&str, &str)]) -> &Self {
        let entries = releases.iter().map(|(name, more)| {
            let source = "repo_url: 'https://charts.example.com', version: '1.0.0'";
            format!("  {name}: {{{source}, chart: {name}, namespace: {name}, {more}}}\n")
        });
        self.write("charts.yaml", format!("charts:\n{}", entries.collect::<String>()))
            .set("helmsynth.charts", json!("charts.yaml"))
    }

    pub fn validate(&self) -> Outcome {
        self.run(&["validate"])
    }

    /// Runs `finalize` with this text as `outputs.json`.
    pub fn finalize(&self, outputs: &str, to: &str) -> Outcome {
        self.write("outputs.json", outputs);
        self.run(&["finalize", "--outputs", "outputs.json", "--to", to])
    }
}

/// The string under `key` of each of `items`.
pub fn each<'a>(items: &'a [Value], key: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[key].as_str().unwrap()).collect()
}
