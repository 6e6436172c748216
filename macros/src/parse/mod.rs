//! Reads an attribute's options and the function under it.

mod function;
mod options;
pub(crate) mod tool;

use std::fmt;

pub(crate) use function::Function;
pub(crate) use options::Options;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Agent,
    Hook,
    Tool,
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Agent => "`#[agent]`",
            Self::Hook => "`#[hook]`",
            Self::Tool => "`#[tool]`",
        })
    }
}
