//! Writes what each attribute stands for. After a mistake it still writes something that callers
//! can compile against, so that nothing cascades.

mod agent;
mod hook;
mod tool;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Path, Signature, Visibility};

use crate::body::{Body, frame_ident};

pub(crate) use agent::agent;
pub(crate) use hook::{Guard, hook};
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
