//! Against the real model that `examples/local-model` serves.

use pothook::prelude::*;
use pothook::provider::{AnthropicMessages, OpenAiResponses, Provider};
use pothook::{CallKind, Conversation};
use serde_json::json;

use crate::support::*;

fn url() -> String {
    std::env::var("LOCAL_MODEL_URL").expect("set LOCAL_MODEL_URL")
}

/// Add two integers.
#[tool]
fn add(a: i32, b: i32) -> i64 {
    i64::from(a) + i64::from(b)
}

#[agent(timeout_secs = 600)]
fn calculator() {
    use_model(Model::new("local/smollm2").temperature(0.0).max_output_tokens(100));
    use_tool(add());
}

async fn chat(agent: Agent, provider: impl Provider) -> Conversation {
    Runtime::builder()
        .agent(agent.clone())
        .provider(provider)
        .start()
        .await
        .unwrap()
        .conversation(agent, "c")
}

#[tokio::test]
#[ignore = "needs LOCAL_MODEL_URL: see examples/local-model"]
async fn three_protocols_make_a_tool_round_trip() -> Outcome {
    let chats = [
        chat(calculator(), OpenAiCompatible::new("local", url())).await,
        chat(calculator(), AnthropicMessages::new("local", url())).await,
        chat(calculator(), OpenAiResponses::new("local", url())).await,
    ];
    for chat in chats {
        let reply = chat.ask("Use the add tool to add 17 and 25.").await?;
        println!("{}\n{}\n", chat.trace().await?, reply.text());
        assert_eq!(tool_states(reply.parts()), [pothook::ToolState::Output(json!(42))]);
        assert_has(reply.final_text(), &["42"]);
        assert!(reply.usage().output > 0 && reply.usage().cache_read > 0);
        // The model's own words must be accepted back too.
        chat.ask("Thank you.").await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs LOCAL_MODEL_URL, served with --ctx 1024: see examples/local-model"]
async fn a_real_overflow_is_compacted_and_the_conversation_goes_on() -> Outcome {
    #[agent(timeout_secs = 600)]
    fn listener() -> &'static str {
        use_model(Model::new("local/smollm2").temperature(0.0).max_output_tokens(8));
        "Reply with one word."
    }
    let chat = chat(listener(), OpenAiCompatible::new("local", url())).await;
    for city in ["Lisbon", "Oslo", "Seoul", "Lima"] {
        chat.ask(format!(
            "I visited {city}. {}",
            "The weather there was mild and the food was good. ".repeat(26)
        ))
        .await?;
    }
    let trace = chat.trace().await?;
    println!("{trace}");
    let overflow = trace
        .calls()
        .iter()
        .position(|call| call.error().is_some_and(|error| error.contains("context size")))
        .unwrap();
    assert_eq!(trace.calls()[overflow + 1].kind(), CallKind::Summary);
    assert_eq!(trace.calls().last().unwrap().error(), None);
    Ok(())
}
