//! `serve_stdio`, on pipes in memory.

use pothook::mcp_server::McpServer;
use pothook::server::{Access, AccessRequest, AgentRouter, Denial, Grant, Limits};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::task::JoinHandle;

use super::cancellation::{first_reply, held};
use super::client::{text, to_c};
use super::open;
use crate::support::{Bench, Outcome, plain};

struct Editor {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Editor {
    async fn start(router: AgentRouter) -> Self {
        let ((input, read), (written, output)) = (duplex(4096), duplex(4096));
        let server = tokio::spawn(McpServer::new().agent(router).serve_stdio(read, written));
        let mut editor = Self { input, output: BufReader::new(output).lines(), server };
        let info = json!({ "name": "test", "version": "1" });
        let params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
        editor.send("initialize", params).await;
        editor.next().await;
        editor
    }

    async fn send(&mut self, method: &str, params: Value) {
        let request = json!({ "id": 1, "jsonrpc": "2.0", "method": method, "params": params });
        self.input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
    }

    async fn call(&mut self, message: &str) {
        self.send("tools/call", json!({ "name": "plain", "arguments": to_c(message) })).await;
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap()
    }
}

#[tokio::test]
async fn the_end_of_the_input_aborts_nothing() -> Outcome {
    let bench = Bench::new();
    let (runtime, hold) = held(&bench).await?;
    let mut editor = Editor::start(open(&runtime, plain())).await;
    editor.call("Go.").await;
    hold.reached().await;
    drop(editor.input);
    editor.server.await??;
    hold.release();
    assert_eq!(first_reply(&runtime).await?.text(), "Done.");
    Ok(())
}

#[tokio::test]
async fn a_routers_access_and_limits_apply_without_http_too() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).start().await?;
    let access = Access::decide(async |request: AccessRequest| {
        request.bearer_token().map(|_| Grant::new()).ok_or(Denial::Unauthenticated)
    });
    let router =
        AgentRouter::new(&runtime, plain(), access).limits(Limits::new().max_body_bytes(300));
    let mut editor = Editor::start(router).await;

    editor.call(&"x".repeat(300)).await;
    assert_eq!(editor.next().await["error"]["code"], -32600);
    editor.send("tools/list", json!({})).await;
    assert_eq!(editor.next().await["result"]["tools"], json!([]));
    editor.call("Hi.").await;
    let denied = editor.next().await;
    assert_eq!(
        (text(&denied["result"]), &denied["result"]["isError"]),
        ("sign in first", &json!(true))
    );
    Ok(())
}
