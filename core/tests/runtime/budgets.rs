//! Limits on model calls, tokens and cost.

use pothook::provider::ModelInfo;
use pothook::{ErrorKind, Rates};

use crate::subagents::{coordinator, task};
use crate::support::*;

#[tokio::test]
async fn each_budget_ends_its_submission_with_its_own_error_and_the_next_starts_afresh() -> Outcome
{
    let rates = ModelInfo::new().rates(Rates::per_million(1e5, 0.0));
    let cases = [
        (counter().max_model_calls(2), rates, 2, ErrorKind::ModelCallBudget),
        (counter().max_tokens(40), rates, 3, ErrorKind::TokenBudget),
        (counter().max_cost(1.5), rates, 2, ErrorKind::CostBudget),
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
        bench.chat(coordinator().max_tokens(30)).await.ask("Go.").await.unwrap_err().kind(),
        ErrorKind::TokenBudget
    );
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
