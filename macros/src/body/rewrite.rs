//! The walk over a body. It stays out of closures, async blocks and nested items, which do not
//! run during the render: a hook left as written there is rejected by the compiler.

use proc_macro2::Span;
use quote::{ToTokens, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprCall, ExprMethodCall, Item, Lifetime, Local, PathArguments, Stmt};

use super::bindings::{Bindings, Held};
use super::call::{HookCall, Place, hook_segment, ungrouped};
use super::frame_ident;
use crate::errors::mistake;
use crate::flow::{Detour, DetourKind, Flow, Target};

#[derive(Default)]
pub(super) struct Rewriter {
    pub(super) bindings: Bindings,
    pub(super) calls: Vec<HookCall>,
    pub(super) detours: Vec<Detour>,
    /// The flow of the piece of code being walked, so far.
    pub(super) steps: Vec<Flow>,
    pub(super) place: Place,
    pub(super) is_half_typed: bool,
    /// What `break` and `continue` can leave, innermost last. A `Target` indexes it.
    pub(super) targets: Vec<Breakable>,
}

pub(super) struct Breakable {
    pub(super) label: Option<Lifetime>,
    pub(super) is_loop: bool,
}

impl Rewriter {
    pub(super) fn statements(&mut self, stmts: &mut [Stmt]) {
        let depth = self.bindings.depth();
        for stmt in stmts.iter() {
            if let Stmt::Item(Item::Fn(function)) = stmt
                && !function
                    .attrs
                    .iter()
                    .any(|attr| attr.path().segments.iter().any(|part| part.ident == "hook"))
            {
                self.bindings.bind_name(&function.sig.ident);
            }
        }
        for stmt in stmts {
            self.under_cfg(leading_cfgs(stmt), |this| match stmt {
                Stmt::Local(local) => this.local(local),
                Stmt::Item(_) => {}
                _ => visit_mut::visit_stmt_mut(this, stmt),
            });
        }
        self.bindings.leave(depth);
    }

    fn local(&mut self, local: &mut Local) {
        let mut held = Held::Other;
        if let Some(init) = &mut local.init {
            held = self.bindings.held_by(&init.expr);
            self.visit_expr_mut(&mut init.expr);
            if let Some((keyword, otherwise)) = &mut init.diverge {
                self.maybe(keyword.span, DetourKind::Branch, |this| {
                    this.visit_expr_mut(otherwise);
                    this.steps.push(Flow::Diverge);
                });
            }
        }
        self.bindings.bind(&local.pat, held);
    }

    /// Walks a piece of code, and returns its flow instead of adding it to the current one.
    pub(super) fn capture(&mut self, walk: impl FnOnce(&mut Self)) -> Flow {
        let (outer, place) = (std::mem::take(&mut self.steps), self.place.clone());
        walk(self);
        self.place = place;
        Flow::Sequence(std::mem::replace(&mut self.steps, outer))
    }

    pub(super) fn under_cfg(&mut self, cfgs: Vec<Attribute>, walk: impl FnOnce(&mut Self)) {
        if cfgs.is_empty() { walk(self) } else { self.uncertainly(cfgs, walk) }
    }

    /// Walks code that may or may not run, in such a way that no rule can rest on it.
    pub(super) fn uncertainly<T: Default>(
        &mut self,
        cfgs: Vec<Attribute>,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (first_call, depth) = (self.calls.len(), Target(self.targets.len()));
        let mut result = T::default();
        let flow = self.capture(|this| {
            this.place.uncertain = true;
            this.place.cfgs.extend(cfgs);
            result = walk(this);
        });
        self.steps.extend((first_call..self.calls.len()).map(Flow::Call));
        let leaves = |step: &Flow| match step {
            Flow::Break(target) | Flow::Continue(target) => *target < depth,
            other => matches!(other, Flow::Return(_) | Flow::Diverge),
        };
        if flow.any(&leaves) {
            self.steps.push(Flow::Diverge);
        }
        result
    }

