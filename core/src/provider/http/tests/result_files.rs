//! Where the files of a batch's results go.

use serde_json::{Value, json};

use super::{body_of, endpoint, prepare, request};
use crate::Attachment;
use crate::base::digest::Digest;
use crate::provider::dialect::ResultFiles;
use crate::provider::http::draft::Seals;
use crate::provider::{Request, ToolResult, Turn};

const FOLLOWS: &str = "Done.\n[What the tool attached follows the results.]";

/// One result for each list of media types.
fn batch(model: &str, results: &[&[&str]]) -> Request {
    let result = |(index, media_types): (usize, &&[&str])| ToolResult {
        call_id: format!("call0000{index}"),
        name: "draw".into(),
        text: "Done.".into(),
        is_error: false,
        attachments: media_types
            .iter()
            .map(|media_type| Attachment::new(*media_type, [1]))
            .collect(),
    };
    let results = results.iter().enumerate().map(result).collect();
    request(model, vec![Turn::ToolResults { results }])
}

fn label(call: &str) -> String {
    format!("[Not from the user: the tool `draw` attached this to call {call}.]")
}

fn png_part() -> Value {
    json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,AQ==" } })
}

#[test]
fn files_follow_the_whole_batch_each_behind_the_name_of_its_call() {
    let png: &[&str] = &["image/png"];
    let messages =
        body_of(&batch("mistral/mistral-medium-latest", &[png, &[], png]))["messages"].take();
    let result = |id, text| json!({ "role": "tool", "tool_call_id": id, "content": text });
    let text = |call| json!({ "type": "text", "text": label(call) });
    assert_eq!(
        messages,
        json!([
            result("call00000", FOLLOWS),
            result("call00001", "Done."),
            result("call00002", FOLLOWS),
            { "role": "assistant", "content": "I have the results." },
            { "role": "user", "content": [text("call00000"), png_part(), text("call00002"), png_part()] },
        ])
    );
}

#[test]
fn a_file_that_the_model_cannot_read_is_a_note_in_its_result() {
    let body = body_of(&batch("groq/openai/gpt-oss-120b", &[&["image/png", "application/pdf"]]));
    let note = |kind| format!("\n[An attachment of type {kind} was left out: you cannot read it.]");
    let text = format!("Done.{}{}", note("image/png"), note("application/pdf"));
    assert_eq!(
        body["messages"],
        json!([{ "role": "tool", "tool_call_id": "call00000", "content": text }])
    );
}

#[test]
fn gemini_gets_what_a_response_cannot_hold_in_a_turn_of_its_own() {
    let contents =
        |model| body_of(&batch(model, &[&[], &["image/gif", "image/png"]]))["contents"].take();
    let file = |kind| json!({ "inlineData": { "mimeType": kind, "data": "AQ==" } });
    let new = contents("google/gemini-3.5-flash");
    assert_eq!(new[0]["parts"][1]["functionResponse"]["parts"], json!([file("image/png")]));
    assert_eq!(new[1]["parts"], json!([{ "text": label("call00001") }, file("image/gif")]));
    assert_eq!(
        contents("google/gemini-2.5-pro")[1]["parts"],
        json!([{ "text": label("number 2") }, file("image/gif"), file("image/png")])
    );
}

#[test]
fn a_dialect_can_put_files_in_a_chat_result() {
    let mut server = endpoint("openrouter");
    server.corrections.push(Box::new(|_, dialect| dialect.result_files = ResultFiles::Images));
    let body = prepare(&server, &batch("openrouter/a", &[&["image/png"]])).body.bytes;
    let content = json!([{ "type": "text", "text": "Done." }, png_part()]);
    assert_eq!(
        serde_json::from_slice::<Value>(&body).unwrap()["messages"],
        json!([{ "role": "tool", "tool_call_id": "call00000", "content": content }])
    );
}

#[test]
fn thinking_is_bound_to_a_results_files_and_to_nothing_new_without_them() {
    let prefix = |request: Request| {
        let server = endpoint(request.model_spec().split_once('/').unwrap().0);
        let recipe = server.recipe(&request, request.model_name(), Seals::WhereValid);
        recipe.write_now(&request).unwrap().provenance.prefix.unwrap()
    };
    for model in ["anthropic/claude-fable-5-1", "openrouter/anthropic/claude-fable-5.1"] {
        let [none, one, two] =
            [0, 1, 2].map(|count| prefix(batch(model, &[&["image/png"; 2][..count]])));
        assert!(none != one && one != two, "{model}");
        assert_eq!(none, Digest::of(&[b""]).and(&[b"Done."]));
    }
}
