//! The messages that show an approval: its call in full, and then buttons or the decision.

use std::fmt::Write;

use pothook::{Approval, Decision};
use serde_json::{Value, json};

use super::api::Post;
use super::rich_text::{Frame, Look, Run, parts};

pub(super) const APPROVE: &str = "pothook_approve";
pub(super) const DENY: &str = "pothook_deny";
pub(super) const DECIDER_PREFIX: &str = "slack:";
const MAX_INPUT_BYTES: usize = 40_000;
const MAX_REASON_BYTES: usize = 1000;
/// In a row. It is more than JSON's indents take, and far less than would fill a message.
const MAX_SPACES: usize = 256;
/// Unicode counts these as letters or symbols, and they have no shape.
const BLANKS: [char; 5] = ['\u{115f}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{ffa0}'];

pub(super) fn posts(approval: &Approval) -> Vec<Post> {
    let run = |look, text: &str| Run { look, text: text.into() };
    let code = || Look { styles: vec!["code"], ..Look::default() };
    let mut runs = match approval.subagent_name() {
        Some(name) => vec![run(code(), name), run(Look::default(), " asks to run ")],
        None => vec![run(Look::default(), "The agent asks to run ")],
    };
    runs.push(run(code(), &visible(approval.tool())));
    let input = visible(&format!("{:#}", approval.input()));
    let is_shown = input.len() <= MAX_INPUT_BYTES;
    if is_shown {
        runs.push(run(Look::default(), " with this input: "));
        runs.push(run(Look { frame: Frame::Code(0), ..Look::default() }, &input));
    } else {
        let excuse = format!(
            " with {} bytes of input. That is too long to show, so it cannot be approved here.",
            input.len()
        );
        runs.push(run(Look::default(), &excuse));
    }
    let post = |(number, part)| Post {
        marker: format!("pothook:{}:{number}", approval.id()),
        part,
        footer: None,
    };
    let mut posts: Vec<_> = parts(&runs).into_iter().enumerate().map(post).collect();
    if let Some(last) = posts.last_mut() {
        last.footer =
            Some(approval.decision().map_or_else(|| buttons(approval, is_shown), outcome));
    }
    posts
}

/// Writes each character that would hide or reorder text as JSON's escape for it, which keeps the value.
fn visible(json: &str) -> String {
    let (mut shown, mut spaces) = (String::new(), 0);
    for c in json.chars() {
        spaces = if c == ' ' { spaces + 1 } else { 0 };
        let is_blank = c == '\u{7f}' || BLANKS.contains(&c) || spaces > MAX_SPACES;
        if is_blank || (!c.is_ascii() && c.escape_debug().len() > 1) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

fn buttons(approval: &Approval, is_shown: bool) -> Value {
    let button = |label, action, style| {
        let text = json!({ "type": "plain_text", "text": label });
        json!({ "type": "button", "text": text, "action_id": action, "style": style, "value": approval.id() })
    };
    let approve = is_shown.then(|| button("Approve", APPROVE, "primary"));
    let elements: Value = approve.into_iter().chain([button("Deny", DENY, "danger")]).collect();
    json!({ "type": "actions", "elements": elements })
}

fn outcome(decision: &Decision) -> Value {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let user = decision.by().and_then(|by| by.strip_prefix(DECIDER_PREFIX));
    let elements = match (decision.reason(), user) {
        (reason, Some(user)) => {
            let verb = if reason.is_none() { "Approved by " } else { "Denied by " };
            vec![text(verb), json!({ "type": "user", "user_id": user })]
        }
        (None, None) => vec![text("Approved.")],
        (Some(reason), None) => vec![text(&format!(
            "Not run: {}",
            &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)]
        ))],
    };
    json!({ "type": "rich_text", "elements": [{ "type": "rich_text_section", "elements": elements }] })
}
