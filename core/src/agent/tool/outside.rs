//! Tools that someone outside answers, and how long any call waits.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{Definition, Output, Tool, ToolSource};
use crate::base::answer_schema::AnswerSchema;
use crate::base::failure::Failure;
use crate::base::json::{Json, with_plain_integers};
use crate::base::message::OfferedTool;
use crate::base::schema::LazySchema;
use crate::base::wait::Patience;
use crate::bounds::ToolInput;

impl Tool {
    /// A tool that a person or a browser answers: a question, a form, a location.
    ///
    /// A call is stored, and the response rests until your code gives an `Out` to
    /// [`Conversation::answer`](crate::Conversation::answer), which the model reads as the tool's output.
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Question { text: String }
    ///
    /// let ask_user = Tool::outside::<Question, String>("ask_user", "Ask the customer.");
    /// ```
    pub fn outside<In: ToolInput, Out: ToolInput>(
        name: impl AsRef<str>,
        description: impl AsRef<str>,
    ) -> Tool<In> {
        let mut tool =
            Tool::from_handler(name.as_ref().into(), description.as_ref().into(), |_: In, cx| {
                Box::pin(async move {
                    let answer =
                        cx.answer().ok_or_else(|| Failure::message("the call got no answer"))?;
                    let answer = Json::new(with_plain_integers(answer))?;
                    // A type can ask for more than its schema says.
                    answer.decode::<Out>().map_err(|problem| {
                        Failure::message(format!("the answer was not valid: {problem}"))
                    })?;
                    Ok(Output(answer))
                })
            });
        tool.definition.answer_schema = Some(AnswerSchema::of::<Out>);
        tool.durable()
    }
}

impl<In> Tool<In> {
    /// Ends a call's wait, for an approval or an [outside](Tool::outside) answer, after this time. The
    /// model then gets an error, and the response goes on. Without it, a call waits for good.
    pub fn expires_after(mut self, time: Duration) -> Self {
        self.definition.patience = Patience { time: Some(time), ..self.definition.patience };
        self
    }

    /// Ends such a wait as soon as a new message is behind it, so that "cancel that" is heard. Without
    /// it, the message waits too.
    pub fn yields_to_messages(mut self) -> Self {
        self.definition.patience.yields = true;
        self
    }
}

impl Definition {
    /// It yields, since a browser can close at any time.
    pub(crate) fn of_client(tool: &OfferedTool) -> Result<Self, String> {
        let outside = Tool::outside::<Map<String, Value>, Value>(&tool.name, &tool.description);
        Ok(Self {
            input: LazySchema::Foreign(tool.schema()?),
            source: ToolSource::Client,
            ..outside.yields_to_messages().definition
        })
    }
}
