//! Limits on model calls, tokens and cost.

use pothook::prelude::*;
use pothook::provider::ModelInfo;
use pothook::{ErrorKind, Rates};

use crate::subagents::{coordinator, task};
use crate::support::*;

#[tokio::test]
async fn each_budget_ends_its_submission_with_its_own_error_and_the_next_starts_afresh() -> Outcome
{
    let rates = ModelInfo::new().rates(Rates::per_million(1e5, 0.0));
    let cases = [
        (counter().max_model_calls(2), rates.clone(), 2, ErrorKind::ModelCallBudget),
        (counter().max_total_tokens(40), rates.clone(), 3, ErrorKind::TokenBudget),
        (counter().max_cost(1.5), rates.clone(), 2, ErrorKind::CostBudget),
        (counter().max_cost(1e9), ModelInfo::new(), 1, ErrorKind::CostBudget),
        (counter(), rates, 200, ErrorKind::ModelCallBudget),
    ];
    for (agent, info, calls, kind) in cases {
        let bench = Bench::new();
        bench.model.model("model", info);
        for _ in 0..calls {
            bench.batch(&[("act", "x")]);
        }
        let chat = bench.chat(agent).await;
        assert_eq!(chat.ask("Loop.").await.unwrap_err().kind(), kind);
        bench.model.say("Fine.");
        chat.ask("Stop.").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_crash_does_not_refill_a_budget() -> Outcome {
    let bench = Bench::new();
    let stuck = bench.world.hold("stuck");
    bench.batch(&[("act", "stuck")]);
    bench.batch(&[("act", "second")]);
    let chat = bench.chat(counter().max_model_calls(2)).await;
    let receipt = chat.dispatch("Loop.").await?;
    stuck.reached().await;
    drop(chat);
    assert_eq!(
        bench.chat(counter().max_model_calls(2)).await.read(&receipt).await.unwrap_err().kind(),
        ErrorKind::ModelCallBudget
    );
    Ok(())
}

#[tokio::test]
async fn a_subagent_spends_its_parents_tokens_while_it_runs() {
    let bench = Bench::new();
    bench.world.hold("stuck");
    task(&bench, "Loop.");
    bench.batch(&[("act", "stuck")]);
    assert_eq!(
        bench.chat(coordinator().max_total_tokens(30)).await.ask("Go.").await.unwrap_err().kind(),
        ErrorKind::TokenBudget
    );
}

#[tokio::test]
async fn no_subagent_starts_on_a_spent_budget() {
    let bench = Bench::new();
    task(&bench, "Find it.");
    let error = bench.chat(coordinator().max_total_tokens(15)).await.ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), bench.model.requests().len()), (ErrorKind::TokenBudget, 1));
}

#[tokio::test]
async fn a_finish_hooks_prompt_does_not_take_back_the_answer() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_agent_finish(async |cx| {
            for question in ["Title?", "Tags?"] {
                let answer = cx.prompt(question).await.unwrap_or_else(|spent| spent.to_string());
                effect(&cx, &answer).await?;
                cx.step(question, async |_| Ok(())).await?;
            }
            Ok(())
        });
    }
    let bench = Bench::new();
    bench.model.say("Done.").say("Tea");
    assert_eq!(bench.chat(subject().max_total_tokens(30)).await.ask("Go.").await?.text(), "Done.");
    assert_eq!(
        bench.world.effects(),
        ["Tea", "the response has used 30 tokens, and its limit is 30"]
    );
    Ok(())
}

#[tokio::test]
async fn a_message_does_not_join_a_response_that_has_spent_its_budget() -> Outcome {
    for agent in [plain().max_total_tokens(15), plain().max_cost(1.0)] {
        let bench = Bench::new();
        let answering = bench.model.hold();
        bench.model.say("One.").say("Two.");
        let chat = bench.chat(agent).await;
        let first = chat.dispatch("first").await?;
        answering.reached().await;
        let second = chat.dispatch("second").await?;
        answering.release();
        assert_eq!(
            (chat.read(&first).await?.text(), chat.read(&second).await?.text()),
            ("One.", "Two.")
        );
    }
    Ok(())
}

#[tokio::test]
async fn steady_traffic_starts_a_new_response_before_the_budget_can_fail_it() -> Outcome {
    let bench = Bench::new();
    let holds: Vec<_> = (0..6).map(|_| (bench.model.hold(), bench.model.say("ok")).0).collect();
    let chat = bench.chat(plain().max_model_calls(4)).await;
    let mut receipts = vec![chat.dispatch("first").await?];
    for hold in &holds[..5] {
        hold.reached().await;
        receipts.push(chat.dispatch("more").await?);
        hold.release();
    }
    holds[5].release();
    for receipt in receipts {
        assert_eq!(chat.read(&receipt).await?.text(), "ok\n\nok");
    }
    Ok(())
}
