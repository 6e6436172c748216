//! OAuth's client credentials: finding the token endpoint, and keeping a token fresh.

mod servers;

use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::join_all;
use pothook::mcp::ClientCredentials;
use pothook::{ErrorKind, McpConnection};
use serde_json::{Value, json};

use super::{call, chat, connected, skip};
use crate::support::*;
use servers::{ID, ISSUER_METADATA, RESOURCE_METADATA, SECRET, Servers};

fn client() -> ClientCredentials {
    ClientCredentials::new(ID, SECRET)
}

/// Every secret, key and token of the mock has this word in it.
#[track_caller]
fn assert_discreet(text: &str) {
    assert!(!text.contains("hush"), "{text}");
}

async fn failure(connection: &McpConnection) -> String {
    let error = connection.list_prompts().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Equipment);
    assert_discreet(&error.to_string());
    error.to_string()
}

#[tokio::test]
async fn the_challenge_leads_to_one_token_that_all_calls_use() {
    logs();
    let (bench, servers) = (Bench::new(), Servers::start().await);
    let connection = servers.connect(client());
    assert_discreet(&format!("{connection:?} {:?}", client()));
    let chat = chat(&bench, connection).await;
    for _ in 0..2 {
        assert_eq!(call(&bench, &chat, "mcp__s__pay", json!({})).await, "Paid.");
    }
    let state = servers.state();
    assert_eq!(state.fetched, [RESOURCE_METADATA, ISSUER_METADATA]);
    assert_eq!(state.issued, [Some("read".into())]);
    assert_eq!((state.token_requests, state.refusals), (1, 1));
    assert!(!logs().contains("hush-") && !logs().contains("hush+"));
}

#[tokio::test]
async fn without_a_challenge_the_well_known_places_are_tried_in_order() -> Outcome {
    let places = [
        "/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource",
        ISSUER_METADATA,
        "/.well-known/openid-configuration/tenant",
        "/tenant/.well-known/openid-configuration",
    ];
    let servers = Servers::start().await;
    servers.publish(RESOURCE_METADATA, "resource", json!(servers.mcp));
    {
        let mut state = servers.state();
        (state.challenge, state.resource) = (None, servers.mcp.clone());
        for (from, to) in [(RESOURCE_METADATA, places[1]), (ISSUER_METADATA, places[4])] {
            let document = state.documents.remove(from).unwrap();
            state.documents.insert(to.into(), document);
        }
    }
    servers.connect(client()).list_prompts().await?;
    assert_eq!(servers.state().fetched, places);
    assert_eq!(servers.state().issued, [Some("read write".into())]);
    Ok(())
}

#[tokio::test]
async fn an_issuer_or_a_token_url_leaves_the_server_no_say() -> Outcome {
    let servers = Servers::start().await;
    servers.connect(client().token_url(servers.token_url())).list_prompts().await?;
    assert!(servers.state().fetched.is_empty());
    servers
        .connect(client().issuer(&servers.issuer).scopes(["write", "read"]))
        .list_prompts()
        .await?;
    let state = servers.state();
    assert_eq!(state.fetched, [ISSUER_METADATA]);
    assert_eq!((&state.issued[..], state.refusals), (&[None, Some("write read".into())][..], 0));
    Ok(())
}

#[tokio::test]
async fn the_secret_goes_in_the_body_if_the_metadata_or_a_refusal_says_so() -> Outcome {
    let servers = Servers::start().await;
    servers.state().authentication = "client_secret_post";
    let connection = servers.connect(client());
    connection.list_prompts().await?;
    assert_eq!(servers.state().token_requests, 2);
    servers.state().valid_tokens.clear();
    connection.list_prompts().await?;
    assert_eq!(servers.state().token_requests, 3);

    let methods = json!(["client_secret_post"]);
    servers.publish(ISSUER_METADATA, "token_endpoint_auth_methods_supported", methods);
    servers.connect(client()).list_prompts().await?;
    assert_eq!(servers.state().token_requests, 4);
    Ok(())
}

#[tokio::test]
async fn a_token_is_replaced_before_it_expires_and_kept_while_that_fails() -> Outcome {
    for expires_in in [json!(3600), json!("3600")] {
        let servers = Servers::start().await;
        servers.state().expires_in = expires_in;
        let connection = servers.connect(client().issuer(&servers.issuer));
        let requests_after = async |seconds| {
            skip(Duration::from_secs(seconds)).await;
            connection.list_prompts().await.map(|_| servers.state().token_requests)
        };
        assert_eq!([requests_after(0).await?, requests_after(3000).await?], [1, 1]);
        assert_eq!(requests_after(541).await?, 2);

        servers.state().token_answer = Some((StatusCode::SERVICE_UNAVAILABLE, Value::Null));
        assert_eq!(requests_after(3541).await?, 3);
        assert_has(&requests_after(60).await.unwrap_err(), &["no token could be had", "503"]);
        assert_eq!(servers.state().refusals, 0);
    }
    Ok(())
}

#[tokio::test]
async fn a_token_without_a_usable_lifetime_lasts_until_it_is_refused() -> Outcome {
    for expires_in in [Value::Null, json!(-1), json!(u64::MAX), json!(1e300), json!("soon")] {
        let servers = Servers::start().await;
        servers.state().expires_in = expires_in;
        servers.connect(client()).list_prompts().await?;
        assert_eq!(servers.state().token_requests, 1);
    }
    Ok(())
}

