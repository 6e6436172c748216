//! What is stored and then changed is noticed, and stops nothing else.

use pothook::prelude::*;
use pothook::provider::ModelInfo;
use pothook::testing::Answer;
use pothook::{Attachment, ErrorKind, Usage};

use crate::both_stores::contract;
use crate::support::*;

contract! {
    a_changed_word_stops_its_conversation_alone,
    verify_names_each_damaged_commit_and_attachment,
    a_changed_checkpoint_is_reported_and_never_used,
    a_commit_has_the_lowest_format_that_can_read_it,
    a_newer_commit_is_no_damage,
    the_loss_of_a_logs_end_is_damage_and_does_not_make_it_old,
}

async fn with_refunds(bench: &Bench) -> Outcome {
    let runtime = bench.builder().agent(plain()).start().await?;
    let invoice = Message::user("See this.").attach(Attachment::new("image/png", *b"total 100"));
    for (id, message) in [
        ("words", "refund 100".into()),
        ("words", "again: refund 100".into()),
        ("file", invoice),
        ("whole", "Hi.".into()),
    ] {
        bench.model.say("Noted.");
        runtime.conversation(plain(), id).ask(message).await?;
    }
    assert_eq!(runtime.verify().await?, []);
    runtime.shutdown().await;
    bench.tamper("commits", "records", "refund 100", "refund 900").await;
    bench.tamper("files", "data", "total 100", "total 900").await;
    Ok(())
}

async fn a_changed_word_stops_its_conversation_alone(bench: Bench) -> Outcome {
    with_refunds(&bench).await?;
    let runtime = bench.builder().agent(plain()).start().await?;
    let chat = |id| runtime.conversation(plain(), id);
    for error in [
        chat("words").history().await.unwrap_err(),
        chat("words").ask("Hi.").await.unwrap_err(),
        chat("file").ask("Hi.").await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::DatabaseCorrupt, "{error}");
    }
    bench.model.say("Fine.");
    assert_eq!(chat("whole").ask("Hi.").await?.text(), "Fine.");
    Ok(())
}

async fn verify_names_each_damaged_commit_and_attachment(bench: Bench) -> Outcome {
    with_refunds(&bench).await?;
    let found = bench.builder().start().await?.verify().await?;
    let places: Vec<_> =
        found.iter().map(|each| (each.agent_name(), each.conversation_id())).collect();
    assert_eq!(places, [("plain", "words"), ("plain", "words"), ("plain", "file")]);
    assert_has(&found[0], &["commit"]);
    assert_has(&found[2].problem(), &["attachment"]);
    Ok(())
}

#[agent]
fn forgetful() {
    use_model(Model::new("test/model").compaction(Compaction::new().keep_recent_tokens(50)));
}

async fn a_changed_checkpoint_is_reported_and_never_used(bench: Bench) -> Outcome {
    bench.model.model("model", ModelInfo::new().context_window(50_000));
    bench.model.answer(Answer::new().text("Noted.").usage(Usage::new(49_900, 5))).say("refund 100");
    let runtime = bench.builder().agent(forgetful()).start().await?;
    let chat = runtime.conversation(forgetful(), "c");
    chat.ask("old words ".repeat(3000)).await?;
    for _ in 0..40 {
        bench.model.say("Seen.");
        chat.ask("More.").await?;
    }
    runtime.shutdown().await;
    bench.tamper("checkpoints", "fold", "refund 100", "refund 900").await;

    let runtime = bench.builder().agent(forgetful()).start().await?;
    assert_has(&runtime.verify().await?[0], &["checkpoint"]);
    bench.model.say("Seen.");
    runtime.conversation(forgetful(), "c").ask("More.").await?;
    assert_has(&bench.last_request().transcript(), &["refund 100"]);
    Ok(())
}

async fn a_commit_has_the_lowest_format_that_can_read_it(bench: Bench) -> Outcome {
    let chat = bench.chat(counter()).await;
    bench.batch(&[("bump", "a")]).say("Plain.");
    chat.ask("Hi.").await?;
    assert_eq!(bench.number("SELECT max(format) FROM %.commits").await, 1);
    bench.model.answer(Answer::new().text("Cited.").source("https://tea.example", "Tea"));
    chat.ask("Hi.").await?;
    assert_eq!(bench.number("SELECT count(*) FROM %.commits WHERE format = 2").await, 1);
    Ok(())
}

async fn a_newer_commit_is_no_damage(bench: Bench) -> Outcome {
    bench.model.say("Hello.");
    bench.chat(plain()).await.ask("Hi.").await?;
    bench
        .number("UPDATE %.commits SET format = 3, checksum = NULL WHERE seq = 2 RETURNING seq")
        .await;
    let error = bench.chat(plain()).await.dispatch("Hi.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DatabaseTooNew);
    assert_has(&error, &["format 3", "upgrade"]);
    assert_has(&bench.builder().start().await?.verify().await?[0], &["format 3"]);
    Ok(())
}

async fn the_loss_of_a_logs_end_is_damage_and_does_not_make_it_old(bench: Bench) -> Outcome {
    bench.model.say("Hello.");
    let runtime = bench.builder().agent(plain()).start().await?;
    runtime.conversation(plain(), "c").ask("Hi.").await?;
    runtime.shutdown().await;
    bench
        .number("DELETE FROM %.commits WHERE seq = (SELECT max(seq) FROM %.commits) RETURNING seq")
        .await;

    let runtime = bench.builder().agent(plain()).start().await?;
    assert_has(&runtime.verify().await?[0], &["missing"]);
    let error = runtime.conversation(plain(), "c").ask("Hi.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DatabaseCorrupt);
    let unread = runtime.conversation(plain(), "c").history().await.unwrap_err();
    assert_eq!(unread.kind(), ErrorKind::DatabaseCorrupt);
    assert_eq!(runtime.delete_idle(plain(), std::time::Duration::from_hours(1)).await?, 0);
    Ok(())
}
