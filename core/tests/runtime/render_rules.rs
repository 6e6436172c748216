//! The rules that only a run can check. Each fails its submission before any model call.

use pothook::ErrorKind;
use pothook::prelude::*;
use serde_json::json;

use crate::support::*;

#[hook]
fn use_cart() -> u8 {
    let (items, set_items) = use_persistent_state("cart", 0);
    use_agent_start(async move |_| Ok(set_items.update(|items| items + 1)?));
    items
}

#[hook]
fn use_cheap_model() {
    use_model("test/cheap");
}

#[hook]
fn use_progress() {
    use_data_writer::<u8>("progress");
}

#[agent]
fn rulebreaker() {
    let delivery = use_delivery();
    let word = delivery.body();
    let tool = || Tool::new(word, "A tool.", async |(), _| Ok(()));
    if word != "no model" {
        use_cheap_model();
    }
    use_progress();
    use_data_writer::<u8>(if word == "part" { "progress" } else { "other" });
    match word {
        "model" => use_model("test/dear"),
        "cart" => drop((use_cart(), use_persistent_state(word, 1), String::new())),
        "twin" => {
            use_tool(tool());
            use_tool(tool());
        }
        "looped" => {
            for _ in 0..2 {
                use_tool(tool());
            }
        }
        "task" | "bad name" => use_tool(tool()),
        "context" => drop(use_context::<u128>().get()),
        "panic" => panic!("in the render"),
        _ => {}
    }
}

#[tokio::test]
async fn each_broken_rule_names_its_places() {
    let bench = Bench::new();
    let chat = bench.chat(rulebreaker()).await;
    let cases = [
        ("no model", "did not call `use_model`", 0),
        ("model", "`use_model` declares a model twice", 2),
        ("cart", "`use_persistent_state` declares the key \"cart\" twice", 2),
        ("twin", "`use_tool` declares the tool \"twin\" twice", 2),
        ("part", "`use_data_writer` declares the data part \"progress\" twice", 2),
        ("looped", "ran twice and declared the tool \"looped\"", 1),
        ("task", "reserved", 1),
        ("bad name", "ASCII letters", 1),
        ("context", "no context of type `u128`", 1),
        ("panic", "panicked: in the render", 0),
    ];
    let source: Vec<_> = include_str!("render_rules.rs").lines().collect();
    for (word, expected, places) in cases {
        let error = chat.ask(word).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Render);
        assert_has(&error, &["\"rulebreaker\"", expected]);
        let text = error.to_string();
        let lines: std::collections::BTreeSet<usize> = text
            .split("render_rules.rs:")
            .skip(1)
            .map(|rest| rest.split(':').next().unwrap().parse().unwrap())
            .collect();
        assert_eq!(lines.len(), places, "{error}");
        assert!(lines.iter().all(|line| source[line - 1].contains("use_")), "{error}");
    }
}

#[tokio::test]
async fn one_declaration_reached_twice_is_one_slot() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        format!("{} {}", use_cart(), use_cart())
    }
    let bench = Bench::new();
    bench.model.say("ok");
    bench.chat(subject()).await.ask("Go.").await?;
    assert_eq!(bench.last_request().prompt(), "2 2");
    Ok(())
}

#[tokio::test]
async fn a_data_part_that_comes_and_goes_with_a_custom_hook_fails() {
    #[agent]
    fn subject() {
        use_model("test/model");
        let (is_on, set_on) = use_persistent_state("on", false);
        use_tool(Tool::new("switch", "Switch.", async move |(), _| Ok(set_on.set(true)?)));
        if is_on {
            use_progress();
        }
    }
    let bench = Bench::new();
    bench.model.call("switch", json!({}));
    assert_has(
        &bench.chat(subject()).await.ask("Go.").await.unwrap_err(),
        &["\"progress\" in some renders only", "render_rules.rs:"],
    );
}

#[tokio::test]
async fn a_computed_model_or_an_unknown_provider_says_what_to_do() {
    #[agent]
    fn subject() {
        use_model(use_delivery().body());
    }
    let bench = Bench::new();
    let chat = bench.chat(subject()).await;
    assert_has(&chat.ask("gpt").await.unwrap_err(), &["\"gpt\"", "provider/model"]);
    let unknown = chat.ask("nobody/model").await.unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::Config);
    assert_has(&unknown, &["\"nobody\"", ".provider(..)", "cloudflare", "ollama", "openai"]);
}

#[tokio::test]
async fn an_unknown_provider_of_a_fallback_or_summary_fails_before_it_is_needed() {
    #[agent]
    fn subject() {
        let (model, summary) = (Model::new("test/model"), Compaction::new().model("nobody/model"));
        use_model(match use_delivery().body() {
            "fallback" => model.fallback("nobody/model"),
            "summary" => model.compaction(summary),
            _ => model.fallback(Model::new("test/other").compaction(summary)),
        });
    }
    let bench = Bench::new();
    let chat = bench.chat(subject()).await;
    for place in ["fallback", "summary", "a fallback's summary"] {
        let unknown = chat.ask(place).await.unwrap_err();
        assert_eq!(unknown.kind(), ErrorKind::Config);
        assert_has(&unknown, &["\"nobody\""]);
    }
}
