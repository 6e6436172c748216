//! A tool's description and parameters, as its function states them.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Expr, ExprLit, FnArg, Ident, Lit, Meta, Pat, PatType, Type};

use super::{Function, has_part};
use crate::errors::Errors;

pub(crate) enum Parameter {
    Input(Box<Field>),
    Context { by_reference: bool },
}

pub(crate) struct Field {
    /// Its doc comments, and its `cfg`, `serde` and `schemars` attributes.
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) name: Ident,
    pub(crate) ty: Type,
}

/// Reads the parameters, and takes from them the attributes that a function cannot have there.
pub(crate) fn take_parameters(function: &mut Function, errors: &mut Errors) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    for input in &mut function.sig.inputs {
        let FnArg::Typed(input) = input else { continue };
        let mut attrs: Vec<_> = input
            .attrs
            .extract_if(.., |attr| attr.path().is_ident("doc") || is_for_derives(attr))
            .collect();
        attrs.extend(input.attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned());
        let has_context =
            parameters.iter().any(|parameter| matches!(parameter, Parameter::Context { .. }));
        match parameter(input, attrs, errors) {
            Some(Parameter::Context { .. }) if has_context => {
                errors.over(
                    &input.ty,
                    "a tool takes one `ToolContext` at most",
                    "remove this parameter",
                );
            }
            parameter => parameters.extend(parameter),
        }
    }
    parameters
}

/// A `serde` or `schemars` attribute, also inside `cfg_attr`.
pub(crate) fn is_for_derives(attr: &Attribute) -> bool {
    let is_derive = |name: &Ident| name == "serde" || name == "schemars";
    match &attr.meta {
        Meta::List(list) if list.path.is_ident("cfg_attr") => list
            .tokens
            .clone()
            .into_iter()
            .any(|token| matches!(token, TokenTree::Ident(name) if is_derive(&name))),
        meta => meta.path().get_ident().is_some_and(is_derive),
    }
}

fn parameter(input: &PatType, attrs: Vec<Attribute>, errors: &mut Errors) -> Option<Parameter> {
    match (ungrouped(&input.ty), &*input.pat) {
        (ty, _) if is_context(ty) => return Some(Parameter::Context { by_reference: false }),
        (Type::Reference(reference), _) if is_context(&reference.elem) && reference.mutability.is_none() => {
            return Some(Parameter::Context { by_reference: true });
        }
        (ty, _) if has_part(ty, |part| matches!(part, Type::Reference(_) | Type::ImplTrait(_))) => errors.over(
            &input.ty,
            "a tool's parameter must have an owned, concrete type",
            "it is built from the model's JSON; write `String` for `&str`, and `Vec<T>` for `&[T]`",
        ),
        (_, Pat::Ident(pattern)) => {
            return Some(Parameter::Input(Box::new(Field {
                attrs,
                name: pattern.ident.clone(),
                ty: (*input.ty).clone(),
            })));
        }
        (_, pattern) => errors.over(
            pattern,
            "a tool's parameter must be a plain name",
            "the model passes it by that name; destructure it in the body",
        ),
    }
    None
}

fn ungrouped(mut ty: &Type) -> &Type {
    while let Type::Group(group) = ty {
        ty = &group.elem;
    }
    ty
}

fn is_context(ty: &Type) -> bool {
    matches!(ungrouped(ty), Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "ToolContext"))
}

/// The doc comment as a `&'static str` expression, which may hold an `include_str!`.
pub(crate) fn description(kind: &str, function: &Function, errors: &mut Errors) -> TokenStream {
    let mut lines = Vec::new();
    let mut is_blank = true;
    for attr in function.attrs.iter().filter(|attr| attr.path().is_ident("doc")) {
        let Meta::NameValue(doc) = &attr.meta else { continue };
        if let Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) = &doc.value {
            let text = literal.value();
            is_blank &= text.trim().is_empty();
            let line = text.strip_prefix(' ').unwrap_or(&text);
            lines.push(quote!(#line));
        } else {
            is_blank = false;
            let computed = &doc.value;
            lines.push(quote!(#computed));
        }
    }
    if is_blank {
        let name = &function.sig.ident;
        errors.at(
            name.span(),
            format!("the {kind} `{name}` has no doc comment"),
            format!("the model reads it to decide when to call the {kind}; add `/// What it does.` above the function"),
        );
    }
    quote!(::core::primitive::str::trim_ascii(::core::concat!(#(#lines, "\n"),*)))
}
