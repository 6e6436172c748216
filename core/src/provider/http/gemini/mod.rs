//! Google's Gemini API.

mod request;
mod schema;
mod stream;

use super::wire::Prepared;
use crate::provider::Request;

pub(super) fn prepare(request: &Request) -> Prepared {
    let path = vec!["models".into(), format!("{}:streamGenerateContent", request.model_name())];
    Prepared {
        path,
        query: Some(("alt", "sse")),
        body: request::body(request),
        decoder: Box::<stream::Answer>::default(),
    }
}
