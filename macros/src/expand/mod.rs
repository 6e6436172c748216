//! Writes what each attribute stands for. After a mistake it still writes something that callers
//! can compile against, so that nothing cascades.

mod agent;
mod hook;
mod tool;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Path, Signature, Visibility};

use crate::body::{Body, frame_ident};

pub(crate) use agent::agent;
pub(crate) use hook::hook;
pub(crate) use tool::tool;

/// A rejected function as an ordinary one, so that the compiler and editor still check its body.
fn without_a_render(krate: &Path, vis: &Visibility, sig: &Signature, body: &Body) -> TokenStream {
    let frame = frame_ident();
    let sig = Signature { constness: None, ..sig.clone() };
    quote! {
        #[allow(dead_code, unused_variables, unused_braces)]
        #vis #sig {
            let #frame: #krate::__private::Frame = #krate::__private::rejected();
            #body
        }
    }
}

/// Copies `tokens` to `span`, so that an error about them underlines the author's code alone.
fn located_at(tokens: impl ToTokens, span: Span) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.into_token_stream().into_iter().map(relocate).collect()
}
