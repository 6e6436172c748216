//! The only way from a request to its conversation.

use std::collections::BTreeSet;

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use serde_json::Value;

use super::problem::Problem;
use super::{AccessRequest, Action, AgentRouter, Grant, Opening, schema_size};
use crate::base::error::{Error, ErrorKind};
use crate::base::id_syntax::check_conversation_id;
use crate::base::ids::Receipt;
use crate::base::json::Json;
use crate::base::message::{Demand, Message};
use crate::runtime::{Admission, Condition, Conversation, Deciding, Reader};

/// A conversation that a caller has been [let into](AgentRouter::guard), for one action.
#[derive(Clone, Debug)]
pub struct Granted {
    pub(super) chat: Conversation,
    grant: Grant,
    action: Action,
    openings: BTreeSet<Opening>,
}

impl AgentRouter {
    /// Asks this router's [`Access`](super::Access), so that a route of your own has the same rules as the built-in ones.
    /// It refuses [`Action::Decide`] and [`Action::Answer`] unless the router accepts those.
    pub async fn guard(
        &self,
        request: &Parts,
        conversation_id: &str,
        action: Action,
    ) -> Result<Granted, Problem> {
        check_conversation_id(conversation_id)?;
        match action {
            Action::Decide if !self.openings.contains(&Opening::Decisions) => {
                return Err(Problem::forbidden("this server does not take decisions"));
            }
            Action::Answer if !self.openings.contains(&Opening::Answers) => {
                return Err(Problem::forbidden("this server does not take answers to tool calls"));
            }
            _ => {}
        }
        let grant = match &self.access.0 {
            Some(decide) => {
                let conversation_id = conversation_id.into();
                decide(AccessRequest { parts: request.clone(), conversation_id, action }).await?
            }
            None => Grant::new(),
        };
        let chat = self.runtime.conversation(self.agent.clone(), conversation_id);
        Ok(Granted { chat, grant, action, openings: self.openings.clone() })
    }

    pub(super) async fn guard_path(
        &self,
        parts: &mut Parts,
        action: Action,
    ) -> Result<Granted, Problem> {
        let id = path_parameter(parts, "pothook_conversation").await?;
        self.guard(parts, &id, action).await
    }
}

impl Granted {
    /// The conversation, which is not held to the action. Send to it through [`dispatch`](Self::dispatch), which keeps the router's rules.
    pub fn conversation(&self) -> &Conversation {
        &self.chat
    }

    /// Sends the caller's message. A signal, an answer schema or a client's tool is refused unless the router accepts those.
    /// `initial_data` is the caller's, and counts only where the [`Grant`] has none.
    pub async fn dispatch(
        &self,
        message: Message,
        initial_data: Option<Value>,
    ) -> Result<Receipt, Problem> {
        self.expect(Action::Send)?;
        self.check(&message)?;
        Ok(self.admit(message, initial_data, Condition::Always).await?)
    }

    /// Refuses what [`dispatch`](Self::dispatch) would refuse in the message itself, and stores nothing.
    pub fn check(&self, message: &Message) -> Result<(), Problem> {
        if message.signal().is_some() && !self.openings.contains(&Opening::Signals) {
            return Err(Problem::forbidden("this server does not take signals over HTTP"));
        }
        if let Demand::Value(schema) = &message.demand {
            if !self.openings.contains(&Opening::AnswerSchemas) {
                return Err(Problem::forbidden("this server does not take an `answerSchema`"));
            }
            schema_size::check(schema.json()).map_err(|problem| {
                Problem::invalid(format!("the `answerSchema` is refused: {problem}"))
            })?;
        }
        for tool in message.client_tools() {
            if !self.accepts_client_tools() {
                return Err(Problem::forbidden("this server does not take a client's tools"));
            }
            schema_size::check(&tool.input).map_err(|problem| {
                Problem::invalid(format!(
                    "the schema of the tool {:?} is refused: {problem}",
                    tool.name
                ))
            })?;
        }
        Ok(message.check()?)
    }

    /// Stores a decision or an answer, as made [by](Grant::by) the caller.
    ///
    /// An approval or a denial needs [`Action::Decide`], and an answer or a decline needs [`Action::Answer`]. One that
    /// lacks it, or that is of another [conversation](Self::conversation), gets [`Config`](ErrorKind::Config).
    pub async fn resolve(&self, deciding: Deciding) -> Result<(), Error> {
        self.expect(if deciding.is_decision() { Action::Decide } else { Action::Answer })?;
        if !deciding.is_about(&self.chat) {
            let mistake = "a route was let into one conversation, and resolves a call of another";
            return Err(Error::new(ErrorKind::Config, mistake));
        }
        self.grant.by.iter().fold(deciding, Deciding::by).await
    }

    /// Whether the caller's messages may [offer tools](AgentRouter::accept_client_tools).
    pub fn accepts_client_tools(&self) -> bool {
        self.openings.contains(&Opening::ClientTools)
    }

    /// Whether the caller may [see what subagents do](AgentRouter::show_subagents).
    pub fn shows_subagents(&self) -> bool {
        self.openings.contains(&Opening::Subagents)
    }

    /// Whether the caller's initial data counts, which it does unless the [`Grant`] has its own.
    pub fn takes_initial_data(&self) -> bool {
        self.grant.initial_data.is_none()
    }

    fn expect(&self, needed: Action) -> Result<(), Error> {
        let mistake = || format!("a route has asked for {:?}, and needs {needed:?}", self.action);
        (self.action == needed)
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::Config, mistake()))
    }

    /// For a message that has been checked.
    pub(super) async fn admit(
        &self,
        message: Message,
        initial_data: Option<Value>,
        condition: Condition,
    ) -> Result<Receipt, Error> {
        let trusted = self.grant.initial_data.clone();
        let limit = self.chat.max_message_bytes();
        let size_if_trusted = trusted.is_some().then(|| message.bytes_within(limit));
        let initial_data = trusted.unwrap_or_else(|| Json::new(initial_data.unwrap_or_default()));
        self.chat.admit(Admission { message, initial_data, condition }).await.map_err(|error| {
            // Unless it is about the size, it is about data that the client must not see.
            if error.kind() == ErrorKind::InvalidInput
                && let Some(size) = size_if_trusted
            {
                let cause = format!("the access decision gave unusable initial data: {error}");
                return size.err().unwrap_or_else(|| Error::new(ErrorKind::Config, cause));
            }
            error
        })
    }

    pub(super) async fn reader(&self) -> Result<Reader, Problem> {
        self.chat.reader().await?.ok_or_else(Problem::no_conversation)
    }
}

/// Looked up by name, because the path that the router is mounted at may have parameters too.
pub(super) async fn path_parameter(parts: &mut Parts, name: &str) -> Result<String, Problem> {
    let parameters = RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|_| Problem::invalid("the path is not UTF-8"))?;
    Ok(parameters
        .iter()
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value.to_owned())
        .unwrap_or_default())
}
