//! An event for the model that no user typed.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::base::error::Error;

/// The types that Flue keeps for the runtime.
const RESERVED_TYPES: [&str; 9] = [
    "resources",
    "instructions",
    "environment",
    "stream_interrupted",
    "stream_continued",
    "submission_aborted",
    "submission_interrupted",
    "compaction",
    "memory",
];

/// An event from your own code: a webhook, a timer, a message in a shared channel.
///
/// The model reads it as `<signal type="…" name="value">body</signal>`, with everything escaped.
/// Tools read its attributes from the delivery, so they need not trust the model to repeat them.
///
/// ```
/// use pothook::Signal;
/// use serde_json::json;
///
/// let signal = Signal::new("ticket.opened", "The printer is on fire.").attribute("customer", "17");
/// let queued = json!({ "type": "ticket.opened", "body": "The printer is on fire.", "attributes": { "customer": "17" } });
/// assert_eq!(json!(signal), queued);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    #[serde(rename = "type")]
    kind: String,
    body: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tag_name: Option<String>,
}

impl Signal {
    /// A signal of a type that you choose, such as `"ticket.opened"`.
    pub fn new(kind: impl Into<String>, body: impl Into<String>) -> Self {
        Self { kind: kind.into(), body: body.into(), attributes: BTreeMap::new(), tag_name: None }
    }

    /// Adds an attribute, whose name must be an XML name other than `type`.
    #[must_use]
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    /// Replaces `signal` as the tag that the model reads. It must be an XML name.
    #[must_use]
    pub fn tag_name(mut self, name: impl Into<String>) -> Self {
        self.tag_name = Some(name.into());
        self
    }

    /// The signal's type.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The signal's text.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The signal's attributes.
    pub fn attributes(&self) -> &BTreeMap<String, String> {
        &self.attributes
    }

    pub(crate) fn bytes(&self) -> usize {
        let Self { kind, body, attributes, tag_name } = self;
        let attributes = attributes.iter().flat_map(|(name, value)| [name, value]);
        [kind, body].into_iter().chain(tag_name).chain(attributes).map(String::len).sum()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        const XML_NAME: &str =
            "ASCII letters, digits, `_`, `-` and `.`, starting with a letter or `_`";
        let problem = if self.kind.trim().is_empty() {
            "a signal needs a type".to_owned()
        } else if RESERVED_TYPES.contains(&self.kind()) {
            format!("the signal type {:?} is reserved for the runtime", self.kind)
        } else if let Some(tag) = self.tag_name.as_ref().filter(|tag| !is_xml_name(tag)) {
            format!("the tag name {tag:?} must be {XML_NAME}")
        } else if let Some(name) =
            self.attributes.keys().find(|name| !is_xml_name(name) || *name == "type")
        {
            format!("the attribute name {name:?} must be {XML_NAME}, and not `type`")
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    /// The signal as the model reads it.
    pub(crate) fn to_markup(&self) -> String {
        let tag = self.tag_name.as_deref().unwrap_or("signal");
        let in_quotes = |text| escaped(text).replace('"', "&quot;").replace('\n', "&#10;");
        let mut markup = format!("<{tag} type=\"{}\"", in_quotes(&self.kind));
        for (name, value) in &self.attributes {
            let _ = write!(markup, " {name}=\"{}\"", in_quotes(value));
        }
        format!("{markup}>\n{}\n</{tag}>", escaped(&self.body))
    }
}

fn is_xml_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

pub(crate) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
