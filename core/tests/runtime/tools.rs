//! Validation, errors and batches.

use std::time::Duration;

use pothook::ToolState;
use pothook::prelude::*;
use pothook::testing::{Answer, call_tool, render};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Line {
    #[schemars(regex(pattern = "^[A-Z]{3}$"))]
    sku: String,
    #[schemars(range(min = 1, max = 9))]
    count: u8,
}

/// Place an order.
#[tool]
async fn order(lines: Vec<Line>, total: i32, cx: ToolContext) -> Result<String, Failure> {
    effect(&cx, &format!("{} {} {total}", lines[0].sku, lines[0].count)).await
}

/// Fail in the way that is asked for.
#[tool]
async fn misbehave(label: String) -> Result<Value, Failure> {
    match label.as_str() {
        "public" => Err(Failure::message("Out of stock.")),
        "private" => Err(std::io::Error::other("password hunter2 was refused").into()),
        "deep" => Ok((0..200).fold(Value::Null, |inner, _| json!([inner]))),
        "hang" => std::future::pending().await,
        _ => panic!("index out of range"),
    }
}

/// Block or panic, without awaiting.
#[tool]
fn block(label: String) {
    assert_eq!(label, "sleep", "blocking panic");
    std::thread::sleep(Duration::from_millis(400));
}

/// End the response.
#[tool]
async fn finish(label: String, cx: ToolContext) -> Result<(), Failure> {
    cx.end_response()?;
    if label == "fail" { Err("no".into()) } else { Ok(()) }
}

#[agent]
fn shop() {
    use_model("test/model");
    let limit = Duration::from_millis(150);
    for tool in [
        order().erase(),
        misbehave().timeout(limit).erase(),
        block().timeout(limit).erase(),
        finish().erase(),
        act().erase(),
    ] {
        use_tool(tool);
    }
}

