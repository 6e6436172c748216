//! Against GitHub's published payloads and the published signers and verifiers, which `.ci/channels` installs.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use pothook::channels::{GitHub, Incoming, Intake};
use pothook::testing::Clock;
use serde_json::{Value, json};

use super::github_mock::{CLIENT_ID, LOGIN, TOKEN};
use super::webhooks::{INWARD, OUTWARD, secret};
use super::{Host, github, webhooks};
use crate::support::{Bench, Outcome, plain};

fn node(task: &str, input: &Value) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/vendors/channel-peers.mjs");
    let mut node = Command::new("node")
        .args([script, task])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    node.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success(), "{task} failed");
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn post(host: &Host, request: &Value) -> (u16, Value) {
    let headers = request["headers"].as_object().unwrap().iter();
    let headers: Vec<_> =
        headers.map(|(name, value)| (name.as_str(), value.as_str().unwrap().to_owned())).collect();
    host.post("/", &headers, request["body"].as_str().unwrap()).await
}

#[tokio::test]
#[ignore = "needs the packages that .ci/channels installs"]
async fn every_example_of_githubs_is_acknowledged_and_those_on_issues_are_read() -> Outcome {
    let (seen, service) =
        (Arc::new(Mutex::new(None)), GitHub::from_token(github::SECRET, LOGIN, TOKEN)?);
    let noted = seen.clone();
    let note = move |event: Incoming| {
        *noted.lock().unwrap() = Some((event.conversation_id().to_owned(), event.signal().clone()));
        async { Ok(None) }
    };
    let bench = Bench::new();
    let host = Host::start(&bench, &Clock::new(), plain(), &(), |runtime| {
        service.router(Intake::new(runtime, plain(), note).unwrap())
    })
    .await;
    let (examples, mut read) = (node("githubExamples", &json!(github::SECRET)), 0);
    for example in examples.as_array().unwrap() {
        let (name, payload) =
            (example["headers"]["x-github-event"].as_str().unwrap(), &example["payload"]);
        assert_eq!(post(&host, example).await, (200, Value::Null), "{name}");
        let (subject, text) = match name {
            "issues" => ("issue", "issue"),
            "issue_comment" => ("issue", "comment"),
            "pull_request" => ("pull_request", "pull_request"),
            "pull_request_review" => ("pull_request", "review"),
            "pull_request_review_comment" => ("pull_request", "comment"),
            _ => {
                assert_eq!(*seen.lock().unwrap(), None, "{name}");
                continue;
            }
        };
        let (id, signal) = seen.lock().unwrap().take().unwrap();
        let text_at =
            |place: &str| payload.pointer(place).and_then(Value::as_str).unwrap_or_default();
        assert_eq!(
            id,
            format!("github:{}#{}", text_at("/repository/full_name"), payload[subject]["number"])
        );
        assert_eq!(signal.kind(), format!("github.{name}.{}", text_at("/action")));
        assert_eq!(signal.body(), text_at(&format!("/{text}/body")));
        assert_eq!(signal.attributes()["sender"], text_at("/sender/login"));
        read += 1;
    }
    assert_eq!((examples.as_array().unwrap().len(), read), (329, 76));
    Ok(())
}

#[tokio::test]
#[ignore = "needs the packages that .ci/channels installs"]
async fn the_standards_library_signs_what_we_take_and_verifies_what_we_send() {
    let scene = webhooks::Scene::new().await;
    let host = scene.host().await;
    scene.bench.model.say("Grüße 🦀");
    let sign = |key| {
        node(
            "signWebhook",
            &json!({ "secret": secret(key), "id": "msg_1", "body": "{ \"type\": \"note.added\", \"text\": \"né 🦀\" }" }),
        )
    };
    assert_eq!(post(&host, &sign(OUTWARD[0])).await.0, 401);
    assert_eq!(post(&host, &sign(INWARD)).await.0, 200);
    host.rest().await;
    let [reply] = scene.mock.with(|receiver| receiver.0.clone()).try_into().unwrap();
    let verify = |key| node("verifyWebhook", &json!({ "secret": secret(key), "request": reply }));
    for key in OUTWARD {
        assert_eq!(verify(key)["data"]["text"], "Grüße 🦀");
    }
    assert_eq!(verify(INWARD), "No matching signature found");
}

#[tokio::test]
#[ignore = "needs the packages that .ci/channels installs"]
async fn an_apps_key_is_read_in_the_form_that_github_gives_it() -> Outcome {
    let (scene, keys) = (github::Scene::new().await, node("appKeys", &Value::Null));
    let public_key = hex::decode(keys["publicKey"].as_str().unwrap())?;
    scene.mock.with(|repository| repository.public_key = public_key);
    let host = scene
        .host_as(GitHub::from_app(github::SECRET, CLIENT_ID, keys["privateKey"].as_str().unwrap())?)
        .await;
    scene.bench.model.say("Hi.");
    github::send(&host, "issue_comment", &github::comment("Hello.")).await;
    host.rest().await;
    assert_eq!(scene.texts(), ["Hi."]);
    Ok(())
}
