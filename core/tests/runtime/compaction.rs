//! Compaction, against a model that counts its input and refuses what does not fit.

use std::sync::{Arc, Mutex};

use pothook::prelude::*;
use pothook::provider::{
    Content, ModelInfo, Output, Provider, ProviderError, Request, StopReason, Turn,
};
use pothook::testing::Answer;
use pothook::{CallKind, Conversation, ErrorKind, Usage};
use serde_json::json;

use crate::support::*;

fn words(first: &str, tokens: usize) -> String {
    format!("{first} {}", "abc ".repeat(tokens))
}

/// Return a lot.
#[tool]
fn dump(tokens: usize) -> String {
    format!("HEAD {} TAIL", "가".repeat(tokens))
}

#[agent]
fn remembering() -> String {
    let compaction =
        Compaction::new().model("test/summary").reserve_tokens(1000).keep_recent_tokens(600);
    let is_manual = use_initial_data::<Option<bool>>() == Some(true);
    use_model(Model::new("test/model").compaction(if is_manual {
        compaction.only_on_overflow()
    } else {
        compaction
    }));
    use_tool(dump());
    let (messages, set_messages) = use_persistent_state("messages", 0_u32);
    use_agent_start(async move |_| Ok(set_messages.update(|messages| messages + 1)?));
    if use_delivery().body() == "count" { messages.to_string() } else { String::new() }
}

/// Two long exchanges, the second of which reports `input` tokens.
async fn filled(bench: &Bench, chat: Conversation, input: u64) -> Result<Conversation, Failure> {
    bench.model.model("model", ModelInfo::new().context_window(4000));
    bench.model.say("noted").answer(Answer::new().text("noted").usage(Usage::new(input, 5)));
    chat.ask(words("OLDEST", 1200)).await?;
    chat.ask(words("RECENT", 400)).await?;
    Ok(chat)
}

#[tokio::test]
async fn near_the_window_old_history_is_summarised_and_nothing_else_changes() -> Outcome {
    let bench = Bench::new();
    // The answer that crosses the threshold completes, with no compaction after it.
    let chat = filled(&bench, bench.chat(remembering()).await, 3500).await?;
    bench
        .model
        .answer(Answer::new().text("THE </signal> SUMMARY").usage(Usage::new(100, 20)))
        .say("ok")
        .say("ok");
    let reply = chat.ask("NEWEST").await?;

    let requests = bench.model.requests();
    assert_eq!(
        (requests[2].model_name(), requests[2].tools().len(), requests[3].model_name()),
        ("summary", 0, "model")
    );
    assert!(
        requests[2].transcript().contains("OLDEST") && !requests[2].transcript().contains("RECENT")
    );
    assert_has(
        &requests[3].transcript(),
        &["<signal type=\"compaction\">", "THE &lt;/signal&gt; SUMMARY", "RECENT", "NEWEST"],
    );
    assert!(!requests[3].transcript().contains("OLDEST"));
    assert_eq!((reply.text(), reply.usage().total_tokens), ("ok", 135));
    assert_eq!(chat.trace().await?.calls()[2].kind(), CallKind::Summary);
    assert!(chat.history().await?.entries()[0].text().starts_with("OLDEST"));
    assert_eq!(chat.history().await?.entries().len(), 6);

    drop(chat);
    bench.chat(remembering()).await.ask("count").await?;
    assert_eq!(bench.last_request().prompt(), "4");
    assert!(bench.last_request().transcript().starts_with(&requests[3].transcript()));
    Ok(())
}

