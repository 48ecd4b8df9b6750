//! A stand-in for an API server, for faults that a real one will not show on demand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::builders::object;

pub const ID: &str = "v1/ConfigMap/default/one";

/// A refusal with this message asks for an hour's pause.
pub const MUCH_LATER: &str = "try again much later";

/// The bundles of a project that applies [`ID`] alone.
pub fn project(regions: &[&str]) -> Project {
    let project = Project::of_regions();
    project.regions(regions).template("one.yaml", &object("v1", "ConfigMap", "default", "one"));
    project.synth();
    project
}

/// A [`project`] of 40 regions, `r10` to `r49`.
pub fn fleet() -> (Project, Vec<String>) {
    let regions: Vec<String> = (10..50).map(|number| format!("r{number}")).collect();
    (project(&regions.iter().map(String::as_str).collect::<Vec<_>>()), regions)
}

/// A kubeconfig of these contexts and servers. The first is the current one.
pub fn kubeconfig<S: AsRef<str>>(contexts: &[(S, String)], user: Value) -> Value {
    let each = |key: &str, value: &dyn Fn(&str, &str) -> Value| -> Vec<Value> {
        let entry = |name: &str, url| json!({"name": name, key: value(name, url)});
        contexts.iter().map(|(name, url)| entry(name.as_ref(), url)).collect()
    };
    json!({
        "current-context": contexts[0].0.as_ref(),
        "clusters": each("cluster", &|_, url| json!({"server": url})),
        "contexts": each("context", &|name, _| json!({"cluster": name, "user": "me"})),
        "users": [{"name": "me", "user": user}],
    })
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub authorization: String,
}

type Fault = dyn Fn(&Request) -> Option<(u16, &'static str)> + Send + Sync;

/// Holds [`ID`] as the bundle wants it, under any prefix of the path.
pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub fn healthy() -> Self {
        Self::start(|_| None)
    }

    /// Accepts connections, and never answers.
    pub fn silent() -> Self {
        Self::start(|_| {
            loop {
                thread::park();
            }
        })
    }

    /// `fault` may answer a request first, with a status code and a message.
    pub fn start(
        fault: impl Fn(&Request) -> Option<(u16, &'static str)> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::default());
        let shared = Arc::new((fault, Arc::clone(&requests)));
        // The threads end with the test process.
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || answer(&stream, &shared.0, &shared.1));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(mut stream: &TcpStream, fault: &Fault, log: &Mutex<Vec<Request>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    reader.read_exact(&mut vec![0; header("content-length: ").parse().unwrap_or(0)])?;
    let mut start = header("").split(' ').map(str::to_owned);
    let Some((method, path)) = start.next().zip(start.next()) else { return Ok(()) };
    let request = Request { method, path, authorization: header("authorization: ").to_owned() };
    log.lock().unwrap().push(request.clone());

    let resource = json!({"kind": "ConfigMap", "name": "configmaps", "namespaced": true});
    let (code, body) = match fault(&request) {
        Some((code, message)) => (code, json!({"message": message})),
        None if request.path.ends_with("/api/v1") => (200, json!({"resources": [resource]})),
        None if request.path.contains("/configmaps/one") => (200, json!({"kind": "ConfigMap"})),
        None => (404, json!({"message": "not found"})),
    };
    let pause = if body["message"] == MUCH_LATER { 3600 } else { 0 };
    write!(stream, "HTTP/1.1 {code} -\r\nRetry-After: {pause}\r\nConnection: close\r\n\r\n{body}")
}
