//! Timers, on a clock that the tests move.

use std::time::{Duration, SystemTime};

use pothook::prelude::*;
use pothook::provider::ProviderError;
use pothook::testing::{Answer, Clock, render};
use pothook::{Conversation, ErrorKind, RuntimeEventKind};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, World, assert_has, eventually};

contract! {
    an_idle_timer_fires_once_for_each_silence,
    missed_firings_become_one_and_a_crash_repeats_none,
    a_timer_that_is_gone_never_fires_and_a_changed_one_starts_again,
    timers_are_listed_and_go_with_their_conversation,
}

pub const HOUR: Duration = Duration::from_hours(1);

/// Its state names the one timer that it declares.
#[agent]
pub fn watchful() {
    use_model("test/model");
    let (kind, set_kind) = use_persistent_state("kind", use_initial_data::<String>());
    use_tool(Tool::new("set", "Set the timer.", async move |Label { label }, _| {
        Ok(set_kind.set(label)?)
    }));
    let timer = match kind.as_str() {
        "idle" => Timer::idle(HOUR),
        "every" => Timer::every(HOUR),
        "often" => Timer::every(Duration::from_secs(1)),
        "after" => Timer::after(HOUR),
        "later" => Timer::after(3 * HOUR),
        "past" => Timer::at(SystemTime::UNIX_EPOCH),
        "restless" => Timer::at(SystemTime::now()),
        "cron" => Timer::cron("0 9 * * MON-FRI", "Europe/Paris"),
        _ => return,
    };
    use_timer("wake", timer, Signal::new("wake", "Wake up."));
}

pub async fn start(bench: &Bench, clock: &Clock, kind: &str) -> Conversation {
    let runtime = bench.builder().agent(watchful()).clock(clock).start().await.unwrap();
    runtime.conversation(watchful(), "c").initial_data(kind)
}

pub async fn firings(chat: &Conversation) -> usize {
    let history = chat.history().await.unwrap();
    history
        .entries()
        .iter()
        .filter(|entry| entry.signal().is_some_and(|signal| signal.kind() == "wake"))
        .count()
}

async fn an_idle_timer_fires_once_for_each_silence(bench: Bench) -> Outcome {
    let clock = Clock::new();
    let chat = start(&bench, &clock, "idle").await;
    bench.model.say("One.").say("Two.").say("Still there?").say("Three.").answer(Answer::new());
    for message in ["One.", "Two."] {
        chat.ask(message).await?;
        clock.advance(HOUR * 3 / 4).await;
    }
    assert_eq!(firings(&chat).await, 0);
    clock.advance(48 * HOUR).await;
    assert_eq!(firings(&chat).await, 1);

    chat.ask("Three.").await?;
    clock.advance(48 * HOUR).await;
    let silent = chat.history().await?.entries().last().unwrap().submission_id();
    assert_eq!((firings(&chat).await, chat.read(&silent.into()).await?.text()), (2, ""));
    Ok(())
}

async fn missed_firings_become_one_and_a_crash_repeats_none(bench: Bench) -> Outcome {
    let clock = Clock::new();
    bench.model.say("Hello.").say("1").say("2");
    let chat = start(&bench, &clock, "every").await;
    chat.ask("Hi.").await?;
    clock.advance(HOUR * 5 / 2).await;
    assert_eq!(firings(&chat).await, 2);
    let due = chat.timers().await?[0].due_at();
    drop(chat);

    clock.jump(10 * HOUR);
    let hold = bench.model.hold();
    let chat = start(&bench, &clock, "every").await;
    hold.reached().await;
    drop(chat);

    bench.model.say("3");
    let chat = start(&bench, &clock, "every").await;
    eventually(async || !chat.timers().await.unwrap().is_empty()).await;
    assert_eq!((firings(&chat).await, chat.timers().await?[0].due_at()), (3, due + 10 * HOUR));
    Ok(())
}

