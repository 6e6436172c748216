//! Every render declares the same data parts.

use super::certain;
use crate::body::{Body, Hook, HookCall, Name};
use crate::errors::Errors;
use crate::flow::Event;

pub(super) fn unconditional(body: &Body, errors: &mut Errors) {
    for (index, call) in certain(body, Hook::DataWriter) {
        let declares_it = |other: usize| other == index || same_part(call, &body.calls[other]);
        let ends = body.flow.final_states(false, |declared, event| {
            declared || matches!(event, Event::Call(other) if declares_it(*other))
        });
        let (place, fix) = if call.place.in_loop {
            ("in a loop", "declare it once, above the loop")
        } else if !ends.contains(&false) {
            continue;
        } else if call.place.in_branch {
            (
                "under a condition",
                "declare it outside the condition; nothing is sent until you write",
            )
        } else {
            ("after an early return", "move it above the return; nothing is sent until you write")
        };
        errors.at(
            call.span,
            format!("`use_data_writer` is called {place}"),
            format!("every render must declare the same data parts, so {fix}"),
        );
    }
}

fn same_part(one: &HookCall, other: &HookCall) -> bool {
    let name = |call: &HookCall| call.name.as_ref().map(Name::quoted);
    other.hook == Hook::DataWriter && one.name.is_some() && name(one) == name(other)
}
