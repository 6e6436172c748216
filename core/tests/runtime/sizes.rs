//! Each limit on a size counts all that its value holds, and lies where the manual says.

use std::time::Duration;

use pothook::prelude::*;
use pothook::testing::render;
use pothook::{Attachment, ClientTool, ErrorKind};
use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;
const TRACEPARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

#[tokio::test]
async fn every_part_of_a_message_counts_towards_the_queues_bytes() -> Outcome {
    let object = || json!({ "type": "object" });
    let user = || Message::user("Hi.");
    let cases: [(Message, usize); 7] = [
        (Signal::new("kind", "body").tag_name("tag").attribute("a", "bc").into(), 4 + 4 + 3 + 3),
        (user().attach(Attachment::new("image/png", [1, 2]).named("a.png")), 3 + 9 + 2 + 5),
        (user().idempotency_key("once"), 3 + 4),
        (user().traceparent(TRACEPARENT), 3 + 55),
        (user().answer_schema(object()), 3 + 17),
        (user().offer(ClientTool::new("show", "Show.", object())), 3 + 4 + 5 + 17),
        (user().with_previews(), 3),
    ];
    for (message, bytes) in cases {
        let bench = Bench::new();
        let start = async |limit| {
            let builder = bench.builder().agent(plain()).max_queued_bytes(limit);
            builder.start().await.unwrap().conversation(plain(), "c")
        };
        let error = start(bytes - 1).await.dispatch(message.clone()).await.unwrap_err();
        assert_has(&error, &[&format!("{} bytes at most", bytes - 1)]);

        let (calling, chat) = (bench.model.hold(), start(bytes).await);
        chat.dispatch(message).await?;
        calling.reached().await;
    }
    Ok(())
}

#[test]
fn a_timers_signal_has_64_kib_with_its_type_and_tag() {
    #[agent]
    fn timed() {
        use_model("test/model");
        let (kind, tag) = use_initial_data::<(usize, usize)>();
        let signal = Signal::new("k".repeat(kind), "body").tag_name("t".repeat(tag));
        use_timer("wake", Timer::after(Duration::from_hours(1)), signal);
    }
    let run = |kind: usize, tag: usize| render(timed()).initial_data((kind, tag)).run();
    assert_eq!(run(65_531, 1).unwrap().timer_names(), ["wake"]);
    for (kind, tag) in [(65_532, 1), (1, 65_532)] {
        assert_has(&run(kind, tag).unwrap_err(), &["65536 bytes at most"]);
    }
}

#[tokio::test]
async fn a_calls_files_have_32_mib_with_their_names() -> Outcome {
    #[agent]
    fn attaching() {
        use_model("test/model");
        use_tool(Tool::new("attach", "Attach.", async |(), cx| {
            let file = |name| Attachment::new("image/png", vec![0; 32 * MIB - 10]).named(name);
            let refusal = cx.attach(file("ab")).unwrap_err();
            cx.attach(file("a"))?;
            Err::<(), _>(Failure::message(refusal.to_string()))
        }));
    }
    let bench = Bench::new();
    bench.model.call("attach", json!({})).say("Done.");
    bench.chat(attaching()).await.ask("Go.").await?;
    assert_has(&bench.last_results()[0], &["\"ab\"", "32 MiB at most"]);
    Ok(())
}

/// Notes how many signals of the size in its initial data a hook takes, and fails so that none is stored.
#[agent]
fn appending() {
    use_model("test/model");
    let (bytes, is_at_start) = use_initial_data::<(usize, bool)>();
    let fill = move |world: &World, append: &dyn Fn(Signal) -> Result<(), pothook::WriteError>| {
        let signal = || Signal::new("note", "x".repeat(bytes - 4));
        let (taken, refusal) = (0..=100_000)
            .find_map(|taken| Some((taken, append(signal()).err()?)))
            .ok_or("every signal was taken")?;
        world.note(&format!("{taken}: {refusal}"));
        Err::<(), Failure>(refusal.into())
    };
    if is_at_start {
        use_agent_start(async move |cx| fill(&*cx.context::<World>()?, &|it| cx.append(it)));
    } else {
        use_agent_finish(async move |cx| fill(&*cx.context::<World>()?, &|it| cx.append(it)));
    }
}

#[tokio::test]
async fn a_hook_appends_100_000_signals_and_64_mib() {
    for (bytes, is_at_start, taken) in
        [(4, true, 100_000), (16 * MIB, true, 4), (16 * MIB + 1, false, 3)]
    {
        let bench = Bench::new();
        if !is_at_start {
            bench.model.say("Done.");
        }
        let chat = bench.chat(appending()).await.initial_data((bytes, is_at_start));
        assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::Hook);
        let limit = "a hook may append 100000 signals and 64 MiB at most";
        assert_eq!(
            bench.world.effects(),
            [format!("{taken}: the value for \"note\" is not valid: {limit}")]
        );
    }
}

#[tokio::test]
async fn a_prompt_of_more_than_64_mib_starts_no_child() -> Outcome {
    #[agent]
    fn wordy() {
        use_model("test/model");
        use_agent_start(async |cx| {
            let text = || "x".repeat(64 * MIB + 1);
            for error in [cx.prompt(text()).await.err(), cx.prompt_as::<u8>(text()).await.err()] {
                let error = error.ok_or("it was taken")?;
                cx.context::<World>()?.note(&format!("{:?}: {error}", error.kind()));
            }
            Ok(())
        });
    }
    let bench = Bench::new();
    bench.model.say("Done.");
    bench.chat(wordy()).await.ask("Go.").await?;
    let refusal = "InvalidInput: a prompt or a subagent's task may have 64 MiB at most";
    assert_eq!((bench.world.effects(), bench.rows().await[0]), (vec![refusal.to_owned(); 2], 1));
    Ok(())
}

#[test]
fn a_skill_has_16_mib_of_instructions_and_256_mib_with_its_files() {
    #[agent]
    fn skilled() {
        use_model("test/model");
        use_skill(Skill::clone(&use_context::<Skill>().get()));
    }
    let problem = |skill: Skill| render(skilled()).context(skill).run().err();
    let new = |bytes| Skill::new("big", "Use it.", "x".repeat(bytes));
    let full = || new(1).file("a", vec![0; 256 * MIB - 2]);
    for skill in [new(16 * MIB), full(), full().file("a", "in its place").file("b", "more")] {
        assert_eq!(problem(skill), None);
    }
    let from_a_folder =
        include_skill!("tests/fixtures/skills/refunds").file("a", vec![0; 256 * MIB]);
    for skill in [new(16 * MIB + 1), full().file("b", ""), from_a_folder] {
        let error = problem(skill).unwrap();
        assert_eq!(error.kind(), ErrorKind::Render);
        assert_has(&error, &["16 MiB of instructions, and 256 MiB with its files"]);
    }
}
