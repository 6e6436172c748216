//! What the rules need to know about one hook call.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{
    Attribute, Expr, ExprCall, ExprLit, GenericArgument, Lit, LitStr, PathArguments, PathSegment,
    Type,
};

use super::bindings::Bindings;
use crate::parse::has_part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hook {
    Model,
    Tool,
    State,
    DataWriter,
    InitialData,
    Sandbox,
    Skill,
    Subagent,
    /// A built-in hook whose only rule is that subagents do not have it.
    RootOnly,
    /// A built-in hook that no rule is about.
    Plain,
    Custom,
}

impl Hook {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "use_model" => Self::Model,
            "use_tool" => Self::Tool,
            "use_persistent_state" => Self::State,
            "use_data_writer" => Self::DataWriter,
            "use_initial_data" => Self::InitialData,
            "use_sandbox" => Self::Sandbox,
            "use_skill" => Self::Skill,
            "use_subagent" => Self::Subagent,
            "use_dispatch_message"
            | "use_mcp_connection"
            | "use_agent_start"
            | "use_agent_finish"
            | "use_response_start"
            | "use_response_finish" => Self::RootOnly,
            "use_instruction" | "use_delivery" | "use_conversation_id" | "use_context" => {
                Self::Plain
            }
            _ => Self::Custom,
        }
    }
}

/// Where in the body a call stands.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(crate) struct Place {
    pub(crate) in_loop: bool,
    pub(crate) in_branch: bool,
    /// Under `#[cfg]` or inside an unknown macro, where nobody can tell whether it runs.
    pub(crate) uncertain: bool,
    /// Inside something that may put it in a closure.
    pub(crate) may_run_later: bool,
    pub(crate) cfgs: Vec<Attribute>,
}

/// What a call declares, where the source says so.
pub(crate) enum Name {
    Literal(LitStr),
    /// A constant, or `use_tool(path())`: the same source gives the same name.
    Source {
        path: String,
        span: Span,
    },
}

impl Name {
    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Literal(literal) => literal.span(),
            Self::Source { span, .. } => *span,
        }
    }

    /// The name as an error message quotes it, which also tells two names apart.
    pub(crate) fn quoted(&self) -> String {
        match self {
            Self::Literal(literal) => format!("{:?}", literal.value()),
            Self::Source { path, .. } => format!("`{path}`"),
        }
    }
}

pub(crate) struct HookCall {
    pub(crate) hook: Hook,
    pub(crate) function: String,
    pub(crate) span: Span,
    pub(crate) name: Option<Name>,
    pub(crate) turbofish: Option<Type>,
    pub(crate) place: Place,
}

impl HookCall {
    pub(super) fn new(
        segment: &PathSegment,
        call: &ExprCall,
        place: Place,
        bindings: &Bindings,
    ) -> Self {
        let function = segment.ident.to_string();
        let hook = Hook::named(&function);
        let name = call.args.first().and_then(|first| match hook {
            Hook::State | Hook::DataWriter => {
                literal(first).map(Name::Literal).or_else(|| constant(first))
            }
            Hook::Model => {
                literal(first).or_else(|| constructed("Model", first)).map(Name::Literal)
            }
            Hook::Tool => resource_name("Tool", first, bindings),
            Hook::Skill => resource_name("Skill", first, bindings),
            Hook::Subagent => resource_name("Subagent", first, bindings),
            _ => None,
        });
        let turbofish = match &segment.arguments {
            PathArguments::AngleBracketed(generics) => match generics.args.first() {
                Some(GenericArgument::Type(ty))
                    if !has_part(ty, |part| matches!(part, Type::Infer(_))) =>
                {
                    Some(ty.clone())
                }
                _ => None,
            },
            _ => None,
        };
        Self { hook, function, span: segment.ident.span(), name, turbofish, place }
    }
}

/// The last segment of a call's path, if the call is one of a hook.
pub(super) fn hook_segment<'a>(call: &'a ExprCall, bindings: &Bindings) -> Option<&'a PathSegment> {
    let Expr::Path(callee) = ungrouped(&call.func) else { return None };
    let mut segments = callee.path.segments.iter().rev();
    let last = segments.next()?;
    let is_ordinary = match segments.next() {
        Some(owner) => owner.ident.to_string().starts_with(char::is_uppercase),
        None => callee.path.leading_colon.is_none() && bindings.get(&last.ident).is_some(),
    };
    (callee.qself.is_none() && !is_ordinary && last.ident.to_string().starts_with("use_"))
        .then_some(last)
}

/// Looks through the invisible group that `macro_rules!` puts around a fragment.
pub(super) fn ungrouped(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

fn literal(expr: &Expr) -> Option<LitStr> {
    match ungrouped(expr) {
        Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) => Some(literal.clone()),
        _ => None,
    }
}

fn constant(expr: &Expr) -> Option<Name> {
    let Expr::Path(expr) = ungrouped(expr) else { return None };
    let last = &expr.path.segments.last()?.ident;
    (!last.to_string().contains(char::is_lowercase))
        .then(|| Name::Source { path: source_of(&expr.path), span: last.span() })
}

fn source_of(path: &syn::Path) -> String {
    path.to_token_stream().to_string().replace(' ', "")
}

/// The call at the start of a chain of options. An unknown method might return anything.
fn chain_start(expr: &Expr) -> Option<(&syn::Path, &ExprCall)> {
    const OPTIONS: [&str; 12] = [
        "timeout",
        "durable",
        "validate_output",
        "erase",
        "needs_approval",
        "model",
        "file",
        "thinking",
        "compaction",
        "temperature",
        "max_output_tokens",
        "fallback",
    ];
    match ungrouped(expr) {
        Expr::MethodCall(link) if OPTIONS.iter().any(|name| link.method == name) => {
            chain_start(&link.receiver)
        }
        Expr::Call(call) => match ungrouped(&call.func) {
            Expr::Path(callee) => Some((&callee.path, call)),
            _ => None,
        },
        _ => None,
    }
}

/// The literal in `Type::new("literal", ..)`.
fn constructed(ty: &str, expr: &Expr) -> Option<LitStr> {
    let (path, call) = chain_start(expr)?;
    let mut segments = path.segments.iter().rev();
    (segments.next()?.ident == "new" && segments.next()?.ident == ty)
        .then(|| literal(call.args.first()?))?
}

fn resource_name(ty: &str, expr: &Expr, bindings: &Bindings) -> Option<Name> {
    if let Some(literal) = constructed(ty, expr) {
        return Some(Name::Literal(literal));
    }
    let (path, call) = chain_start(expr)?;
    let is_local = path.get_ident().is_some_and(|ident| bindings.get(ident).is_some());
    let span = path.segments.last()?.ident.span();
    let path = format!("{}()", source_of(path));
    (call.args.is_empty() && !is_local).then_some(Name::Source { path, span })
}
