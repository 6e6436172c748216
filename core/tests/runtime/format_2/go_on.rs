//! What must be found in the fixtures, and how their unfinished work must end.

use std::fmt::Write;
use std::time::Duration;

use pothook::prelude::*;
use pothook::provider::Turn;
use pothook::testing::Clock;
use pothook::{Conversation, Entry, Part};
use serde_json::{Value, json};

use super::agents::{DAY, Post, builder, courier, keeper, last_day, scribe, sleeper};
use super::vendors::{CROWDED, shifter};
use super::write::picture;
use crate::http_client::Client;
use crate::support::*;

pub fn expected() -> String {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runtime/format_2/histories.txt");
    std::fs::read_to_string(path).unwrap()
}

/// Its history, without the ids and times that differ from one writing to the next.
pub async fn describe(chat: &Conversation) -> String {
    let mut text = format!("# {} {}\n", chat.agent_name(), chat.id());
    for entry in chat.history().await.unwrap().entries() {
        let role = entry.signal().map_or(format!("{:?}", entry.role()), |it| it.kind().into());
        for part in entry.parts() {
            if let Part::Data { name, value, .. } = part {
                let kind = name.split('-').next().unwrap();
                writeln!(text, "{role}: {kind} {}", value["status"]).unwrap();
                continue;
            }
            let Value::Object(mut fields) = json!(part) else { unreachable!() };
            fields.retain(|key, _| !["id", "duration_ms", "is_streaming"].contains(&&**key));
            fields.sort_keys();
            writeln!(text, "{role}: {}", json!(fields)).unwrap();
        }
    }
    text
}

pub async fn with_everything(bench: &Bench) -> Outcome {
    if let Some(database) = &bench.postgres {
        // Its writer's lease is over, whatever this machine's clock says.
        database.execute("UPDATE pothook.replicas SET renewed_at = 'epoch'").await;
    }
    let rewinds = bench.number("SELECT count(*) FROM %.rewinds").await;
    assert!(!bench.rows().await.contains(&0) && rewinds == 2, "{:?}", bench.rows().await);
    assert_eq!(bench.number("SELECT count(*) - count(checksum) FROM %.commits").await, 0);

    let (clock, stuck) = (Clock::at(last_day()), bench.world.hold("stuck"));
    let earlier = bench.world.effects().len();
    let runtime = builder(bench, &clock, Post::Up).start().await?;
    assert!(runtime.verify().await?.is_empty());
    stuck.reached().await;
    histories(&runtime).await?;

    bench.model.say("Worked.");
    stuck.release();
    clock.advance(Duration::from_mins(1)).await;
    assert_has(&bench.last_request().transcript(), &["result: FIRSTSTUCK"]);
    let mut effects = bench.world.effects().split_off(earlier);
    effects.sort();
    assert_eq!(
        effects,
        ["owed: More. Second. Again: true", "stuck", "underway: Post it. Posted. Again: true"]
    );

    the_dead_letter(bench, &runtime, &clock).await?;
    the_outside_call(bench, &runtime).await?;
    with_the_nested_approval(bench, &runtime.conversation(keeper(), "nested")).await?;
    the_timers(bench, &runtime, &clock).await?;
    what_had_settled(bench, &runtime).await?;
    state_and_caches(bench, &runtime).await?;
    assert!(runtime.verify().await?.is_empty());
    runtime.shutdown().await;
    super::vendors::go_on(bench).await?;

    bench.tamper("commits", "records", "Count them.", "Mount them.").await;
    let damage = bench.builder().start().await?.verify().await?;
    assert_eq!(damage.len(), 1, "{damage:?}");
    assert_eq!(damage[0].conversation_id(), "outside");
    Ok(())
}

async fn histories(runtime: &Runtime) -> Outcome {
    let (mut found, mut busy) = (String::new(), Vec::new());
    for agent in [keeper(), scribe(), courier(), sleeper(), shifter()] {
        let page = runtime.conversations(agent.clone()).await?;
        let is_brief = |id| !["long", CROWDED].contains(&id);
        for listed in page.conversations().iter().rev().filter(|listed| is_brief(listed.id())) {
            found += &describe(&runtime.conversation(agent.clone(), listed.id())).await;
            found += "\n";
            if listed.status() != pothook::ConversationStatus::Idle {
                busy.push(format!("{} {:?}", listed.id(), listed.status()));
            }
        }
    }
    assert_eq!(found, expected());
    assert_eq!(busy, ["outside AwaitingApproval", "nested AwaitingApproval", "running Running"]);
    Ok(())
}

async fn the_dead_letter(bench: &Bench, runtime: &Runtime, clock: &Clock) -> Outcome {
    let [letter] = &runtime.dead_letters(9).await?[..] else { panic!("one letter is dead") };
    assert_eq!(
        (letter.conversation().id(), letter.name(), letter.attempts()),
        ("dead", "notify", 3)
    );
    assert_has(letter.error(), &["The post is down."]);
    letter.resend().await?;
    clock.advance(Duration::ZERO).await;
    assert_eq!(bench.world.effects().pop().unwrap(), "dead: More. Second. Again: true");
    assert!(runtime.dead_letters(9).await?.is_empty());
    Ok(())
}