#[tokio::test]
async fn requests_at_the_same_time_share_one_renewal() -> Outcome {
    let servers = Servers::start().await;
    let connection = servers.connect(client());
    let together = async || {
        let answers = join_all((0..8).map(|_| connection.list_prompts())).await;
        (answers.iter().flatten().count(), servers.state().token_requests)
    };
    assert_eq!(together().await, (8, 1));
    servers.state().valid_tokens.clear();
    assert_eq!(together().await, (8, 2));
    skip(Duration::from_hours(1)).await;
    assert_eq!(together().await, (8, 3));

    skip(Duration::from_hours(1)).await;
    servers.state().token_answer = Some((StatusCode::SERVICE_UNAVAILABLE, Value::Null));
    assert_eq!(together().await, (0, 4));
    Ok(())
}

#[tokio::test]
async fn a_call_is_sent_again_only_after_a_401_and_only_once() -> Outcome {
    let cases = [
        (None, "Paid.", (2, 1)),
        (Some(StatusCode::UNAUTHORIZED), "did not take the call: it refused a new token", (2, 0)),
        (Some(StatusCode::FORBIDDEN), "did not take the call: it asks for the scope", (1, 0)),
        (Some(StatusCode::BAD_REQUEST), "not with Some(\"[token]\")", (1, 0)),
        (Some(StatusCode::BAD_GATEWAY), "outcome is unknown", (1, 0)),
    ];
    for (status, told, received_and_run) in cases {
        let (bench, servers) = (Bench::new(), Servers::start().await);
        let (chat, calling) = (chat(&bench, servers.connect(client())).await, bench.model.hold());
        bench.model.call("mcp__s__pay", json!({})).say("ok");
        let receipt = chat.dispatch("Go.").await?;
        calling.reached().await;
        match status {
            None => servers.state().valid_tokens.clear(),
            status => servers.state().call_status = status,
        }
        calling.release();
        chat.read(&receipt).await?;
        assert_has(&bench.last_results()[0], &[told]);
        assert_discreet(&bench.last_request().transcript());
        let state = servers.state();
        assert_eq!((state.calls_received, state.calls_run), received_and_run, "{status:?}");
    }
    Ok(())
}

#[tokio::test]
async fn metadata_that_does_not_fit_never_gets_the_secret() {
    let (resource, issuer) = (RESOURCE_METADATA, ISSUER_METADATA);
    for (document, field, value, cause) in [
        (resource, "resource", r#""MCP/mc""#, "of another resource"),
        (resource, "resource", r#""ISSUER""#, "of another resource"),
        (resource, "resource", "7", "no protected resource metadata"),
        (resource, "authorization_servers", "[]", "names no authorization server"),
        (resource, "authorization_servers", r#"["nowhere"]"#, "is invalid"),
        (resource, "authorization_servers", r#"["MCP"]"#, "no authorization server metadata"),
        (issuer, "issuer", r#""MCP""#, "of another issuer"),
        (issuer, "token_endpoint", r#""data:,token""#, "needs HTTPS"),
        (issuer, "token_endpoint_auth_methods_supported", r#"["none"]"#, "takes no client secret"),
    ] {
        let servers = Servers::start().await;
        let value = value.replace("MCP", &servers.mcp).replace("ISSUER", &servers.issuer);
        servers.publish(document, field, serde_json::from_str(&value).unwrap());
        assert_has(&failure(&servers.connect(client())).await, &[cause]);
        assert_eq!(servers.state().token_requests, 0);
    }
}

#[tokio::test]
async fn a_refusal_or_a_useless_answer_of_the_token_endpoint_is_explained_without_secrets() {
    let servers = Servers::start().await;
    let wrong = servers.connect(ClientCredentials::new(ID, "hush, wrong"));
    assert_has(&failure(&wrong).await, &["invalid_client"]);
    assert_eq!(servers.state().token_requests, 2);
    assert_has(&failure(&servers.connect(client().scopes(["root"]))).await, &["invalid_scope"]);

    let token = |token: &str, kind| json!({ "access_token": token, "token_type": kind });
    for (status, answer, cause) in [
        (StatusCode::OK, json!("hush"), "no bearer token"),
        (StatusCode::OK, token("hush", "DPoP"), "no bearer token"),
        (StatusCode::OK, token("hush\nhush", "Bearer"), "no bearer token"),
        (StatusCode::OK, token(&"hush".repeat(1 << 19), "Bearer"), "too long"),
        (StatusCode::BAD_REQUEST, json!({ "error": SECRET }), "HTTP 400"),
        (StatusCode::TEMPORARY_REDIRECT, Value::Null, "HTTP 307"),
    ] {
        servers.state().token_answer = Some((status, answer));
        assert_has(&failure(&servers.connect(client())).await, &[cause]);
    }
    assert!(!servers.state().fetched.contains(&"/elsewhere".into()));
}

#[test]
fn credentials_that_cannot_be_used_safely_fail_the_render() {
    let http = McpConnection::http("s", "https://mcp.example");
    let with = |credentials| http.clone().client_credentials(credentials);
    for (connection, problem) in [
        (with(client().token_url("http://login.example/token")), "on HTTPS"),
        (with(client().issuer("login.example")), "on HTTPS"),
        (with(client()).header("Authorization", "Bearer hush"), "either `client_credentials` or"),
        (McpConnection::stdio("s", "server", [""; 0]).client_credentials(client()), "is on stdio"),
    ] {
        let error = pothook::testing::render(connected()).context(connection).run().unwrap_err();
        assert_has(&error, &[problem]);
    }
}
