//! Changes do not pile up.

use pothook::prelude::*;
use pothook::provider::ModelInfo;
use pothook::{CacheBreak, RuntimeBuilder};
use serde_json::json;

use super::super::in_place::{offer, pieces};
use super::super::{Say, Visit};
use super::{CLAUDE, GPT, answer_at_once, size, tool};
use crate::support::*;

/// The bytes of each request's changes, after this many messages to a prompt that holds their count.
async fn counted(visit: &Visit, messages: usize) -> Vec<usize> {
    visit.tell_the_count();
    visit.mock.otherwise(answer_at_once);
    for _ in 0..messages {
        visit.chat.ask("Go.").await.unwrap();
    }
    let requests = visit.mock.requests();
    let told = offer(requests.last().unwrap()).unwrap().prompt;
    assert_eq!(told, format!("It is on. This is call {}.", requests.len() - 1));
    let is_change =
        |piece: &&serde_json::Value| piece["role"] == "system" || piece["role"] == "developer";
    requests.iter().map(|seen| pieces(seen).iter().filter(is_change).map(size).sum()).collect()
}

#[tokio::test]
async fn changes_are_folded_once_they_have_cost_a_fresh_read() {
    let visit = Visit::to(GPT).await;
    let largest = counted(&visit, 100).await.into_iter().max().unwrap();
    assert_eq!(visit.breaks().await.concat(), [CacheBreak::Rebased]);
    assert!(largest < 7000, "{largest}");
}

#[tokio::test]
async fn changes_take_a_tenth_of_a_small_window_at_most() {
    let register = |builder: RuntimeBuilder, url: &str| {
        let info = ModelInfo::new().context_window(2000).max_output_tokens(100);
        let provider = pothook::provider::OpenAiResponses::built_in("openai").unwrap();
        builder.provider(provider.base_url(url).api_key("test-key").model("gpt-6-sol", info))
    };
    let visit = Visit::through("openai", Model::new(GPT), register).await;
    let largest = counted(&visit, 20).await.into_iter().max().unwrap();
    assert!((600..1200).contains(&largest), "{largest}");
}

#[tokio::test]
async fn an_overflow_with_nothing_to_summarise_gives_up_the_changes() {
    let visit = Visit::to(CLAUDE).await;
    visit.tell_the_count();
    visit.mock.say(Say::Error(529, json!({})));
    visit.mock.say(Say::Error(400, json!({ "error": { "message": "prompt is too long" } })));
    visit.round("Go.", &[]).await;
    assert_eq!(visit.breaks().await, [vec![], vec![CacheBreak::Rebased]]);
}

#[tokio::test]
async fn tools_that_never_repeat_are_forgotten_and_stored_again_when_one_does() {
    let visit = Visit::to("openai/gpt-5.5").await;
    visit.mock.otherwise(answer_at_once);
    let names: Vec<&'static str> = (0..100).map(|name| &*format!("t{name}").leak()).collect();
    for version in [0, 1, 2, 3, 4, 0] {
        visit.offer(names.iter().map(|name| tool(name, &format!("Version {version}."))));
        visit.chat.ask("Go.").await.unwrap();
    }
    assert_eq!(offer(&visit.mock.requests()[5]).unwrap().tools["t7"], "Version 0.");
    assert_eq!(
        visit
            .bench
            .number("SELECT count(*) FROM %.commits WHERE instr(records, 'Version 0.')")
            .await,
        2
    );
}

#[tokio::test]
async fn only_real_breaks_bring_the_warning() {
    #[agent]
    fn in_place() -> String {
        use_model(CLAUDE);
        use_delivery().body().to_owned()
    }
    #[agent]
    fn not_in_place() -> String {
        use_model(Model::new(CLAUDE).without_reconciliation());
        use_delivery().body().to_owned()
    }
    logs();
    let mock = super::super::Mock::start("anthropic").await;
    mock.otherwise(answer_at_once);
    let builder = Runtime::builder().agent(in_place()).agent(not_in_place());
    let runtime = super::super::built_in(builder, "anthropic", &mock.url).start().await.unwrap();
    for agent in [in_place(), not_in_place()] {
        for number in 0..10 {
            runtime.conversation(agent.clone(), "c").ask(number.to_string()).await.unwrap();
        }
    }
    let warns =
        |agent| logs().lines().any(|line| line.contains("cache broke") && line.contains(agent));
    assert_eq!((warns("agent=\"in_place\""), warns("agent=\"not_in_place\"")), (false, true));
}
