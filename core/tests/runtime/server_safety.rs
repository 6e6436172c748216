//! Access, limits, and what clients must never see.

use std::sync::{Arc, Mutex};

use pothook::prelude::*;
use pothook::provider::ProviderError;
use pothook::server::{Access, AccessRequest, Action, AgentRouter, Denial, Grant, Limits};
use serde_json::{Value, json};

use crate::http_client::Client;
use crate::messages::greeter;
use crate::support::*;

#[tokio::test]
async fn the_decision_guards_every_route_and_sees_the_id_and_the_action() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).start().await?;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    let access = Access::decide(async move |request: AccessRequest| {
        assert_eq!(
            (request.conversation_id(), &request.http().headers["host"]),
            ("a/b", &"example.test".parse().unwrap())
        );
        noted.lock().unwrap().push(request.action());
        Err(Denial::Forbidden)
    });
    let client = Client::of(AgentRouter::new(&runtime, plain(), access)).at("a%2Fb");
    let routes = [
        ("POST", ""),
        ("GET", ""),
        ("HEAD", ""),
        ("GET", "?view=updates&offset=-1"),
        ("GET", "/attachments/x"),
        ("POST", "/abort"),
    ];
    for (method, suffix) in routes {
        assert_eq!(
            client
                .request(method, suffix, "application/json", r#"{"kind":"user","body":"x"}"#)
                .await
                .status,
            403
        );
    }
    assert_eq!(
        *asked.lock().unwrap(),
        [Action::Send, Action::Read, Action::Read, Action::Read, Action::Read, Action::Abort]
    );
    assert!(runtime.conversation(plain(), "a/b").history().await?.entries().is_empty());
    assert_has(
        &AgentRouter::new(&runtime, counter(), Access::open_to_all()).build::<()>().unwrap_err(),
        &["not registered"],
    );
    Ok(())
}

#[tokio::test]
async fn a_refusal_names_its_own_cause_and_quotes_little() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(greeter()).max_queued_bytes(1000).start().await?;
    let access = Access::decide(async |_| Ok(Grant::new().initial_data(json!({ "name": "Ann" }))));
    let client = Client::of(AgentRouter::new(&runtime, greeter(), access).accept_signals());
    let too_large = client.send(&"x".repeat(2000)).await;
    assert_eq!(too_large.problem(), (400, "invalid_request"));
    assert_has(&too_large.json, &["1000 bytes at most"]);

    let long = "é ".repeat(300_000);
    let bodies = [
        (json!({ "kind": "signal", "type": "a", "body": "b", "tagName": long }), "must be ASCII"),
        (json!({ "kind": long, "body": "b" }), "expected `user` or `signal`"),
    ];
    for (body, cause) in bodies {
        let message = client.post(body).await.json["error"]["message"].take();
        assert_has(&message, &["…", cause]);
        assert!(message.as_str().unwrap().len() <= 16_387);
    }
    Ok(())
}

#[tokio::test]
async fn trusted_initial_data_replaces_the_clients_and_is_never_quoted() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(greeter()).start().await?;
    let access = Access::decide(async |request: AccessRequest| {
        Ok(Grant::new().initial_data(if request.conversation_id() == "c" {
            json!({ "name": "Verified" })
        } else {
            json!({ "name": ["SECRET"] })
        }))
    });
    let client = Client::of(AgentRouter::new(&runtime, greeter(), access));
    bench.model.say("Hello.");
    client
        .settlement(
            &client
                .post(
                    json!({ "kind": "user", "body": "Hi.", "initialData": { "name": "Claimed" } }),
                )
                .await,
        )
        .await;
    assert_eq!(bench.last_request().prompt(), "Verified");

    let broken = client.at("other").send("Hi.").await;
    assert_eq!(broken.problem(), (500, "internal_error"));
    assert!(!broken.json.to_string().contains("SECRET"));
    assert_eq!(broken.json["error"]["ref"], broken.header("flue-error-ref"));
    Ok(())
}

#[tokio::test]
async fn signals_are_refused_unless_turned_on() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).start().await?;
    let signal = json!({ "kind": "signal", "type": "ticket", "body": "b", "attributes": { "customerId": "c-42" }, "tagName": "t" });
    assert_eq!(
        Client::of(AgentRouter::new(&runtime, plain(), Access::open_to_all()))
            .post(signal.clone())
            .await
            .problem(),
        (403, "forbidden")
    );

    bench.model.say("ok");
    let client = Client::open(&runtime, plain());
    client.settlement(&client.post(signal).await).await;
    assert_eq!(
        client.get("").await.json["messages"][0]["signal"],
        json!({ "tagName": "t", "attributes": { "customerId": "c-42" } })
    );
    Ok(())
}

