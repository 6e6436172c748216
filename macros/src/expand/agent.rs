//! `#[agent]`: a function that returns an `Agent` holding the render.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Attribute, Ident, Path, ReturnType, Signature, Type, Visibility};

use super::{constructor, without_a_render};
use crate::body::{Body, Hook, frame_ident};
use crate::check;
use crate::errors::Errors;
use crate::parse::{Function, Options};

pub(crate) fn agent(options: &Options, function: &Function, errors: &mut Errors) -> TokenStream {
    let sig = &function.sig;
    let (krate, ident) = (&options.krate, &sig.ident);
    let mut body = Body::rewrite(sig, &function.body);

    let earlier_mistakes = errors.count();
    check::agent_signature("an agent", sig, errors);
    let signature_is_wrong = errors.count() > earlier_mistakes;
    check::model_on_every_path(ident, &body, errors);
    check::body(&body, errors);
    check::initial_data_is_typed(options, &body, errors);
    if signature_is_wrong {
        return rejected(krate, function, &body, &quote!(#krate::Agent));
    }

    let agent = Ident::new("agent", Span::mixed_site());
    let name = options.name_or(ident);
    let initial_data = initial_data(options, &body, &agent);
    let items = if initial_data.is_empty() { Vec::new() } else { body.take_items() };
    let (render_function, render) =
        (render_function(krate, function, &body), render_closure(krate, function));
    let max_attempts = options.max_attempts.iter();
    let timeout_secs = options.timeout_secs.iter().map(|secs| u64::from(*secs));
    let code = quote! {
        #(#items)*
        #render_function

        let #agent = #krate::__private::agent(#name, #render);
        #initial_data
        #agent
            #(.max_attempts(#max_attempts))*
            #(.timeout(::core::time::Duration::from_secs(#timeout_secs)))*
    };
    constructor(function, &quote_spanned!(ident.span()=> #krate::Agent), code)
}

/// A function that returns `returned` for callers, and beside it the author's own.
pub(super) fn rejected(
    krate: &Path,
    function: &Function,
    body: &Body,
    returned: &TokenStream,
) -> TokenStream {
    let Function { vis, sig, .. } = function;
    let (name_attrs, ident, receiver) = (function.split_attrs().0, &sig.ident, sig.receiver());
    let renamed = Signature { ident: format_ident!("__pothook_{}", ident), ..sig.clone() };
    let original = without_a_render(krate, &Visibility::Inherited, &renamed, body);
    quote! {
        #(#name_attrs)* #vis fn #ident(#receiver) -> #returned { #krate::__private::rejected() }
        #original
    }
}

pub(super) fn render_function(krate: &Path, function: &Function, body: &Body) -> TokenStream {
    let (code_attrs, frame, output) =
        (function.split_attrs().1, frame_ident(), &function.sig.output);
    quote!(#(#code_attrs)* fn __pothook_render(#frame: #krate::__private::Frame) #output #body)
}

/// Calls the render function, and turns whatever it returns into the prompt.
pub(super) fn render_closure(krate: &Path, function: &Function) -> TokenStream {
    let frame = frame_ident();
    let prompt = match &function.sig.output {
        ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_)) => quote!(_),
        ReturnType::Type(_, ty) => quote!(#ty),
        ReturnType::Default => quote!(()),
    };
    quote!(|#frame| #krate::__private::prompt::<#prompt>(__pothook_render(#frame)))
}

/// Declares the schema, and has the compiler compare every mention of its type with the first.
fn initial_data(options: &Options, body: &Body, agent: &Ident) -> TokenStream {
    let krate = &options.krate;
    let in_body = body.calls.iter().filter(|call| call.hook == Hook::InitialData);
    let mentions: Vec<(&Type, &[Attribute])> = (options
        .initial_data
        .iter()
        .map(|ty| (ty, &[][..])))
    .chain(in_body.filter_map(|call| Some((call.turbofish.as_ref()?, &call.place.cfgs[..]))))
    .collect();
    let always_present = mentions.iter().position(|(_, cfgs)| cfgs.is_empty());
    let statements = mentions.iter().enumerate().map(|(index, (ty, cfgs))| match always_present {
        Some(first) if first != index => {
            let first = mentions[first].0;
            quote!(#(#cfgs)* #krate::__private::same_initial_data::<#first, #ty>();)
        }
        _ if options.initial_data.is_some() => {
            quote!(let #agent = #krate::__private::with_initial_data::<#ty>(#agent);)
        }
        _ => quote! {
            #(#cfgs)*
            let #agent = {
                #[allow(unused_imports)]
                use #krate::__private::AlreadyReported as _;
                #krate::__private::Read::<#ty>::declare(#agent)
            };
        },
    });
    statements.collect()
}
