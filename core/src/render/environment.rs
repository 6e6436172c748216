//! What a render, its tools and its hooks can read.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Contexts;
use crate::error::Error;
use crate::ids::Receipt;
use crate::json::Json;
use crate::message::Message;

pub(crate) type State = BTreeMap<String, Json>;

/// Sends a message to the conversation that is rendering.
pub(crate) type Dispatch =
    Arc<dyn Fn(Message) -> BoxFuture<'static, Result<Receipt, Error>> + Send + Sync>;

pub(crate) struct Environment {
    pub(crate) conversation_id: Arc<str>,
    /// Null when the creating message had none.
    pub(crate) initial_data: Json,
    pub(crate) delivery: Arc<Message>,
    pub(crate) contexts: Contexts,
    pub(crate) dispatch: Dispatch,
}
