//! Which requests can hold a model to a schema, and how each protocol writes it.

use serde_json::{Value, json};

use super::{body_of, endpoint, request, user};
use crate::base::schema::SchemaDocument;
use crate::provider::dialect::{SchemaSubset, SchemaSupport};
use crate::provider::http::draft::Seals;
use crate::provider::{
    HostedTool, Hosting, ModelInfo, OpenAiCompatible, Provider, Request, Severity, ToolDefinition,
};
use crate::{Model, Thinking, ToolChoice};

fn plain() -> Value {
    json!({ "type": "object", "properties": { "sum": { "type": "integer" } } })
}

fn map() -> Value {
    json!({ "type": "object", "additionalProperties": { "type": "integer" } })
}

fn add_function(request: &mut Request) {
    let schema = SchemaDocument::new(plain());
    request.tools.push(ToolDefinition { name: "add".into(), description: "Add.".into(), schema });
}

/// Without tools, with a function, and with a search too.
fn holds(mut request: Request, schema: &Value) -> [bool; 3] {
    let alone = request.can_hold_answer_to(schema);
    add_function(&mut request);
    let with_function = request.can_hold_answer_to(schema);
    request.hosted_tools.push(HostedTool { name: "search".into(), hosting: Hosting::WebSearch });
    [alone, with_function, request.can_hold_answer_to(schema)]
}

fn held(model: impl Into<Model>, schema: Value) -> Request {
    let mut request = request(model, vec![user("Go.")]);
    add_function(&mut request);
    request.answer_schema = Some(SchemaDocument::new(schema));
    request
}

#[test]
fn a_model_takes_a_schema_only_beside_the_tools_that_its_server_allows() {
    let any_tools = "openai/gpt-4o-mini openai/gpt-6-sol azure/o3 google/gemini-flash-latest \
        google-vertex/gemini-3.5-flash xai/grok-4.7";
    let functions = "anthropic/claude-haiku-4-5 anthropic/claude-fable-5-1 openrouter/openai/gpt-5-mini \
        amazon-bedrock/us.anthropic.claude-opus-4-6-v1";
    let no_tools = "google/gemini-2.5-pro mistral/mistral-medium-latest";
    let never = "openai/a openai/gpt-4-1106-preview openai/gpt-4o-2024-05-13 azure/deepseek-v4-pro \
        anthropic/claude-sonnet-4-20250514 google/gemma-4-31b-it google/gemini-3-pro-image \
        amazon-bedrock/anthropic.claude-fable-5 amazon-bedrock/amazon.nova-pro-v1:0 \
        groq/openai/gpt-oss-120b openrouter/openai/gpt-oss-120b deepseek/deepseek-v4-pro ollama/qwen3";
    for (models, expected) in [
        (any_tools, [true; 3]),
        (functions, [true, true, false]),
        (no_tools, [true, false, false]),
        (never, [false; 3]),
    ] {
        for model in models.split_whitespace() {
            assert_eq!(holds(request(model, Vec::new()), &plain()), expected, "{model}");
            assert_eq!(holds(request(model, Vec::new()), &map()), [false; 3], "{model}");
        }
    }
}

#[test]
fn an_author_has_the_last_word_on_the_model_and_the_subset_on_the_schema() {
    let with = |info| Request::new(Model::new("own/gpt-5"), info, String::new(), Vec::new());
    let on = |server: OpenAiCompatible| with(server.model_info("gpt-5"));
    let own = || OpenAiCompatible::new("own", "http://127.0.0.1/v1");
    let says = |has_it| ModelInfo::new().structured_output(has_it);
    assert_eq!(holds(on(own()), &plain()), [false; 3]);
    assert_eq!(holds(on(own().model("gpt-5", says(true))), &plain()), [true; 3]);
    assert_eq!(holds(on(own().model("gpt-5", says(true))), &map()), [false; 3]);
    let openai = OpenAiCompatible::built_in("openai").unwrap();
    assert_eq!(holds(on(openai.model("gpt-5", says(false))), &plain()), [false; 3]);
    let corrected =
        own().dialect(|_, dialect| dialect.takes_answer_schema = SchemaSupport::WithoutTools);
    assert_eq!(holds(on(corrected), &plain()), [true, false, false]);
    // A `Provider` of the author's own has no subset.
    assert_eq!(holds(with(says(true)), &map()), [true; 3]);
    assert_eq!(holds(with(ModelInfo::new()), &plain()), [false; 3]);
}

#[test]
fn a_model_has_the_subset_of_its_server() {
    for (model, subset) in [
        ("openai/gpt-5-mini", SchemaSubset::OpenAi),
        ("openai/ft:gpt-4.1-2025-04-14:shop::1", SchemaSubset::Basic),
        ("azure/gpt-5-mini", SchemaSubset::Basic),
        ("amazon-bedrock/anthropic.claude-sonnet-4-6", SchemaSubset::Claude),
        ("google-vertex/gemini-4-neon", SchemaSubset::Gemini),
    ] {
        assert_eq!(request(model, Vec::new()).info.answer_schemas.unwrap().1, subset, "{model}");
    }
}

#[test]
fn each_protocol_has_its_place_for_the_schema() {
    let schema = json!({
        "type": "object", "properties": { "sum": { "type": "integer" } }, "required": ["sum"], "additionalProperties": false,
    });
    let sent = |model: &str, key: &str| body_of(&held(model, plain()))[key].take();
    assert_eq!(
        sent("xai/grok-4.7", "response_format"),
        json!({ "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": schema } })
    );
    assert_eq!(
        sent("openai/gpt-5-mini", "text"),
        json!({ "format": { "type": "json_schema", "name": "answer", "strict": true, "schema": schema } })
    );
    assert_eq!(
        sent("google/gemini-3.5-flash", "generationConfig"),
        json!({ "responseMimeType": "application/json", "responseJsonSchema": schema })
    );
    let structure = json!({ "jsonSchema": { "name": "answer", "schema": schema.to_string() } });
    assert_eq!(
        sent("amazon-bedrock/anthropic.claude-sonnet-4-6", "outputConfig"),
        json!({ "textFormat": { "type": "json_schema", "structure": structure } })
    );
    let claude = Model::new("anthropic/claude-opus-5-5").thinking(Thinking::High);
    assert_eq!(
        body_of(&held(claude, plain()))["output_config"],
        json!({ "effort": "high", "format": { "type": "json_schema", "schema": schema } })
    );
}

#[test]
fn gemini_gets_no_schema_beside_a_forced_call() {
    let model = Model::new("google/gemini-3.5-flash").tool_choice(ToolChoice::Required);
    assert_eq!(body_of(&held(model, plain())).get("generationConfig"), None);
}

#[test]
fn a_schema_that_was_passed_on_and_does_not_fit_fails_the_call() {
    let (openai, request) = (endpoint("openai"), held("openai/gpt-5", map()));
    let error =
        openai.recipe(&request, "gpt-5", Seals::WhereValid).write_now(&request).err().unwrap();
    assert_eq!(error.severity, Severity::Misconfigured);
}
