//! JSON that is safe to store.

use std::ops::Deref;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// `serde_json` refuses to read past 128 levels, and a record adds a few of its own.
pub(crate) const MAX_DEPTH: usize = 100;
const MAX_BYTES: usize = 64 << 20;
/// About what each value takes in memory, and each object besides.
pub(crate) const VALUE_BYTES: usize = 64;
pub(crate) const OBJECT_BYTES: usize = 640;

/// A value that is shallow enough to be read back from the log, and cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Json(Arc<Value>);

impl Json {
    pub(crate) fn new(value: Value) -> Result<Self, String> {
        Self::from_shared(Arc::new(value))
    }

    pub(crate) fn from_shared(value: Arc<Value>) -> Result<Self, String> {
        if is_deeper_than(&value, MAX_DEPTH) {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        if text_bytes(&value) > MAX_BYTES {
            return Err(format!("it has more than {} MiB", MAX_BYTES >> 20));
        }
        Ok(Self(value))
    }

    pub(crate) fn shared(&self) -> Arc<Value> {
        self.0.clone()
    }

    pub(crate) fn text(text: &str) -> Self {
        Self(Arc::new(text.into()))
    }

    pub(crate) fn empty_object() -> Self {
        Self(Arc::new(Value::Object(Map::new())))
    }

    pub(crate) fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, String> {
        Self::new(serde_json::to_value(value).map_err(|error| error.to_string())?)
    }

    /// Also proves that the value reads back, which a `NaN`, for one, does not.
    pub(crate) fn encode_checked<T: Serialize + DeserializeOwned>(
        value: &T,
    ) -> Result<Self, String> {
        let json = Self::encode(value)?;
        json.read_back::<T>()?;
        Ok(json)
    }

    pub(crate) fn read_back<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.decode().map_err(|problem| format!("it does not read back from JSON: {problem}"))
    }

    /// The error names the path of the field that does not fit.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_path_to_error::deserialize(&*self.0).map_err(|error| error.to_string())
    }

    /// It copies the value first if that is shared.
    pub(crate) fn make_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.0)
    }

    pub(crate) fn into_value(self) -> Value {
        Arc::unwrap_or_clone(self.0)
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::clone(self)
    }
}

impl Deref for Json {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let too_deep = |child: &Value| is_deeper_than(child, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(too_deep),
        Value::Object(fields) => levels == 0 || fields.values().any(too_deep),
        _ => false,
    }
}

/// About its length as JSON.
pub(crate) fn text_bytes(value: &Value) -> usize {
    weigh(value, 4, 0)
}

/// About what it takes in memory.
pub(crate) fn memory_bytes(value: &Value) -> usize {
    weigh(value, VALUE_BYTES, OBJECT_BYTES)
}

/// About what these take in memory, empty ones too.
pub(crate) fn texts_bytes<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| size_of::<String>() + text.len()).sum()
}

fn weigh(value: &Value, each: usize, each_object: usize) -> usize {
    let inner = |value| weigh(value, each, each_object);
    each + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(inner).sum(),
        Value::Object(fields) => {
            each_object + fields.iter().map(|(key, field)| key.len() + inner(field)).sum::<usize>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// Every string at any depth, but no key.
pub(crate) fn map_strings(value: &mut Value, change: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| map_strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| map_strings(field, change)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// JSON Schema takes `3.0` for an integer, and serde does not.
pub(crate) fn with_plain_integers(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .and_then(|float| float.to_string().parse::<i64>().ok())
            .filter(|integer| integer.unsigned_abs() < 1 << 53)
            .map_or_else(|| value.clone(), Value::from),
        Value::Array(items) => items.iter().map(with_plain_integers).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key, with_plain_integers(field))).collect()
        }
        _ => value.clone(),
    }
}

/// Objects merge, and anything else replaces. Flue's clients skip three keys, so we do too.
pub(crate) fn merge_deeply(into: &mut Map<String, Value>, from: &Value) {
    for (key, value) in from.as_object().into_iter().flatten() {
        match (into.get_mut(key), value) {
            _ if matches!(key.as_str(), "__proto__" | "constructor" | "prototype") => {}
            (Some(Value::Object(existing)), Value::Object(_)) => merge_deeply(existing, value),
            _ => drop(into.insert(key.clone(), value.clone())),
        }
    }
}
