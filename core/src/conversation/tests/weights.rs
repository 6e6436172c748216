//! A commit weighs what its records hold.

use serde_json::{Value, json};

use super::{all, pinned_on_sqlite};
use crate::base::ids::Seq;
use crate::base::json::{OBJECT_BYTES, VALUE_BYTES};
use crate::base::time::Timestamp;
use crate::conversation::{Commit, Record};

const ADDED: usize = 1000;

fn places_of_texts(value: &Value, place: &str) -> Vec<String> {
    let below = |key: &str, value| {
        let key = key.replace('~', "~0").replace('/', "~1");
        places_of_texts(value, &format!("{place}/{key}"))
    };
    match value {
        Value::String(_) => vec![place.into()],
        Value::Array(items) => items
            .iter()
            .zip(0..)
            .flat_map(|(item, at): (_, u32)| below(&at.to_string(), item))
            .collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| below(key, field)).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}

#[test]
fn each_text_of_each_pinned_record_counts_once() {
    let mut tried = std::collections::HashSet::new();
    for stored in all(pinned_on_sqlite) {
        let before = serde_json::from_value::<Record>(stored.clone()).unwrap().weight();
        for place in places_of_texts(&stored, "") {
            if !tried.insert(place.replace(char::is_numeric, "")) {
                continue;
            }
            let mut longer = stored.clone();
            let Some(Value::String(text)) = longer.pointer_mut(&place) else { unreachable!() };
            *text += &"x".repeat(ADDED);
            // A variant's name or an id cannot grow.
            if let Ok(record) = serde_json::from_value::<Record>(longer) {
                assert_eq!(record.weight(), before + ADDED, "{place}");
            }
        }
    }
    assert!(tried.len() > 100, "{tried:?}");
}

#[test]
fn a_commit_adds_up_its_records_their_values_and_its_files() {
    let records = json!([
        "screened",
        { "valued": { "response": 1, "value": { "Ok": { "a": [1, 2] } } } },
    ]);
    let commit = Commit {
        seq: Seq(1),
        at: Timestamp::default(),
        records: serde_json::from_value(records).unwrap(),
        files: vec![vec![0; 500].into()],
    };
    assert_eq!(commit.weight(), 2 * 160 + OBJECT_BYTES + 1 + 4 * VALUE_BYTES + 500);
}
