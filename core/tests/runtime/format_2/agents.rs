//! The agents of the fixtures. A change to what they declare shows in the conversations that go on.

use std::time::{Duration, SystemTime};

use pothook::prelude::*;
use pothook::testing::Clock;
use pothook::{Attachment, CacheLifetime, RuntimeBuilder, ToolChoice};
use serde_json::{Value, json};

use crate::support::*;

pub const DAY: Duration = Duration::from_hours(24);

/// 15 January 2026, at midnight in UTC. The fixtures were left in the hour before.
pub fn last_day() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_hours(491_232)
}

/// Whether the letters of `courier` arrive.
#[derive(Clone, Copy, PartialEq)]
pub enum Post {
    Up,
    Down,
}

pub fn builder(bench: &Bench, clock: &Clock, post: Post) -> RuntimeBuilder {
    let agents = [keeper(), scribe(), courier(), sleeper(), super::vendors::shifter()];
    let builder = bench.builder().clock(clock).context(post);
    agents.into_iter().fold(builder, |builder, agent| builder.agent(agent.timeout(365 * DAY)))
}

fn with_every_setting() -> Model {
    let spare = |thinking, choice| Model::new("test/spare").thinking(thinking).tool_choice(choice);
    let compaction = Compaction::new().model("test/small").reserve_tokens(100);
    Model::new("test/model")
        .thinking(Thinking::Max)
        .temperature(0.5)
        .top_p(0.25)
        .seed(7)
        .stop_sequences(["END"])
        .max_output_tokens(900)
        .cache_lifetime(CacheLifetime::Hour)
        .extra_body(json!({ "tier": "flex" }))
        .without_reconciliation()
        .compaction(compaction.keep_recent_tokens(1).only_on_overflow())
        .fallback(spare(Thinking::Off, ToolChoice::Required))
        .fallback(spare(Thinking::Minimal, ToolChoice::named("act")))
        .fallback(spare(Thinking::Medium, ToolChoice::only(["act"])))
        .fallback(spare(Thinking::High, ToolChoice::Auto))
        .fallback(spare(Thinking::XHigh, ToolChoice::Auto))
}

#[hook]
fn use_desk() {
    let count = Tool::outside::<Label, u32>("count", "Ask for a number.");
    use_tools((act(), count.expires_after(30 * DAY)));
    use_tool_policy(async |call, _| {
        Ok(match call.input()["label"].as_str() {
            Some("ask") => Verdict::ask(),
            Some("briefly") => Verdict::ask().expires_after(DAY),
            Some("politely") => Verdict::ask().expires_after(30 * DAY).yields_to_messages(),
            Some("never") => Verdict::deny("Not that."),
            _ => Verdict::allow(),
        })
    });
}

/// Acts and counts.
#[subagent]
fn deputy() {
    use_desk();
}

#[agent]
pub fn keeper() {
    match use_delivery().body() {
        "Use every setting." | "Overflow." => use_model(with_every_setting()),
        "Show it." => use_model("slow/model"),
        _ => use_model("test/model"),
    }
    use_desk();
    use_subagent(deputy());
    use_tool(Tool::new("photo", "Take a photo.", async |_: Label, cx| {
        cx.attach(Attachment::new("image/png", [4, 5, 6]).named("photo.png"))?;
        Ok("Taken.")
    }));
    use_tool(Tool::new("stop", "End the response.", async |_: Label, cx| Ok(cx.end_response()?)));
    let work = Tool::new("work", "Work.", async |Label { label }, cx| {
        Ok(cx.step("first", |_| effect(&cx, "first")).await? + &effect(&cx, &label).await?)
    });
    use_tool(work.durable());
    use_approval_change("watch", async |cx| {
        let (label, decision) = (&cx.approval().input()["label"], cx.approval().decision());
        cx.context::<World>()?.note(&format!("{label} by {:?}", decision.and_then(|it| it.by())));
        Ok(())
    });
}

/// Its state is large enough to be stored by its changes.
#[agent]
pub fn scribe() {
    use_model("test/model");
    let (_, set_book) = use_persistent_state("book", Value::Null);
    let revision = use_delivery().body().to_owned();
    use_agent_start(async move |_| {
        let (title, pages, draft) = match revision.as_str() {
            "Begin." => ("Tea", json!([{ "number": 1 }]), Some(true)),
            "Revise." => ("Green tea", json!([{ "number": 2 }, "index"]), None),
            "Spoil." => ("Coffee", json!([]), None),
            _ => return Ok(()),
        };
        let mut book = json!({ "title": title, "pages": pages, "filler": "-".repeat(8 << 10) });
        if let Some(draft) = draft {
            book["draft"] = draft.into();
        }
        Ok(set_book.set(book)?)
    });
}

#[agent]
pub fn courier() {
    use_model("test/model");
    use_agent_finish(async |cx| {
        if cx.delivery().body() == "Nudge me." {
            cx.append(Signal::new("nudge", "More.").tag_name("note"))?;
        }
        Ok(())
    });
    let delivery = use_delivery().body().to_owned();
    use_settled("notify", async move |cx| {
        let (world, id) = (cx.context::<World>()?, cx.conversation_id());
        if *cx.context::<Post>()? == Post::Down {
            if id == "underway" {
                world.note("posting");
                std::future::pending::<()>().await;
            }
            return Err(Failure::message("The post is down."));
        }
        let reply = cx.outcome().map_err(Clone::clone)?.final_text();
        world.note(&format!("{id}: {delivery} {reply} Again: {}", cx.is_repeat()));
        Ok(())
    });
}

#[agent]
pub fn sleeper() {
    use_model("test/model");
    let (has_woken, set_woken) = use_persistent_state("has_woken", false);
    use_agent_start(async move |cx| match cx.delivery().timer() {
        Some("after") => Ok(set_woken.set(true)?),
        _ => Ok(()),
    });
    let timers = [
        ("idle", Timer::idle(2 * DAY)),
        ("at", Timer::at(last_day() + 3 * DAY)),
        ("every", Timer::every(4 * DAY)),
        ("cron", Timer::cron("0 9 20 1 *", "Europe/Paris")),
    ];
    let once = (!has_woken).then(|| ("after", Timer::after(Duration::from_mins(1))));
    for (name, timer) in timers.into_iter().chain(once) {
        use_timer(name, timer, Signal::new("wake", name));
    }
}
