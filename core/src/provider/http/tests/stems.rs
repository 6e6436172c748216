//! A request that starts from a stem is the one that would be written afresh.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{endpoint, request, user};
use crate::base::schema::SchemaDocument;
use crate::prelude::{agent, use_model};
use crate::provider::dialect::CallIds;
use crate::provider::http::draft::Seals;
use crate::provider::http::recipe::{Recipe, Written};
use crate::provider::http::seal::{Provenance, Seal};
use crate::provider::{
    Block, Change, Content, HostedTool, Hosting, Output, Provider, ProviderError, Reconciled,
    Request, StemSlot, StopReason, ToolCall, ToolDefinition, ToolResult, Turn,
};
use crate::{Attachment, Runtime};

const MODELS: [&str; 5] = [
    "anthropic/claude-opus-5-5",
    "openai/gpt-6-sol",
    "google/gemini-3-pro",
    "mistral/mistral-medium-latest",
    "groq/any",
];

/// What a request can differ in from the one before, besides its turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Setting {
    Prompt,
    Blindness,
    Dialect,
    WebSearch,
    /// The last body is still being sent.
    HeldBody,
}

#[derive(Clone, Debug)]
enum Move {
    Say { has_file: bool },
    Answer(Vec<(Content, Option<String>)>),
    Results { has_file: bool },
    Change,
    DropBase,
    Edit(Index),
    Shorten(Index),
    Switch(&'static str),
    Toggle(Setting),
    Reword(Index),
    Send(bool),
}

fn moves() -> impl Strategy<Value = Move> {
    let call = ToolCall { id: "call_1".into(), name: "add".into(), arguments: "{}".into() };
    let contents = vec![
        Content::Text("Yes.".into()),
        Content::Text(" ".into()),
        Content::Reasoning("Hm.".into()),
        Content::ToolCall(call.clone()),
        Content::HostedCall(call),
    ];
    let seals = [
        Seal::Signature("c2ln".into()),
        Seal::Native(json!({ "id": "srv_1" })),
        Seal::Native(json!({ "tool_use_id": "srv_1" })),
    ];
    let seals = seals.iter().map(|seal| serde_json::to_string(seal).ok()).chain([None, None]);
    let block = (select(contents), select(seals.collect::<Vec<_>>()));
    let settings = [
        Setting::Prompt,
        Setting::Blindness,
        Setting::Dialect,
        Setting::WebSearch,
        Setting::HeldBody,
    ];
    prop_oneof![
        6 => any::<bool>().prop_map(|has_file| Move::Say { has_file }),
        10 => prop::collection::vec(block, 0..3).prop_map(Move::Answer),
        5 => any::<bool>().prop_map(|has_file| Move::Results { has_file }),
        4 => Just(Move::Change),
        1 => Just(Move::DropBase),
        1 => any::<Index>().prop_map(Move::Edit),
        1 => any::<Index>().prop_map(Move::Shorten),
        1 => select(&MODELS[..]).prop_map(Move::Switch),
        4 => select(settings.to_vec()).prop_map(Move::Toggle),
        1 => any::<Index>().prop_map(Move::Reword),
        12 => prop::bool::weighted(0.9).prop_map(Move::Send),
    ]
}

struct Talk {
    model: &'static str,
    turns: Vec<Arc<Turn>>,
    changes: Vec<(usize, Change)>,
    silenced: Vec<usize>,
    provenance: Provenance,
    slot: StemSlot,
    settings: BTreeSet<Setting>,
    held: Option<Bytes>,
}

impl Talk {
    fn new(model: &'static str) -> Self {
        Self {
            model,
            turns: vec![Arc::new(user(&"Long. ".repeat(1000)))],
            changes: Vec::new(),
            silenced: Vec::new(),
            provenance: Provenance::default(),
            slot: StemSlot::default(),
            settings: BTreeSet::new(),
            held: None,
        }
    }

    fn request(&self, stem: Option<StemSlot>, seals: Seals) -> (Recipe, Request) {
        let mut request =
            Request { turns: self.turns.clone(), stem, ..request(self.model, vec![]) };
        let is_on = |setting| self.settings.contains(&setting);
        request.system =
            if is_on(Setting::Prompt) { "Help, and be brief." } else { "Help." }.into();
        request.info.reads_images = Some(!is_on(Setting::Blindness));
        let hosting =
            Hosting::Declared { provider: "any".into(), declaration: Arc::new(json!({})) };
        let search = HostedTool { name: "search".into(), hosting };
        request.hosted_tools.extend(is_on(Setting::WebSearch).then_some(search));
        request.reconciled = request.info.channel.map(|(channel, _)| Reconciled {
            channel,
            prompt: request.system.as_str().into(),
            tools: Vec::new(),
            changes: self.changes.clone(),
            silenced: self.silenced.clone(),
        });
        let mut server = endpoint(self.model.split_once('/').unwrap().0);
        if is_on(Setting::Dialect) {
            server.corrections.push(Box::new(|_, dialect| dialect.call_ids = CallIds::AtMost(3)));
        }
        (server.recipe(&request, request.model_name(), seals), request)
    }

    fn write(&self, stem: Option<StemSlot>, seals: Seals) -> Written {
        let (recipe, request) = self.request(stem, seals);
        recipe.write_now(&request).unwrap()
    }

