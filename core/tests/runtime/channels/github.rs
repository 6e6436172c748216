//! Events from GitHub, and the comments that answer them.

use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pothook::channels::{GitHub, use_github_replies};
use pothook::prelude::*;
use pothook::testing::{Clock, Hold};
use serde_json::{Value, json};

use super::github_mock::{CLIENT_ID, LOGIN, Repository, TOKEN};
use super::wire::{Fault, Mock};
use super::{FORM, Host, JSON, everything, form, hmac, now};
use crate::support::{Bench, Outcome, assert_has};

pub const SECRET: &str = "webhook-secret";

#[agent]
fn triage() {
    use_model("test/model");
    use_github_replies(&use_context::<GitHub>().get());
}

pub struct Scene {
    pub bench: Bench,
    pub mock: Mock<Repository>,
    clock: Clock,
}

impl Scene {
    pub async fn new() -> Self {
        Self {
            bench: Bench::new(),
            mock: Mock::start(Repository::default()).await,
            clock: Clock::new(),
        }
    }

    async fn host(&self) -> Host {
        self.host_as(GitHub::from_token(SECRET, "Shop-Helper", TOKEN).unwrap()).await
    }

    pub async fn host_as(&self, github: GitHub) -> Host {
        let github = github.also_accept("older-secret").unwrap().base_url(&self.mock.url).unwrap();
        Host::start(&self.bench, &self.clock, triage(), &github, |runtime| {
            github.router(everything(runtime, triage()))
        })
        .await
    }

    /// Each without its marker.
    pub fn texts(&self) -> Vec<String> {
        let bodies = self.mock.with(|repository| repository.bodies());
        bodies.iter().map(|body| body.split_once(" -->\n\n").unwrap().1.to_owned()).collect()
    }
}

pub fn comment(body: &str) -> Value {
    let ann = json!({ "login": "ann", "id": 17, "type": "User" });
    json!({
        "action": "created",
        "issue": { "number": 7, "title": "It burns", "body": "The printer does.", "user": { "login": "bob" }, "author_association": "NONE" },
        "comment": { "body": body, "user": ann, "author_association": "MEMBER" },
        "repository": { "full_name": "acme/shop" },
        "sender": ann,
    })
}

