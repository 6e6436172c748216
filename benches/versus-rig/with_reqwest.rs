//! The floor: the same two requests, built once, and their answers read but not parsed.

use serde_json::json;

use crate::{Contender, DESCRIPTION, MESSAGE, Outcome, PROMPT, Terms};

pub(crate) struct Floor {
    client: reqwest::Client,
    url: String,
    bodies: [String; 2],
}

pub(crate) fn start(url: &str) -> Floor {
    let tool = json!({ "name": "add", "description": DESCRIPTION, "parameters": schemars::schema_for!(Terms) });
    let call = json!({ "id": "call_1", "type": "function", "function": { "name": "add", "arguments": r#"{"a":1,"b":2}"# } });
    let messages = [
        json!({ "role": "system", "content": PROMPT }),
        json!({ "role": "user", "content": MESSAGE }),
        json!({ "role": "assistant", "tool_calls": [call] }),
        json!({ "role": "tool", "tool_call_id": "call_1", "content": r#"{"sum":3}"# }),
    ];
    let body = |count| {
        json!({ "model": "huge", "stream": true, "tools": [{ "type": "function", "function": tool }], "messages": messages[..count] }).to_string()
    };
    Floor {
        client: reqwest::Client::new(),
        url: format!("{url}/chat/completions"),
        bodies: [2, 4].map(body),
    }
}

impl Contender for Floor {
    async fn submit(&self, _: u32) -> Outcome<()> {
        for body in &self.bodies {
            let request = self
                .client
                .post(&self.url)
                .bearer_auth("lab")
                .header("content-type", "application/json");
            if !request.body(body.clone()).send().await?.bytes().await?.ends_with(b"[DONE]\n\n") {
                return Err("the answer is not whole".into());
            }
        }
        Ok(())
    }
}
