//! OpenAI's Responses API, with nothing stored on the server.

mod request;
mod stream;

use super::wire::Prepared;
use crate::provider::Request;

pub(super) fn prepare(request: &Request) -> Prepared {
    Prepared {
        path: vec!["responses".into()],
        query: None,
        body: request::body(request),
        decoder: Box::<stream::Answer>::default(),
    }
}
