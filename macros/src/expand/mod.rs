//! Writes what each attribute stands for. After a mistake it still writes something that callers
//! can compile against, so that nothing cascades.

mod agent;
mod hook;
mod subagent;
mod tool;

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Path, Signature, Visibility};

use crate::body::{Body, frame_ident};
use crate::parse::Function;

pub(crate) use agent::agent;
pub(crate) use hook::{Guard, hook};
pub(crate) use subagent::subagent;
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

/// The function that callers see. It has the author's spans, or an unused one would get no warning.
fn constructor(function: &Function, returned: &TokenStream, code: TokenStream) -> TokenStream {
    let Function { vis, sig: Signature { fn_token, ident, .. }, body, .. } = function;
    let name_attrs = function.split_attrs().0;
    let mut block = Group::new(Delimiter::Brace, code);
    block.set_span(body.span());
    quote_spanned!(ident.span()=> #(#name_attrs)* #vis #fn_token #ident() -> #returned #block)
}
