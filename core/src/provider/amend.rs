//! What a [model wrapper](crate::use_around_model()) can change in a request.

use std::sync::Arc;

use serde_json::Value;

use super::{Content, Request, Turn};
use crate::base::json::map_strings;
use crate::base::model::Model;

/// These change one call, and nothing that is stored. A changed prompt or list of tools cannot
/// travel in place, so the request is written whole.
impl Request {
    /// Replaces the system prompt.
    #[must_use]
    pub fn with_prompt(mut self, prompt: impl Into<String>) -> Self {
        let prompt = prompt.into();
        self.reconciled.take_if(|_| prompt != self.system);
        Self { system: prompt, ..self }
    }

    /// Adds a user's message at the end, for this call alone.
    #[must_use]
    pub fn with_message(mut self, text: impl Into<String>) -> Self {
        self.turns.push(Arc::new(Turn::User { text: text.into(), attachments: Vec::new() }));
        self
    }

    /// Keeps the tools whose name passes `keep`. A call of any other is refused.
    #[must_use]
    pub fn filter_tools(mut self, mut keep: impl FnMut(&str) -> bool) -> Self {
        let before = self.tools.len() + self.hosted_tools.len();
        self.tools.retain(|tool| keep(tool.name()));
        self.hosted_tools.retain(|tool| keep(tool.name()));
        self.reconciled.take_if(|_| self.tools.len() + self.hosted_tools.len() < before);
        self
    }

    /// Changes the model's settings, such as its temperature. Only `use_model` can choose another model.
    #[must_use]
    pub fn map_model(self, change: impl FnOnce(Model) -> Model) -> Self {
        Self { model: change(self.model), ..self }
    }

    /// Changes the prompt, and the text of every message, answer, call and result. The model's
    /// reasoning stays, since it may be signed.
    #[must_use]
    pub fn map_text(mut self, mut change: impl FnMut(&str) -> String) -> Self {
        // These hold earlier prompts.
        self.reconciled.take_if(|reconciled| {
            let notes = reconciled.changes.iter().map(|(_, change)| &change.note);
            notes.chain([&reconciled.prompt]).any(|text| change(text) != **text)
        });
        // No later request has these copies.
        self.stem = None;
        for turn in &mut self.turns {
            map_turn(Arc::make_mut(turn), &mut change);
        }
        let prompt = change(&self.system);
        self.with_prompt(prompt)
    }
}

fn map_turn(turn: &mut Turn, change: &mut impl FnMut(&str) -> String) {
    match turn {
        Turn::User { text, .. } => *text = change(text),
        Turn::ToolResults { results } => {
            for result in results {
                result.text = change(&result.text);
            }
        }
        Turn::Assistant { blocks, .. } => {
            for block in blocks {
                match &mut block.content {
                    Content::Text(text) => *text = change(text),
                    Content::ToolCall(call) => {
                        if let Ok(mut input) = serde_json::from_str::<Value>(&call.arguments) {
                            map_strings(&mut input, change);
                            call.arguments = input.to_string();
                        }
                    }
                    Content::Reasoning(_) | Content::HostedCall(_) => {}
                }
            }
        }
    }
}
