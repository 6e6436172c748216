//! OpenAI's chat completions, as its many imitators speak it.

mod calls;
mod request;
mod stream;

use super::vendors::Dialect;
use super::wire::Prepared;
use crate::provider::Request;

pub(super) fn prepare(request: &Request, dialect: Dialect) -> Prepared {
    let path = vec!["chat".into(), "completions".into()];
    Prepared {
        path,
        query: None,
        body: request::body(request, dialect),
        decoder: Box::new(stream::Answer::new(dialect)),
    }
}
