//! What every store must do. Each test runs on SQLite and on PostgreSQL.

use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;
use pothook::ConversationStatus::{AwaitingApproval, Idle, Running};
use pothook::prelude::*;
use pothook::provider::{ModelInfo, Turn};
use pothook::testing::Answer;
use pothook::{Attachment, ConversationInfo, Dispatcher, Entry, ErrorKind, PageToken, Usage};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::*;

contract! {
    any_text_and_bytes_come_back_whole,
    a_key_is_accepted_once_across_restarts,
    a_crash_repeats_no_tool_and_keeps_no_half_of_a_batch,
    an_approval_and_a_child_outlive_the_process,
    a_log_of_many_pages_is_read_in_order,
    logs_that_are_read_together_stay_apart_whatever_their_size,
    conversations_are_listed_in_pages,
    a_deleted_conversation_leaves_nothing,
    work_that_outlives_a_deletion_does_not_bring_it_back,
    a_damaged_conversation_can_be_deleted,
    a_checkpoint_gives_the_model_what_a_replay_gives,
}

const ODD: &str = "nul \0, 지은 🦀 \u{feff}\u{10ffff} '\\\"";

fn with_files(text: &str) -> Message {
    let all_bytes = Attachment::new("image/png", (0..=255).collect::<Vec<_>>()).named(ODD);
    Message::user(text)
        .attach(all_bytes)
        .attach(Attachment::new("application/pdf", [0]))
        .idempotency_key(text)
}

async fn any_text_and_bytes_come_back_whole(bench: Bench) -> Outcome {
    let id = format!("{ODD}{}", "\u{1}".repeat(512 - ODD.len()));
    for _ in 0..2 {
        let runtime = bench.builder().agent(counter()).start().await?;
        let chat = runtime.conversation(counter(), &id);
        if chat.history().await?.entries().is_empty() {
            bench.batch(&[("act", ODD)]).say(ODD);
            chat.ask(with_files(ODD)).await?;
        }
        bench.model.say("Again.");
        chat.ask("More.").await?;
        assert_has(
            &bench.last_request().transcript(),
            &[&format!("result: {}\nassistant: {ODD}", ODD.to_uppercase())],
        );
        assert!(
            matches!(bench.last_request().turns().next(), Some(Turn::User { text, attachments, .. })
            if text == ODD && attachments == with_files(ODD).attachments())
        );
        assert_eq!(runtime.conversations(counter()).await?.conversations()[0].id(), id);
        let too_long = runtime.conversation(counter(), format!("{id}x")).dispatch("Hi.").await;
        assert_has(&too_long.unwrap_err(), &["512 bytes"]);
        runtime.shutdown().await;
    }
    Ok(())
}

async fn a_key_is_accepted_once_across_restarts(bench: Bench) -> Outcome {
    bench.model.say("Once.");
    let first = bench.chat(plain()).await.ask(with_files(ODD)).await?;
    let chat = bench.chat(plain()).await;
    assert_eq!(chat.ask(with_files(ODD)).await?, first);
    let different = chat.dispatch(Message::user(ODD).idempotency_key(ODD)).await;
    assert_eq!(different.unwrap_err().kind(), ErrorKind::Conflict);
    Ok(())
}

async fn a_crash_repeats_no_tool_and_keeps_no_half_of_a_batch(bench: Bench) -> Outcome {
    let (chat, running) = (bench.chat(counter()).await, bench.world.hold("lost"));
    bench.batch(&[("bump", "kept")]);
    bench.batch(&[("bump", "lost")]).say("Done.");
    chat.dispatch("Go.").await?;
    running.reached().await;
    let queued = chat.dispatch("Queued.").await?;
    drop(chat);
    assert_eq!(bench.chat(counter()).await.read(&queued).await?.text(), "Done.");
    assert_eq!(
        (bench.last_request().prompt(), bench.world.effects()),
        ("count 1", vec!["kept".into(), "lost".into()])
    );
    assert_has(&bench.last_request().transcript(), &["interrupted", "user: Queued."]);
    Ok(())
}

#[agent]
fn careful() {
    use_model("test/model");
    let ponder = Tool::new("ponder", "Ask aside.", async |(), cx| Ok(cx.prompt("Aside.").await?));
    use_tool(ponder.durable().needs_approval(|()| true));
}

async fn an_approval_and_a_child_outlive_the_process(bench: Bench) -> Outcome {
    bench.model.call("ponder", json!({}));
    let approval = bench.chat(careful()).await.ask("Go.").await.unwrap_err().approvals()[0].clone();

    let (runtime, child_call) =
        (bench.builder().agent(careful()).start().await?, bench.model.hold());
    let chat = runtime.conversation(careful(), "c");
    let inbox = runtime.conversations(careful()).status(AwaitingApproval).await?;
    assert_eq!(inbox.conversations()[0].status(), AwaitingApproval);
    assert_eq!(chat.pending_approvals().await?, std::slice::from_ref(&approval));
    chat.approve(approval.id()).await?;
    child_call.reached().await;
    assert_eq!(runtime.conversations(careful()).await?.conversations()[0].status(), Running);
    drop((runtime, chat));
    bench.model.say("Inner.").say("Outer.");
    assert_eq!(bench.chat(careful()).await.read(&approval.receipt()).await?.text(), "Outer.");
    assert_eq!((bench.last_results(), bench.rows().await[0]), (vec!["Inner.".into()], 2));
    Ok(())
}

