//! The fixtures hold every variant and field of the records. The lists come from serde, so a new one
//! fails here until it is pinned, and so does one that is renamed.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, VariantAccess, Visitor,
};
use serde::{Deserialize, forward_to_deserialize_any};
use serde_json::{Error, Value};

use super::{all, pinned_on_postgres, pinned_on_sqlite};
use crate::conversation::Record;

/// Defaults, which are stored by being left out.
const NEVER_WRITTEN: [&str; 3] = ["Demand::reply", "Manner::decided", "WaitKind::approval"];
/// Fields of format 1 that no fixture fills. Only their names are pinned.
const EMPTY_FIELDS: [&str; 2] = ["Record::compacted.clip_to", "Record::opened.connections"];
/// The kinds of error that no fixture's submission failed with. Only their names are pinned.
const OTHER_ERRORS: &str = "aborted already_exists awaiting_answer awaiting_approval busy config \
    conflict cost_budget database database_corrupt database_full \
    database_locked database_too_new database_unavailable deadlock \
    empty_answer equipment hook invalid_input model_call_budget not_found \
    provider_unavailable queue_full render shutting_down timeout \
    token_budget too_many_attempts too_many_continuations";

fn exempt() -> BTreeSet<String> {
    let errors = OTHER_ERRORS.split(' ').map(|kind| format!("ErrorKind::{kind}"));
    NEVER_WRITTEN.into_iter().chain(EMPTY_FIELDS).map(String::from).chain(errors).collect()
}

#[test]
fn every_variant_and_field_is_pinned_on_sqlite() {
    assert_eq!(missing_from(&all(pinned_on_sqlite)), exempt());
}

#[test]
fn every_variant_and_field_is_pinned_on_postgres() {
    let mut missing = missing_from(&all(pinned_on_postgres));
    // It takes hundreds of tools, which would double the dump.
    missing.remove("Base.forgets_other_tools");
    assert_eq!(missing, exempt());
}

#[test]
fn format_1_alone_lacks_what_format_2_added() {
    let missing = missing_from(&pinned_on_sqlite(1));
    for name in ["Record::rewound", "Record::called.reconciliation", "StoredModel.more"] {
        assert!(missing.contains(name), "{name} is not in {missing:?}");
    }
}

/// A field that is lost on the way back has been renamed or dropped, which serde passes over in silence.
#[test]
fn todays_types_keep_all_that_format_2_stored() {
    for stored in [pinned_on_sqlite(2), pinned_on_postgres(2)].concat() {
        assert_eq!(serde_json::to_value(Record::deserialize(&stored).unwrap()).unwrap(), stored);
    }
}

fn missing_from(records: &[Value]) -> BTreeSet<String> {
    let census = RefCell::default();
    for value in records {
        Record::deserialize(Counted { value, census: &census }).unwrap();
    }
    let Census { known, found } = census.into_inner();
    known.difference(&found).cloned().collect()
}

#[derive(Default)]
struct Census {
    known: BTreeSet<String>,
    found: BTreeSet<String>,
}

/// A value that notes what each type could read of it, and what it does hold.
#[derive(Clone, Copy)]
struct Counted<'a> {
    value: &'a Value,
    census: &'a RefCell<Census>,
}

impl Counted<'_> {
    fn note(self, name: String, is_found: bool) {
        let Census { known, found } = &mut *self.census.borrow_mut();
        found.extend(is_found.then(|| name.clone()));
        known.insert(name);
    }

    fn note_fields(self, owner: &str, fields: &[&str]) {
        for field in fields {
            self.note(format!("{owner}.{field}"), !self.value[field].is_null());
        }
    }
}

impl<'a> Deserializer<'a> for Counted<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        let inner = |value| Self { value, ..self };
        match self.value {
            Value::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(inner))),
            Value::Object(fields) => visitor.visit_map(MapDeserializer::new(
                fields.iter().map(|(key, value)| (key.as_str(), inner(value))),
            )),
            plain => plain.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        name: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.note_fields(name, fields);
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (tag, value) = match self.value {
            Value::String(tag) => (tag, &Value::Null),
            other => other.as_object().and_then(|it| it.iter().next()).unwrap(),
        };
        for variant in variants {
            self.note(format!("{name}::{variant}"), variant == tag);
        }
        visitor.visit_enum(Variant { name, tag, content: Self { value, ..self } })
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, Error> for Counted<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Variant<'a> {
    name: &'static str,
    tag: &'a str,
    content: Counted<'a>,
}

impl<'a> EnumAccess<'a> for Variant<'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(de::value::StrDeserializer::<Error>::new(self.tag))?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.content)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.content.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.content.note_fields(&format!("{}::{}", self.name, self.tag), fields);
        self.content.deserialize_any(visitor)
    }
}
