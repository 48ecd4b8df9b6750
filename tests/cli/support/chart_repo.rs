//! The charts of `tests/fixtures/charts`, served on loopback both as a chart
//! repository and as an OCI registry.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Outcome, Snapshot, Tools, repo_path, shared_path};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// Serves `argo-cd` 10.1.1, a stand-in with the real CRDs, and `echo` 1.0.0,
/// which puts its values in a ConfigMap named for the release.
pub struct ChartRepo {
    address: SocketAddr,
}

impl ChartRepo {
    pub fn start() -> Self {
        let mut site = Site::default();
        let entries = json!({
            "argo-cd": [site.add_chart("argo-cd", &[&shared_path("real-world/argo-cd/crds.yaml")])],
            "echo": [site.add_chart("echo", &[])],
        });
        let index = json!({"apiVersion": "v1", "entries": entries});
        site.add("/index.yaml".into(), "application/json", index.to_string().as_bytes());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        // The thread ends with the test process.
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client that hangs up is no reason to stop serving.
                site.answer(&stream).ok();
            }
        });
        Self { address }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn oci_url(&self) -> String {
        format!("oci://{}/charts", self.address)
    }
}

#[derive(Default)]
struct Site {
    /// Media type and body, by path.
    pages: HashMap<String, (&'static str, Vec<u8>)>,
}

impl Site {
    fn add(&mut self, path: String, media_type: &'static str, body: &[u8]) {
        self.pages.insert(path, (media_type, body.to_vec()));
    }

    /// Returns the chart's entry for `index.yaml`.
    fn add_chart(&mut self, name: &str, more_templates: &[&Path]) -> Value {
        let source = repo_path("tests/fixtures/charts").join(name);
        let mut metadata: Value =
            serde_yaml::from_slice(&fs::read(source.join("Chart.yaml")).unwrap()).unwrap();
        let version = metadata["version"].as_str().unwrap().to_owned();
        let file = format!("{name}-{version}.tgz");
        let archive = package(&source, more_templates, &file);

        let registry = format!("/v2/charts/{name}");
        let mut blob = |media_type, body: &[u8]| {
            self.add(format!("{registry}/blobs/{}", digest(body)), media_type, body);
            json!({"mediaType": media_type, "digest": digest(body), "size": body.len()})
        };
        let manifest = json!({
            "schemaVersion": 2,
            "config": blob(CONFIG, metadata.to_string().as_bytes()),
            "layers": [blob(CHART, &archive)],
        })
        .to_string();
        for reference in [version, digest(manifest.as_bytes())] {
            self.add(format!("{registry}/manifests/{reference}"), MANIFEST, manifest.as_bytes());
        }

        self.add(format!("/{file}"), CHART, &archive);
        metadata["urls"] = json!([file]);
        metadata
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let head: Vec<String> = BufReader::new(stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let mut request = head.first().map_or("", String::as_str).split(' ');
        let (method, path) = (request.next(), request.next().unwrap_or_default());
        let (status, media_type, body) = match self.pages.get(path) {
            Some((media_type, body)) => ("200 OK", *media_type, body.as_slice()),
            None => ("404 Not Found", "text/plain", &[][..]),
        };
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\
             Docker-Content-Digest: {}\r\nConnection: close\r\n\r\n",
            body.len(),
            digest(body),
        )?;
        if method == Some("HEAD") { Ok(()) } else { stream.write_all(body) }
    }
}

/// The archive `file` that `helm package` makes of a chart.
fn package(source: &Path, more_templates: &[&Path], file: &str) -> Vec<u8> {
    let tools = Tools::new();
    let chart = tools.home().join("chart");
    let templates = chart.join("templates");
    fs::create_dir_all(&templates).unwrap();
    for (path, text) in Snapshot::of(source).files() {
        fs::write(chart.join(path), text).unwrap();
    }
    for path in more_templates {
        fs::copy(path, templates.join(path.file_name().unwrap())).unwrap();
    }
    Outcome::of(tools.command("helm").arg("package").arg(&chart)).succeeds();
    fs::read(tools.home().join(file)).unwrap()
}

fn digest(body: &[u8]) -> String {
    format!("sha256:{}", sha256(body))
}

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
