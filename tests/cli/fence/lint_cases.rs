//! Tenants' repositories, each with what Argo CD and `lint` make of it.

use Verdict::{Applies, Drops, Fails, Unknown};

/// The texts are what `lint` must say.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// The sync succeeds with this many objects, and `lint` passes.
    Applies(usize),
    /// The sync fails, and `lint` exits with this code.
    Fails(i32, &'static str),
    /// The sync succeeds without the object, and `lint` exits with 1.
    Drops(&'static str),
    /// The sync succeeds, but `lint` cannot know that and exits with 2.
    Unknown(&'static str),
}

/// A name, the files by their path from the Application's folder, and the verdict.
///
/// In a path, `APP` is the Application's name. A text that starts with `-> ` is a symlink's target.
/// In any other, `NAME` is a name for that file alone, `MAP` and `ROLE` are objects up to the end
/// of their `metadata`, and `HALF` is a comment of half the size that Argo CD reads.
pub type Case = (&'static str, &'static [(&'static str, &'static str)], Verdict);

pub const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: NAME";
pub const ROLE: &str =
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: NAME";

const JSON: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "NAME"}}"#;
const SOURCE: &str = ".argocd-source.yaml";
const RECURSE: (&str, &str) = (SOURCE, "directory: {recurse: true}");
const GOOD: (&str, &str) = ("good.yaml", "MAP");
const NO_KIND: Verdict = Fails(2, "has no `kind`");
const BLACKLISTED: Verdict = Fails(1, "blacklist");
const LEAVES: Verdict = Fails(2, "links out of the repository");
const BUILT: &str = "| helmsynth lint -";

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    // The fence.
    ("deployment", &[("a.yaml", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: NAME}\nspec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}")], Applies(1)),
    ("role", &[("a.yaml", "ROLE")], BLACKLISTED),
    ("other-namespace", &[("a.yaml", "MAP\n  namespace: default")], Fails(1, "not a destination")),
    ("excluded", &[("a.yaml", "{apiVersion: v1, kind: Endpoints, metadata: {name: NAME}}")], Drops("resource.exclusions")),
    ("always-excluded", &[("a.yaml", "{apiVersion: v1, kind: Event, metadata: {name: NAME}}")], Drops("resource.exclusions")),

    // The server.
    ("host-network", &[("a.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: NAME}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}")], Fails(1, "Pod Security")),
    ("wrong-type", &[("a.yaml", "MAP\ndata: {a: 1}")], Fails(1, "string")),
    ("unknown-field", &[("a.yaml", "MAP\ndat: {a: b}")], Applies(1)),

    // Which files count.
    ("endings", &[("a.yml", "MAP"), ("b.json", JSON), (".c.yaml", "MAP"), ("d.YAML", "ROLE"), ("e.txt", "ROLE"), ("f/g.yaml", "ROLE")], Applies(3)),
    ("skip-mark", &[GOOD, ("a.yaml", "ROLE # +argocd:skip-file-rendering"), ("b.jsonnet", "// +argocd:skip-file-rendering")], Applies(1)),
    ("too-large", &[("a.yaml", "MAP\nHALF"), ("b.yaml", "MAP\nHALF")], Fails(2, "10000000 bytes")),
    ("large-but-skipped", &[("a.yaml", "MAP\nHALF"), ("b.yaml", "# +argocd:skip-file-rendering\nHALF")], Applies(1)),
    ("kustomize", &[GOOD, ("kustomization.yaml", "resources: [good.yaml]")], Unknown(BUILT)),
    ("jsonnet", &[("a.jsonnet", JSON)], Unknown(BUILT)),
    ("almost-a-chart", &[GOOD, ("MyChart.yaml", "a: b")], Fails(2, BUILT)),

    // Symlinks.
    ("link-inside", &[("a.yaml", "-> ../b.txt"), ("../b.txt", "ROLE")], BLACKLISTED),
    ("link-to-nothing", &[GOOD, ("a.yaml", "-> gone")], Applies(1)),
    ("link-out", &[GOOD, ("a.yaml", "-> ../../gone")], LEAVES),
    ("link-out-elsewhere", &[GOOD, ("../docs/a", "-> ../../gone")], LEAVES),
    ("link-absolute", &[GOOD, ("../a", "-> /gone")], LEAVES),
    ("link-never-committed", &[GOOD, ("../venv/a", "-> /gone"), ("../.gitignore", "venv")], Applies(1)),
    ("link-to-a-folder", &[GOOD, RECURSE, ("a", "-> ../b"), ("../b/c.yaml", "ROLE")], Applies(1)),
    ("folder-is-a-link", &[("../apps", "-> b"), ("../b/c.yaml", "MAP")], Drops("is a symlink")),

    // The folder's own options.
    ("recurse", &[RECURSE, ("a/.b/c.yaml", "ROLE")], BLACKLISTED),
    ("recurse-any-case", &[(SOURCE, "Directory: {Recurse: true}"), ("a/b.yaml", "ROLE")], BLACKLISTED),
    ("own-source", &[GOOD, RECURSE, (".argocd-source-APP.yaml", "directory: {recurse: false}"), ("a/b.yaml", "ROLE")], Applies(1)),
    ("anothers-source", &[GOOD, (".argocd-source-other.yaml", "helm: {}")], Applies(1)),
    ("exclude", &[GOOD, (SOURCE, "directory: {recurse: true, exclude: '{*.json,a/*}'}"), ("b/c.json", "{}"), ("a/b/c.yaml", "ROLE")], Applies(1)),
    ("include", &[(SOURCE, "directory: {recurse: true, include: '*[a-c].y?l'}"), ("a/b.yml", "MAP"), ("d.yml", "ROLE")], Applies(1)),
    ("plain-by-choice", &[GOOD, (SOURCE, "directory: {}"), ("kustomization.yaml", "resources: [gone]")], Applies(1)),
    ("helm-by-choice", &[GOOD, (SOURCE, "helm: {releaseName: a}")], Fails(2, BUILT)),
    ("source-path", &[GOOD, (SOURCE, "path: b"), ("../b/c.yaml", "ROLE")], Applies(1)),
    ("source-mistyped", &[GOOD, (SOURCE, "directory: {recurse: 'true'}")], Fails(2, "a boolean")),
    ("source-empty", &[GOOD, (SOURCE, "# nothing")], Fails(2, "is empty")),

    // JSON.
    ("renovate", &[GOOD, ("renovate.json", r#"{"extends": []}"#)], NO_KIND),
    ("json-array", &[GOOD, ("a.json", "[]")], NO_KIND),
    ("json-empty", &[GOOD, ("a.json", "")], Fails(2, "is empty")),
    ("json-items", &[GOOD, ("a.json", r#"{"items": []}"#)], Applies(1)),
    ("json-stream", &[("a.yaml", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "NAME"}} {"kind": "List", "items": []}"#)], Unknown("invalid YAML")),

    // YAML.
    ("mkdocs", &[GOOD, ("mkdocs.yml", "a: !!python/name:b.c\nd: !ENV [E]")], Applies(1)),
    ("broken-other", &[GOOD, ("a.yaml", "a: [")], Applies(1)),
    ("broken-manifest", &[("a.yaml", "MAP\ndata: [")], Fails(2, "invalid YAML")),
    ("only-a-version", &[GOOD, ("a.yaml", "apiVersion: v2\nname: a")], Applies(1)),
    ("only-a-kind", &[GOOD, ("a.yaml", "kind: Cluster")], Fails(2, "apiVersion")),
    ("nested-manifest", &[GOOD, ("values.yaml", "extra: [{apiVersion: v1, kind: Pod, metadata: {}}]")], NO_KIND),
    ("other-then-object", &[("a.yaml", "a: b\n---\nMAP")], NO_KIND),
    ("object-then-other", &[("a.yaml", "MAP\n---\na: b")], NO_KIND),
    ("empty-documents", &[("a.yaml", "---\n--- # a\nMAP\n---\nnull\n---\n"), ("b.yaml", "")], Applies(1)),
    ("text-after-dashes", &[("a.yaml", "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}}")], Fails(2, "after `---`")),
    ("directive", &[("a.yaml", "%YAML 1.1\n---\nMAP")], Fails(2, "invalid YAML")),
    ("alias-across-documents", &[("a.yaml", "MAP\ndata: &a {}\n---\nMAP-2\ndata: *a")], Fails(2, "a.yaml:")),
    ("duplicate-key", &[("a.yaml", "MAP\n  namespace: default\n  namespace: gco-jobs")], Applies(1)),
    ("duplicate-object", &[("a.yaml", "MAP\n---\nMAP")], Applies(1)),
    ("number-annotation", &[("a.yaml", "MAP\n  annotations: {a: 1}")], Fails(1, "map of strings")),
    ("boolean-label", &[("a.yaml", "MAP\n  labels: {a: yes}")], Fails(1, "map of strings")),
    ("null-annotation", &[("a.yaml", "MAP\n  annotations: {a: null}")], Fails(1, "map of strings")),
    ("null-label", &[("a.yaml", "MAP\n  labels: {a: null}")], Applies(1)),
    ("null-maps", &[("a.yaml", "MAP\n  labels:\n  annotations:")], Applies(1)),

    // Lists.
    ("null-items", &[GOOD, ("a.yaml", "{apiVersion: v1, kind: ConfigMapList, items: null}")], Applies(1)),
    ("items-of-any-kind", &[("a.yaml", "MAP\nitems: [{apiVersion: v1, kind: LimitRange, metadata: {name: NAME}}]")], BLACKLISTED),
    ("list-in-a-list", &[("a.yaml", "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: List, items: []}]}")], Fails(2, "metadata.name")),

    // Hooks.
    ("generate-name", &[("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: NAME}}")], Fails(1, "only on a hook")),
    ("hook", &[("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: NAME, annotations: {argocd.argoproj.io/hook: PreSync}}}")], Applies(1)),
    ("helm-hook", &[("a.yaml", "ROLE\n  annotations: {helm.sh/hook: 'test, pre-install'}")], BLACKLISTED),
    ("helm-test", &[GOOD, ("a.yaml", "ROLE\n  annotations: {helm.sh/hook: test}")], Applies(1)),
    ("crd-install", &[("a.yaml", "ROLE\n  annotations: {helm.sh/hook: crd-install}")], BLACKLISTED),
    ("skip", &[GOOD, ("a.yaml", "ROLE\n  annotations: {argocd.argoproj.io/hook: Skip}")], Applies(1)),
    ("skip-elsewhere", &[GOOD, ("a.yaml", "MAP\n  namespace: default\n  annotations: {argocd.argoproj.io/hook: Skip}")], Fails(1, "not a destination")),
    ("skip-cluster-scoped", &[GOOD, ("a.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: NAME, annotations: {argocd.argoproj.io/hook: Skip}}}")], Fails(1, "cluster-scoped")),
    ("helm-test-elsewhere", &[GOOD, ("a.yaml", "MAP\n  namespace: default\n  annotations: {helm.sh/hook: test}")], Fails(1, "not a destination")),
];