#[tokio::test]
async fn bad_input_never_runs_and_the_model_hears_every_problem_with_its_path() -> Outcome {
    let bench = Bench::new();
    let deep = format!("{{\"lines\":{}{}}}", "[".repeat(110), "]".repeat(110));
    let batch = Answer::new()
        .call(
            "order",
            json!({ "lines": [{ "sku": "ABC", "count": 1 }, { "sku": "abc", "count": 10 }] }),
        )
        .call("order", json!({ "lines": [], "total": 3_000_000_000_u32 }))
        .call_raw("order", r#"{"lines": "\x"#)
        .call_raw("order", "[1]")
        .call_raw("order", deep)
        .call("no such/tool", json!({}));
    bench.model.answer(batch).say("Sorry.");
    let reply = bench.chat(shop()).await.ask("Go.").await?;

    let results = bench.last_results();
    assert_has(
        &results[0],
        &[
            "/lines/1/sku",
            "^[A-Z]{3}$",
            "/lines/1/count",
            "maximum of 9",
            "\"total\" is a required",
        ],
    );
    assert_has(&results[1], &["total", "i32"]);
    assert_has(&results[2], &["not valid JSON"]);
    assert_has(&results[3], &["must be a JSON object"]);
    assert_has(&results[4], &["100 levels"]);
    assert_has(&results[5], &["no tool named \"no such/tool\"", "\"order\""]);
    assert_has(
        &bench.last_request().transcript(),
        &["call: order {}\ncall: order {}\ncall: order {}\ncall: no_such_tool {}"],
    );
    assert_eq!(
        tool_states(reply.parts()),
        results.into_iter().map(ToolState::Error).collect::<Vec<_>>()
    );
    assert_eq!(bench.world.effects(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn errors_panics_and_timeouts_are_results_and_clients_read_only_the_public_ones() -> Outcome {
    let bench = Bench::new();
    let calls = ["public", "private", "panic", "deep", "hang"].map(|label| ("misbehave", label));
    bench.batch(&[&calls[..], &[("block", "sleep")]].concat()).say("Sorry.");
    let reply = bench.chat(shop()).await.ask("Go.").await?;

    let for_model = [
        "Out of stock.",
        "hunter2",
        "panicked: index out of range",
        "100 levels",
        "timed out",
        "timed out",
    ];
    let for_clients = [
        "Out of stock.",
        "the tool failed",
        "the tool failed",
        "the tool failed",
        "timed out",
        "timed out",
    ];
    for (index, state) in tool_states(reply.parts()).iter().enumerate() {
        assert_has(&bench.last_results()[index], &[for_model[index]]);
        assert!(
            matches!(state, ToolState::Error(text) if text.contains(for_clients[index])),
            "{state:?}"
        );
    }
    assert_has(
        &call_tool(block(), json!({ "label": "other" })).await.unwrap_err(),
        &["blocking panic"],
    );

    // What was stored must read back.
    assert_eq!(
        tool_states(bench.chat(shop()).await.history().await?.entries()[1].parts()).len(),
        6
    );
    Ok(())
}

#[tokio::test]
async fn output_is_validated_where_the_tool_asks() {
    #[derive(Serialize, JsonSchema)]
    struct Sum {
        #[schemars(range(max = 10))]
        sum: u8,
    }
    let tool = || Tool::new("sum", "Sum.", async |(), _| Ok(Sum { sum: 11 }));
    assert_eq!(call_tool(tool(), json!({})).await.unwrap(), json!({ "sum": 11 }));
    assert_has(
        &call_tool(tool().validate_output::<Sum>(), json!({})).await.unwrap_err(),
        &["invalid output", "/sum"],
    );
}

#[tokio::test]
async fn a_response_ends_when_every_call_of_a_batch_asks_and_succeeds() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("finish", "a"), ("act", "b")]);
    bench.batch(&[("finish", "fail")]);
    bench.batch(&[("finish", "a"), ("finish", "b")]);
    let reply = bench.chat(shop()).await.ask("Go.").await?;
    assert_eq!((reply.text(), bench.model.requests().len()), ("", 3));
    Ok(())
}

#[tokio::test]
async fn no_more_tools_run_at_a_time_than_the_cap() -> Outcome {
    let bench = Bench::new();
    let [a, b, c] = ["a", "b", "c"].map(|label| bench.world.hold(label));
    bench.batch(&[("act", "a"), ("act", "b"), ("act", "c")]).say("Done.");
    let chat = bench
        .builder()
        .agent(shop())
        .max_parallel_tools(2)
        .start()
        .await?
        .conversation(shop(), "c");
    let receipt = chat.dispatch("Go.").await?;
    b.reached().await;
    chat.dispatch("A round trip, in which a third tool could start.").await?;
    assert_eq!(bench.world.effects(), ["a", "b"]);
    b.release();
    c.reached().await;
    a.release();
    c.release();
    assert_eq!(chat.read(&receipt).await?.text(), "Done.");
    Ok(())
}

#[test]
fn schemas_are_inlined_unless_recursive_and_built_once() -> Outcome {
    #[derive(Deserialize, JsonSchema)]
    struct Tree {
        children: Vec<Tree>,
    }
    #[agent]
    fn subject() {
        use_model("test/model");
        use_tool(order());
        use_tool(Tool::new("count", "Count.", async |tree: Tree, _| Ok(tree.children.len())));
        use_tool(Tool::new("nothing", "Nothing.", async |(), _| Ok(())));
    }
    let (first, second) = (render(subject()).run()?, render(subject()).run()?);
    let [order, tree, nothing] = [0, 1, 2].map(|index| first.tools()[index].input_schema());
    assert_eq!(
        order["properties"]["lines"]["items"]["properties"]["sku"],
        json!({ "type": "string", "pattern": "^[A-Z]{3}$" })
    );
    assert_eq!(
        order.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["properties", "required", "type"]
    );
    assert_eq!(tree["properties"]["children"]["items"], json!({ "$ref": "#" }));
    assert_eq!(nothing, &json!({ "type": "object", "properties": {} }));
    assert!(std::ptr::eq(order, second.tools()[0].input_schema()));
    Ok(())
}

#[test]
fn an_input_that_is_not_a_plain_object_is_refused_before_any_call() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Choice {
        One,
        Two,
    }
    #[agent]
    fn subject() {
        use_model("test/model");
        use_tool(Tool::new("choose", "Choose.", async |_: Choice, _| Ok(())));
    }
    assert_has(
        &render(subject()).run().unwrap_err(),
        &["\"choose\"", "Choice", "field of a struct"],
    );
}

#[tokio::test]
async fn a_tool_logs_inside_its_calls_span() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_tool(Tool::new("chatter", "Log.", async |(), _| {
            tracing::info!("a line from the tool");
            Ok(())
        }));
    }
    let bench = Bench::new();
    logs();
    bench.model.call("chatter", json!({})).say("Done.");
    bench.chat(subject()).await.ask("Go.").await?;
    assert_has(
        logs().lines().find(|line| line.contains("a line from the tool")).unwrap(),
        &["execute_tool", "chatter"],
    );
    Ok(())
}

#[tokio::test]
async fn a_panic_while_a_timed_out_tool_is_dropped_is_its_error() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    let tool = Tool::new("wait", "Wait.", async |(), _| {
        let _held = Bomb;
        std::future::pending::<Result<(), _>>().await
    });
    assert_has(
        &call_tool(tool.timeout(Duration::from_millis(1)), json!({})).await.unwrap_err(),
        &["in a destructor"],
    );
}
