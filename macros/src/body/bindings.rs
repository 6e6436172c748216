//! The local names in scope, which hide hooks and may hold setters.

use syn::visit::Visit;
use syn::{Expr, Ident, Member, Pat, PatIdent};

use super::call::{Hook, hook_segment, ungrouped};

/// What a local is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    /// The whole `(value, setter)` pair.
    State,
    Setter,
    Writer,
    Other,
}

#[derive(Default)]
pub(super) struct Bindings(Vec<(Ident, Held)>);

impl Bindings {
    pub(super) fn get(&self, name: &Ident) -> Option<Held> {
        self.0.iter().rev().find(|(ident, _)| ident == name).map(|(_, held)| *held)
    }

    pub(super) fn depth(&self) -> usize {
        self.0.len()
    }

    pub(super) fn leave(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub(super) fn bind_name(&mut self, name: &Ident) {
        self.0.push((name.clone(), Held::Other));
    }

    pub(super) fn bind(&mut self, pattern: &Pat, held: Held) {
        match pattern {
            Pat::Type(typed) => self.bind(&typed.pat, held),
            Pat::Ident(PatIdent { ident, subpat: None, .. }) => self.0.push((ident.clone(), held)),
            Pat::Tuple(pair) if held == Held::State && pair.elems.len() == 2 => {
                self.bind(&pair.elems[0], Held::Other);
                self.bind(&pair.elems[1], Held::Setter);
            }
            _ => self.visit_pat(pattern),
        }
    }

    /// What `expr` evaluates to, as far as the source shows.
    pub(super) fn held_by(&self, expr: &Expr) -> Held {
        match ungrouped(expr) {
            Expr::Path(path) => {
                path.path.get_ident().and_then(|name| self.get(name)).unwrap_or(Held::Other)
            }
            Expr::Field(field) => match (self.held_by(&field.base), &field.member) {
                (Held::State, Member::Unnamed(member)) if member.index == 1 => Held::Setter,
                _ => Held::Other,
            },
            Expr::Call(call) => {
                match hook_segment(call, self).map(|last| Hook::named(&last.ident.to_string())) {
                    Some(Hook::State) => Held::State,
                    Some(Hook::DataWriter) => Held::Writer,
                    _ => Held::Other,
                }
            }
            _ => Held::Other,
        }
    }
}

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        self.bind_name(&pattern.ident);
        syn::visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr(&mut self, _: &Expr) {}
}
