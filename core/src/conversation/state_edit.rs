//! A large state's change as its difference, so that the log grows by what changed. It is part of the stored format.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Record;
use crate::agent::render::State;
use crate::base::json::{memory_bytes, text_bytes};

/// A smaller value is stored whole, as format 1 has it.
const LEAST_EDITED_BYTES: usize = 8 << 10;
/// How far the start of a list is looked for, in case it has dropped its oldest items.
const MAX_SHIFT: usize = 64;

/// A list of these, and not a tree, so that a record is no deeper than its values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Edit(Vec<Key>, Change);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Key {
    Item(usize),
    Field(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Set(Value),
    Remove(String),
    /// Where, how many go, and what comes in their place.
    Items(usize, usize, Vec<Value>),
    /// The same, in bytes.
    Text(usize, usize, String),
}

impl Record {
    /// The same write of a state in fewer bytes, if there is one.
    pub(crate) fn abridged(self, state: &State) -> Self {
        let Self::State { key, value } = &self else { return self };
        let whole = text_bytes(value);
        let Some(before) = state.get(key).filter(|_| whole >= LEAST_EDITED_BYTES) else {
            return self;
        };
        let mut difference = Difference { path: Vec::new(), edits: Vec::new(), room: whole / 2 };
        match difference.between(before, value) {
            Some(()) => Self::StateEdited { key: key.clone(), edits: difference.edits },
            None => self,
        }
    }

    pub(crate) fn write_state(&self, state: &mut State) {
        match self {
            Self::State { key, value } => drop(state.insert(key.clone(), value.clone())),
            Self::StateEdited { key, edits } => {
                let value = state.entry(key.clone()).or_default().make_mut();
                // Only a made-up export has one that does not fit.
                edits.iter().try_for_each(|edit| edit.apply(value));
            }
            _ => {}
        }
    }
}

impl Edit {
    pub(super) fn weight(&self) -> usize {
        let Self(path, change) = self;
        let key = |key: &Key| match key {
            Key::Item(_) => size_of::<Key>(),
            Key::Field(name) => size_of::<Key>() + name.len(),
        };
        let change = match change {
            Change::Set(value) => memory_bytes(value),
            Change::Remove(text) | Change::Text(.., text) => text.len(),
            Change::Items(.., items) => items.iter().map(memory_bytes).sum(),
        };
        size_of::<Self>() + path.iter().map(key).sum::<usize>() + change
    }

    fn apply(&self, root: &mut Value) -> Option<()> {
        let Self(path, change) = self;
        let target = path.iter().try_fold(root, |value, key| match key {
            Key::Item(index) => value.get_mut(index),
            Key::Field(name) => Some(value.as_object_mut()?.entry(name).or_insert(Value::Null)),
        })?;
        match (change, target) {
            (Change::Set(value), target) => *target = value.clone(),
            (Change::Remove(name), Value::Object(fields)) => drop(fields.remove(name)),
            (Change::Items(at, count, new), Value::Array(items)) => {
                let range = *at..at.checked_add(*count)?;
                items.get(range.clone())?;
                items.splice(range, new.iter().cloned());
            }
            (Change::Text(at, count, new), Value::String(text)) => {
                let range = *at..at.checked_add(*count)?;
                text.get(range.clone())?;
                text.replace_range(range, new);
            }
            _ => return None,
        }
        Some(())
    }
}

/// Each method gives `None` once the edits have outgrown their room.
struct Difference {
    path: Vec<Key>,
    edits: Vec<Edit>,
    room: usize,
}

impl Difference {
    fn push(&mut self, bytes: usize, change: impl FnOnce() -> Change) -> Option<()> {
        let path =
            self.path.iter().map(|key| if let Key::Field(name) = key { name.len() + 4 } else { 8 });
        self.room = self.room.checked_sub(24 + bytes + path.sum::<usize>())?;
        self.edits.push(Edit(self.path.clone(), change()));
        Some(())
    }

    fn below(&mut self, key: Key, old: Option<&Value>, new: &Value) -> Option<()> {
        self.path.push(key);
        match old {
            Some(old) => self.between(old, new)?,
            None => self.push(text_bytes(new), || Change::Set(new.clone()))?,
        }
        self.path.pop().map(drop)
    }

