//! Prompts, and the messages that they become.

use axum::response::Response;
use pothook::mcp::PromptMessage;
use pothook::{ErrorKind, Message};
use serde_json::{Value, json};

use super::mock::{Mock, PNG, error, result};
use crate::support::*;

fn prompts(method: &str, request: &Value) -> Option<Response> {
    let params = &request["params"];
    let said = |role, text| json!({ "role": role, "content": { "type": "text", "text": text } });
    let image = |data| json!({ "role": "user", "content": { "type": "image", "mimeType": "image/png", "data": data } });
    let answer = match (method, params["name"].as_str(), params["arguments"]["room"].as_str()) {
        ("prompts/list", ..) if params["cursor"].is_null() => {
            let arguments = json!([{ "name": "room", "required": true }, { "name": "tone" }]);
            json!({ "prompts": [{ "name": "measure", "arguments": arguments }], "nextCursor": "2" })
        }
        ("prompts/list", ..) => json!({ "prompts": [{ "name": "measure" }, { "name": "drill" }] }),
        ("prompts/get", Some("measure"), Some(room)) => {
            json!({ "description": "Sizes.", "messages": [said("user", room), image(PNG)] })
        }
        ("prompts/get", Some("drill"), _) => {
            json!({ "messages": [said("user", "One?"), said("assistant", "Two.")] })
        }
        ("prompts/get", Some("torn"), _) => json!({ "messages": [image("%%")] }),
        ("prompts/get", ..) => return Some(error(request, -32602, "room is missing")),
        _ => return None,
    };
    Some(result(request, &answer))
}

#[tokio::test]
async fn prompts_are_listed_through_all_pages_with_their_arguments() -> Outcome {
    let listed = Mock::start(&["prompts"], prompts).await.connection.list_prompts().await?;
    let [measure, drill] = &listed[..] else { panic!("{listed:?}") };
    let arguments: Vec<_> =
        measure.arguments.iter().map(|argument| (&*argument.name, argument.is_required)).collect();
    assert_eq!(arguments, [("room", true), ("tone", false)]);
    assert_eq!((&*drill.name, drill.arguments.len()), ("drill", 0));
    Ok(())
}

#[tokio::test]
async fn a_filled_prompt_becomes_text_or_a_message_with_its_files() -> Outcome {
    let connection = Mock::start(&["prompts"], prompts).await.connection;
    let prompt = connection.get_prompt("measure", &[("room", "The hall.")]).await?;
    assert_eq!(prompt.description.as_deref(), Some("Sizes."));
    assert_has(&prompt.text(), &["The hall.\n\n[Content of type \"image/png\" was left out"]);
    assert_eq!(Message::from(prompt.clone()).attachments()[0].media_type(), "image/png");

    let bench = Bench::new();
    bench.model.say("ok");
    bench.chat(plain()).await.ask(prompt).await?;
    assert_has(&bench.last_request().transcript(), &["The hall.", "is attached"]);

    let drill = connection.get_prompt("drill", &[]).await?;
    assert!(matches!(drill.messages[1], PromptMessage::Assistant(_)));
    assert_eq!(drill.text(), "User: One?\n\nAssistant: Two.");
    Ok(())
}

#[tokio::test]
async fn a_refused_or_damaged_prompt_is_an_error() {
    let connection = Mock::start(&["prompts"], prompts).await.connection;
    for (name, cause) in [("measure", "room is missing"), ("torn", "base64")] {
        let error = connection.get_prompt(name, &[]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Equipment);
        assert_has(&error, &["cannot fill in the prompt", name, cause]);
    }
}
