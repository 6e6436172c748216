//! Decisions and answers over HTTP.

use pothook::ErrorKind;
use pothook::server::{Access, AccessRequest, Action, AgentRouter, Denial, Grant};
use serde_json::{Value, json};

use crate::http_client::{Answer, Client, fold};
use crate::support::{Bench, Outcome, assert_has};
use crate::waits::desk;

async fn post(client: &Client, path: String, body: Value) -> Answer {
    client.at(&format!("c/{path}")).post(body).await
}

#[tokio::test]
async fn a_router_takes_neither_until_it_is_told_to_and_each_is_an_action_of_its_own() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "ask"), ("count", "teas"), ("count", "cups")]).say("Done.");
    let runtime = bench.builder().agent(desk()).start().await?;
    let chat = runtime.conversation(desk(), "c");
    let waiting = chat.ask("Go.").await.unwrap_err();
    let [approval, teas, cups] = [
        waiting.approvals()[0].id(),
        waiting.pending_calls()[0].id(),
        waiting.pending_calls()[1].id(),
    ];
    let (yes, three) = (json!({ "approved": true }), json!({ "value": 3 }));

    let closed = Client::open(&runtime, desk());
    assert_eq!(post(&closed, format!("approvals/{approval}"), yes.clone()).await.status, 404);
    assert_eq!(post(&closed, format!("calls/{teas}"), three.clone()).await.status, 404);

    let access = Access::decide(async |request: AccessRequest| {
        match (request.bearer_token(), request.action()) {
            (Some("lead"), _) => Ok(Grant::new().by("lead")),
            (_, Action::Read | Action::Answer) => Ok(Grant::new()),
            _ => Err(Denial::Forbidden),
        }
    });
    let customer =
        Client::of(AgentRouter::new(&runtime, desk(), access).accept_decisions().accept_answers());
    let lead = customer.with_header("authorization", "Bearer lead");
    assert_eq!(customer.get("/approvals").await.problem(), (403, "forbidden"));
    assert_eq!(
        lead.get("/approvals").await.json["approvals"][0]["input"],
        json!({ "label": "ask" })
    );
    let listed = &customer.get("/calls").await.json["calls"][0];
    assert_eq!(
        (&listed["id"], &listed["toolName"], &listed["answerSchema"]["type"]),
        (&json!(teas), &json!("count"), &json!("integer"))
    );

    let refusals = [
        (&customer, format!("approvals/{approval}"), yes.clone(), (403, "forbidden")),
        (&customer, format!("calls/{approval}"), three.clone(), (400, "invalid_request")),
        (
            &customer,
            format!("calls/{approval}"),
            json!({ "error": "No." }),
            (400, "invalid_request"),
        ),
        (&customer, format!("calls/{teas}"), json!({ "value": "three" }), (400, "invalid_request")),
        (&customer, format!("calls/{teas}"), json!({}), (400, "invalid_request")),
        (&customer, "calls/nope".into(), three.clone(), (404, "call_not_found")),
        (
            &lead,
            format!("approvals/{approval}"),
            json!({ "approve": true }),
            (400, "invalid_request"),
        ),
    ];
    for (client, path, body, problem) in refusals {
        assert_eq!(post(client, path, body).await.problem(), problem);
    }
    assert_eq!(post(&customer, format!("calls/{teas}"), three.clone()).await.status, 200);
    assert_eq!(
        post(&customer, format!("calls/{teas}"), three).await.problem(),
        (409, "call_not_waiting")
    );
    post(&customer, format!("calls/{cups}"), json!({ "error": "No idea." })).await;
    post(&lead, format!("approvals/{approval}"), yes).await;

    chat.read(&waiting.approvals()[0].receipt()).await?;
    assert_eq!(bench.last_results(), ["ASK", "3", "the call got no answer: No idea."]);
    assert_eq!(
        chat.trace().await?.calls()[0].approvals()[0].decision().unwrap().by(),
        Some("lead")
    );
    let history = customer.get("").await.json;
    assert_has(
        &history,
        &[
            "data-outside-",
            r#""status":"answered""#,
            r#""status":"declined""#,
            r#""status":"approved""#,
        ],
    );
    assert_eq!(fold(&Value::Null, customer.updates("-1").await), fold(&history, Vec::new()));
    Ok(())
}

#[tokio::test]
async fn a_grant_resolves_only_its_own_kind_of_wait_in_its_own_conversation() -> Outcome {
    let (bench, other_bench) = (Bench::new(), Bench::new());
    bench.batch(&[("act", "ask"), ("count", "teas")]).say("Done.");
    let runtime = bench.builder().agent(desk()).start().await?;
    let other_runtime = other_bench.builder().agent(desk()).start().await?;
    let chat = runtime.conversation(desk(), "c");
    let waiting = chat.ask("Go.").await.unwrap_err();
    let (approval, call) = (waiting.approvals()[0].id(), waiting.pending_calls()[0].id());
    let request = axum::http::Request::new(()).into_parts().0;
    let grant = async |runtime, id, action| {
        let router = AgentRouter::new(runtime, desk(), Access::open_to_all());
        router.accept_decisions().accept_answers().guard(&request, id, action).await.unwrap()
    };

    let mistakes = [
        (&runtime, "c", Action::Answer, chat.approve(approval)),
        (&runtime, "c", Action::Answer, chat.deny(approval, "No.")),
        (&runtime, "c", Action::Decide, chat.answer(call, 3)),
        (&runtime, "c", Action::Decide, chat.decline(call, "No.")),
        (&runtime, "c", Action::Send, chat.approve(approval)),
        (&runtime, "other", Action::Decide, chat.approve(approval)),
        (&runtime, "other", Action::Answer, chat.answer(call, 3)),
        (&other_runtime, "c", Action::Decide, chat.approve(approval)),
    ];
    for (runtime, id, action, deciding) in mistakes {
        let refused = grant(runtime, id, action).await.resolve(deciding).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Config, "{id} {action:?}");
    }
    assert_eq!((chat.pending_approvals().await?.len(), chat.pending_calls().await?.len()), (1, 1));

    grant(&runtime, "c", Action::Decide).await.resolve(chat.approve(approval)).await?;
    grant(&runtime, "c", Action::Answer).await.resolve(chat.answer(call, 3)).await?;
    assert_eq!(chat.read(&waiting.approvals()[0].receipt()).await?.text(), "Done.");
    Ok(())
}
