//! The client scenarios of `@modelcontextprotocol/conformance`, for the features that we have.

use std::env;

use pothook::McpConnection;
use pothook::mcp::ClientCredentials;
use serde_json::{Value, json};

use super::{call, chat};
use crate::support::*;

const SCENARIOS: [&str; 9] = [
    "initialize",
    "tools_call",
    "sse-retry",
    "request-metadata",
    "http-standard-headers",
    "http-custom-headers",
    "http-invalid-tool-headers",
    "json-schema-ref-no-deref",
    "auth/client-credentials-basic",
];

/// The suite starts its client as a command, so this test names itself as that.
#[tokio::test]
#[ignore = "needs conformance on PATH"]
async fn the_protocols_own_suite_passes() -> Outcome {
    if let Ok(scenario) = env::var("MCP_CONFORMANCE_SCENARIO") {
        return act_as_client(&scenario).await;
    }
    let client = format!("{} --ignored the_protocols_own_suite", env::current_exe()?.display());
    let mut failures = Vec::new();
    for scenario in SCENARIOS {
        let mut suite = tokio::process::Command::new("conformance");
        let run =
            suite.args(["client", "--scenario", scenario, "--command", &client]).output().await?;
        if !run.status.success() {
            failures.push(String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned());
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

async fn act_as_client(scenario: &str) -> Outcome {
    let context: Value =
        env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(Value::Null), |text| text.parse())?;
    let mut server = McpConnection::http("s", env::args().next_back().unwrap());
    if let (Some(id), Some(secret)) =
        (context["client_id"].as_str(), context["client_secret"].as_str())
    {
        server = server.client_credentials(ClientCredentials::new(id, secret));
    }
    let bench = Bench::new();
    let chat = chat(&bench, server.clone()).await;
    bench.model.say("Hello.");
    chat.ask("Hello.").await?;
    let request = bench.last_request();
    let offered = &request.tools()[1..];
    for tool in offered {
        let name = tool.name().trim_start_matches("mcp__s__");
        let mut given = context["toolCalls"].as_array().into_iter().flatten();
        let input = match given.find(|given| given["name"] == name) {
            // The suite takes an omitted argument for a `null`, which the tool's schema forbids.
            Some(given) => {
                let arguments = given["arguments"].as_object().unwrap().clone();
                arguments.into_iter().filter(|(_, value)| !value.is_null()).collect()
            }
            None if name == "add_numbers" => json!({ "a": 2, "b": 3 }),
            None if scenario == "http-invalid-tool-headers" => {
                json!({ "region": "north", "value": "tea" })
            }
            None => json!({}),
        };
        println!("{name}: {}", call(&bench, &chat, tool.name(), input).await);
    }
    if scenario == "http-standard-headers" {
        server.read_resource(&server.list_resources().await?[0].uri).await?;
        server.get_prompt(&server.list_prompts().await?[0].name, &[]).await?;
    }
    Ok(())
}
