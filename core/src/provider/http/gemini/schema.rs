//! Lowers JSON Schema to the subset that Gemini takes. Input is still validated against the original.

use serde_json::{Map, Value, json};

const KEPT: [&str; 10] = [
    "description",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

pub(super) fn lower(root: &Value) -> Value {
    Lowering { root, expanding: Vec::new() }.schema(root)
}

struct Lowering<'a> {
    root: &'a Value,
    /// The references being inlined. Meeting one again is a cycle.
    expanding: Vec<&'a str>,
}

impl<'a> Lowering<'a> {
    fn schema(&mut self, schema: &'a Value) -> Value {
        let mut lowered = match schema["$ref"].as_str() {
            Some(reference) => self.reference(reference),
            None => self.shape(schema),
        };
        lowered.extend(
            KEPT.iter().filter_map(|key| Some(((*key).to_owned(), schema.get(key)?.clone()))),
        );

        let values = schema
            .get("const")
            .map(std::slice::from_ref)
            .or(schema["enum"].as_array().map(Vec::as_slice));
        let values: Vec<_> =
            values.into_iter().flatten().filter(|value| !value.is_null()).cloned().collect();
        if values.iter().any(|value| !value.is_string()) {
            let description =
                lowered.get("description").and_then(Value::as_str).unwrap_or_default();
            lowered.insert(
                "description".into(),
                format!("{description} One of {}.", Value::from(values)).trim().into(),
            );
        } else if !values.is_empty() {
            lowered.remove("anyOf");
            lowered.extend([("type".into(), "STRING".into()), ("enum".into(), values.into())]);
        }
        lowered.into()
    }

    fn reference(&mut self, reference: &'a str) -> Map<String, Value> {
        let target = self
            .root
            .pointer(reference.trim_start_matches('#'))
            .filter(|_| !self.expanding.contains(&reference));
        let Some(target) = target else {
            return object(
                json!({ "type": "OBJECT", "description": "Has the same shape as the object around it." }),
            );
        };
        self.expanding.push(reference);
        let lowered = self.schema(target);
        self.expanding.pop();
        object(lowered)
    }

    /// The schema's type, or its choice of types, with `null` turned into `nullable`.
    fn shape(&mut self, schema: &'a Value) -> Map<String, Value> {
        let variants = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut choices: Vec<Value> = match (variants, &schema["type"]) {
            (Some(variants), _) if schema.get("properties").is_none() => {
                variants.iter().map(|variant| self.schema(variant)).collect()
            }
            (_, Value::String(kind)) => vec![self.typed(kind, schema)],
            (_, Value::Array(kinds)) => kinds
                .iter()
                .filter_map(Value::as_str)
                .map(|kind| self.typed(kind, schema))
                .collect(),
            _ => {
                ["STRING", "NUMBER", "BOOLEAN", "OBJECT"].map(|kind| json!({ "type": kind })).into()
            }
        };
        let is_nullable = choices.extract_if(.., |choice| choice["type"] == "NULL").count() > 0;
        let mut shape = object(match choices.len() {
            0 => json!({ "type": "STRING" }),
            1 => choices.remove(0),
            _ => json!({ "anyOf": choices }),
        });
        shape.extend(is_nullable.then(|| ("nullable".into(), true.into())));
        shape
    }

    fn typed(&mut self, kind: &str, schema: &'a Value) -> Value {
        let mut typed = json!({ "type": kind.to_uppercase() });
        match (kind, schema["properties"].as_object()) {
            ("array", _) => typed["items"] = self.schema(&schema["items"]),
            ("object", Some(properties)) if !properties.is_empty() => {
                typed["properties"] = properties
                    .iter()
                    .map(|(name, property)| (name.clone(), self.schema(property)))
                    .collect();
                if let Some(required) = schema.get("required") {
                    typed["required"] = required.clone();
                }
            }
            _ => {}
        }
        typed
    }
}

fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}
