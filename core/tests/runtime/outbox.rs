//! `use_settled`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pothook::prelude::*;
use pothook::provider::ProviderError;
use pothook::testing::{Clock, Hold};
use pothook::{Conversation, ErrorKind, RuntimeBuilder, SettledContext};

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, World, assert_has, eventually};
use crate::timers::HOUR;

contract! {
    a_failing_callback_holds_up_only_its_own_name_and_keeps_its_order_and_state,
    an_attempt_that_a_crash_interrupts_is_made_again_with_its_key,
    a_callback_that_never_succeeds_is_a_dead_letter_until_it_is_sent_again,
}

/// What the callback `notify` posts to.
#[derive(Clone, Default)]
pub struct Receiver {
    pub is_down: Arc<AtomicBool>,
    hold: Option<Hold>,
    pub received: World,
    keys: World,
}

fn describe(cx: &SettledContext) -> String {
    let messages: Vec<_> = cx.messages().iter().map(Message::body).collect();
    let outcome = cx
        .outcome()
        .map_or_else(|error| format!("{:?}", error.kind()), |reply| reply.text().into());
    format!("{} > {outcome}", messages.join("+"))
}

#[agent]
pub fn reporter() {
    use_model("test/model");
    let (count, set_count) = use_persistent_state("count", 0);
    use_tool(Tool::new("bump", "Add one.", async move |_: Label, _| Ok(set_count.set(count + 1)?)));
    use_agent_finish(async move |cx| {
        if cx.delivery().body() == "again" {
            cx.append(Signal::new("nudge", "Go on."))?;
        }
        Ok(())
    });
    let delivery = use_delivery().body().to_owned();
    use_settled("notify", async move |cx| {
        let receiver = cx.context::<Receiver>()?;
        receiver.keys.note(cx.idempotency_key());
        if let Some(hold) = &receiver.hold {
            hold.wait().await;
        }
        assert!(!receiver.is_down.load(Ordering::Relaxed), "the receiver is down");
        assert_eq!(cx.state("count")?.unwrap_or(0), count);
        receiver.received.note(&format!("{} at {count} on {delivery}", describe(&cx)));
        Ok(())
    });
    if count > 0 {
        use_settled("audit", async move |cx| {
            cx.context::<World>()?.note(&describe(&cx));
            Ok(())
        });
    }
}

impl Receiver {
    pub fn builder(&self, bench: &Bench, clock: &Clock) -> RuntimeBuilder {
        bench.builder().agent(reporter()).context(self.clone()).clock(clock)
    }

    pub async fn chat(&self, bench: &Bench, clock: &Clock) -> Conversation {
        self.builder(bench, clock).start().await.unwrap().conversation(reporter(), "c")
    }
}

#[tokio::test]
async fn it_runs_once_after_a_completion_a_failure_and_an_abort() -> Outcome {
    let (bench, clock, receiver) = (Bench::new(), Clock::new(), Receiver::default());
    let chat = receiver.chat(&bench, &clock).await;
    bench.model.say("First.").say("Second.");
    chat.ask("again").await?;
    bench.batch(&[("bump", "x")]).fail(ProviderError::rejected("no"));
    chat.ask("fail").await.unwrap_err();

    let hold = bench.model.hold();
    bench.model.say("Early.").fail(ProviderError::rejected("no"));
    chat.dispatch("answered").await?;
    hold.reached().await;
    let joined = chat.dispatch("joined").await?;
    hold.release();
    chat.read(&joined).await.unwrap_err();

    let hold = bench.model.hold();
    chat.dispatch("running").await?;
    hold.reached().await;
    chat.dispatch("queued").await?;
    chat.abort().await?;
    clock.advance(HOUR).await;
    assert_eq!(
        receiver.received.effects(),
        [
            "again > First.\n\nSecond. at 0 on Go on.",
            "fail > ProviderRejected at 1 on fail",
            "answered > Early. at 1 on answered",
            "joined > ProviderRejected at 1 on joined",
            "running > Aborted at 1 on running",
            "queued > Aborted at 1 on queued",
        ]
    );
    assert_eq!(
        (bench.world.effects().len(), bench.number("SELECT count(*) FROM %.agendas").await),
        (5, 0)
    );
    Ok(())
}

