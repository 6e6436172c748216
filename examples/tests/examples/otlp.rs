//! What a collector receives from the example `otlp`.

use serde_json::{Value, json};

use crate::binary::{Binary, Running};

#[tokio::test(flavor = "multi_thread")]
async fn spans_arrive_as_one_tree_in_the_callers_trace_without_content() {
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let collect = async move |body: String| sender.send(body).map(|()| "{}").unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().route("/v1/traces", axum::routing::post(collect)),
        )
        .into_future(),
    );

    let example = Binary::new("otlp");
    let ran =
        Running::start(example.command(&[]).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)).finish();
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "It is five.\n"), "{ran:?}");

    let body = received.recv().await.unwrap();
    assert!(!body.contains("five") && !body.contains("three"), "{body}");
    let export: Value = serde_json::from_str(&body).unwrap();
    let (root, steps) = export["resourceSpans"][0]["scopeSpans"][0]["spans"]
        .as_array()
        .unwrap()
        .split_last()
        .unwrap();
    assert_eq!(
        [&root["name"], &root["traceId"], &root["parentSpanId"]],
        ["invoke_agent assistant", "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"]
    );
    assert!(
        steps.iter().all(
            |span| span["parentSpanId"] == root["spanId"] && span["traceId"] == root["traceId"]
        )
    );
    let names: Vec<_> =
        steps.iter().map(|span| &span["name"]).filter(|name| *name != "render").collect();
    assert_eq!(names, ["chat gpt-5-mini", "execute_tool add", "chat gpt-5-mini"]);
    assert!(steps.len() > names.len(), "renders have spans too");
    let tokens = json!({ "key": "gen_ai.usage.output_tokens", "value": { "intValue": "10" } });
    assert!(root["attributes"].as_array().unwrap().contains(&tokens), "{root}");
}