async fn a_timer_that_is_gone_never_fires_and_a_changed_one_starts_again(bench: Bench) -> Outcome {
    let clock = Clock::new();
    let chat = start(&bench, &clock, "after").await;
    bench.model.say("Hello.");
    chat.ask("Hi.").await?;
    clock.advance(HOUR * 3 / 4).await;

    // It falls due while the response that removes it is under way.
    let hold = bench.model.hold();
    bench.batch(&[("set", "none")]).say("Off.");
    let receipt = chat.dispatch("Stop it.").await?;
    hold.reached().await;
    clock.jump(HOUR / 2);
    hold.release();
    chat.read(&receipt).await?;
    clock.advance(5 * HOUR).await;
    assert_eq!(
        (firings(&chat).await, bench.number("SELECT count(*) FROM %.agendas").await),
        (0, 0)
    );

    bench.batch(&[("set", "after")]).say("On.");
    chat.ask("In an hour.").await?;
    // State that was committed counts, though its response fails.
    bench.batch(&[("set", "later")]).fail(ProviderError::rejected("no")).say("Awake.");
    chat.ask("No, in three.").await.unwrap_err();
    clock.advance(2 * HOUR).await;
    assert_eq!(firings(&chat).await, 0);
    clock.advance(20 * HOUR).await;
    assert_eq!(firings(&chat).await, 1);
    Ok(())
}

#[tokio::test]
async fn a_cron_timer_goes_by_its_zone_and_a_past_instant_fires_once() -> Outcome {
    let friday_noon = SystemTime::UNIX_EPOCH + Duration::from_hours(501_684);
    let (bench, clock) = (Bench::new(), Clock::at(friday_noon));
    let chat = start(&bench, &clock, "cron").await;
    bench.model.say("Hello.").say("Monday.");
    chat.ask("Hi.").await?;
    // Summer time starts on that Sunday, so nine in Paris is seven in UTC.
    assert_eq!(chat.timers().await?[0].due_at(), friday_noon + (48 + 19) * HOUR);
    clock.advance(72 * HOUR).await;

    bench.batch(&[("set", "past")]).say("Set.").say("Late.");
    chat.ask("Set it.").await?;
    clock.advance(72 * HOUR).await;
    assert_eq!((firings(&chat).await, chat.timers().await?.len()), (2, 0));
    Ok(())
}

#[tokio::test]
async fn a_timer_that_restarts_itself_leaves_a_second_between_firings() -> Outcome {
    let (bench, clock) = (Bench::new(), Clock::new());
    let chat = start(&bench, &clock, "restless").await;
    let hold = bench.model.say("Hello.").say("Awake.").hold();
    chat.ask("Hi.").await?;
    hold.reached().await;
    let history = chat.history().await?;
    let times: Vec<_> = history
        .entries()
        .iter()
        .filter(|entry| entry.signal().is_some())
        .map(pothook::Entry::time)
        .collect();
    assert!(times[1] >= times[0] + Duration::from_secs(1), "{times:?}");
    Ok(())
}

#[tokio::test]
async fn an_idle_timer_whose_signal_changes_still_fires_once_for_a_silence() -> Outcome {
    #[agent]
    fn counting() {
        use_model("test/model");
        let (turns, set_turns) = use_persistent_state("turns", 0);
        use_agent_start(async move |_| Ok(set_turns.set(turns + 1)?));
        use_timer("wake", Timer::idle(HOUR), Signal::new("wake", format!("After turn {turns}.")));
    }
    let (bench, clock) = (Bench::new(), Clock::new());
    bench.model.say("Hello.").say("Awake.");
    let runtime = bench.builder().agent(counting()).clock(&clock).start().await?;
    let chat = runtime.conversation(counting(), "c");
    chat.ask("Hi.").await?;
    clock.advance(10 * HOUR).await;
    assert_eq!(firings(&chat).await, 1);
    Ok(())
}

