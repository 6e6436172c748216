//! A file in a user's message, or in a tool's result.

use std::fmt;

use bytes::Bytes;

use crate::base::error::Error;

const PDF: &str = "application/pdf";
const MEDIA_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];

/// A PNG, JPEG, GIF or WebP image, or a PDF.
#[derive(Clone, PartialEq, Eq)]
pub struct Attachment {
    pub(crate) media_type: String,
    pub(crate) filename: Option<String>,
    pub(crate) data: Bytes,
}

impl Attachment {
    /// A file with a media type such as `image/png`. Other types are refused when it is sent.
    pub fn new(media_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self {
            media_type: media_type.into().to_ascii_lowercase(),
            filename: None,
            data: data.into().into(),
        }
    }

    /// Gives the file a name to show.
    #[must_use]
    pub fn named(mut self, filename: impl Into<String>) -> Self {
        self.filename = Some(filename.into());
        self
    }

    /// The media type, in lower case.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The file's name, if it was given one.
    pub fn filename(&self) -> Option<&str> {
        self.filename.as_deref()
    }

    /// The file's bytes.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// Whether this is a PDF rather than an image.
    pub fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }

    pub(crate) fn takes(media_type: &str) -> bool {
        MEDIA_TYPES.contains(&media_type)
    }

    pub(crate) fn bytes(&self) -> usize {
        let Self { media_type, filename, data } = self;
        media_type.len() + filename.as_ref().map_or(0, String::len) + data.len()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if !Self::takes(self.media_type()) {
            return Err(Error::invalid(format!(
                "an attachment's media type must be one of {}",
                MEDIA_TYPES.join(", ")
            )));
        }
        if self.data.is_empty() {
            return Err(Error::invalid("an attachment is empty"));
        }
        Ok(())
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment")
            .field("media_type", &self.media_type)
            .field("filename", &self.filename)
            .field("bytes", &self.data.len())
            .finish()
    }
}