    fn between(&mut self, old: &Value, new: &Value) -> Option<()> {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                for name in old.keys().filter(|name| !new.contains_key(*name)) {
                    self.push(name.len(), || Change::Remove(name.clone()))?;
                }
                let mut changed = new.iter().filter(|(name, value)| old.get(*name) != Some(value));
                changed.try_for_each(|(name, value)| {
                    self.below(Key::Field(name.clone()), old.get(name), value)
                })
            }
            (Value::Array(old), Value::Array(new)) => self.between_lists(old, new),
            (Value::String(old), Value::String(new)) => self.between_texts(old, new),
            _ => self.push(text_bytes(new), || Change::Set(new.clone())),
        }
    }

    fn between_lists(&mut self, mut old: &[Value], new: &[Value]) -> Option<()> {
        if let Some(shift) = (0..old.len().min(MAX_SHIFT))
            .find(|shift| new.starts_with(&old[*shift..]))
            .filter(|shift| (1..=old.len() / 2).contains(shift))
        {
            self.push(0, || Change::Items(0, shift, Vec::new()))?;
            old = &old[shift..];
        }
        let (start, end) = common_ends(old, new);
        let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
        for (offset, (old, new)) in
            old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new)
        {
            self.below(Key::Item(start + offset), Some(old), new)?;
        }
        let paired = old.len().min(new.len());
        let added = &new[paired..];
        if old.len() == new.len() {
            return Some(());
        }
        self.push(added.iter().map(text_bytes).sum(), || {
            Change::Items(start + paired, old.len() - paired, added.to_vec())
        })
    }

    fn between_texts(&mut self, old: &str, new: &str) -> Option<()> {
        let (start, end) = common_ends(old.as_bytes(), new.as_bytes());
        let (start, end) =
            (new.floor_char_boundary(start), new.len() - new.ceil_char_boundary(new.len() - end));
        let added = &new[start..new.len() - end];
        self.push(added.len(), || Change::Text(start, old.len() - start - end, added.into()))
    }
}

/// How many items two lists share at their start, and then at their end.
fn common_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    (start, ends.take_while(|(old, new)| old == new).count())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    /// From few parts, so that two of them have much in common.
    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            (0..3).prop_map(Value::from),
            "[aéè€₭]{0,4}".prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 24, 5, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                prop::collection::btree_map("[a0]", inner, 0..3)
                    .prop_map(|fields| fields.into_iter().collect()),
            ]
        })
    }

    fn edits(old: &Value, new: &Value) -> String {
        let mut difference = Difference { path: Vec::new(), edits: Vec::new(), room: usize::MAX };
        difference.between(old, new).unwrap();
        serde_json::to_string(&difference.edits).unwrap()
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn stored_edits_lead_to_the_new_value(mut old in value(), new in value(), mut other in value()) {
            for edit in serde_json::from_str::<Vec<Edit>>(&edits(&old, &new)).unwrap() {
                prop_assert!(edit.apply(&mut old).is_some());
                edit.apply(&mut other);
            }
            prop_assert_eq!(old, new);
        }
    }

    #[test]
    fn usual_changes_name_only_what_changed() {
        for (old, new, expected) in [
            (json!([1, 2]), json!([1, 2, 3]), r#"[[[],{"items":[2,0,[3]]}]]"#),
            (
                json!([1, 2, 3]),
                json!([2, 3, 4]),
                r#"[[[],{"items":[0,1,[]]}],[[],{"items":[2,0,[4]]}]]"#,
            ),
            (
                json!({ "a": [{ "n": 1 }], "b": 0 }),
                json!({ "a": [{ "n": 2 }] }),
                r#"[[[],{"remove":"b"}],[["a",0,"n"],{"set":2}]]"#,
            ),
            (json!("a café"), json!("a cafè!"), r#"[[[],{"text":[5,2,"è!"]}]]"#),
        ] {
            assert_eq!(edits(&old, &new), expected);
        }
    }
}
