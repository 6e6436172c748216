//! The routes, and those that need no module of their own.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::json;
use tower::util::MapResponseLayer;

use super::guard::path_parameter;
use super::problem::Problem;
use super::query::Read;
use super::{Action, AgentRouter, Opening, history, send, updates, waits, wire};
use crate::runtime::Reader;

pub(super) type Service = State<Arc<AgentRouter>>;

pub(super) fn router<S: Clone + Send + Sync + 'static>(service: Arc<AgentRouter>) -> Router<S> {
    // A route that is not asked for is not there, so it cannot clash with one of the application's.
    let optional = service.openings.iter().fold(Router::new(), |router, opening| match opening {
        Opening::Signals | Opening::AnswerSchemas | Opening::ClientTools => router,
        Opening::Decisions => router
            .route("/{pothook_conversation}/approvals", any(waits::list_approvals))
            .route("/{pothook_conversation}/approvals/{pothook_wait}", any(waits::decide)),
        Opening::Answers => router
            .route("/{pothook_conversation}/calls", any(waits::list_calls))
            .route("/{pothook_conversation}/calls/{pothook_wait}", any(waits::answer)),
        Opening::Subagents => {
            router.route("/{pothook_conversation}/tasks/{*pothook_calls}", any(task))
        }
    });
    optional
        .route("/{pothook_conversation}", any(conversation))
        .route("/{pothook_conversation}/abort", any(abort))
        .route("/{pothook_conversation}/attachments/{pothook_attachment}", any(attachment))
        .route_layer(MapResponseLayer::new(|mut response: Response| {
            response
                .headers_mut()
                .insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            response
        }))
        .with_state(service)
}

async fn conversation(State(service): Service, request: Request) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let action = match parts.method {
        Method::POST => Action::Send,
        Method::GET | Method::HEAD => Action::Read,
        _ => return Err(Problem::method_not_allowed("GET, HEAD, POST")),
    };
    let granted = service.guard_path(&mut parts, action).await?;
    match parts.method {
        Method::POST => send::admit(&service, granted, &parts, body).await,
        _ => read(granted.reader(), &parts).await,
    }
}

async fn read(
    opening: impl Future<Output = Result<Reader, Problem>>,
    parts: &Parts,
) -> Result<Response, Problem> {
    if parts.method == Method::HEAD {
        return Ok(wire::json_at(Vec::new(), opening.await?.head(), true));
    }
    match Read::parse(&parts.uri)? {
        Read::History(window) => Box::pin(history::respond(&opening.await?, &window)).await,
        Read::Updates(query) => updates::respond(opening.await?, query).await,
    }
}

async fn task(State(service): Service, request: Request) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    if !matches!(parts.method, Method::GET | Method::HEAD) {
        return Err(Problem::method_not_allowed("GET, HEAD"));
    }
    let root = service.guard_path(&mut parts, Action::Read).await?.reader().await?;
    let calls = path_parameter(&mut parts, "pothook_calls").await?;
    read(subagent(root, &calls), &parts).await
}

/// `calls` is the id of one, or for a subagent's own subagent `FIRST/tasks/SECOND`.
async fn subagent(mut reader: Reader, calls: &str) -> Result<Reader, Problem> {
    let missing = || {
        Problem::new(
            StatusCode::NOT_FOUND,
            "stream_not_found",
            "no subagent has started in that tool call",
        )
    };
    for call in calls.split("/tasks/") {
        (_, reader) = reader.subagent_of(call).await?.ok_or_else(missing)?;
    }
    Ok(reader)
}

async fn abort(State(service): Service, request: Request) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    if parts.method != Method::POST {
        return Err(Problem::method_not_allowed("POST"));
    }
    let aborted = service.guard_path(&mut parts, Action::Abort).await?.chat.abort().await?;
    Ok(Json(json!({ "aborted": aborted })).into_response())
}

async fn attachment(State(service): Service, request: Request) -> Result<Response, Problem> {
    let (mut parts, _) = request.into_parts();
    if parts.method != Method::GET {
        return Err(Problem::method_not_allowed("GET"));
    }
    let granted = service.guard_path(&mut parts, Action::Read).await?;
    granted.attachment(&path_parameter(&mut parts, "pothook_attachment").await?).await
}
