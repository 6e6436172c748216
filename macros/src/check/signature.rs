//! The shapes of function that each attribute accepts.

use syn::{FnArg, Safety, Signature};

use crate::errors::Errors;

pub(crate) fn agent_signature(subject: &str, sig: &Signature, errors: &mut Errors) {
    plain_function(subject, sig, errors);
    synchronous(subject, sig, errors);
    concrete(subject, sig, errors);
    let arguments: Vec<_> =
        sig.inputs.iter().filter(|input| matches!(input, FnArg::Typed(_))).collect();
    if !arguments.is_empty() {
        errors.over(
            quote::quote!(#(#arguments)*),
            format!("{subject} takes no arguments"),
            "read per-conversation values with `use_initial_data`, and shared ones with `use_context`",
        );
    }
}

pub(crate) fn hook_signature(sig: &Signature, errors: &mut Errors) {
    plain_function("a hook", sig, errors);
    synchronous("a hook", sig, errors);
    let name = &sig.ident;
    if !name.to_string().starts_with("use_") {
        errors.at(
            name.span(),
            format!("the hook `{name}` must have a name that starts with `use_`"),
            format!("calls of hooks are recognised by that prefix; rename it to `use_{name}`"),
        );
    }
}

pub(crate) fn tool_signature(sig: &Signature, errors: &mut Errors) {
    plain_function("a tool", sig, errors);
    concrete("a tool", sig, errors);
}

fn plain_function(subject: &str, sig: &Signature, errors: &mut Errors) {
    if let Some(receiver) = sig.receiver() {
        errors.over(
            receiver,
            format!("{subject} cannot be a method"),
            "make it a free function, and give shared values to `Runtime::builder().context(..)`",
        );
    }
    let qualifiers = [
        sig.constness.map(|keyword| ("const", keyword.span)),
        if let Safety::Unsafe(keyword) = &sig.safety {
            Some(("unsafe", keyword.span))
        } else {
            None
        },
        sig.abi.as_ref().map(|abi| ("extern", abi.extern_token.span)),
    ];
    for (keyword, span) in qualifiers.into_iter().flatten() {
        errors.at(span, format!("{subject} cannot be `{keyword}`"), format!("remove `{keyword}`"));
    }
}

fn synchronous(subject: &str, sig: &Signature, errors: &mut Errors) {
    if let Some(keyword) = sig.asyncness {
        errors.at(
            keyword.span,
            format!("{subject} cannot be `async`"),
            "a render only declares; await inside `use_agent_start` or a tool, and keep the result in state",
        );
    }
}

fn concrete(subject: &str, sig: &Signature, errors: &mut Errors) {
    if sig.generics.params.len() > sig.generics.lifetimes().count() {
        errors.over(
            &sig.generics,
            format!("{subject} cannot be generic"),
            "its name stands for one definition; use concrete types here, and put generic code in a `#[hook]`",
        );
    }
}
