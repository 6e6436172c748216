//! A protected MCP server and its authorization server, which holds clients to RFC 6749 and 8707.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::Engine;
use pothook::McpConnection;
use pothook::mcp::ClientCredentials;
use serde_json::{Value, json};

use crate::mcp::mock::{handshake, result, serve, tools};

/// Both break unless they are encoded as the RFC says.
pub const ID: &str = "agent:1";
pub const SECRET: &str = "hush+hush &%41=é";

pub const RESOURCE_METADATA: &str = "/metadata";
pub const ISSUER_METADATA: &str = "/.well-known/oauth-authorization-server/tenant";

#[derive(Default)]
pub struct State {
    /// What is served to a GET, by path.
    pub documents: HashMap<String, Value>,
    pub challenge: Option<String>,
    /// The one way in which the client is registered to authenticate.
    pub authentication: &'static str,
    pub resource: String,
    pub expires_in: Value,
    /// Replaces the token endpoint's answer to a valid request.
    pub token_answer: Option<(StatusCode, Value)>,
    /// Answers each call in place of running it, and quotes its token.
    pub call_status: Option<StatusCode>,
    pub valid_tokens: Vec<String>,

    pub fetched: Vec<String>,
    pub token_requests: usize,
    /// The scope of each token that was issued.
    pub issued: Vec<Option<String>>,
    pub refusals: usize,
    pub calls_received: usize,
    pub calls_run: usize,
}

pub struct Servers {
    pub mcp: String,
    pub issuer: String,
    state: Arc<Mutex<State>>,
}

impl Servers {
    pub async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let mut state = shared.lock().unwrap();
            match (method, uri.path()) {
                (Method::POST, "/token") => state.token(&uri, &headers, &body),
                (Method::POST, "/mcp") => {
                    state.mcp(&headers, &serde_json::from_str(&body).unwrap())
                }
                (_, path) => state.document(path, &headers),
            }
        };
        let mcp = serve(Router::new().fallback(answer.clone())).await;
        let login = serve(Router::new().fallback(answer)).await;
        let (issuer, resource) = (format!("{login}/tenant"), format!("{mcp}/mcp"));
        let of_resource = json!({ "resource": resource, "authorization_servers": [issuer], "scopes_supported": ["read", "write"] });
        let of_issuer = json!({ "issuer": issuer, "token_endpoint": format!("{login}/token") });
        *state.lock().unwrap() = State {
            documents: [
                (RESOURCE_METADATA.into(), of_resource),
                (ISSUER_METADATA.into(), of_issuer),
            ]
            .into(),
            challenge: Some(format!(
                r#"Basic realm="a, scope=b", Bearer resource_metadata="{mcp}/metadata", scope="read""#
            )),
            authentication: "client_secret_basic",
            resource,
            expires_in: 3600.into(),
            ..State::default()
        };
        Self { mcp, issuer, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn publish(&self, document: &str, field: &str, value: Value) {
        self.state().documents.get_mut(document).unwrap()[field] = value;
    }

    pub fn token_url(&self) -> String {
        self.issuer.replace("/tenant", "/token")
    }

    pub fn connect(&self, credentials: ClientCredentials) -> McpConnection {
        McpConnection::http("s", format!("{}/mcp?key=hush", self.mcp))
            .client_credentials(credentials)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap())
}

fn basic_credentials(header: &str) -> Option<[String; 2]> {
    let pair = base64::prelude::BASE64_STANDARD.decode(header.strip_prefix("Basic ")?).ok()?;
    let (id, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
    let decode = |text: &str| Some(form_urlencoded::parse(text.as_bytes()).next()?.0.into_owned());
    Some([decode(id)?, decode(secret)?])
}

impl State {
    fn document(&mut self, path: &str, headers: &HeaderMap) -> Response {
        assert_eq!(header(headers, "authorization"), None);
        self.fetched.push(path.into());
        let document = self.documents.get(path).cloned();
        document.map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
    }

    fn token(&mut self, uri: &Uri, headers: &HeaderMap, body: &str) -> Response {
        self.token_requests += 1;
        let pairs = form_urlencoded::parse(body.as_bytes());
        let form: HashMap<String, String> = pairs.into_owned().collect();
        let field = |name: &str| form.get(name).map(String::as_str);
        let authorization = header(headers, "authorization");
        let client = match self.authentication {
            "client_secret_basic" => authorization.and_then(basic_credentials),
            _ => field("client_id").zip(field("client_secret")).map(|(a, b)| [a.into(), b.into()]),
        };
        let is_scope = |scope| ["read", "write"].contains(&scope);
        let error = if header(headers, "content-type") != Some("application/x-www-form-urlencoded")
            || uri.query().is_some()
            || form.len() != pairs.count()
            || (authorization.is_some() && field("client_secret").is_some())
        {
            "invalid_request"
        } else if client.is_none_or(|client| client != [ID, SECRET]) {
            "invalid_client"
        } else if field("grant_type") != Some("client_credentials") {
            "unsupported_grant_type"
        } else if field("resource") != Some(&self.resource) {
            "invalid_target"
        } else if field("scope").is_some_and(|scope| !scope.split(' ').all(is_scope)) {
            "invalid_scope"
        } else {
            return self.issue(field("scope"));
        };
        let is_unauthorized = error == "invalid_client" && authorization.is_some();
        let status =
            if is_unauthorized { StatusCode::UNAUTHORIZED } else { StatusCode::BAD_REQUEST };
        let quoted = format!("{body} {authorization:?}");
        (status, Json(json!({ "error": error, "error_description": quoted }))).into_response()
    }

    fn issue(&mut self, scope: Option<&str>) -> Response {
        if let Some((status, answer)) = self.token_answer.clone() {
            return (status, [("location", "/elsewhere")], Json(answer)).into_response();
        }
        self.issued.push(scope.map(Into::into));
        let token = format!("hush-{}", self.issued.len());
        self.valid_tokens.push(token.clone());
        Json(
            json!({ "access_token": token, "token_type": "bearer", "expires_in": self.expires_in }),
        )
        .into_response()
    }

    fn mcp(&mut self, headers: &HeaderMap, request: &Value) -> Response {
        let token =
            header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let is_call = request["method"] == "tools/call";
        self.calls_received += usize::from(is_call);
        let is_valid = self.valid_tokens.iter().any(|valid| Some(&**valid) == token);
        let status = if is_valid {
            self.call_status.filter(|_| is_call)
        } else {
            Some(StatusCode::UNAUTHORIZED)
        };
        if let Some(status) = status {
            self.refusals += 1;
            let challenge = self.challenge.clone().map(|value| [("www-authenticate", value)]);
            return (status, challenge, format!("not with {token:?}")).into_response();
        }
        self.calls_run += usize::from(is_call);
        let answer = match request["method"].as_str().unwrap() {
            "tools/list" => tools(&["pay"]),
            "tools/call" => json!({ "content": [{ "type": "text", "text": "Paid." }] }),
            "prompts/list" => json!({ "prompts": [] }),
            _ => return handshake(request, &["tools", "prompts"]),
        };
        result(request, &answer)
    }
}