fn signed(secret: &str, event: &str, media_type: &str, body: &str) -> [(&'static str, String); 4] {
    [
        ("x-hub-signature-256", format!("sha256={}", hex::encode(hmac(secret.as_bytes(), body)))),
        ("x-github-event", event.into()),
        ("x-github-delivery", uuid::Uuid::new_v4().to_string()),
        ("content-type", media_type.into()),
    ]
}

pub async fn send(host: &Host, event: &str, payload: &Value) -> u16 {
    let body = format!("{payload:#}");
    host.post("/", &signed(SECRET, event, JSON, &body), &body).await.0
}

#[tokio::test]
async fn an_issue_is_a_conversation_and_a_replay_under_another_id_counts_for_nothing() {
    let scene = Scene::new().await;
    let host = scene.host().await;
    scene.bench.model.say("Unplug it.").say("Good.");
    let mut opened = comment("");
    opened.as_object_mut().unwrap().remove("comment");
    opened["action"] = "opened".into();
    let body = form(&opened);
    assert_eq!(host.post("/", &signed("older-secret", "issues", FORM, &body), &body).await.0, 200);
    host.rest().await;
    for _ in 0..2 {
        assert_eq!(send(&host, "issue_comment", &comment("Done.")).await, 200);
        host.rest().await;
    }
    assert_eq!(scene.texts(), ["Unplug it.", "Good."]);
    assert_eq!(host.conversation_ids(triage()).await, ["github:acme/shop#7"]);
    assert_has(
        &scene.bench.last_request().transcript(),
        &[
            r#"type="github.issues.opened" author="bob" author_association="NONE" number="7" repository="acme/shop" sender="ann" sender_id="17" title="It burns">"#,
            "The printer does.",
            r#"type="github.issue_comment.created" author="ann" author_association="MEMBER""#,
        ],
    );
    assert_eq!((scene.bench.model.requests().len(), scene.mock.requests()), (2, 2));
}

#[tokio::test]
async fn what_is_unsigned_mislabelled_or_from_a_bot_starts_nothing() {
    let scene = Scene::new().await;
    let host = scene.host().await;
    let body = comment("Hello.").to_string();
    let good = signed(SECRET, "issue_comment", JSON, &body);
    assert_eq!(
        host.post("/", &signed("another", "issue_comment", JSON, &body), &body).await.0,
        401
    );
    assert_eq!(host.post("/", &good, &body.replace("Hello", "Hallo")).await.0, 401);
    assert_eq!(host.post("/", &good[1..], &body).await.0, 401);
    assert_eq!(host.post("/", &signed("another", "ping", JSON, "{}"), "{}").await.0, 401);
    assert_eq!(send(&host, "ping", &json!({ "zen": "Hello." })).await, 200);
    assert_eq!(send(&host, "push", &json!({})).await, 200);
    assert_eq!(send(&host, "issues", &comment("Hello.")).await, 400);
    for (place, value, status) in [
        ("/sender/type", "Bot", 200),
        ("/sender/login", LOGIN, 200),
        ("/comment/body", "<!-- pothook:key:0 -->\n\nAnother agent's reply.", 200),
        ("/repository/full_name", "acme/../../user", 400),
    ] {
        let mut payload = comment("Hello.");
        *payload.pointer_mut(place).unwrap() = value.into();
        assert_eq!(send(&host, "issue_comment", &payload).await, status, "{place}");
    }
    assert_eq!(host.conversation_ids(triage()).await, [""; 0]);
}

#[tokio::test]
async fn a_reply_mentions_nobody_and_its_code_stays_as_it_is() {
    let cases = [
        (
            "@acme/all \\@ann &#64;bob &#x40;bob &commat;bob _@ann_ https://npm.test/@types/node `@types/node`\n\n```java\n@Override\n```\n",
            "@·acme/all \\@·ann &·#64;bob &·#x40;bob &·commat;bob _@·ann_ https://npm.test/%40types/node `@types/node`\n\n```java\n@Override\n```\n",
        ),
        // Where parsers may disagree about what is code, nothing counts as code.
        ("<div>\n&#64ann\n</div>\n\n`@ann`", "<div>\n&·#64ann\n</div>\n\n`@·ann`"),
        ("```\n```\t\n@ann", "```\n```\t\n@·ann"),
        ("> ```\r@ann", "> ```\r@·ann"),
        ("www.a.test/` @ann `", "www.a.test/` @·ann `"),
    ];
    let check = async |(said, posted): (&str, &str)| {
        let scene = Scene::new().await;
        let host = scene.host().await;
        scene.bench.model.say(said);
        send(&host, "issue_comment", &comment("Hello.")).await;
        host.rest().await;
        assert_eq!(scene.texts(), [posted.replace('·', "\u{200b}")]);
    };
    for case in cases {
        check(case).await;
    }
}

#[tokio::test]
async fn a_long_reply_is_split_without_loss_and_a_crash_between_post_and_record_repeats_no_part() {
    let scene = Scene::new().await;
    let (host, hold) = (scene.host().await, Hold::new());
    let code = (0..6000).map(|number| format!("@line {number} 🦀\n")).collect::<Vec<_>>().concat();
    scene.bench.model.say(format!("```text\n{code}```"));
    let chatter = json!({ "user": { "login": "bob" }, "body": "+1" });
    scene.mock.with(|repository| repository.comments = vec![chatter; 120]);
    scene.mock.inject([Fault::Hang(hold.clone())]);
    send(&host, "issue_comment", &comment("Hello.")).await;
    hold.reached().await;
    drop(host);
    // The marker of the second part, from someone else, and inside another of the bot's comments.
    scene.mock.with(|repository| {
        let marker = repository.bodies()[0].lines().next().unwrap().replace(":0 ", ":1 ");
        repository.comments.push(json!({ "user": { "login": "bob" }, "body": marker }));
        repository.comments.push(json!({ "user": { "login": LOGIN }, "body": format!("<!-- pothook:other:0 -->\n\n{marker}") }));
    });
    // The gap between writes is kept in memory, and a real restart takes that long.
    tokio::time::sleep(Duration::from_secs(1)).await;

    let host = scene.host().await;
    host.rest_until(|| scene.texts().len() >= 3).await;
    let texts = scene.texts();
    assert_eq!(texts.len(), 3);
    assert_eq!(
        texts[0].clone() + texts[2].strip_prefix("```text\n").unwrap(),
        format!("```text\n{code}```")
    );
}

#[tokio::test]
async fn it_waits_out_a_secondary_limit_and_follows_a_renamed_repository() {
    let scene = Scene::new().await;
    let host = scene.host().await;
    scene.bench.model.say("Hi.");
    scene.mock.inject([Fault::retry_after(403, 2, SECONDARY)]);
    let mut payload = comment("Hello.");
    payload["repository"]["full_name"] = "acme/old-name".into();
    send(&host, "issue_comment", &payload).await;
    host.rest().await;
    assert_eq!((scene.texts(), scene.mock.requests()), (vec!["Hi.".into()], 4));
}

const SECONDARY: &str = r#"{"message":"You have exceeded a secondary rate limit."}"#;

#[tokio::test]
async fn a_long_pause_holds_every_retry_back_and_loses_nothing() -> Outcome {
    let scene = Scene::new().await;
    let host = scene.host().await;
    scene.bench.model.say("Hi.");
    let headers = vec![
        ("x-ratelimit-remaining", "0".into()),
        ("x-ratelimit-reset", (now() + 3000).to_string()),
    ];
    scene.mock.inject([Fault::Refuse {
        status: 403,
        headers,
        body: "{}",
        pause: Duration::from_mins(50),
    }]);
    send(&host, "issue_comment", &comment("Hello.")).await;
    // The runtime's clock passes a day, while GitHub's hardly moves.
    host.clock.advance(Duration::from_hours(26)).await;
    assert_eq!(scene.mock.requests(), 1);
    assert_has(
        host.runtime.dead_letters(9).await?[0].error(),
        &["GitHub takes no request for another"],
    );
    Ok(())
}

#[tokio::test]
async fn a_secondary_limit_that_names_no_time_is_not_retried_within_a_minute() {
    let scene = Scene::new().await;
    let host = scene.host().await;
    scene.bench.model.say("Hi.");
    // The second in a row doubles the pause, which makes it too long to wait for within an attempt.
    let unnamed = Fault::Refuse {
        status: 403,
        headers: Vec::new(),
        body: SECONDARY,
        pause: Duration::from_mins(2),
    };
    scene.mock.inject([Fault::retry_after(403, 0, SECONDARY), unnamed]);
    send(&host, "issue_comment", &comment("Hello.")).await;
    host.rest().await;
    assert_eq!((scene.mock.requests(), scene.texts().len()), (2, 0));
}

#[tokio::test]
async fn an_app_trades_its_key_for_a_token_and_knows_its_own_comments() -> Outcome {
    let (scene, key) = (Scene::new().await, KeyPair::generate(KeySize::Rsa2048).unwrap());
    scene.mock.with(|repository| repository.public_key = key.public_key().as_ref().into());
    let pem = format!(
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
        STANDARD.encode(key.as_der().unwrap().as_ref())
    );
    let host = scene.host_as(GitHub::from_app(SECRET, CLIENT_ID, &pem)?).await;
    scene.bench.model.say("One.").say("Two.");
    scene.mock.inject([Fault::LoseAnswer]);
    for text in ["First.", "Second."] {
        send(&host, "issue_comment", &comment(text)).await;
        host.rest().await;
    }
    assert_eq!(scene.texts(), ["One.", "Two."]);
    // One, and another after the failure.
    assert_eq!(scene.mock.with(|repository| repository.tokens_given), 2);
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_at_once_and_no_secret_shows() -> Outcome {
    assert_has(&GitHub::from_token("", LOGIN, TOKEN).unwrap_err(), &["secret cannot be empty"]);
    assert_has(&GitHub::from_token(SECRET, LOGIN, "a\nb").unwrap_err(), &["token"]);
    assert_has(&GitHub::from_app(SECRET, CLIENT_ID, "key.pem").unwrap_err(), &["PEM"]);
    assert_eq!(
        format!("{:?}", GitHub::from_token(SECRET, LOGIN, TOKEN)?),
        r#"GitHub { login: Some("shop-helper"), .. }"#
    );
    Ok(())
}