async fn a_log_of_many_pages_is_read_in_order(bench: Bench) -> Outcome {
    let (chat, calling) = (bench.chat(plain()).await, bench.model.hold());
    let text = |n: usize| {
        format!("{n}{}", if n % 200 == 1 { "long ".repeat(150_000) } else { String::new() })
    };
    chat.dispatch(text(0)).await?;
    calling.reached().await;
    for n in 1..600 {
        chat.dispatch(text(n)).await?;
    }
    chat.abort().await?;
    drop(chat);
    let chat = bench.chat(plain()).await;
    let history = chat.history().await?;
    let sent = history.entries().iter().filter(|entry| entry.role() == pothook::Role::User);
    assert!(sent.map(Entry::text).eq((0..600).map(text)));
    assert!(!chat.abort().await?);
    Ok(())
}

async fn logs_that_are_read_together_stay_apart_whatever_their_size(bench: Bench) -> Outcome {
    let texts = [1, 100_000, 40_000, 2, 2_000_000, 3].map(|bytes| "a".repeat(bytes));
    let runtime = bench.builder().agent(plain()).start().await?;
    for (id, text) in texts.iter().enumerate() {
        bench.model.say(text);
        runtime.conversation(plain(), id.to_string()).ask(text.as_str()).await?;
    }
    runtime.shutdown().await;

    let runtime = bench.builder().agent(plain()).start().await?;
    let chats = (0..texts.len()).map(|id| runtime.conversation(plain(), id.to_string()));
    let histories = try_join_all(chats.map(async |chat| chat.history().await)).await?;
    for (history, text) in histories.iter().zip(&texts) {
        let said: Vec<_> = history.entries().iter().map(Entry::text).collect();
        assert!(said == [text.as_str(); 2], "another text than that of {} bytes", text.len());
    }
    Ok(())
}

async fn conversations_are_listed_in_pages(bench: Bench) -> Outcome {
    let runtime = bench.builder().agent(plain()).agent(counter()).start().await?;
    for (agent, id) in
        [(plain(), "a"), (plain(), "b"), (counter(), "x"), (plain(), "c"), (plain(), "d")]
    {
        bench.model.say("Hello.");
        runtime.conversation(agent, id).ask("Hi.").await?;
    }
    let calling = bench.model.hold();
    runtime.conversation(plain(), "e").dispatch("Hi.").await?;
    calling.reached().await;

    let first = runtime.conversations(plain()).limit(3).await?;
    let shown: Vec<_> =
        first.conversations().iter().map(|each| (each.id(), each.status())).collect();
    assert_eq!(shown, [("e", Running), ("d", Idle), ("c", Idle)]);
    for (status, ids) in [(Running, &["e"][..]), (Idle, &["d", "c", "b"]), (AwaitingApproval, &[])]
    {
        let page = runtime.conversations(plain()).status(status).limit(3).await?;
        assert_eq!(page.conversations().iter().map(ConversationInfo::id).collect::<Vec<_>>(), ids);
    }
    let history = runtime.conversation(plain(), "d").history().await?;
    assert_eq!(first.conversations()[1].created_at(), history.entries()[0].time());
    assert!(first.conversations()[1].updated_at() >= history.entries()[1].time());

    runtime.conversation(plain(), "c").delete().await?;
    let token: PageToken = first.next().unwrap().to_string().parse()?;
    let last = runtime.conversations(plain()).limit(2).after(token).await?;
    assert_eq!(
        (last.conversations().iter().map(ConversationInfo::id).collect(), last.next()),
        (vec!["b", "a"], None)
    );
    assert!(runtime.conversations(careful()).await?.conversations().is_empty());
    assert_eq!("3".parse::<PageToken>().unwrap_err().kind(), ErrorKind::InvalidInput);
    Ok(())
}