    fn make(&mut self, next: Move) {
        let file = Attachment::new("image/png", self.turns.len().to_le_bytes());
        let files = |has_file: bool| Vec::from_iter(has_file.then_some(file));
        let turn = match next {
            Move::Say { has_file } => {
                Turn::User { text: "And?".into(), attachments: files(has_file) }
            }
            Move::Answer(blocks) => {
                let seal = serde_json::to_string(&Seal::Provenance(self.provenance)).ok();
                let blocks = blocks.into_iter().chain([(Content::Reasoning(String::new()), seal)]);
                let blocks = blocks.map(|(content, seal)| Block { content, seal }).collect();
                Turn::Assistant { model: self.model.into(), blocks }
            }
            Move::Results { has_file } => {
                let (call_id, name, text) = ("call_1".into(), "add".into(), "3".into());
                let attachments = files(has_file);
                let results =
                    vec![ToolResult { call_id, name, text, is_error: false, attachments }];
                Turn::ToolResults { results }
            }
            Move::Change => {
                let note = format!("Rule {}.", self.turns.len()).into();
                self.silenced.push(self.turns.len());
                let schema = SchemaDocument::new(json!({ "type": "object" }));
                let added =
                    vec![ToolDefinition { name: "add".into(), description: "".into(), schema }];
                let change =
                    Change { note, added, restored: vec!["a".into()], withdrawn: vec!["b".into()] };
                self.changes.push((self.turns.len() + 1, change));
                user("The instructions have changed.")
            }
            Move::Reword(_) if self.changes.is_empty() => return,
            Move::Reword(index) => {
                return index.get_mut(&mut self.changes).1.note = "Other.".into();
            }
            Move::Toggle(setting) => {
                return self.settings = &self.settings ^ &BTreeSet::from([setting]);
            }
            Move::DropBase => return self.changes.clear(),
            Move::Edit(index) => {
                return *Arc::make_mut(index.get_mut(&mut self.turns)) =
                    user(&"Edited. ".repeat(600));
            }
            Move::Shorten(index) => {
                let length = index.index(self.turns.len()) + 1;
                self.turns.truncate(length);
                self.silenced.retain(|index| *index < length);
                return self.changes.retain(|(before, _)| *before <= length);
            }
            Move::Switch(model) => return self.model = model,
            Move::Send(has_seals) => {
                let seals = if has_seals { Seals::WhereValid } else { Seals::None };
                let [grown, fresh] =
                    [Some(self.slot.clone()), None].map(|stem| self.write(stem, seals));
                assert_eq!(grown.prepared.body.bytes, fresh.prepared.body.bytes);
                assert!(grown.provenance == fresh.provenance && grown.has_seals == fresh.has_seals);
                self.held =
                    self.settings.contains(&Setting::HeldBody).then_some(grown.prepared.body.bytes);
                return self.provenance = fresh.provenance;
            }
        };
        self.turns.push(Arc::new(turn));
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_stem_never_changes_a_request(model in select(&MODELS[..]), moves in prop::collection::vec(moves(), 10..60)) {
        let mut talk = Talk::new(model);
        for next in moves {
            talk.make(next);
        }
    }
}

#[test]
fn a_stem_reaches_to_the_latest_answer_and_only_the_rest_is_written() {
    for model in MODELS {
        let mut talk = Talk::new(model);
        for round in 0..3 {
            talk.make(Move::Answer(vec![(Content::Text("Yes.".into()), None)]));
            talk.make(Move::Say { has_file: false });
            talk.make(Move::Send(true));
            assert_eq!(talk.slot.turns().0, 2 + 2 * round, "{model}");
        }
        let (recipe, request) = talk.request(Some(talk.slot.clone()), Seals::WhereValid);
        assert_eq!(recipe.draft(&request).unwrap().history.turns.len(), 2, "{model}");
    }
}

/// For each request, how many turns its stem had, and its first turn.
type Found = (Vec<usize>, Vec<Arc<Turn>>);

struct Scribe(Arc<Mutex<Found>>);

impl Provider for Scribe {
    fn name(&self) -> &'static str {
        "groq"
    }

    async fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        self.0
            .lock()
            .extend(request.stem.as_ref().map(|stem| (stem.turns().0, request.turns[0].clone())));
        endpoint("groq").recipe(request, "any", Seals::WhereValid).write(request).await?;
        output.text("Yes.");
        Ok(StopReason::End)
    }
}

#[agent]
fn talker() {
    use_model("groq/any");
}

async fn stems_found(rounds: &[(&str, usize)]) -> Found {
    let found = Arc::<Mutex<Found>>::default();
    let builder = Runtime::builder().provider(Scribe(found.clone())).agent(talker());
    let runtime = builder.start().await.unwrap();
    for (id, bytes) in rounds {
        runtime.conversation(talker(), *id).ask("a".repeat(*bytes)).await.unwrap();
    }
    runtime.shutdown().await;
    std::mem::take(&mut *found.lock())
}

#[tokio::test]
async fn a_conversation_keeps_its_stem_between_messages_however_it_is_written() {
    for bytes in [5 << 10, 3 << 20] {
        assert_eq!(
            stems_found(&[("a", bytes), ("a", 1), ("a", 1), ("a", 1)]).await.0,
            [0, 0, 2, 4]
        );
    }
}

#[tokio::test]
async fn a_full_cache_drops_the_oldest_stem_first() {
    let (a, b) = ([("a", 13 << 20), ("a", 1)], [("b", 13 << 20), ("b", 1)]);
    let (stems, first_turns) = stems_found(&[&a[..], &b, &[("b", 1), ("a", 1)]].concat()).await;
    assert_eq!(stems[4..], [2, 0]);
    assert!(Arc::ptr_eq(&first_turns[0], &first_turns[5]), "the log was read again");
}
