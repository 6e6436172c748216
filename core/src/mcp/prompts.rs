//! A server's prompts, for an author's code.

use futures_util::TryFutureExt;
use rmcp::model::{GetPromptRequestParams, JsonObject, Role};

use super::content::LeftOut;
use super::session::Client;
use super::{Content, McpConnection, pages};
use crate::base::error::Error;
use crate::base::message::{Attachment, Message};

/// A prompt that an MCP server offers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prompt {
    /// What to give to [`get_prompt`](McpConnection::get_prompt).
    pub name: String,
    /// A name to show to people.
    pub title: Option<String>,
    /// What it is for.
    pub description: Option<String>,
    /// What it can be filled in with.
    pub arguments: Vec<PromptArgument>,
}

/// A blank in a [`Prompt`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PromptArgument {
    /// Its name.
    pub name: String,
    /// What to put there.
    pub description: Option<String>,
    /// Whether it must be given.
    pub is_required: bool,
}

/// A prompt that the server has filled in.
///
/// It converts into one user's [`Message`], with its images and PDFs attached.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilledPrompt {
    /// What it is for.
    pub description: Option<String>,
    /// Its messages, in order.
    pub messages: Vec<PromptMessage>,
}

/// One message of a [`FilledPrompt`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PromptMessage {
    /// The user's.
    User(Content),
    /// The assistant's, as in an example of a dialogue.
    Assistant(Content),
}

impl McpConnection {
    /// Lists the server's prompts, through all pages.
    pub async fn list_prompts(&self) -> Result<Vec<Prompt>, Error> {
        let list = |client: Client| async move {
            let page = |at| client.list_prompts(at).map_ok(|page| (page.prompts, page.next_cursor));
            pages::all(page, |prompt| &prompt.name).await
        };
        let listed = self.query("list its prompts", list).await?;
        let argument = |argument: rmcp::model::PromptArgument| PromptArgument {
            name: argument.name,
            description: argument.description,
            is_required: argument.required.unwrap_or(false),
        };
        let prompts = listed.into_iter().map(|prompt| Prompt {
            name: prompt.name,
            title: prompt.title,
            description: prompt.description,
            arguments: prompt.arguments.into_iter().flatten().map(argument).collect(),
        });
        Ok(prompts.collect())
    }

    /// Has the server fill in a prompt.
    ///
    /// ```
    /// # use pothook::{Conversation, Error, McpConnection, Reply};
    /// async fn triage(tracker: &McpConnection, chat: &Conversation) -> Result<Reply, Error> {
    ///     chat.ask(tracker.get_prompt("triage", &[("issue", "17")]).await?).await
    /// }
    /// ```
    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: &[(&str, &str)],
    ) -> Result<FilledPrompt, Error> {
        let arguments: JsonObject =
            arguments.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let request = &GetPromptRequestParams::new(name).with_arguments(arguments);
        let goal = format!("fill in the prompt {name:?}");
        let get = |client: Client| async move { client.get_prompt(request.clone()).await };
        let filled = self.query(&goal, get).await?;
        let messages = filled.messages.into_iter().map(decode).collect::<Result<_, _>>();
        Ok(FilledPrompt {
            description: filled.description,
            messages: messages.map_err(|left_out| self.cannot(&goal, &left_out.reason))?,
        })
    }
}

fn decode(message: rmcp::model::PromptMessage) -> Result<PromptMessage, LeftOut> {
    let content = Content::from_block(message.content)?;
    Ok(match message.role {
        Role::User => PromptMessage::User(content),
        Role::Assistant => PromptMessage::Assistant(content),
    })
}

impl FilledPrompt {
    /// The messages as paragraphs, with a note for each file. If the assistant speaks in any, each
    /// starts with `User:` or `Assistant:`.
    pub fn text(&self) -> String {
        self.show(|_| Err("only text was asked for".into()))
    }

    fn show(&self, mut attach: impl FnMut(Attachment) -> Result<(), String>) -> String {
        let is_dialogue =
            self.messages.iter().any(|message| matches!(message, PromptMessage::Assistant(_)));
        let paragraphs = self.messages.iter().map(|message| {
            let (speaker, content) = match message {
                PromptMessage::User(content) if is_dialogue => ("User: ", content),
                PromptMessage::User(content) => ("", content),
                PromptMessage::Assistant(content) => ("Assistant: ", content),
            };
            format!("{speaker}{}", content.show(&mut attach))
        });
        paragraphs.collect::<Vec<_>>().join("\n\n")
    }
}

impl From<FilledPrompt> for Message {
    fn from(prompt: FilledPrompt) -> Self {
        let mut files = Vec::new();
        let text = prompt.show(|file| {
            files.push(file);
            Ok(())
        });
        files.into_iter().fold(Self::user(text), Self::attach)
    }
}
