//! What the rules need to know about one hook call.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{
    Attribute, Expr, ExprCall, ExprLit, GenericArgument, Lit, LitStr, PathArguments, PathSegment,
    Type,
};

use super::bindings::Bindings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hook {
    Model,
    Tool,
    State,
    DataWriter,
    InitialData,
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
            "use_instruction"
            | "use_delivery"
            | "use_conversation_id"
            | "use_context"
            | "use_dispatch_message"
            | "use_agent_start"
            | "use_agent_finish"
            | "use_response_start"
            | "use_response_finish" => Self::Plain,
            _ => Self::Custom,
        }
    }
}

/// Where in the body a call stands.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub(crate) in_loop: bool,
    pub(crate) in_branch: bool,
    /// Under `#[cfg]` or inside an unknown macro, where nobody can tell whether it runs.
    pub(crate) uncertain: bool,
    pub(crate) cfgs: Vec<Attribute>,
}

/// What a call declares, where the source says so.
pub(crate) enum Name {
    Literal(LitStr),
    /// `use_tool(path())`: the same function gives the same tool.
    Function {
        path: String,
        span: Span,
    },
}

impl Name {
    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Literal(literal) => literal.span(),
            Self::Function { span, .. } => *span,
        }
    }

    /// The name as an error message quotes it, which also tells two names apart.
    pub(crate) fn quoted(&self) -> String {
        match self {
            Self::Literal(literal) => format!("{:?}", literal.value()),
            Self::Function { path, .. } => format!("`{path}()`"),
        }
    }
}

pub(crate) struct HookCall {
    pub(crate) hook: Hook,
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
        let hook = Hook::named(&segment.ident.to_string());
        let name = call.args.first().and_then(|first| match hook {
            Hook::State | Hook::DataWriter => literal(first).map(Name::Literal),
            Hook::Model => {
                literal(first).or_else(|| constructed("Model", first)).map(Name::Literal)
            }
            Hook::Tool => tool_name(first, bindings),
            _ => None,
        });
        let turbofish = match &segment.arguments {
            PathArguments::AngleBracketed(generics) => match generics.args.first() {
                Some(GenericArgument::Type(ty)) if !matches!(ty, Type::Infer(_)) => {
                    Some(ty.clone())
                }
                _ => None,
            },
            _ => None,
        };
        Self { hook, span: segment.ident.span(), name, turbofish, place }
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

/// The call at the start of a chain of options. An unknown method might return anything.
fn chain_start(expr: &Expr) -> Option<(&syn::Path, &ExprCall)> {
    const OPTIONS: [&str; 9] = [
        "timeout",
        "durable",
        "validate_output",
        "erase",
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

fn tool_name(expr: &Expr, bindings: &Bindings) -> Option<Name> {
    if let Some(literal) = constructed("Tool", expr) {
        return Some(Name::Literal(literal));
    }
    let (path, call) = chain_start(expr)?;
    let is_local = path.get_ident().is_some_and(|ident| bindings.get(ident).is_some());
    let span = path.segments.last()?.ident.span();
    let path = path.to_token_stream().to_string().replace(' ', "");
    (call.args.is_empty() && !is_local).then_some(Name::Function { path, span })
}