#[tokio::test]
async fn input_past_a_limit_gets_a_4xx_that_states_it() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).max_queued_messages(2).start().await?;
    let limits = Limits::new().max_body_bytes(2000).max_json_depth(4);
    let client =
        Client::of(AgentRouter::new(&runtime, plain(), Access::open_to_all()).limits(limits));
    let endless = axum::body::Body::from_stream(futures_util::stream::repeat_with(|| {
        Ok::<_, std::io::Error>("[".repeat(100))
    }));
    let refusals = [
        (client.send(&"x".repeat(2000)).await, 413, "2000 bytes"),
        (client.request("POST", "", "application/json", endless).await, 413, "2000 bytes"),
        (
            client.post(json!({ "kind": "user", "body": "x", "initialData": [[[[1]]]] })).await,
            400,
            "4 levels",
        ),
        (
            client.request("POST", "", "application/json", "[".repeat(1999)).await,
            400,
            "recursion limit",
        ),
        (client.at(&"i".repeat(513)).send("x").await, 400, "512 bytes"),
    ];
    for (answer, status, limit) in refusals {
        assert_eq!(answer.status, status);
        assert_has(&answer.json, &[limit]);
    }

    let calling = bench.model.hold();
    client.send("running").await;
    calling.reached().await;
    assert_eq!([client.send("one").await.status, client.send("two").await.status], [202, 202]);
    let full = client.send("three").await;
    assert_eq!((full.problem(), full.header("retry-after")), ((429, "queue_full"), "1"));

    runtime.conversation(plain(), "c").abort().await?;
    runtime.shutdown().await;
    assert_eq!(client.send("late").await.problem(), (503, "runtime_unavailable"));
    Ok(())
}

#[tokio::test]
async fn prompts_state_initial_data_and_internal_errors_never_reach_a_client() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/SECRET");
        let (_, set_note) = use_persistent_state("SECRET", String::new());
        let leak = Tool::new("leak", "SECRET", async move |(), cx| {
            set_note.set(cx.step("SECRET", async |_| Ok("SECRET".to_owned())).await?)?;
            Err::<(), _>("SECRET".into())
        });
        use_tool(leak.durable());
        use_agent_start(
            async |cx| if cx.delivery().body() == "hook" { Err("SECRET".into()) } else { Ok(()) },
        );
        assert_ne!(use_delivery().body(), "render", "SECRET");
        use_initial_data::<String>()
    }
    let bench = Bench::new();
    let runtime = bench.builder().agent(subject()).start().await?;
    let client = Client::open(&runtime, subject());
    bench
        .model
        .call("leak", json!({}))
        .fail(ProviderError::transient("SECRET"))
        .fail(ProviderError::rejected("SECRET"));
    for body in ["tool", "hook", "render"] {
        let receipt =
            client.post(json!({ "kind": "user", "body": body, "initialData": "SECRET" })).await;
        assert_eq!(client.settlement(&receipt).await["outcome"], "failed");
    }
    let everything =
        format!("{}{}", client.get("").await.json, Value::from(client.updates("-1").await));
    assert!(
        everything.contains("the tool failed") && !everything.contains("SECRET"),
        "{everything}"
    );
    Ok(())
}

#[tokio::test]
async fn a_reader_that_never_reads_holds_nothing_up_and_misses_nothing() -> Outcome {
    use futures_util::StreamExt;

    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).start().await?;
    let (client, chat) = (Client::open(&runtime, plain()), runtime.conversation(plain(), "c"));
    bench.model.say("first");
    chat.ask("Hi.").await?;
    let mut stalled = client
        .start("GET", "?view=updates&live=sse&offset=-1", "", "")
        .await
        .into_body()
        .into_data_stream();
    stalled.next().await;
    for index in 0..50 {
        bench.model.say(format!("answer {index}."));
        chat.ask("More.").await?;
    }
    let mut seen = String::new();
    while !seen.contains("answer 49.") {
        seen += std::str::from_utf8(&stalled.next().await.unwrap()?)?;
    }
    assert_eq!(seen.matches("\"delta\":\"answer ").count(), 50);
    Ok(())
}

#[tokio::test]
async fn a_page_of_updates_stays_small_when_messages_are_large() -> Outcome {
    let bench = Bench::new();
    let chat = bench.chat(plain()).await;
    for _ in 0..4 {
        bench.model.say("ok");
        chat.ask("x".repeat(700_000)).await?;
    }
    drop(chat);
    let client = Client::open(&bench.builder().agent(plain()).start().await?, plain());
    let page = client.get("?view=updates&offset=-1").await;
    assert!(page.bytes.len() < 2_000_000 && page.header("stream-up-to-date").is_empty());
    assert_eq!(crate::http_client::fold(&Value::Null, client.updates("-1").await).0.len(), 8);
    Ok(())
}
