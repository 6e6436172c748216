//! The `key = value` list between an attribute's parentheses.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitInt, LitStr, Path, Token, Type, parse_quote};

use super::Attribute;
use crate::errors::Errors;

pub(crate) struct Options {
    pub(crate) krate: Path,
    pub(crate) name: Option<LitStr>,
    pub(crate) model: Option<LitStr>,
    pub(crate) initial_data: Option<Type>,
    pub(crate) max_attempts: Option<u32>,
    pub(crate) timeout_secs: Option<u32>,
}

/// Each option's key, and an example of its use.
fn known(attribute: Attribute) -> &'static [(&'static str, &'static str)] {
    const CRATE: (&str, &str) = ("crate", r#"crate = "path::to::pothook""#);
    match attribute {
        Attribute::Agent => &[
            ("name", r#"name = "support""#),
            ("initial_data", "initial_data = Customer"),
            ("max_attempts", "max_attempts = 10"),
            ("timeout_secs", "timeout_secs = 3600"),
            CRATE,
        ],
        Attribute::Hook => &[CRATE],
        Attribute::Subagent => &[
            ("name", r#"name = "researcher""#),
            ("model", r#"model = "openai/gpt-5-mini""#),
            CRATE,
        ],
        Attribute::Tool => &[("name", r#"name = "look_up""#), CRATE],
    }
}

impl Options {
    pub(crate) fn parse(attribute: Attribute, tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self {
            krate: parse_quote!(::pothook),
            name: None,
            model: None,
            initial_data: None,
            max_attempts: None,
            timeout_secs: None,
        };
        let mut seen = Vec::new();
        let parser = |input: ParseStream<'_>| {
            while !input.is_empty() {
                options.read_one(attribute, input, &mut seen, errors);
                while !input.is_empty() && input.parse::<Token![,]>().is_err() {
                    input.parse::<TokenTree>()?;
                }
            }
            Ok(())
        };
        // The parser takes every token and reports its mistakes through `errors`.
        let _ = parser.parse2(tokens);
        options
    }

    fn read_one(
        &mut self,
        attribute: Attribute,
        input: ParseStream<'_>,
        seen: &mut Vec<Ident>,
        errors: &mut Errors,
    ) {
        let span = input.span();
        let key = input.call(Ident::parse_any).ok();
        let entry =
            known(attribute).iter().find(|(name, _)| key.as_ref().is_some_and(|key| key == name));
        let (Some(key), Some((name, example))) = (key.clone(), entry) else {
            let headline = match key {
                Some(key) => format!("{attribute} has no option `{key}`"),
                None => format!("{attribute} takes options of the form `key = value`"),
            };
            let names: Vec<_> =
                known(attribute).iter().map(|(name, _)| format!("`{name}`")).collect();
            return errors.at(span, headline, format!("its options are {}", names.join(", ")));
        };
        if let Some(first) = seen.iter().find(|first| **first == key) {
            errors.at(span, format!("the option `{key}` is given twice"), "remove one");
            errors.other_place(first.span(), format!("`{key}` is first given here"));
        }
        seen.push(key);

        let has_value = input.parse::<Token![=]>().is_ok() && !at_option_end(input);
        let span = if has_value { input.span() } else { span };
        if !has_value || self.read_value(name, input).is_err() || !at_option_end(input) {
            let expected = match *name {
                "name" | "model" => "a string that is not empty",
                "initial_data" => "a type",
                "crate" => "a path in a string",
                _ => "a whole number above zero",
            };
            errors.at(
                span,
                format!("the option `{name}` takes {expected}"),
                format!("write it as `{example}`"),
            );
        }
    }

    fn read_value(&mut self, key: &str, input: ParseStream<'_>) -> syn::Result<()> {
        let positive = || input.parse::<LitInt>()?.base10_parse::<std::num::NonZeroU32>();
        match key {
            "crate" => self.krate = input.parse::<LitStr>()?.parse()?,
            "initial_data" => self.initial_data = Some(input.parse()?),
            "model" => self.model = Some(input.parse()?),
            "max_attempts" => self.max_attempts = Some(positive()?.get()),
            "timeout_secs" => self.timeout_secs = Some(positive()?.get()),
            _ => {
                let name: LitStr = input.parse()?;
                if name.value().trim().is_empty() {
                    return Err(syn::Error::new(Span::call_site(), "empty"));
                }
                self.name = Some(name);
            }
        }
        Ok(())
    }

    /// The `name` option, or else the function's own name.
    pub(crate) fn name_or(&self, ident: &Ident) -> LitStr {
        self.name.clone().unwrap_or_else(|| LitStr::new(&ident.unraw().to_string(), ident.span()))
    }
}

fn at_option_end(input: ParseStream<'_>) -> bool {
    input.is_empty() || input.peek(Token![,])
}
