//! The routes that list the calls that wait, and take decisions and answers.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::header::CACHE_CONTROL;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::guard::path_parameter;
use super::problem::Problem;
use super::routes::Service;
use super::{Action, AgentRouter, wire};
use crate::base::error::ErrorKind;
use crate::base::wait::Awaited;
use crate::runtime::{Conversation, Deciding};

/// A misspelt field must decide nothing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decided {
    approved: bool,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "the body must have either a `value`, or a text in `error`"
)]
enum Answered {
    Value {
        #[serde(deserialize_with = "Value::deserialize")]
        value: Value,
    },
    Error {
        error: String,
    },
}

/// The two kinds of call have the same accessors.
macro_rules! describe {
    ($call:expr) => {
        json!({
            "id": $call.id(),
            "submissionId": $call.receipt().submission_id(),
            "toolCallId": $call.call_id(),
            "toolName": $call.tool(),
            "input": $call.input(),
            "taskCallId": $call.task_call_id(),
            "subagent": $call.subagent_name(),
            "yieldsToMessages": $call.yields_to_messages(),
            "expiresAt": $call.expires_at().map(wire::time),
        })
    };
}

pub(super) async fn list_approvals(
    State(service): Service,
    request: Request,
) -> Result<Response, Problem> {
    let approvals = awaited(&service, request, Action::Decide).await?.approvals;
    Ok(listing("approvals", approvals.iter().map(|approval| describe!(approval)).collect()))
}

pub(super) async fn list_calls(
    State(service): Service,
    request: Request,
) -> Result<Response, Problem> {
    let calls = awaited(&service, request, Action::Answer).await?.calls;
    let described = calls.iter().map(|call| {
        let mut described = describe!(call);
        described["answerSchema"] = call.answer_schema().clone();
        described
    });
    Ok(listing("calls", described.collect()))
}

pub(super) async fn decide(State(service): Service, request: Request) -> Result<Response, Problem> {
    resolve(&service, request, Action::Decide, |chat, id, Decided { approved, reason }| {
        if approved {
            chat.approve(id)
        } else {
            chat.deny(id, reason.as_deref().unwrap_or("No reason was given."))
        }
    })
    .await
}

pub(super) async fn answer(State(service): Service, request: Request) -> Result<Response, Problem> {
    resolve(&service, request, Action::Answer, |chat, id, answered| match answered {
        Answered::Value { value } => chat.answer(id, value),
        Answered::Error { error } => chat.decline(id, error),
    })
    .await
}

async fn awaited(
    service: &AgentRouter,
    request: Request,
    action: Action,
) -> Result<Awaited, Problem> {
    let (mut parts, _) = request.into_parts();
    if parts.method != Method::GET {
        return Err(Problem::method_not_allowed("GET"));
    }
    Ok(service.guard_path(&mut parts, action).await?.chat.awaited().await?)
}

fn listing(name: &str, items: Value) -> Response {
    ([(CACHE_CONTROL, "no-store")], Json(Value::from_iter([(name, items)]))).into_response()
}

async fn resolve<Body: DeserializeOwned>(
    service: &AgentRouter,
    request: Request,
    action: Action,
    resolution: impl FnOnce(&Conversation, String, Body) -> Deciding,
) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    if parts.method != Method::POST {
        return Err(Problem::method_not_allowed("POST"));
    }
    let granted = service.guard_path(&mut parts, action).await?;
    let id = path_parameter(&mut parts, "pothook_wait").await?;
    let body = serde_path_to_error::deserialize(service.limits.read_json(&parts, body).await?)
        .map_err(|error| Problem::invalid(error.to_string()))?;
    granted.resolve(resolution(&granted.chat, id, body)).await.map_err(|error| {
        match error.kind() {
            ErrorKind::NotFound => {
                Problem::new(StatusCode::NOT_FOUND, "call_not_found", error.client_message())
            }
            ErrorKind::Conflict => {
                Problem::new(StatusCode::CONFLICT, "call_not_waiting", error.client_message())
            }
            _ => error.into(),
        }
    })?;
    Ok(Json(json!({})).into_response())
}
