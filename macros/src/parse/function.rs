//! A function whose body is kept as tokens, so that half-typed code survives.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::{Signature, Visibility};

use super::Attribute;
use crate::errors::Errors;

pub(crate) struct Function {
    pub(crate) attrs: Vec<syn::Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    pub(crate) body: Group,
}

impl Function {
    pub(crate) fn parse(
        attribute: Attribute,
        item: TokenStream,
        errors: &mut Errors,
    ) -> Option<Self> {
        let parser = |input: ParseStream<'_>| {
            let attrs = input.call(syn::Attribute::parse_outer)?;
            let (vis, sig) = (input.parse()?, input.parse()?);
            let content;
            let braces = syn::braced!(content in input);
            let mut body = Group::new(Delimiter::Brace, content.parse()?);
            body.set_span(braces.span.join());
            Ok(Self { attrs, vis, sig, body })
        };
        let function = parser.parse2(item).ok();
        if function.is_none() {
            errors.at(
                Span::call_site(),
                format!("{attribute} belongs on a function with a body"),
                "move it onto a `fn`, or remove it",
            );
        }
        function
    }

    /// Splits the attributes into those about the name that callers see, and those about the code.
    pub(crate) fn split_attrs(&self) -> (Vec<&syn::Attribute>, Vec<&syn::Attribute>) {
        const ABOUT_THE_NAME: [&str; 9] =
            ["doc", "cfg", "allow", "expect", "warn", "deny", "forbid", "deprecated", "must_use"];
        self.attrs
            .iter()
            .partition(|attr| ABOUT_THE_NAME.iter().any(|name| attr.path().is_ident(name)))
    }
}
