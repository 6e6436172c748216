//! Resources, for code and for the model.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pothook::mcp::Content;
use pothook::{ErrorKind, McpConnection};
use serde_json::{Value, json};

use super::mock::{Mock, PDF, error, result, tools};
use super::{call, chat};
use crate::support::*;

/// 120 notes on two pages that overlap, a template, and two files.
fn library(method: &str, request: &Value) -> Option<Response> {
    let note = |n| json!({ "uri": format!("note://{n}"), "name": "note", "mimeType": "text/plain", "size": n });
    let notes = |range: std::ops::Range<u32>| range.map(note).collect::<Vec<_>>();
    let params = &request["params"];
    let answer = match (method, params["uri"].as_str()) {
        ("resources/list", _) if params["cursor"].is_null() => {
            json!({ "resources": notes(0..70), "nextCursor": "2" })
        }
        ("resources/list", _) => json!({ "resources": notes(69..120) }),
        ("resources/templates/list", _) => {
            json!({ "resourceTemplates": [{ "uriTemplate": "note://{n}", "name": "any note" }] })
        }
        ("resources/read", Some(uri @ "file:///plan.pdf")) => {
            json!({ "contents": [{ "uri": uri, "text": "A plan." }, { "uri": uri, "blob": PDF }] })
        }
        ("resources/read", Some(uri @ "file:///torn")) => {
            json!({ "contents": [{ "uri": uri, "blob": "%%" }] })
        }
        ("resources/read", Some("file:///odd")) => json!({ "contents": 7 }),
        ("resources/read", _) => return Some(error(request, -32002, "Resource not found")),
        _ => return None,
    };
    Some(result(request, &answer))
}

#[tokio::test]
async fn code_lists_and_reads_resources_in_one_session() -> Outcome {
    let server = Mock::start(&["resources"], library).await;
    let connection = server.connection.clone();
    let listed = tokio::spawn(async move { connection.list_resources().await }).await??;
    let last = &listed[119];
    assert_eq!(
        (listed.len(), &*last.uri, last.media_type.as_deref(), last.size),
        (120, "note://119", Some("text/plain"), Some(119))
    );
    assert_eq!(server.connection.list_resource_templates().await?[0].uri, "note://{n}");

    let parts = server.connection.read_resource("file:///plan.pdf").await?;
    assert_eq!(parts[0].text(), Some("A plan."));
    assert!(matches!(&parts[1], Content::Binary { data, .. } if data == b"%PDF-1.7"));
    assert!(parts[1].to_attachment().unwrap().is_pdf());

    for (uri, cause) in
        [("file:///absent", "not found"), ("file:///torn", "base64"), ("file:///odd", "response")]
    {
        let error = server.connection.read_resource(uri).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Equipment);
        assert_has(&error, &["the MCP server \"s\" cannot read", uri, cause]);
    }
    assert_eq!((server.count("initialize"), server.count("resources/read")), (1, 4));
    Ok(())
}

#[tokio::test]
async fn a_read_is_sent_once_more_on_a_new_session_and_never_answered_from_an_old_one() -> Outcome {
    let reads = Arc::new(AtomicU32::new(0));
    let server = Mock::start(&["resources"], move |method, request| {
        let note = json!({ "contents": [{ "uri": "note://1", "text": "Hi." }], "ttlMs": 1, "cacheScope": "private" });
        (method == "resources/read").then(|| match reads.fetch_add(1, Ordering::Relaxed) {
            1 => result(request, &note),
            _ => StatusCode::BAD_GATEWAY.into_response(),
        })
    })
    .await;
    assert_eq!(server.connection.read_resource("note://1").await?[0].text(), Some("Hi."));
    assert_eq!(server.count("initialize"), 2);
    eventually(async || server.connection.read_resource("note://1").await.is_err()).await;
    assert_eq!(server.count("resources/read"), 4);
    Ok(())
}

#[tokio::test]
async fn a_list_without_end_is_an_error_and_a_server_may_lack_templates() -> Outcome {
    let server = Mock::start(&["resources"], |method, request| {
        let page = json!({ "resources": [], "nextCursor": "again" });
        (method == "resources/list").then(|| result(request, &page))
    })
    .await;
    assert_has(&server.connection.list_resources().await.unwrap_err(), &["100 pages"]);
    assert_eq!(server.count("resources/list"), 100);
    assert_eq!(server.connection.list_resource_templates().await?, []);

    let misdeclared = server.connection.env("KEY", "secret").list_resources().await;
    assert_has(&misdeclared.unwrap_err(), &["takes `header` and not `env`"]);
    Ok(())
}

#[tokio::test]
async fn the_model_pages_and_reads_the_resources_of_a_server_without_tools() -> Outcome {
    let (bench, server) = (Bench::new(), Mock::start(&["resources"], library).await);
    let chat = chat(&bench, server.connection.clone().resources()).await;
    let list = async |input| {
        let text = call(&bench, &chat, "mcp__s__list_resources", input).await;
        let page: Value = serde_json::from_str(&text).unwrap();
        let length = |key| page[key].as_array().unwrap().len();
        (length("resources"), length("templates"), page["next_offset"].as_u64())
    };
    assert_eq!(list(json!({})).await, (100, 1, Some(100)));
    assert_eq!(list(json!({ "offset": 100 })).await, (20, 0, None));
    assert_eq!(list(json!({ "offset": usize::MAX })).await, (0, 0, None));

    let read =
        async |uri| call(&bench, &chat, "mcp__s__read_resource", json!({ "uri": uri })).await;
    assert_has(&read("file:///plan.pdf").await, &["A plan.\n", "is attached"]);
    assert_eq!(bench.last_request().tool_results()[0].attachments[0].filename(), Some("plan.pdf"));
    assert_has(&read("file:///torn").await, &["was left out"]);
    assert_has(&read("file:///absent").await, &["Resource not found"]);
    assert_eq!(server.count("tools/list"), 0);
    Ok(())
}

#[tokio::test]
async fn resource_tools_are_offered_only_on_request_and_yield_their_names() -> Outcome {
    let offered = async |connection: McpConnection| {
        let bench = Bench::new();
        bench.model.say("ok");
        chat(&bench, connection).await.ask("Go.").await?;
        Ok::<_, pothook::Error>(bench.last_request().tool_names()[1..].join(" "))
    };
    let namesake = |method: &str, request: &Value| {
        (method == "tools/list").then(|| result(request, &tools(&["read_resource"])))
    };
    let both = Mock::start(&["tools", "resources"], namesake).await.connection;
    assert_eq!(offered(both.clone()).await?, "mcp__s__read_resource");
    assert_eq!(
        offered(both.resources()).await?,
        "mcp__s__read_resource mcp__s__list_resources mcp__s__read_resource_2"
    );
    assert_eq!(offered(Mock::start(&["resources"], library).await.connection).await?, "");

    let only_tools = Mock::start(&["tools"], namesake).await.connection;
    let bench = Bench::new();
    let refused = chat(&bench, only_tools.resources()).await.ask("Go.").await;
    assert_has(&refused.unwrap_err(), &["it has no resources"]);
    Ok(())
}