    fn call(&mut self, call: &mut ExprCall) {
        let hook = hook_segment(call, &self.bindings)
            .map(|last| HookCall::new(last, call, self.place.clone(), &self.bindings));
        let ends_process = ends_process(call);
        visit_mut::visit_expr_call_mut(self, call);
        if let Some(hook) = hook {
            pass_frame(call, hook.span);
            self.steps.push(Flow::Call(self.calls.len()));
            self.calls.push(hook);
        } else if ends_process {
            self.steps.push(Flow::Diverge);
        }
    }

    fn write_during_render(&self, call: &ExprMethodCall) -> Option<syn::Error> {
        let method = &call.method;
        let (what, hook) = match self.bindings.held_by(&call.receiver) {
            Held::Setter if method == "set" || method == "update" => {
                ("setter", "use_persistent_state")
            }
            Held::Writer if method == "write" => ("writer", "use_data_writer"),
            _ => return None,
        };
        Some(mistake(
            method.span(),
            format!("the {what} from `{hook}` was called during a render"),
            format!(
                "a render only reads; call `{method}` inside a tool, or an event hook such as `use_agent_start`"
            ),
        ))
    }
}

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {}
            Expr::Call(call) => {
                let error = hook_segment(call, &self.bindings)
                    .and_then(|last| wrong_arity(&last.ident, call.args.len()));
                self.call(call);
                if let Some(error) = error.filter(|_| !self.place.uncertain) {
                    // The compiler's own error would count the hidden argument.
                    *expr = Expr::Verbatim(error.to_compile_error());
                }
            }
            Expr::MethodCall(call) => {
                let error = self.write_during_render(call).filter(|_| !self.place.may_run_later);
                visit_mut::visit_expr_method_call_mut(self, call);
                if let Some(error) = error {
                    // In place of the call, so that a `?` after it is no second error.
                    let (error, receiver, args) =
                        (error.to_compile_error(), &call.receiver, &call.args);
                    *expr = Expr::Verbatim(quote::quote!(({ let _ = (#receiver, #args); #error })));
                }
            }
            _ => self.control_flow(expr),
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.statements(&mut block.stmts);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.under_cfg(cfgs_among(&field.attrs), |this| this.visit_expr_mut(&mut field.expr));
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        self.invocation(invocation);
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
}

/// Turns `path::use_x::<T>(args)` into `<path::use_x>::call::<T>(frame, args)`.
pub(super) fn pass_frame(call: &mut ExprCall, span: Span) {
    let Expr::Path(callee) = ungrouped(&call.func) else { return };
    let mut twin = callee.path.clone();
    let generics = twin
        .segments
        .last_mut()
        .map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
    *call.func = Expr::Verbatim(quote_spanned!(span=> <#twin>::call #generics));
    let mut frame = frame_ident();
    frame.set_span(frame.span().located_at(span));
    call.args.insert(0, Expr::Verbatim(frame.into_token_stream()));
}

fn wrong_arity(hook: &syn::Ident, given: usize) -> Option<syn::Error> {
    let parameters: &[&str] = match hook.to_string().as_str() {
        "use_persistent_state" => &["key", "default"],
        "use_model" => &["model"],
        "use_tool" => &["tool"],
        "use_instruction" => &["text"],
        "use_data_writer" => &["name"],
        "use_initial_data" | "use_delivery" | "use_conversation_id" | "use_dispatch_message" => &[],
        _ => return None,
    };
    let headline =
        format!("`{hook}` takes {} argument(s), and was given {given}", parameters.len());
    (given != parameters.len()).then(|| {
        mistake(hook.span(), headline, format!("write `{hook}({})`", parameters.join(", ")))
    })
}

fn ends_process(call: &ExprCall) -> bool {
    let Expr::Path(callee) = ungrouped(&call.func) else { return false };
    callee.path.segments.last().is_some_and(|last| last.ident == "exit" || last.ident == "abort")
}

pub(super) fn cfgs_among(attrs: &[Attribute]) -> Vec<Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect()
}

/// Read from the tokens, because syn hangs a statement's attributes on any of forty node types.
fn leading_cfgs(stmt: &Stmt) -> Vec<Attribute> {
    let parser = |input: ParseStream<'_>| {
        let attrs = input.call(Attribute::parse_outer)?;
        input.parse::<proc_macro2::TokenStream>()?;
        Ok(cfgs_among(&attrs))
    };
    parser.parse2(stmt.to_token_stream()).unwrap_or_default()
}
