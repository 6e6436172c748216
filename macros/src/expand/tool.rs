//! `#[tool]`: a struct for the input, and a function that returns a `Tool` of it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Path, ReturnType, Signature};

use super::constructor;
use crate::check;
use crate::errors::Errors;
use crate::parse::tool::{Field, Parameter, description, is_for_derives, take_parameters};
use crate::parse::{Function, Options};

pub(crate) fn tool(options: &Options, mut function: Function, errors: &mut Errors) -> TokenStream {
    let krate = &options.krate;
    let name = options.name_or(&function.sig.ident);
    check::tool_name("`#[tool]`", &name, errors);
    let description = description("tool", &function, errors);
    let earlier_mistakes = errors.count();
    check::tool_signature(&function.sig, errors);
    let parameters = take_parameters(&mut function, errors);

    let derive_attrs: Vec<_> = function.attrs.extract_if(.., |attr| is_for_derives(attr)).collect();
    let Function { vis, sig, body, .. } = &function;
    let (name_attrs, code_attrs) = function.split_attrs();
    let ident = &sig.ident;
    if errors.count() > earlier_mistakes {
        let receiver = sig.receiver();
        let run = Signature { ident: format_ident!("__pothook_{}", ident.unraw()), ..sig.clone() };
        return quote! {
            #(#name_attrs)* #vis fn #ident(#receiver) -> #krate::Tool { #krate::__private::rejected() }
            #[allow(dead_code)] #run #body
        };
    }

    let fields: Vec<_> = parameters
        .iter()
        .filter_map(|each| if let Parameter::Input(field) = each { Some(&**field) } else { None })
        .collect();
    let input = format_ident!("__{}_input", ident.unraw());
    let (generics, types) = generic_fields(&fields);
    let declarations = fields.iter().map(|field| {
        let Field { attrs, name, ty } = field;
        let ty =
            type_parameter(field).map_or_else(|| ty.to_token_stream(), ToTokens::into_token_stream);
        quote!(#(#attrs)* #vis #name: #ty)
    });
    let private = quote!(#krate::__private).to_string();
    let (serde, schemars) = (format!("{private}::serde"), format!("{private}::schemars"));
    let handler = handler(krate, sig, &parameters);
    let (build, run_tool) =
        (format_ident!("__pothook_build"), Ident::new("run", Span::mixed_site()));
    let code = quote! {
        #(#code_attrs)*
        #[allow(clippy::unused_async, clippy::needless_pass_by_value, clippy::unnecessary_wraps)]
        #sig #body

        #[allow(nonstandard_style)]
        fn #build<#(#generics: #krate::__private::ToolInput),*>(
            #run_tool: fn(#input<#(#generics),*>, #krate::ToolContext) -> #krate::__private::ToolFuture,
        ) -> #krate::Tool<#input<#(#generics),*>> {
            #krate::__private::tool(#name, #description, #run_tool)
        }

        #build::<#(#types),*>(#handler)
    };
    let constructor = constructor(
        &function,
        &quote_spanned!(ident.span()=> #krate::Tool<#input<#(#types),*>>),
        code,
    );
    quote! {
        // The `JsonSchema` derive counts on the prelude for this one.
        #[allow(unused_imports)]
        use ::core::convert::Into as _;

        #[doc(hidden)]
        #[derive(#krate::__private::serde::Deserialize, #krate::__private::schemars::JsonSchema)]
        #[serde(crate = #serde)]
        #[schemars(crate = #schemars)]
        #(#derive_attrs)*
        #[allow(nonstandard_style, deprecated, missing_debug_implementations, clippy::pedantic)]
        #vis struct #input<#(#generics),*> { #(#declarations),* }

        #constructor
    }
}

/// The struct is generic over its fields' types, so that one without the needed traits costs a
/// single error in our words, not one for each use in the derives. `serde` attributes and
/// `schemars(with)` refer to the concrete type, and a `cfg` may remove it, so those fields keep it.
fn type_parameter(field: &Field) -> Option<Ident> {
    let needs_concrete_type = field.attrs.iter().any(|attr| {
        ["serde", "cfg", "cfg_attr"].iter().any(|name| attr.path().is_ident(name))
            || attr.path().is_ident("schemars")
                && ["with", "default"]
                    .iter()
                    .any(|word| attr.meta.to_token_stream().to_string().contains(word))
    });
    (!needs_concrete_type)
        .then(|| format_ident!("__{}", field.name.unraw(), span = Span::call_site()))
}

fn generic_fields<'a>(fields: &[&'a Field]) -> (Vec<Ident>, Vec<&'a syn::Type>) {
    fields.iter().filter_map(|field| Some((type_parameter(field)?, &field.ty))).unzip()
}

/// The closure that unpacks the input, calls the function, and sorts `Result` from plain values.
fn handler(krate: &Path, run: &Signature, parameters: &[Parameter]) -> TokenStream {
    let [input, context] = ["input", "context"].map(|name| Ident::new(name, Span::mixed_site()));
    let arguments = parameters.iter().map(|parameter| match parameter {
        Parameter::Input(field) => {
            let (name, cfgs) =
                (&field.name, field.attrs.iter().filter(|attr| attr.path().is_ident("cfg")));
            quote!(#(#cfgs)* #input.#name)
        }
        Parameter::Context { by_reference: true } => quote!(&#context),
        Parameter::Context { by_reference: false } => quote!(#context),
    });
    let (function, span) = (
        &run.ident,
        if let ReturnType::Type(_, ty) = &run.output { ty.span() } else { run.ident.span() },
    );
    // With the return type's own span, so that an error about it underlines that.
    let output = Ident::new("pothook_output", span);
    let finish = quote_spanned!(span=> (&#output).__pothook_kind().finish(#output));
    let imports = quote! {
        #[allow(unused_imports)]
        use #krate::__private::{ReturnsResult as _, ReturnsValue as _};
    };
    if run.asyncness.is_some() {
        quote!(|#input, #context| #krate::__private::run_async(async move {
            #imports
            let #output = #function(#(#arguments),*).await;
            #finish
        }))
    } else {
        quote!(|#input, #context| #krate::__private::run_blocking(move || {
            #imports
            let #output = #function(#(#arguments),*);
            #finish
        }))
    }
}