async fn the_outside_call(bench: &Bench, runtime: &Runtime) -> Outcome {
    let chat = runtime.conversation(keeper(), "outside");
    let [call] = &chat.pending_calls().await?[..] else { panic!("one call waits") };
    let days_left =
        call.expires_at().unwrap().duration_since(last_day())?.as_secs() / DAY.as_secs();
    assert_eq!((call.tool(), call.input(), days_left), ("count", &json!({ "label": "teas" }), 29));
    assert_has(&chat.answer(call.id(), "many").await.unwrap_err(), &["integer"]);
    bench.model.say("Seven.");
    chat.answer(call.id(), 7).await?;
    assert_eq!(chat.read(&call.receipt()).await?.text(), "Seven.");
    assert_eq!(bench.last_results(), ["7"]);
    Ok(())
}

pub async fn with_the_nested_approval(bench: &Bench, chat: &Conversation) -> Outcome {
    let [approval] = &chat.pending_approvals().await?[..] else { panic!("one approval waits") };
    assert_eq!((approval.tool(), approval.yields_to_messages()), ("act", true));
    assert!(chat.dispatch(picture()).await?.is_deduplicated());
    bench.model.say("Five, and done.").say("Handed on.");
    chat.approve(approval.id()).by("di").await?;
    assert_eq!(chat.read(&approval.receipt()).await?.text(), "Handed on.");

    let [.., child, root] = &bench.model.requests()[..] else { panic!("both were called") };
    assert_has(&child.transcript(), &["result: 5\n", "result: POLITELY"]);
    assert_has(&root.transcript(), &["assistant: Seen.", "result: Five, and done."]);
    let Some(Turn::User { text, attachments, .. }) = root.turns().next() else { panic!() };
    assert_eq!((text.as_str(), attachments[0].data()), ("Look.", &[1, 2, 3][..]));
    eventually(async || bench.world.effects().contains(&r#""politely" by Some("di")"#.into()))
        .await;
    Ok(())
}

async fn the_timers(bench: &Bench, runtime: &Runtime, clock: &Clock) -> Outcome {
    let chat = runtime.conversation(sleeper(), "timers");
    let mut due = Vec::new();
    for timer in runtime.timers(9).await? {
        let hours = timer.due_at().duration_since(last_day())?.as_secs() / 3600;
        due.push(format!("{} in {hours} h", timer.name()));
        bench.model.say("Awake.");
    }
    assert_eq!(due, ["idle in 47 h", "at in 72 h", "every in 95 h", "cron in 128 h"]);
    clock.advance(6 * DAY).await;
    let history = chat.history().await?;
    let signals = history.entries().iter().filter_map(Entry::signal);
    let fired: Vec<_> = signals.filter(|it| it.kind() == "wake").map(Signal::body).collect();
    assert_eq!(fired, ["after", "idle", "at", "every", "cron"]);
    Ok(())
}

async fn what_had_settled(bench: &Bench, runtime: &Runtime) -> Outcome {
    let chat = runtime.conversation(keeper(), "decided");
    let trace = chat.trace().await?;
    let (approvals, answers) = (trace.calls()[0].approvals(), trace.calls()[0].answers());
    let deciders: Vec<_> = approvals.iter().map(|it| it.decision().unwrap().by()).collect();
    assert_eq!(deciders, [Some("ana"), Some("bo"), None, None]);
    assert_eq!(answers[0].decision().unwrap().by(), Some("cy"));

    bench.model.say("Again.").say("Again.");
    runtime.conversation(keeper(), "answers").ask("More.").await?;
    let request = bench.last_request();
    assert_has(&request.transcript(), &[r#"call: web_search {"query":"tea"}"#, "assistant: Cut o"]);
    let photo = request.turns().find_map(|turn| {
        if let Turn::ToolResults { results, .. } = turn {
            results[0].attachments.first()
        } else {
            None
        }
    });
    assert_eq!(photo.unwrap().data(), [4, 5, 6]);

    // The picture that the provider refused stays withdrawn.
    runtime.conversation(keeper(), "overflowed").ask("More.").await?;
    let first = bench.last_request().turns().next().cloned();
    assert!(matches!(first, Some(Turn::User { attachments, .. }) if attachments.is_empty()));
    Ok(())
}

async fn state_and_caches(bench: &Bench, runtime: &Runtime) -> Outcome {
    let pages = json!([{ "number": 2 }, "index"]);
    assert_eq!(
        runtime.conversation(scribe(), "book").read_state("book").await?,
        Some(json!({ "title": "Green tea", "pages": pages, "filler": "-".repeat(8 << 10) }))
    );

    let history = runtime.conversation(scribe(), "long").history().await?;
    let spoken = history.entries().iter().filter(|entry| entry.signal().is_none());
    assert_eq!(
        spoken.map(Entry::text).collect::<Vec<_>>(),
        [["Still there?", "Yes."].repeat(22), vec!["And now?", "Short."]].concat()
    );
    let client = Client::open(runtime, scribe()).at("long");
    let (whole, page) = (client.get("").await.json, client.get("?limit=4").await.json);
    let messages = whole["messages"].as_array().unwrap();
    assert_eq!(page["messages"], json!(messages[messages.len() - 4..]));
    assert_eq!(page["settlements"], whole["settlements"]);
    bench.model.say("Again.");
    runtime.conversation(scribe(), "long").ask("More.").await?;
    assert_has(
        &bench.last_request().transcript(),
        &["THE SUMMARY\n</signal>\nuser: And now?\nassistant: Short.\nuser: More."],
    );
    Ok(())
}
