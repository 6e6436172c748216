//! The request for one token, of RFC 6749.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::ClientCredentials;
use super::web::{exchange, origin};

/// Only these are repeated from a refusal, whose other words could quote the secret.
const ERROR_CODES: [&str; 7] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
    "invalid_target",
];

/// Where and how to ask for a token.
pub(super) struct Grant {
    pub(super) token_url: Url,
    /// In the order to try them: metadata does not say which one a client is registered for.
    pub(super) authentications: Vec<ClientAuthentication>,
    pub(super) resource: String,
    pub(super) scope: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum ClientAuthentication {
    Header,
    Body,
}

pub(super) struct Issued {
    pub(super) token: SecretString,
    pub(super) lifetime: Option<Duration>,
}

impl ClientAuthentication {
    pub(super) const ALL: [Self; 2] = [Self::Header, Self::Body];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Header => "client_secret_basic",
            Self::Body => "client_secret_post",
        }
    }
}

impl Grant {
    pub(super) async fn ask(
        &mut self,
        http: &Client,
        credentials: &ClientCredentials,
    ) -> Result<Issued, String> {
        let endpoint = format!("the token endpoint at {}", origin(&self.token_url));
        let mut problem = "takes no client secret".to_owned();
        for (index, authentication) in self.authentications.clone().into_iter().enumerate() {
            let (status, body) = exchange(self.request(http, credentials, authentication)).await?;
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            if status.is_success() {
                self.authentications.swap(0, index);
                return read(&answer).ok_or_else(|| format!("{endpoint} gave no bearer token"));
            }
            let code = ERROR_CODES.into_iter().find(|code| answer["error"] == *code);
            let detail = code.map(|code| format!(" ({code})")).unwrap_or_default();
            problem = format!("answered HTTP {}{detail}", status.as_u16());
            let is_about_client = status == StatusCode::UNAUTHORIZED
                || matches!(code, Some("invalid_client" | "invalid_request"));
            if !is_about_client {
                break;
            }
        }
        Err(format!("{endpoint} {problem}"))
    }

    fn request(
        &self,
        http: &Client,
        credentials: &ClientCredentials,
        authentication: ClientAuthentication,
    ) -> RequestBuilder {
        let (id, secret) = (credentials.id.as_str(), credentials.secret.expose_secret());
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("grant_type", "client_credentials"), ("resource", &self.resource)]);
        form.extend_pairs(self.scope.iter().map(|scope| ("scope", scope)));
        let request = http.post(self.token_url.clone());
        let request = match authentication {
            ClientAuthentication::Header => {
                // Section 2.3.1 encodes both as in a form before they are joined.
                let [id, secret] = [id, secret].map(|text| {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
                });
                request.basic_auth(id, Some(secret))
            }
            ClientAuthentication::Body => {
                form.extend_pairs([("client_id", id), ("client_secret", secret)]);
                request
            }
        };
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.finish())
    }
}

fn read(answer: &Value) -> Option<Issued> {
    let token = answer["access_token"].as_str()?;
    let is_usable = answer["token_type"].as_str()?.eq_ignore_ascii_case("bearer")
        && !token.is_empty()
        && token.bytes().all(|byte| byte.is_ascii_graphic());
    // Some servers send the number as a string.
    let seconds = &answer["expires_in"];
    let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok());
    let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    is_usable.then(|| Issued { token: token.into(), lifetime })
}
