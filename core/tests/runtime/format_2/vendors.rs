//! Conversations with each vendor's protocol, for their seals and their changes in place.

use pothook::RuntimeBuilder;
use pothook::prelude::*;
use pothook::testing::Clock;
use serde_json::{Value, json};

use super::agents::{Post, builder};
use crate::support::*;
use crate::vendors::answers::{Say, blocks, items, reasoning_item};
use crate::vendors::built_in;
use crate::vendors::mock::Mock;

/// Each conversation is named after its model.
const CLAUDE: &str = "anthropic/claude-opus-5-5";
const GPT: &str = "openai/gpt-6-sol";
const OLDER_GPT: &str = "openai/gpt-5.5";
const KIMI: &str = "fireworks/accounts/fireworks/models/kimi-k3";
const DEEPSEEK: &str = "deepseek/deepseek-flash";
const GEMINI: &str = "google/gemini-3.5-flash";
const ROUTED: &str = "openrouter/google/gemini-3.5-flash";
/// Only on SQLite, since its hundreds of tools would double the dump.
pub const CROWDED: &str = "deepseek/deepseek-pro";

/// It declares what its message says.
#[agent]
pub fn shifter() -> String {
    let (spec, delivery) = (use_conversation_id(), use_delivery());
    use_model(if spec == CROWDED { DEEPSEEK } else { &*spec });
    let tool = |name: &str, text| Tool::new(name, text, async |_: Value, _| Ok(42));
    use_tool(tool("add", "Add."));
    if let Some(description) = delivery.body().strip_prefix("Offer: ") {
        use_tool(tool("extra", description));
    }
    if delivery.body() == "Crowd." {
        for number in 0..260 {
            use_tool(tool(&format!("t{number}"), "T."));
        }
    }
    if spec == CLAUDE {
        use_tool(Tool::web_search());
    }
    if delivery.body() == "Ramble." { "Be thorough. ".repeat(350) } else { "Be brief.".into() }
}

async fn start(builder: RuntimeBuilder, spec: &str) -> (Runtime, Mock) {
    let vendor = spec.split('/').next().unwrap();
    let mock = Mock::start(vendor).await;
    mock.otherwise(|_| Say::Text("Done."));
    (built_in(builder, vendor, &mock.url).start().await.unwrap(), mock)
}

