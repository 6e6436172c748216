//! Anthropic's Messages API.

mod request;
mod stream;

use super::wire::Prepared;
use crate::provider::Request;

pub(super) fn prepare(request: &Request) -> Prepared {
    Prepared {
        path: vec!["messages".into()],
        query: None,
        body: request::body(request),
        decoder: Box::<stream::Answer>::default(),
    }
}
