//! What a running tool can reach.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::agent::render::{CallContext, WriteError, refuse_inside_step};
use crate::base::json::Json;
use crate::base::message::Attachment;

const MAX_ATTACHMENTS: usize = 20;
const MAX_ATTACHED_BYTES: usize = 32 << 20;

/// A tool's view of its call. It dereferences to [`CallContext`], which has most of the methods.
#[derive(Clone, Debug)]
pub struct ToolContext {
    common: CallContext,
    call_id: Arc<str>,
    /// What an outside call has been given.
    answer: Option<Json>,
    ends_response: Arc<AtomicBool>,
    /// `None` once the tool has returned.
    attachments: Arc<Mutex<Option<Vec<Attachment>>>>,
}

impl ToolContext {
    pub(crate) fn new(common: CallContext, call_id: &str, answer: Option<Json>) -> Self {
        Self {
            common,
            call_id: call_id.into(),
            answer,
            ends_response: Arc::default(),
            attachments: Arc::new(Mutex::new(Some(Vec::new()))),
        }
    }

    /// The id that the model and clients know this call by.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// Asks to end the response after this batch, without another model call.
    ///
    /// It ends when every call of the batch has asked and succeeded, so that the model never
    /// misses a result that it wanted. Like a setter, it is refused inside a [step](CallContext::step).
    pub fn end_response(&self) -> Result<(), WriteError> {
        refuse_inside_step()?;
        self.ends_response.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Shows the model an image or a PDF beside the call's output. Clients get only the output.
    ///
    /// A call can attach 20 files and 32 MiB. They are dropped if it fails. Like a setter, this is
    /// refused inside a [step](CallContext::step).
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// /// Show the floor plan.
    /// #[tool]
    /// fn floor_plan(cx: ToolContext) -> Result<&'static str, Failure> {
    ///     cx.attach(pothook::Attachment::new("image/png", std::fs::read("plan.png")?))?;
    ///     Ok("The ground floor.")
    /// }
    /// ```
    pub fn attach(&self, attachment: Attachment) -> Result<(), WriteError> {
        refuse_inside_step()?;
        add_attachment(self.attachments.lock().as_mut().ok_or(WriteError::Expired)?, attachment)
    }

    pub(super) fn answer(&self) -> Option<&Json> {
        self.answer.as_ref()
    }

    pub(crate) fn take_attachments(&self) -> Vec<Attachment> {
        self.attachments.lock().take().unwrap_or_default()
    }

    pub(crate) fn ends_response(&self) -> bool {
        self.ends_response.load(Ordering::Relaxed)
    }
}

pub(crate) fn add_attachment(
    files: &mut Vec<Attachment>,
    file: Attachment,
) -> Result<(), WriteError> {
    let invalid = |problem| WriteError::Invalid {
        name: file.filename().unwrap_or("attachment").into(),
        problem,
    };
    file.check().map_err(|error| invalid(error.to_string()))?;
    let bytes: usize = files.iter().chain([&file]).map(Attachment::bytes).sum();
    if files.len() >= MAX_ATTACHMENTS || bytes > MAX_ATTACHED_BYTES {
        let mebibytes = MAX_ATTACHED_BYTES >> 20;
        return Err(invalid(format!(
            "a call may attach {MAX_ATTACHMENTS} files and {mebibytes} MiB at most"
        )));
    }
    files.push(file);
    Ok(())
}

impl Deref for ToolContext {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        &self.common
    }
}
