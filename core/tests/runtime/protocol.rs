//! Flue's streaming protocol.

use futures_util::StreamExt;
use pothook::Runtime;
use pothook::provider::Turn;
use pothook::testing::{Answer, Hold};
use serde_json::{Value, json};

use crate::http_client::{Client, fold};
use crate::support::*;

async fn serve() -> (Bench, Runtime, Client) {
    let bench = Bench::new();
    let runtime = bench.builder().agent(counter()).start().await.unwrap();
    let client = Client::open(&runtime, counter());
    (bench, runtime, client)
}

async fn exchange(bench: &Bench, client: &Client, text: &str) -> Value {
    bench.model.say(format!("re: {text}"));
    let receipt = client.send(text).await;
    assert_eq!(client.settlement(&receipt).await["outcome"], "completed");
    receipt.json
}

fn texts(page: &Value) -> Vec<&str> {
    page["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["parts"][0]["text"].as_str().unwrap_or_default())
        .collect()
}

#[tokio::test]
async fn a_send_is_answered_with_a_receipt_and_history_has_one_message_for_the_response() {
    let (bench, _runtime, client) = serve().await;
    let calling = bench.model.hold();
    bench.batch(&[("act", "x")]).say("Done.");
    let receipt = client.send("Go.").await;
    let url = "http://example.test/tenant/agent/c";
    assert_eq!(
        (receipt.status, receipt.header("location"), &receipt.json["streamUrl"]),
        (202, url, &json!(url))
    );
    assert_eq!(receipt.json["offset"], receipt.header("stream-next-offset"));
    calling.release();
    client.settlement(&receipt).await;

    let (history, head) = (client.get("").await, client.request("HEAD", "", "", "").await);
    assert_eq!(
        (head.status, head.bytes.len(), &history.json["offset"]),
        (200, 0, &json!(head.header("stream-next-offset")))
    );
    assert_eq!(
        (history.header("cache-control"), history.header("x-content-type-options")),
        ("no-store", "nosniff")
    );
    let [user, reply] = history.json["messages"].as_array().unwrap().as_slice() else {
        panic!("{}", history.json)
    };
    assert_eq!(
        (&user["role"], &user["submissionId"], &reply["role"]),
        (&json!("user"), &receipt.json["submissionId"], &json!("assistant"))
    );
    assert_eq!(
        (&reply["parts"][0]["state"], &reply["parts"][0]["output"]),
        (&json!("output-available"), &json!("X"))
    );
    assert_eq!(reply["parts"][1], json!({ "type": "text", "text": "Done.", "state": "done" }));
}

#[tokio::test]
async fn malformed_requests_get_a_typed_error_and_store_nothing() {
    let (_bench, _runtime, client) = serve().await;
    let image = |data, media_type| json!({ "kind": "user", "body": "", "attachments": [{ "type": "image", "data": data, "mimeType": media_type }] });
    let bodies = [
        (json!("hi"), "a message"),
        (json!({ "kind": "user" }), "body"),
        (json!({ "kind": "robot", "body": "" }), "kind"),
        (json!({ "kind": "signal", "body": "" }), "type"),
        (
            json!({ "kind": "signal", "type": "t", "body": "", "attributes": { "a": 1 } }),
            "attributes.a",
        ),
        (json!({ "kind": "user", "body": "hi", "uid": 7 }), "uid"),
        (image("!!", "image/png"), "base64"),
        (image("AQ==", "application/pdf"), "document"),
        (image("AQ==", "image/png\r\nx: y"), "media type"),
    ];
    for (body, cause) in bodies {
        let answer = client.post(body).await;
        assert_eq!(answer.problem(), (400, "invalid_request"));
        assert_has(&answer.json["error"]["details"], &[cause]);
    }
    assert_eq!(
        client.request("POST", "", "application/json", "{").await.problem(),
        (400, "invalid_json")
    );
    assert_eq!(
        client.request("POST", "", "text/plain", "hi").await.problem(),
        (415, "unsupported_media_type")
    );
    assert_eq!(
        client.request("POST", "?wait=true", "application/json", "{}").await.problem(),
        (400, "invalid_request")
    );
    assert_eq!(client.request("PUT", "", "", "").await.header("allow"), "GET, HEAD, POST");
    assert_eq!(client.get("/abort").await.problem(), (405, "method_not_allowed"));
    for id in ["%20", "%FF"] {
        assert_eq!(client.at(id).send("hi").await.problem(), (400, "invalid_request"));
    }
    for suffix in ["", "?view=updates&offset=-1", "/attachments/x"] {
        assert_eq!(client.get(suffix).await.problem(), (404, "stream_not_found"));
    }
    let queries = [
        "view=x",
        "offset=-1",
        "view=updates",
        "view=updates&offset=1",
        "view=updates&offset=-1&live=x",
        "limit=0",
        "limit=1&limit=2",
        "before=x",
    ];
    for query in queries {
        assert_eq!(
            client.get(&format!("?{query}")).await.problem(),
            (400, "invalid_request"),
            "{query}"
        );
    }
}

#[tokio::test]
async fn uid_and_idempotency_key_make_a_send_conditional() {
    let (bench, _runtime, client) = serve().await;
    let send = async |extra: Value| {
        let mut body = json!({ "kind": "user", "body": "x" });
        body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        client.post(body).await
    };
    assert_eq!(
        send(json!({ "uid": "unknown" })).await.problem(),
        (404, "agent_instance_not_found")
    );
    bench.model.say("one").say("two");
    let first = send(json!({ "uid": null, "idempotencyKey": "k" })).await;
    client.settlement(&first).await;
    let uid = &first.json["uid"];

    let again = send(json!({ "uid": null, "idempotencyKey": "k" })).await;
    assert_eq!(
        (&again.json["submissionId"], &again.json["deduplicated"]),
        (&first.json["submissionId"], &json!(true))
    );
    assert_eq!(
        send(json!({ "body": "y", "idempotencyKey": "k" })).await.problem(),
        (409, "submission_conflict")
    );
    let exists = send(json!({ "uid": null })).await;
    assert_eq!(
        (exists.problem(), &exists.json["error"]["meta"]["uid"]),
        ((409, "agent_instance_exists"), uid)
    );
    assert_eq!(send(json!({ "uid": uid, "initialData": {} })).await.status, 400);
    assert_eq!(client.settlement(&send(json!({ "uid": uid })).await).await["outcome"], "completed");
}

#[tokio::test]
async fn an_id_is_any_text() {
    let (bench, runtime, client) = serve().await;
    for (encoded, id) in
        [("a%2Fb%3F%23%25", "a/b?#%"), ("%EC%A7%80%00'%3B--", "지\0';--"), ("abort", "abort")]
    {
        let receipt = exchange(&bench, &client.at(encoded), id).await;
        assert_eq!(receipt["streamUrl"], format!("http://example.test/tenant/agent/{encoded}"));
        assert_eq!(
            runtime.conversation(counter(), id).history().await.unwrap().entries()[0].text(),
            id
        );
    }
}

#[tokio::test]
async fn updates_resume_from_an_offset_across_pages_and_refuse_a_stale_one() {
    let (bench, _runtime, client) = serve().await;
    exchange(&bench, &client, "one").await;
    let snapshot = client.get("").await.json;
    for index in 0..40 {
        exchange(&bench, &client, &index.to_string()).await;
    }
    let first_page = client.get("?view=updates&offset=-1").await;
    assert_eq!(first_page.header("stream-up-to-date"), "");
    assert_eq!(
        first_page.json[0],
        json!({ "type": "stream-checkpoint", "incarnation": snapshot["incarnation"] })
    );
    assert_eq!(first_page.json[1]["type"], "conversation-reset");

    let chunks = client.updates(snapshot["offset"].as_str().unwrap()).await;
    assert!(chunks.is_sorted_by(|a, b| {
        let position = |chunk: &Value| {
            (chunk["position"]["batch"].as_u64(), chunk["position"]["index"].as_u64())
        };
        position(a) < position(b)
    }));
    assert_eq!(fold(&snapshot, chunks), fold(&client.get("").await.json, Vec::new()));
    assert_eq!(
        client.get("?view=updates&offset=0000000000000000_9999999999999999").await.problem(),
        (416, "stream_offset_gone")
    );
}

#[tokio::test]
async fn long_poll_and_sse_carry_text_while_the_model_is_still_writing() {
    let (bench, runtime, client) = serve().await;
    let (before, after) = (Hold::new(), Hold::new());
    bench.model.answer(Answer::new().hold(&before).text("안녕\nevent: x").hold(&after));
    client.send("Hi.").await;
    before.reached().await;
    let offset = client.get("").await.header("stream-next-offset").to_owned();
    let sse = client.start("GET", &format!("?view=updates&live=sse&offset={offset}"), "", "").await;
    assert_eq!(sse.headers()["content-type"], "text/event-stream");

    let suffix = format!("?view=updates&live=long-poll&offset={offset}");
    let (polled, ()) = tokio::join!(biased; client.get(&suffix), async { before.release() });
    assert_eq!(polled.json[1]["delta"], "안녕\nevent: x");

    after.release();
    runtime.shutdown().await;
    let frames: Vec<_> = sse
        .into_body()
        .into_data_stream()
        .map(|frame| String::from_utf8(frame.unwrap().into()).unwrap())
        .collect()
        .await;
    assert_has(
        &frames.concat(),
        &[
            "event: data\ndata: [",
            r#""delta":"안녕\nevent: x""#,
            "submission-settled",
            "event: control\ndata: {\"streamNextOffset\"",
            "\"upToDate\":true",
        ],
    );
}

#[tokio::test]
async fn an_idle_stream_gets_heartbeats_and_an_idle_long_poll_ends_empty() {
    let (bench, _runtime, client) = serve().await;
    exchange(&bench, &client, "one").await;
    let offset = client.get("").await.header("stream-next-offset").to_owned();
    tokio::time::pause();

    let polled = client.get(&format!("?view=updates&live=long-poll&offset={offset}")).await;
    assert_eq!(
        (polled.json.as_array().unwrap().len(), polled.header("stream-next-offset")),
        (1, offset.as_str())
    );
    let sse = client.start("GET", &format!("?view=updates&live=sse&offset={offset}"), "", "").await;
    let frames: Vec<_> = sse
        .into_body()
        .into_data_stream()
        .take(5)
        .map(|frame| String::from_utf8(frame.unwrap().into()).unwrap())
        .collect()
        .await;
    assert_eq!(frames[2], ": heartbeat\n\n");
    assert!(frames[3..].iter().any(|frame| frame.starts_with("event: control")), "{frames:?}");
}

#[tokio::test]
async fn history_pages_backwards_and_never_leaves_out_the_live_response() {
    let (bench, _runtime, client) = serve().await;
    exchange(&bench, &client, "one").await;
    exchange(&bench, &client, "two").await;
    let newest = client.get("?limit=2").await.json;
    let cursor = newest["before"].as_str().unwrap();
    let older = client.get(&format!("?before={cursor}&limit=5")).await.json;
    assert_eq!(
        (texts(&newest), texts(&older), &older["before"]),
        (vec!["two", "re: two"], vec!["one", "re: one"], &Value::Null)
    );

    let calling = bench.model.hold();
    client.send("three").await;
    calling.reached().await;
    client.send("four").await;
    assert_eq!(texts(&client.get("?limit=1").await.json), ["", "four"]);
    assert_eq!(
        texts(&client.get(&format!("?from={cursor}")).await.json),
        ["two", "re: two", "three", "", "four"]
    );

    let other = client.at("other");
    exchange(&bench, &other, "one").await;
    assert_eq!(
        other.get(&format!("?before={cursor}")).await.problem(),
        (410, "history_cursor_not_found")
    );
}

#[tokio::test]
async fn abort_settles_with_a_typed_error_and_an_advisory() {
    let (bench, _runtime, client) = serve().await;
    let calling = bench.model.hold();
    let receipt = client.send("one").await;
    calling.reached().await;
    for expected in [true, false] {
        assert_eq!(
            client.request("POST", "/abort", "", "").await.json,
            json!({ "aborted": expected })
        );
    }
    let settlement = client.settlement(&receipt).await;
    assert_eq!(
        (&settlement["outcome"], &settlement["error"]["type"]),
        (&json!("aborted"), &json!("submission_aborted"))
    );
    assert_eq!(
        client.get("").await.json["messages"][2]["settlement"],
        json!({ "outcome": "aborted" })
    );
}

#[tokio::test]
async fn attachments_reach_the_model_and_download_only_from_their_conversation() {
    let (bench, _runtime, client) = serve().await;
    bench.model.say("Seen.");
    let files = json!([
        { "type": "image", "data": "AQID", "mimeType": "image/png" },
        { "type": "document", "data": "JVBE\r\nRg", "mimeType": "application/pdf", "filename": "a\".pdf" },
    ]);
    client
        .settlement(
            &client.post(json!({ "kind": "user", "body": "Look.", "attachments": files })).await,
        )
        .await;
    assert!(
        matches!(bench.last_request().turns().next(), Some(Turn::User { attachments, .. }) if attachments[0].data() == [1, 2, 3])
    );

    let part = client.get("").await.json["messages"][0]["parts"][2].take();
    assert_eq!((&part["filename"], &part["size"]), (&json!("a\".pdf"), &json!(4)));
    let path = format!("/attachments/{}", part["id"].as_str().unwrap());
    let file = client.get(&path).await;
    assert_eq!(
        (&file.bytes[..], file.header("content-type"), file.header("content-security-policy")),
        (&b"%PDF"[..], "application/pdf", "sandbox")
    );

    exchange(&bench, &client.at("other"), "one").await;
    assert_eq!(client.at("other").get(&path).await.problem(), (404, "attachment_not_found"));
    assert_eq!(client.get(&format!("{path}9")).await.problem(), (404, "attachment_not_found"));
}