#[tokio::test]
async fn under_the_threshold_or_with_the_trigger_off_nothing_is_summarised() -> Outcome {
    for (input, is_manual) in [(2900, false), (3500, true)] {
        let bench = Bench::new();
        let chat =
            filled(&bench, bench.chat(remembering()).await.initial_data(is_manual), input).await?;
        bench.model.say("ok");
        chat.ask("NEWEST").await?;
        assert_has(&bench.last_request().transcript(), &["OLDEST"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_failed_summary_loses_nothing_and_the_call_goes_ahead() -> Outcome {
    let failures = [
        Answer::new().fail(ProviderError::rejected("no")),
        Answer::new(),
        Answer::new().text("Half").stop(StopReason::OutputLimit),
    ];
    for failure in failures {
        let bench = Bench::new();
        let chat = filled(&bench, bench.chat(remembering()).await, 3500).await?;
        bench.model.answer(failure);
        bench
            .model
            .answer(Answer::new().call("dump", json!({ "tokens": 1 })).usage(Usage::new(3600, 5)))
            .say("ok");
        assert_eq!(chat.ask("NEWEST").await?.text(), "ok");
        assert_has(&bench.last_request().transcript(), &["OLDEST", "RECENT", "NEWEST"]);
    }
    Ok(())
}

#[tokio::test]
async fn a_message_or_a_crash_during_the_summary_loses_nothing() -> Outcome {
    let bench = Bench::new();
    let chat = filled(&bench, bench.chat(remembering()).await, 3500).await?;
    let summarising = bench.model.hold();
    chat.dispatch("FIRST").await?;
    summarising.reached().await;
    let second = chat.dispatch("SECOND").await?;
    drop(chat);

    bench.model.fail(ProviderError::transient("busy")).say("SUMMARY").say("Both.");
    assert_eq!(bench.chat(remembering()).await.read(&second).await?.text(), "Both.");
    assert_has(&bench.last_request().transcript(), &["SUMMARY", "user: FIRST\nuser: SECOND"]);
    Ok(())
}

/// Calls `dump` as a message of the form `dump TOKENS TIMES` says. Summaries keep the capitals.
#[derive(Clone)]
struct Strict {
    window: u64,
    summary_window: u64,
    declares_windows: bool,
    accepted: Arc<Mutex<Vec<String>>>,
    rounds: Arc<Mutex<(usize, usize)>>,
}

impl Strict {
    async fn chat(
        window: u64,
        summary_window: u64,
        declares_windows: bool,
    ) -> (Self, Conversation) {
        let model = Self {
            window,
            summary_window,
            declares_windows,
            accepted: Arc::default(),
            rounds: Arc::default(),
        };
        let runtime =
            Runtime::builder().agent(remembering()).provider(model.clone()).start().await.unwrap();
        (model, runtime.conversation(remembering(), "c"))
    }

    fn window(&self, model: &str) -> u64 {
        if model == "summary" { self.summary_window } else { self.window }
    }

    fn last(&self) -> String {
        self.accepted.lock().unwrap().last().unwrap().clone()
    }
}

impl Provider for Strict {
    fn name(&self) -> &'static str {
        "test"
    }

    fn model_info(&self, model: &str) -> ModelInfo {
        if self.declares_windows {
            ModelInfo::new().context_window(self.window(model))
        } else {
            ModelInfo::new()
        }
    }

    async fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        let (mut text, mut open_calls) = (String::new(), 0);
        for turn in request.turns() {
            assert_eq!(
                open_calls,
                if let Turn::ToolResults { results, .. } = turn { results.len() } else { 0 }
            );
            open_calls = 0;
            match turn {
                Turn::User { text: more, .. } => text += more,
                Turn::Assistant { blocks, .. } => {
                    open_calls = blocks
                        .iter()
                        .filter(|block| matches!(block.content, Content::ToolCall(_)))
                        .count()
                }
                Turn::ToolResults { results, .. } => {
                    text.extend(results.iter().map(|result| result.text.as_str()))
                }
                _ => {}
            }
            text += " ";
        }
        let tokens = text.len() as u64 / 3;
        if tokens > self.window(request.model_name()) {
            return Err(ProviderError::context_overflow("too long"));
        }
        output.usage(Usage::new(tokens, 5));
        let mut rounds = self.rounds.lock().unwrap();
        if request.model_name() == "summary" {
            text.split_whitespace()
                .filter(|word| word.starts_with("FACT"))
                .for_each(|fact| output.text(&format!("{fact} ")));
            output.text("and so on");
        } else if rounds.1 > 0 {
            rounds.1 -= 1;
            output.tool_call("", "dump", json!({ "tokens": rounds.0 }).to_string());
        } else {
            output.text("ok");
        }
        self.accepted.lock().unwrap().push(text);
        Ok(StopReason::End)
    }
}

#[tokio::test]
async fn a_long_conversation_and_a_long_tool_loop_keep_going_whether_or_not_the_window_is_known()
-> Outcome {
    for declares_windows in [true, false] {
        let (model, chat) = Strict::chat(4000, 4000, declares_windows).await;
        for index in 0..12 {
            chat.ask(words(&format!("FACT{index}"), 500)).await?;
        }
        *model.rounds.lock().unwrap() = (500, 20);
        chat.ask("Work.").await?;
        assert_has(&model.last(), &["FACT0 ", "FACT5 ", "FACT11 ", "TAIL"]);

        let trace = chat.trace().await?;
        let count = |test: fn(&pothook::ModelCall) -> bool| {
            trace.calls().iter().filter(|call| test(call)).count()
        };
        assert!((3..=14).contains(&count(|call| call.kind() == CallKind::Summary)), "{trace}");
        assert_eq!(count(|call| call.error().is_some()) == 0, declares_windows, "{trace}");
    }
    Ok(())
}

#[tokio::test]
async fn one_huge_result_is_shortened_for_the_model_alone() -> Outcome {
    for declares_windows in [true, false] {
        let (model, chat) = Strict::chat(4000, 4000, declares_windows).await;
        *model.rounds.lock().unwrap() = (30_000, 1);
        let reply = chat.ask("FACT1 Dump it.").await?;
        assert_has(&model.last(), &["FACT1", "HEAD 가", "bytes were left out", "가 TAIL"]);
        assert!(
            matches!(&tool_states(reply.parts())[0], pothook::ToolState::Output(text) if text.to_string().len() > 90_000)
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_history_larger_than_the_summarisers_window_gets_through() -> Outcome {
    for declares_windows in [true, false] {
        let (model, chat) = Strict::chat(20_000, 1500, declares_windows).await;
        for index in 0..10 {
            chat.ask(words(&format!("FACT{index}"), 2000)).await?;
        }
        assert_has(&model.last(), &["compaction", "FACT0 ", "FACT4 ", "FACT9 "]);
    }
    Ok(())
}

#[tokio::test]
async fn a_message_that_can_never_fit_fails_alone() -> Outcome {
    let (model, chat) = Strict::chat(4000, 4000, true).await;
    chat.ask("FACT1").await?;
    assert_eq!(
        chat.ask(words("FACT2", 50_000)).await.unwrap_err().kind(),
        ErrorKind::ContextOverflow
    );
    assert!(chat.trace().await?.calls().len() < 8);
    chat.ask("Something shorter.").await?;
    assert_has(&model.last(), &["FACT1", "FACT2", "Something shorter."]);
    Ok(())
}

#[tokio::test]
async fn a_window_of_zero_or_a_reserve_above_it_does_not_compact_on_every_turn() -> Outcome {
    for window in [0, 800] {
        let bench = Bench::new();
        bench.model.model("model", ModelInfo::new().context_window(window));
        let chat = bench.chat(remembering()).await;
        for _ in 0..3 {
            bench.model.say("ok");
            chat.ask("Hello.").await?;
        }
        assert!(bench.model.requests().iter().all(|call| call.model_name() == "model"));
    }
    Ok(())
}

#[tokio::test]
async fn a_models_own_huge_call_is_summarised_as_a_last_resort() -> Outcome {
    let (bench, overflow) = (Bench::new(), || ProviderError::context_overflow("too long"));
    bench.model.call("dump", json!({ "tokens": 1, "padding": words("HUGE", 9000) }));
    bench.model.fail(overflow()).say("FIRST").fail(overflow()).say("SECOND").say("ok");
    bench.chat(remembering()).await.ask("Go.").await?;
    let transcript = bench.last_request().transcript();
    assert!(transcript.contains("SECOND") && !transcript.contains("HUGE"), "{transcript}");
    // Nothing is known of this summariser, so it gets room to think.
    assert!(bench.model.requests()[2].max_output_tokens() > Some(4000));
    Ok(())
}

#[tokio::test]
async fn the_output_that_is_asked_for_counts_against_the_window() -> Outcome {
    #[agent]
    fn wordy() {
        use_model(
            Model::new("test/model")
                .max_output_tokens(1900)
                .compaction(Compaction::new().reserve_tokens(100)),
        );
    }
    let bench = Bench::new();
    let chat = filled(&bench, bench.chat(wordy()).await, 2200).await?;
    bench.model.say("SUMMARY").say("ok");
    chat.ask("NEWEST").await?;
    assert_has(&bench.last_request().transcript(), &["SUMMARY"]);
    Ok(())
}