async fn a_failing_callback_holds_up_only_its_own_name_and_keeps_its_order_and_state(
    bench: Bench,
) -> Outcome {
    let (clock, receiver) = (Clock::new(), Receiver::default());
    receiver.is_down.store(true, Ordering::Relaxed);
    let chat = receiver.chat(&bench, &clock).await;
    // More than keep their state in memory.
    for number in 1..=40 {
        bench.batch(&[("bump", "x")]).say("Done.");
        chat.ask(number.to_string()).await?;
    }
    clock.advance(HOUR).await;
    assert_eq!((bench.world.effects().len(), receiver.received.effects().len()), (40, 0));
    let keys = receiver.keys.effects();
    assert!((10..20).contains(&keys.len()) && keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    drop(chat);

    receiver.is_down.store(false, Ordering::Relaxed);
    let _chat = receiver.chat(&bench, &clock).await;
    clock.advance(2 * HOUR).await;
    assert_eq!(
        receiver.received.effects(),
        (1..=40)
            .map(|number| format!("{number} > Done. at {number} on {number}"))
            .collect::<Vec<_>>()
    );
    Ok(())
}

async fn an_attempt_that_a_crash_interrupts_is_made_again_with_its_key(bench: Bench) -> Outcome {
    let (clock, hold) = (Clock::new(), Hold::new());
    let slow = Receiver { hold: Some(hold.clone()), ..Receiver::default() };
    let chat = slow.chat(&bench, &clock).await;
    bench.model.say("1").say("2");
    chat.ask("a").await?;
    hold.reached().await;
    assert_eq!(chat.ask("b").await?.text(), "2");
    drop(chat);

    let quick = Receiver { hold: None, ..slow };
    let _chat = quick.chat(&bench, &clock).await;
    eventually(async || {
        clock.advance(Duration::from_secs(1)).await;
        quick.received.effects() == ["a > 1 at 0 on a", "b > 2 at 0 on b"]
    })
    .await;
    let keys = quick.keys.effects();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
    Ok(())
}

#[tokio::test]
async fn a_slow_attempt_is_not_taken_for_lost_and_a_shutdown_waits_for_it() -> Outcome {
    let (bench, clock, hold) = (Bench::new(), Clock::new(), Hold::new());
    let slow = Receiver { hold: Some(hold.clone()), ..Receiver::default() };
    let runtime = slow.builder(&bench, &clock).start().await?;
    bench.model.say("1");
    runtime.conversation(reporter(), "c").ask("a").await?;
    hold.reached().await;
    let watch = "SELECT at FROM %.agendas";
    let first = bench.number(watch).await;
    clock.jump(Duration::from_mins(1));
    eventually(async || bench.number(watch).await > first).await;
    tokio::join!(runtime.shutdown(), async { hold.release() });
    assert_eq!(
        (slow.keys.effects().len(), bench.number("SELECT count(*) FROM %.agendas").await),
        (1, 0)
    );
    Ok(())
}

async fn a_callback_that_never_succeeds_is_a_dead_letter_until_it_is_sent_again(
    bench: Bench,
) -> Outcome {
    let (clock, receiver) = (Clock::new(), Receiver::default());
    receiver.is_down.store(true, Ordering::Relaxed);
    let runtime = receiver.builder(&bench, &clock).retry_letters_for(HOUR).start().await?;
    bench.model.say("1").say("2");
    for message in ["a", "b"] {
        runtime.conversation(reporter(), "c").ask(message).await?;
    }
    clock.advance(HOUR / 2).await;
    assert_eq!(runtime.dead_letters(9).await?.len(), 0);
    clock.advance(3 * HOUR).await;
    let [first, second] = &runtime.dead_letters(9).await?[..] else { panic!() };
    assert_eq!((first.name(), first.conversation().id(), second.attempts()), ("notify", "c", 3));
    assert_has(first.error(), &["the receiver is down"]);

    receiver.is_down.store(false, Ordering::Relaxed);
    first.resend().await?;
    second.discard().await?;
    clock.advance(HOUR).await;
    assert_eq!(receiver.received.effects(), ["a > 1 at 0 on a"]);
    assert_eq!(
        (receiver.keys.effects().last(), runtime.dead_letters(9).await?.len()),
        (Some(&first.idempotency_key()), 0)
    );
    assert_eq!(first.resend().await.unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[tokio::test]
async fn a_response_that_no_render_survives_still_owes_its_letter() -> Outcome {
    #[agent]
    fn brittle() {
        use_model("test/model");
        assert!(!use_context::<Receiver>().get().is_down.load(Ordering::Relaxed), "a bad deploy");
        use_settled("notify", async move |cx| {
            cx.context::<World>()?.note(&describe(&cx));
            Ok(())
        });
    }
    let (bench, clock, receiver) = (Bench::new(), Clock::new(), Receiver::default());
    let chat = bench
        .builder()
        .agent(brittle())
        .context(receiver.clone())
        .clock(&clock)
        .start()
        .await?
        .conversation(brittle(), "c");
    bench.model.say("1");
    chat.ask("a").await?;
    clock.advance(HOUR).await;
    receiver.is_down.store(true, Ordering::Relaxed);
    chat.ask("b").await.unwrap_err();
    clock.advance(HOUR).await;
    receiver.is_down.store(false, Ordering::Relaxed);
    clock.advance(2 * HOUR).await;
    assert_eq!(bench.world.effects(), ["a > 1", "b > Render"]);
    Ok(())
}

#[tokio::test]
async fn a_message_that_fails_the_render_is_told_of_and_holds_up_no_later_letter() -> Outcome {
    #[agent]
    fn touchy() {
        use_model("test/model");
        assert_ne!(use_delivery().body(), "boom");
        use_settled("notify", async move |cx| {
            cx.context::<World>()?.note(&describe(&cx));
            Ok(())
        });
    }
    let (bench, clock) = (Bench::new(), Clock::new());
    let runtime = bench.builder().agent(touchy()).clock(&clock).start().await?;
    bench.model.say("1").say("2");
    for text in ["a", "boom", "b"] {
        drop(runtime.conversation(touchy(), "c").ask(text).await);
    }
    clock.advance(std::time::Duration::ZERO).await;
    assert_eq!(bench.world.effects(), ["a > 1", "boom > Render", "b > 2"]);
    Ok(())
}
