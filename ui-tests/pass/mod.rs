//! Code that must be accepted, because a false error is worse than a missed one.

mod branches;
mod custom_hooks;
mod expressions;
mod lookalikes;
mod macros;
mod no_implicit_prelude;
mod tools;

use pothook::Agent;
use pothook::testing::{Rendered, render};

fn after(agent: Agent, message: &str) -> Rendered {
    render(agent).delivery(message).run().unwrap()
}