#[tokio::test]
async fn a_timer_whose_submissions_keep_failing_backs_off_and_is_reported() -> Outcome {
    let (bench, clock) = (Bench::new(), Clock::new());
    let world = bench.world.clone();
    let builder = bench.builder().agent(watchful()).clock(&clock).subscribe(move |event| {
        if let RuntimeEventKind::TimerHeldBack { name, failures, .. } = event.kind() {
            world.note(&format!("{name} {failures}"));
        }
    });
    let chat = builder.start().await?.conversation(watchful(), "c").initial_data("often");
    bench.model.say("Hello.");
    // Two at its own pace, and then after 1, 2, 4, 8 and 16 minutes.
    for _ in 0..7 {
        bench.model.fail(ProviderError::rejected("no"));
    }
    chat.ask("Hi.").await?;
    clock.advance(HOUR).await;
    assert_eq!(
        (chat.timers().await?[0].failures(), bench.world.effects().last()),
        (7, Some(&"wake 7".to_owned()))
    );

    bench.batch(&[("set", "every")]).say("Fine.");
    clock.advance(HOUR / 2).await;
    assert_eq!(chat.timers().await?[0].failures(), 0);
    Ok(())
}

async fn timers_are_listed_and_go_with_their_conversation(bench: Bench) -> Outcome {
    let runtime = bench.builder().agent(watchful()).start().await?;
    for kind in ["later", "none", "after"] {
        bench.model.say("Hello.");
        runtime.conversation(watchful(), kind).initial_data(kind).ask("Hi.").await?;
    }
    let listed = async |limit| -> Vec<_> {
        runtime
            .timers(limit)
            .await
            .unwrap()
            .iter()
            .map(|timer| {
                format!("{} {} {}", timer.conversation().id(), timer.name(), timer.signal().body())
            })
            .collect()
    };
    assert_eq!(
        (listed(9).await, listed(1).await.len()),
        (vec!["after wake Wake up.".to_owned(), "later wake Wake up.".into()], 1)
    );
    assert_eq!(runtime.delete_idle(watchful(), Duration::ZERO).await?, 1);
    runtime.conversation(watchful(), "after").delete().await?;
    assert_eq!(
        (
            listed(9).await.len(),
            bench.number("SELECT count(DISTINCT conversation) FROM %.agendas").await
        ),
        (1, 1)
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn on_postgres_three_replicas_fire_each_timer_once() -> Outcome {
    let (bench, clock, mut replicas) = (Bench::on_postgres().await, Clock::new(), Vec::new());
    for _ in 0..3 {
        replicas.push(bench.builder().agent(watchful()).clock(&clock).start().await?);
    }
    let chats: Vec<_> = (0..30)
        .map(|number| {
            replicas[number % 3].conversation(watchful(), number.to_string()).initial_data("every")
        })
        .collect();
    for chat in &chats {
        bench.model.say("Hello.").say("1").say("2");
        chat.ask("Hi.").await?;
    }
    clock.advance(HOUR * 5 / 2).await;
    for chat in &chats {
        assert_eq!(firings(chat).await, 2);
    }
    Ok(())
}

#[test]
fn a_render_shows_its_timers_and_fails_on_one_that_cannot_be() -> Outcome {
    #[agent]
    fn careless() {
        use_model("test/model");
        let (pattern, zone) = use_initial_data::<(String, String)>();
        use_timer("a", Timer::cron(pattern, zone), Signal::new("wake", ""));
        if use_context::<World>().get().effects().is_empty() {
            use_timer("a", Timer::every(Duration::from_millis(5)), Signal::new("compaction", ""));
            use_timer("", Timer::idle(HOUR), Signal::new("compaction", ""));
        }
    }
    let rendered = render(watchful()).initial_data("idle").run()?;
    assert_eq!(rendered.timer_names(), ["wake"]);
    assert_eq!(rendered.timer("wake"), Some(Timer::idle(HOUR)));
    assert_eq!(rendered.timer_signal("wake"), Some(&Signal::new("wake", "Wake up.")));
    assert_eq!((rendered.timer("other"), rendered.timer_signal("other")), (None, None));

    let cases = [
        ("61 * * * *", "UTC", "is no cron pattern"),
        ("0 9 30 2 *", "UTC", "matches no date"),
        ("0 9 * * *", "Paris", "no IANA time zone"),
        ("0 9 * * *", "../x", "no IANA time zone"),
    ];
    for (pattern, zone, cause) in cases {
        let error = render(careless())
            .initial_data(json!([pattern, zone]))
            .context(World::default())
            .run()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Render);
        assert_has(
            &error,
            &[cause, "declares \"a\" twice", "1s at least", "needs a name", "reserved"],
        );
    }
    Ok(())
}
