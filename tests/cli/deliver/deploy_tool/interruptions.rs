//! A deploy that is killed, cut off, or meets another.

use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::stage::{Stage, claim, map};
use crate::deliver::history::Dice;
use crate::support::{Helm, Outcome, wait_until};

/// Writes one of two states, between which every object changes, moves, comes or goes.
fn write(stage: &Stage, turn: usize) {
    let versioned = map("changing").replace(" a:", &format!(" a{turn}:"));
    let moving = claim("data") + &map("moving");
    let (template, chart) = if turn == 0 {
        (moving + &map("old"), versioned)
    } else {
        (map("new"), versioned + &moving)
    };
    stage
        .manifests(&template)
        .project
        .releases(&[("a", "", &chart), ("b", ["", "enabled: false"][turn], &map("b"))]);
    stage.project.set("helmsynth.removed", json!(["release/b"][..turn])).synth();
}

/// What is live, with the uids of the objects that both states have, and Helm's releases.
fn state(stage: &Stage) -> Value {
    let objects = stage.live().into_iter().map(|(name, object)| {
        let uid = (name.ends_with("/data") || name.ends_with("/moving"))
            .then(|| &object["metadata"]["uid"]);
        (
            name,
            json!([
                uid,
                object["data"],
                object["metadata"]["annotations"],
                object["metadata"]["labels"]
            ]),
        )
    });
    json!([Value::from_iter(objects), stage.helm(&["list", "--deployed", "-q"]).stdout])
}

fn kill_at_random_points(helm: Helm, seed: u64) {
    let (stage, mut dice) = (Stage::new(helm), Dice(seed));
    write(&stage, 1);
    stage.deploy();
    let unbroken = [0, 1].map(|turn| {
        write(&stage, turn);
        let start = Instant::now();
        Outcome::of(&mut stage.command(&[])).succeeds();
        (start.elapsed(), state(&stage))
    });
    for round in 0..15 {
        let (duration, expected) = &unbroken[round % 2];
        write(&stage, round % 2);
        let mut deploy =
            stage.command(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(*duration * dice.below(100) as u32 / 100);
        deploy.kill().unwrap();
        deploy.wait().unwrap();
        let outcome = Outcome::of(&mut stage.command(&[])).succeeds();
        assert_eq!(state(&stage), *expected, "round {round}: {outcome}");
    }
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_killed_deploy_is_finished_by_the_next_with_helm_3() {
    kill_at_random_points(Helm::V3, 1);
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_killed_deploy_is_finished_by_the_next_with_helm_4() {
    kill_at_random_points(Helm::V4, 2);
}

/// A relay to `server` on loopback: its address, and the connections that it has made so far.
fn relay(server: String) -> (String, Arc<Mutex<Option<Vec<TcpStream>>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, open) =
        (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Some(Vec::new()))));
    let shared = Arc::clone(&open);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut open = shared.lock().unwrap();
            let Some(open) = open.as_mut() else { continue };
            let upstream = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || copy(&mut from, &mut to));
            }
            open.push(client);
        }
    });
    (address, open)
}

#[test]
#[ignore = "needs an API server and Helm"]
fn a_second_deploy_is_refused_and_one_that_is_cut_off_stops() {
    let stage = Stage::new(Helm::V4);
    // Without a node the Deployment never becomes ready, so Helm waits.
    let chart = super::stage::deployment("web", json!({}));
    stage.project.releases(&[("app", "wait: true", &chart)]).synth();
    let kubeconfig = std::fs::read_to_string(stage.cluster.tools.kubeconfig()).unwrap();
    let server = kubeconfig.split("https://").nth(1).unwrap().split('"').next().unwrap();
    let (address, open) = relay(server.to_owned());
    std::fs::write(
        stage.cluster.tools.home().join("relayed"),
        kubeconfig.replace(server, &address),
    )
    .unwrap();
    let first = stage
        .command(&["--kubeconfig", "relayed"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("Helm", || stage.has("deployment/web").then_some(()).ok_or_else(String::new));
    Outcome::of(stage.command(&[]).env("DEPLOY_TIMEOUT", "1")).fails_with(&["another deploy"]);

    open.lock()
        .unwrap()
        .take()
        .unwrap()
        .iter()
        .for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
    Outcome::from(first.wait_with_output().unwrap()).exits(1);
    thread::sleep(Duration::from_millis(100));
    stage.project.releases(&[("app", "", &chart)]);
    stage.deploy().stderr_has(&["recovering release/app"]);
    assert_eq!(stage.revision("app"), 1);
}
