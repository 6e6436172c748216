//! The attributes of [pothook](https://docs.rs/pothook), which re-exports and documents them.
//!
//! Each attribute goes through the same stages: `parse` reads the options and the function, `body`
//! rewrites hook calls and maps the paths between them, `check` applies the rules, and `expand`
//! writes the result. Mistakes are collected, never returned early, so one build shows them all.

mod body;
mod check;
mod errors;
mod expand;
mod flow;
mod parse;

use proc_macro::TokenStream;

use errors::Errors;
use parse::{Attribute, Function, Options};

#[allow(missing_docs, reason = "documented at the re-export, where its examples can run")]
#[proc_macro_attribute]
pub fn agent(options: TokenStream, item: TokenStream) -> TokenStream {
    run(Attribute::Agent, options.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented at the re-export, where its examples can run")]
#[proc_macro_attribute]
pub fn hook(options: TokenStream, item: TokenStream) -> TokenStream {
    run(Attribute::Hook, options.into(), item.into()).into()
}

#[allow(missing_docs, reason = "documented at the re-export, where its examples can run")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    run(Attribute::Tool, options.into(), item.into()).into()
}

/// Hands the reserved names to the run-time check, so that there is one list.
#[doc(hidden)]
#[proc_macro]
pub fn reserved_tool_names(_: TokenStream) -> TokenStream {
    let names = check::RESERVED_TOOL_NAMES;
    quote::quote!([#(#names),*]).into()
}

fn run(
    attribute: Attribute,
    options: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> proc_macro2::TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(attribute, options, &mut errors);
    let expansion = match Function::parse(attribute, item.clone(), &mut errors) {
        None => item,
        Some(function) => match attribute {
            Attribute::Agent => expand::agent(&options, &function, &mut errors),
            Attribute::Hook => expand::hook(&options, &function, &mut errors),
            Attribute::Tool => expand::tool(&options, function, &mut errors),
        },
    };
    quote::quote!(#errors #expansion)
}