fn claudes_search() -> Vec<Say> {
    let page = "https://tea.example/green";
    let call = json!({ "type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": { "query": "tea" } });
    let result = json!({ "type": "web_search_result", "url": page, "title": "Tea", "encrypted_content": "ZW5j" });
    let citation = json!({ "type": "web_search_result_location", "url": page, "title": "Tea", "cited_text": "Green.", "encrypted_index": "aQ==" });
    let found = [
        json!({ "type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [result] }),
        json!({ "type": "text", "text": "Green.", "citations": [citation] }),
    ];
    let paused = [json!({ "type": "redacted_thinking", "data": "aGlkZGVu" }), call];
    let pause = json!({ "stop_reason": "pause_turn", "container": { "id": "box_1" } });
    vec![
        Say::Events(blocks(&paused, &pause)),
        Say::Events(blocks(&found, &json!({ "stop_reason": "end_turn" }))),
    ]
}

fn gpts_late_call() -> Say {
    let content = json!([{ "type": "output_text", "text": "One moment." }]);
    Say::Events(items(&[
        reasoning_item(9),
        json!({ "type": "message", "id": "msg_9", "phase": "commentary", "content": content }),
        json!({ "type": "function_call", "id": "fc_9", "call_id": "c9", "name": "extra", "namespace": "late", "arguments": "{}" }),
    ]))
}

fn a_routed_call() -> Say {
    let function = json!({ "name": "add", "arguments": "{}" });
    let extra = json!({ "google": { "thought_signature": "ZXh0cmE=" } });
    let call = json!({ "index": 0, "id": "c1", "function": function, "extra_content": extra });
    let choice = json!({ "delta": { "tool_calls": [call] }, "finish_reason": "tool_calls" });
    Say::Events(vec![json!({ "choices": [choice] })])
}

/// Each message, with what the vendor says before it ends with "Done.".
fn rounds(spec: &str) -> Vec<(&'static str, Vec<Say>)> {
    let refusal = |error| vec![Say::Error(400, json!({ "error": error }))];
    let plain = |messages: &[&'static str]| messages.iter().map(|it| (*it, Vec::new())).collect();
    match spec {
        CLAUDE => vec![
            ("Hi.", Vec::new()),
            ("Offer: Bad.", refusal(json!({ "message": "a schema is invalid" }))),
            ("Search.", claudes_search()),
            ("Offer: One.", vec![Say::Call("extra")]),
            ("Withdraw it.", Vec::new()),
            ("Offer: One.", Vec::new()),
        ],
        GPT => vec![
            ("Offer: Two.", Vec::new()),
            ("Offer: Three.", refusal(json!({ "code": "invalid_encrypted_content" }))),
            ("Offer: One.", vec![gpts_late_call()]),
        ],
        OLDER_GPT => plain(&["Offer: One.", "Withdraw it.", "Offer: One."]),
        KIMI => plain(&["Hi.", "Offer: One."]),
        DEEPSEEK => plain(&["Ramble.", "Offer: One.", "Ramble.", "Hi.", "Hi.", "Offer: One."]),
        CROWDED => plain(&["Crowd.", "Offer: One."]),
        GEMINI => vec![("Offer: One.", vec![Say::Call("add")])],
        _ => vec![("Offer: One.", vec![a_routed_call()])],
    }
}

/// Each with what its next request must still hold.
fn pinned(bench: &Bench) -> Vec<(&'static str, &'static [&'static str])> {
    let mut all: Vec<(_, &[_])> = vec![
        (
            CLAUDE,
            &[
                "aGlkZGVu",
                "srvtoolu_1",
                "aQ==",
                r#""caller":{"type":"direct"}"#,
                "signed",
                "tool_removal",
                "tool_addition",
            ],
        ),
        (GPT, &["rs_9", r#""phase":"commentary""#, r#""namespace":"late""#, "Three."]),
        (OLDER_GPT, &["Tools withdrawn: extra", "Tools restored: extra"]),
        (KIMI, &["One."]),
        (DEEPSEEK, &["Be brief."]),
        (GEMINI, &[r#""thoughtSignature":"c2ln""#]),
        (ROUTED, &["ZXh0cmE=", "reasoning_details"]),
    ];
    all.extend(bench.postgres.is_none().then_some((CROWDED, &["One."][..])));
    all
}

pub async fn write(bench: &Bench, clock: &Clock) -> Outcome {
    for (spec, _) in pinned(bench) {
        let (runtime, mock) = start(builder(bench, clock, Post::Down), spec).await;
        for (message, answers) in rounds(spec) {
            for answer in answers {
                mock.say(answer);
            }
            let outcome = runtime.conversation(shifter(), spec).ask(message).await;
            assert_eq!(outcome.is_err(), message == "Offer: Bad.", "{spec}: {outcome:?}");
        }
        runtime.shutdown().await;
    }
    Ok(())
}

/// The mock refuses a request whose signed thinking does not follow the very turns that it was signed after.
pub async fn go_on(bench: &Bench) -> Outcome {
    for (spec, kept) in pinned(bench) {
        let (runtime, mock) = start(bench.builder().agent(shifter()), spec).await;
        let chat = runtime.conversation(shifter(), spec);
        assert_eq!(chat.ask("Offer: One.").await?.text(), "Done.");
        assert_has(&mock.last_body(), kept);
        assert_eq!(chat.trace().await?.calls().last().unwrap().cache_breaks(), [], "{spec}");
        runtime.shutdown().await;
    }
    Ok(())
}
