//! Tools from the MCP project's reference server.
//!
//! ```sh
//! npm install --global @modelcontextprotocol/server-everything
//! cargo run --example mcp --features mcp
//! ```

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_mcp_connection(
        McpConnection::stdio("demo", "mcp-server-everything", ["stdio"]).tools(["echo"]).optional(),
    );
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model.call("mcp__demo__echo", json!({ "message": "Hello." })).say("Done.");

    model.chat(assistant()).await?.ask("Try the echo.").await?;
    println!("{}", model.requests()[1].transcript());
    Ok(())
}