async fn a_deleted_conversation_leaves_nothing(bench: Bench) -> Outcome {
    let runtime = bench.builder().agent(careful()).start().await?;
    bench.model.say("Kept.");
    runtime.conversation(careful(), "kept").ask(with_files("Hi.")).await?;
    let (rows, chat) = (bench.rows().await, runtime.conversation(careful(), "c"));

    bench.model.call("ponder", json!({}));
    let child_call = bench.model.hold();
    let approval =
        chat.ask(with_files("a private matter")).await.unwrap_err().approvals()[0].clone();
    chat.approve(approval.id()).await?;
    child_call.reached().await;
    assert_eq!((chat.delete().await?, chat.delete().await?), (true, false));
    assert_eq!(bench.rows().await, rows);
    assert_eq!(chat.read(&approval.receipt()).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert!(chat.history().await?.entries().is_empty());

    bench.model.say("Anew.");
    let client = crate::http_client::Client::open(&runtime, careful());
    let again = chat.ask(Message::user("Hi.").idempotency_key("a private matter")).await?;
    assert_ne!(again.submission_id(), approval.receipt().submission_id());
    assert_eq!(bench.last_request().transcript(), "user: Hi.");
    let at_the_head = format!(
        "?view=updates&live=long-poll&offset={}",
        client.get("").await.json["offset"].as_str().unwrap()
    );
    let (waiting, deleted) = tokio::join!(client.get(&at_the_head), chat.delete());
    assert_eq!((waiting.status, deleted?), (404, true));

    runtime.shutdown().await;
    let file = std::fs::read(bench.path()).unwrap_or_default();
    assert!(!String::from_utf8_lossy(&file).contains("a private matter"));
    Ok(())
}

#[agent]
fn exporting() {
    use_model("test/model");
    let kept = use_context::<Arc<Mutex<Option<Dispatcher>>>>();
    *kept.get().lock().unwrap() = Some(use_dispatch_message());
}

async fn work_that_outlives_a_deletion_does_not_bring_it_back(bench: Bench) -> Outcome {
    let kept = Arc::new(Mutex::new(None::<Dispatcher>));
    let runtime = bench.builder().agent(exporting()).context(kept.clone()).start().await?;
    let chat = runtime.conversation(exporting(), "c");
    bench.model.say("Exporting.");
    chat.ask("Export.").await?;
    chat.delete().await?;
    let dispatcher = kept.lock().unwrap().take().unwrap();
    assert_eq!(dispatcher.dispatch("Exported.").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(bench.rows().await, [0; 7]);
    Ok(())
}

async fn a_damaged_conversation_can_be_deleted(bench: Bench) -> Outcome {
    let (chat, calling) = (bench.chat(plain()).await, bench.model.hold());
    chat.dispatch("Go.").await?;
    calling.reached().await;
    drop(chat);
    bench.number("DELETE FROM %.commits WHERE seq = 1 RETURNING seq").await;

    let chat = bench.chat(plain()).await;
    assert_eq!(chat.dispatch("Hi.").await.unwrap_err().kind(), ErrorKind::DatabaseCorrupt);
    assert!(chat.delete().await?);
    bench.model.say("Anew.");
    assert_eq!(chat.ask("Hi.").await?.text(), "Anew.");
    Ok(())
}

#[agent]
fn forgetful() -> String {
    use_model(Model::new("test/model").compaction(Compaction::new().keep_recent_tokens(50)));
    let (count, set_count) = use_persistent_state("count", 0);
    use_tool(Tool::new("bump", "Add one.", async move |(), _| Ok(set_count.set(count + 1)?)));
    format!("{} has {count}", use_initial_data::<String>())
}

async fn a_checkpoint_gives_the_model_what_a_replay_gives(bench: Bench) -> Outcome {
    bench.model.model("model", ModelInfo::new().context_window(50_000));
    let chat = bench.chat(forgetful()).await.initial_data(ODD);
    bench
        .model
        .answer(Answer::new().text("Noted.").usage(Usage::new(49_900, 5)))
        .say("THE SUMMARY")
        .say("Seen.");
    chat.ask("old words ".repeat(3000)).await?;
    chat.ask(with_files("Look.")).await?;
    for _ in 0..20 {
        bench
            .model
            .answer(
                Answer::new().reasoning("Hm.").call("bump", json!({})).call("missing", json!({})),
            )
            .say("Bumped.");
        chat.ask("Bump.").await?;
    }
    assert_eq!(bench.rows().await[4], 1);
    bench.model.say("Warm.");
    chat.ask("More.").await?;
    let replayed = bench.last_request();
    drop(chat);

    // Only a checkpoint can open the log now.
    let forget = "DELETE FROM %.commits WHERE seq = 2 RETURNING seq";
    assert_eq!(bench.number(forget).await, 2);
    bench.model.say("Cold.");
    bench.chat(forgetful()).await.ask("Last.").await?;
    let restored = bench.last_request();
    assert!(restored.turns().take(replayed.turns().len()).eq(replayed.turns()));
    assert_eq!(
        (restored.prompt(), restored.turns().len()),
        (replayed.prompt(), replayed.turns().len() + 2)
    );
    assert_has(&restored.transcript(), &["THE SUMMARY", "Look."]);

    bench.number("UPDATE %.checkpoints SET fold = substr(fold, 2) RETURNING seq").await;
    let replaying = bench.chat(forgetful()).await.dispatch("Hi.").await;
    assert_has(&replaying.unwrap_err(), &["commit 2"]);
    Ok(())
}
