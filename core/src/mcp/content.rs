//! What a server sends as content, and how a model is shown it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use rmcp::model::{ContentBlock, ResourceContents};

use crate::base::message::Attachment;

const MAX_FILENAME_BYTES: usize = 128;

/// One part of an MCP server's resource or prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    #[non_exhaustive]
    Text {
        /// The text itself.
        text: String,
        /// The resource that it comes from, if any.
        uri: Option<String>,
        /// Its type, according to the server.
        media_type: Option<String>,
    },
    /// An image, a recording or any other file.
    #[non_exhaustive]
    Binary {
        /// The decoded bytes.
        data: Vec<u8>,
        /// The resource that it comes from, if any.
        uri: Option<String>,
        /// Its type, according to the server.
        media_type: Option<String>,
    },
    /// A pointer to a resource.
    #[non_exhaustive]
    Link {
        /// What to give to [`read_resource`](super::McpConnection::read_resource).
        uri: String,
        /// Its title, or else its name.
        name: String,
        /// What it holds.
        description: Option<String>,
    },
}

/// Content that cannot be passed on.
#[derive(Debug, thiserror::Error)]
#[error("Content of type {:?} was left out: {reason}.", media_type.as_deref().unwrap_or("unknown"))]
pub(super) struct LeftOut {
    media_type: Option<String>,
    pub(super) reason: String,
}

impl LeftOut {
    fn unknown_kind() -> Self {
        Self { media_type: None, reason: "it is of an unknown kind".into() }
    }

    pub(super) fn note(&self) -> String {
        format!("[{self}]")
    }
}

impl Content {
    /// The text, also of a text, JSON, XML or YAML file in UTF-8 that the server sent as bytes.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            Self::Binary { data, media_type: Some(kind), .. } if is_text(kind) => {
                str::from_utf8(data).ok()
            }
            Self::Binary { .. } | Self::Link { .. } => None,
        }
    }

    /// A copy for a message or a tool's result, if the bytes are a PNG, JPEG, GIF, WebP or PDF.
    pub fn to_attachment(&self) -> Option<Attachment> {
        let Self::Binary { data, uri, .. } = self else { return None };
        let file = Attachment::new(media_type_by_signature(data)?, data.clone());
        let name = uri.as_deref().and_then(|uri| uri.split(['?', '#']).next()?.rsplit('/').next());
        Some(match name.filter(|name| (1..=MAX_FILENAME_BYTES).contains(&name.len())) {
            Some(name) => file.named(name),
            None => file,
        })
    }

    pub(super) fn from_block(block: ContentBlock) -> Result<Self, LeftOut> {
        match block {
            ContentBlock::Text(block) => {
                Ok(Self::Text { text: block.text, uri: None, media_type: None })
            }
            ContentBlock::Image(image) => Self::decode(image.data, None, Some(image.mime_type)),
            ContentBlock::Audio(audio) => Self::decode(audio.data, None, Some(audio.mime_type)),
            ContentBlock::Resource(embedded) => Self::from_resource(embedded.resource),
            ContentBlock::ResourceLink(link) => Ok(Self::Link {
                uri: link.uri,
                name: link.title.unwrap_or(link.name),
                description: link.description,
            }),
            _ => Err(LeftOut::unknown_kind()),
        }
    }

    pub(super) fn from_resource(contents: ResourceContents) -> Result<Self, LeftOut> {
        match contents {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                Ok(Self::Text { text, uri: Some(uri), media_type: mime_type })
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                Self::decode(blob, Some(uri), mime_type)
            }
            _ => Err(LeftOut::unknown_kind()),
        }
    }

    fn decode(
        mut encoded: String,
        uri: Option<String>,
        media_type: Option<String>,
    ) -> Result<Self, LeftOut> {
        // Some encoders wrap their lines.
        encoded.retain(|c| !c.is_ascii_whitespace());
        // Some servers send a `data:` URL, or the alphabet for URLs.
        let encoded = encoded.split_once(";base64,").map_or(&*encoded, |(_, data)| data);
        match STANDARD_PAD_INDIFFERENT.decode(encoded.replace('-', "+").replace('_', "/")) {
            Ok(data) => Ok(Self::Binary { data, uri, media_type }),
            Err(_) => Err(LeftOut { media_type, reason: "it is not valid base64".into() }),
        }
    }

    /// The words that stand for this part. A file goes to `attach`, which may say why it refuses.
    pub(super) fn show(&self, attach: impl FnOnce(Attachment) -> Result<(), String>) -> String {
        match (self, self.text()) {
            (_, Some(text)) => text.into(),
            (Self::Link { uri, name, description }, None) => {
                let name = Some(name).filter(|name| !uri.ends_with(*name));
                let said = [Some(uri), name, description.as_ref()].into_iter().flatten();
                said.map(String::as_str).collect::<Vec<_>>().join(" - ")
            }
            (Self::Text { media_type, .. } | Self::Binary { media_type, .. }, None) => self
                .to_attachment()
                .ok_or_else(|| "it is not a PNG, JPEG, GIF, WebP or PDF".into())
                .and_then(|file| {
                    let note = format!("[A file of type {:?} is attached.]", file.media_type());
                    attach(file).map(|()| note)
                })
                .unwrap_or_else(|reason| LeftOut { media_type: media_type.clone(), reason }.note()),
        }
    }
}

/// A result's parts as one text.
pub(super) fn show_all(
    parts: impl Iterator<Item = Result<Content, LeftOut>>,
    attach: impl Fn(Attachment) -> Result<(), String>,
) -> String {
    let show = |part: Result<Content, LeftOut>| match part {
        Ok(content) => content.show(&attach),
        Err(left_out) => left_out.note(),
    };
    parts.map(show).collect::<Vec<_>>().join("\n")
}

fn is_text(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    match essence.split_once('/') {
        Some(("application", kind)) => {
            ["json", "xml", "yaml"].iter().any(|end| kind.ends_with(end))
        }
        kind => kind.is_some_and(|(kind, _)| kind == "text"),
    }
}

/// The label is not trusted: providers refuse a mislabelled file, and it would stay in the history.
fn media_type_by_signature(data: &[u8]) -> Option<&'static str> {
    match data {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("application/pdf"),
        _ => None,
    }
}
