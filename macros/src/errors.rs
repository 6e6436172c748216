//! Collects the mistakes found in one item.

use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn at(&mut self, span: Span, headline: impl Display, fix: impl Display) {
        self.0.push(mistake(span, headline, fix));
    }

    /// Underlines all of `tokens`, which a single span cannot do on stable Rust.
    pub(crate) fn over(
        &mut self,
        tokens: impl ToTokens,
        headline: impl Display,
        fix: impl Display,
    ) {
        self.0.push(syn::Error::new_spanned(tokens, with_fix(headline, fix)));
    }

    /// Shows the other place of a mistake that has two.
    pub(crate) fn other_place(&mut self, span: Span, text: impl Display) {
        self.0.push(syn::Error::new(span, text));
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    #[cfg(test)]
    pub(crate) fn messages(&self) -> Vec<String> {
        self.0.iter().map(ToString::to_string).collect()
    }
}

pub(crate) fn mistake(span: Span, headline: impl Display, fix: impl Display) -> syn::Error {
    syn::Error::new(span, with_fix(headline, fix))
}

fn with_fix(headline: impl Display, fix: impl Display) -> String {
    format!("{headline}\nhelp: {fix}")
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}
