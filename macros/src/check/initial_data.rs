//! An agent that reads initial data says which type it has.

use crate::body::{Body, Hook};
use crate::errors::Errors;
use crate::parse::Options;

pub(crate) fn initial_data_is_typed(options: &Options, body: &Body, errors: &mut Errors) {
    if options.initial_data.is_some() {
        return;
    }
    for call in
        body.calls.iter().filter(|call| call.hook == Hook::InitialData && call.turbofish.is_none())
    {
        errors.at(
            call.span,
            "`use_initial_data` needs its type spelled out, because it becomes the agent's schema",
            "write `use_initial_data::<YourType>()`, or `#[agent(initial_data = YourType)]`",
        );
    }
}
