//! Charts of our own, served on loopback both as a chart
//! repository and as an OCI registry.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{Snapshot, repo_path, shared_path};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const CHART: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

/// A repository and a registry that have the same charts.
pub struct ChartRepo {
    address: SocketAddr,
    site: Arc<Mutex<Site>>,
    /// A copy of each archive, as `CHART/VERSION.tgz`, from which the fake Helm pulls.
    folder: PathBuf,
}

impl Drop for ChartRepo {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.folder));
    }
}

impl ChartRepo {
    /// Serves `argo-cd` 10.1.1, a stand-in with the real CRDs, and `echo` 1.0.0,
    /// which puts its values in a ConfigMap named for the release.
    pub fn start() -> Self {
        let repo = Self::empty();
        let crds = fs::read_to_string(shared_path("real-world/argo-cd/crds.yaml")).unwrap();
        for (name, more) in [("argo-cd", &[("templates/crds.yaml", &*crds)][..]), ("echo", &[])] {
            let source = Snapshot::of(&repo_path("tests/fixtures/charts").join(name));
            repo.publish(&source.files().chain(more.iter().copied()).collect::<Vec<_>>());
        }
        repo
    }

    pub fn empty() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let folder = std::env::temp_dir().join(format!("fake-helm-{}", address.port()));
        let repo = Self { address, site: Arc::default(), folder };
        let site = repo.site.clone();
        // The thread ends with the test process.
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client that hangs up is no reason to stop serving.
                answer(&site, &stream).ok();
            }
        });
        repo
    }

    /// Adds the chart that has these files, or replaces that version of it.
    pub fn publish(&self, files: &[(&str, &str)]) {
        let (_, metadata) = files.iter().find(|(path, _)| *path == "Chart.yaml").unwrap();
        let metadata: Value = serde_yaml::from_str(metadata).unwrap();
        self.publish_archive(metadata.clone(), &package(metadata["name"].as_str().unwrap(), files));
    }

    /// Adds a packaged chart, whose `Chart.yaml` is `metadata`.
    pub fn publish_archive(&self, metadata: Value, archive: &[u8]) {
        let [name, version] = ["name", "version"].map(|key| metadata[key].as_str().unwrap());
        fs::create_dir_all(self.folder.join(name)).unwrap();
        fs::write(self.folder.join(format!("{name}/{version}.tgz")), archive).unwrap();
        self.site.lock().unwrap().add_chart(metadata, archive);
    }

    /// From now on, every request needs this login.
    pub fn require_login(&self, user: &str, password: &str) {
        self.site.lock().unwrap().login =
            Some(BASE64_STANDARD.encode(format!("{user}:{password}")));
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
    /// By chart and version, the entries of `index.yaml`.
    entries: BTreeMap<String, BTreeMap<String, Value>>,
    login: Option<String>,
}

impl Site {
    fn add(&mut self, path: String, media_type: &'static str, body: &[u8]) {
        self.pages.insert(path, (media_type, body.to_vec()));
    }

    fn add_chart(&mut self, mut metadata: Value, archive: &[u8]) {
        let [name, version] =
            ["name", "version"].map(|key| metadata[key].as_str().unwrap().to_owned());
        let file = format!("{name}-{version}.tgz");

        let registry = format!("/v2/charts/{name}");
        let mut blob = |media_type, body: &[u8]| {
            self.add(format!("{registry}/blobs/{}", digest(body)), media_type, body);
            json!({"mediaType": media_type, "digest": digest(body), "size": body.len()})
        };
        let manifest = json!({
            "schemaVersion": 2,
            "config": blob(CONFIG, metadata.to_string().as_bytes()),
            "layers": [blob(CHART, archive)],
        })
        .to_string();
        for reference in [version.clone(), digest(manifest.as_bytes())] {
            self.add(format!("{registry}/manifests/{reference}"), MANIFEST, manifest.as_bytes());
        }

        self.add(format!("/{file}"), CHART, archive);
        metadata["urls"] = json!([file]);
        let versions = self.entries.entry(name).or_default();
        versions.insert(version, metadata);
        let tags = json!({"tags": versions.keys().collect::<Vec<_>>()}).to_string();
        self.add(format!("{registry}/tags/list"), "application/json", tags.as_bytes());
        let entries = self
            .entries
            .iter()
            .map(|(name, versions)| (name.clone(), versions.values().cloned().collect()));
        let index = json!({"apiVersion": "v1", "entries": entries.collect::<Map<_, _>>()});
        self.add("/index.yaml".into(), "application/json", index.to_string().as_bytes());
    }
}

fn answer(site: &Mutex<Site>, mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    // A client that tries TLS first must hear that this is plain HTTP.
    if reader.fill_buf()?.first() == Some(&0x16) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let head: Vec<String> =
        reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut request = head.first().map_or("", String::as_str).split(' ');
    let (method, path) = (request.next(), request.next().unwrap_or_default());
    let site = site.lock().unwrap();
    let is_admitted =
        site.login.as_ref().is_none_or(|login| head.iter().any(|line| line.ends_with(login)));
    let (status, media_type, body) = match site.pages.get(path) {
        _ if !is_admitted => ("401 Unauthorized", "text/plain", &[][..]),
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

fn package(name: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{name}/{path}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

fn digest(body: &[u8]) -> String {
    format!("sha256:{}", sha256(body))
}

/// In hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
