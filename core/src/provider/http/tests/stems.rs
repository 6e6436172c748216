//! A request that starts from a stem is the one that would be written afresh.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{endpoint, request, user};
use crate::Attachment;
use crate::provider::http::draft::Seals;
use crate::provider::http::recipe::{Recipe, Written};
use crate::provider::http::seal::{Provenance, Seal};
use crate::provider::{
    Block, Change, Content, Reconciled, Request, StemSlot, ToolCall, ToolResult, Turn,
};

const MODELS: [&str; 5] = [
    "anthropic/claude-opus-5-5",
    "openai/gpt-6-sol",
    "google/gemini-3-pro",
    "mistral/mistral-medium-latest",
    "groq/any",
];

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
    let seals = [Seal::Signature("c2ln".into()), Seal::Native(json!({ "id": "srv_1" }))];
    let seals = seals.iter().map(|seal| serde_json::to_string(seal).ok()).chain([None, None]);
    let block = (select(contents), select(seals.collect::<Vec<_>>()));
    prop_oneof![
        6 => any::<bool>().prop_map(|has_file| Move::Say { has_file }),
        10 => prop::collection::vec(block, 0..3).prop_map(Move::Answer),
        5 => any::<bool>().prop_map(|has_file| Move::Results { has_file }),
        4 => Just(Move::Change),
        1 => Just(Move::DropBase),
        1 => any::<Index>().prop_map(Move::Edit),
        1 => any::<Index>().prop_map(Move::Shorten),
        1 => select(&MODELS[..]).prop_map(Move::Switch),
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
        }
    }

    fn request(&self, stem: Option<StemSlot>, seals: Seals) -> (Recipe, Request) {
        let mut request =
            Request { turns: self.turns.clone(), stem, ..request(self.model, vec![]) };
        request.reconciled = request.info.channel.map(|(channel, _)| Reconciled {
            channel,
            prompt: "Help.".into(),
            tools: Vec::new(),
            changes: self.changes.clone(),
            silenced: self.silenced.clone(),
        });
        let server = endpoint(self.model.split_once('/').unwrap().0);
        (server.recipe(&request, request.model_name(), seals), request)
    }

    fn write(&self, stem: Option<StemSlot>, seals: Seals) -> Written {
        let (recipe, request) = self.request(stem, seals);
        recipe.write_now(&request).unwrap()
    }

    fn make(&mut self, next: Move) {
        let files =
            |has_file: bool| Vec::from_iter(has_file.then(|| Attachment::new("image/png", [7])));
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
                self.changes.push((self.turns.len() + 1, Change { note, ..Change::default() }));
                user("The instructions have changed.")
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
                return self.provenance = fresh.provenance;
            }
        };
        self.turns.push(Arc::new(turn));
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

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
            assert_eq!(talk.slot.size().0, 1 + 2 * round, "{model}");
        }
        let (recipe, request) = talk.request(Some(talk.slot.clone()), Seals::WhereValid);
        assert_eq!(recipe.draft(&request).unwrap().history.turns.len(), 2, "{model}");
    }
}
