//! Finding where to ask for tokens, from the metadata of RFC 9728 and RFC 8414.

use reqwest::{Client, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::grant::{ClientAuthentication, Grant};
use super::web::{exchange, is_loopback, origin, secure_url};
use super::{Authority, ClientCredentials};

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct IssuerMetadata {
    issuer: String,
    token_endpoint: String,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// `challenge` is the `WWW-Authenticate` header of the server's refusal, or empty.
pub(super) async fn discover(
    http: &Client,
    server: &str,
    credentials: &ClientCredentials,
    challenge: &str,
) -> Result<Grant, String> {
    let server = Url::parse(server).map_err(|error| format!("its URL is invalid: {error}"))?;
    // The query is left out, since it can hold a key.
    let mut resource = origin(&server) + if server.path() == "/" { "" } else { server.path() };
    let mut scope = credentials.scopes.as_ref().map(|scopes| scopes.join(" "));
    let (token_url, authentications) = match &credentials.authority {
        Authority::TokenUrl(url) => (secure_url(url)?, ClientAuthentication::ALL.into()),
        Authority::Issuer(issuer) => token_endpoint(http, issuer).await?,
        Authority::NamedByServer => {
            let metadata = resource_metadata(http, &server, challenge).await?;
            let issuer = metadata.authorization_servers.first();
            let issuer = issuer.ok_or("its metadata names no authorization server")?;
            url_named_by(&server, issuer)?;
            resource = metadata.resource;
            scope = scope
                .or_else(|| bearer_parameter(challenge, "scope"))
                .or_else(|| Some(metadata.scopes_supported?.join(" ")));
            token_endpoint(http, issuer).await?
        }
    };
    let scope = scope.filter(|scope| !scope.is_empty());
    Ok(Grant { token_url, authentications, resource, scope })
}

async fn resource_metadata(
    http: &Client,
    server: &Url,
    challenge: &str,
) -> Result<ResourceMetadata, String> {
    let places = if let Some(url) = bearer_parameter(challenge, "resource_metadata") {
        vec![url_named_by(server, &url)?]
    } else {
        let root = format!("{}/.well-known/oauth-protected-resource", origin(server));
        vec![secure_url(&format!("{root}{}", path(server)))?, secure_url(&root)?]
    };
    let metadata: ResourceMetadata = first_document(http, places)
        .await?
        .ok_or("it has no protected resource metadata, so set `issuer` or `token_url`")?;
    // Otherwise a server could have a token for another server sent to it.
    let covers_server = Url::parse(&metadata.resource).is_ok_and(|resource| {
        resource.origin() == server.origin()
            && format!("{}/", path(server)).starts_with(&format!("{}/", path(&resource)))
    });
    if covers_server { Ok(metadata) } else { Err("its metadata is of another resource".into()) }
}

async fn token_endpoint(
    http: &Client,
    issuer: &str,
) -> Result<(Url, Vec<ClientAuthentication>), String> {
    let url = secure_url(issuer)?;
    let (origin, path) = (origin(&url), path(&url));
    let places = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let places = places.iter().map(|place| secure_url(place)).collect::<Result<_, _>>()?;
    let metadata: IssuerMetadata = first_document(http, places)
        .await?
        .ok_or_else(|| format!("{origin} has no authorization server metadata"))?;
    // Parsed, so that a slash after a bare host makes no difference.
    if Url::parse(&metadata.issuer).as_ref() != Ok(&url) {
        return Err(format!("the metadata at {origin} is of another issuer"));
    }
    let mut authentications = Vec::from(ClientAuthentication::ALL);
    if let Some(supported) = metadata.token_endpoint_auth_methods_supported {
        authentications.retain(|method| supported.iter().any(|name| name == method.name()));
    }
    Ok((url_named_by(&url, &metadata.token_endpoint)?, authentications))
}

async fn first_document<T: DeserializeOwned>(
    http: &Client,
    mut places: Vec<Url>,
) -> Result<Option<T>, String> {
    places.dedup();
    for place in places {
        let (status, body) = exchange(http.get(place)).await?;
        // Some sites answer every unknown path with a web page.
        if status.is_success()
            && let Ok(document) = serde_json::from_slice(&body)
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

/// The exception from HTTPS is for development, so a remote server cannot invoke it.
fn url_named_by(sender: &Url, text: &str) -> Result<Url, String> {
    let url = secure_url(text)?;
    if is_loopback(&url) && !is_loopback(sender) {
        return Err(format!("{} points to this machine for OAuth", origin(sender)));
    }
    Ok(url)
}

fn path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

pub(in crate::mcp) fn bearer_parameter(header: &str, name: &str) -> Option<String> {
    let bearer = http_auth::ChallengeParser::new(header)
        .map_while(Result::ok)
        .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    let (_, value) = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_server_may_name_a_local_url_and_nobody_a_remote_one_without_https() {
        let [local, remote] =
            ["http://localhost/mcp", "https://mcp.example"].map(|url| Url::parse(url).unwrap());
        for (url, allowed) in [
            ("https://auth.example", [true, true]),
            ("http://127.0.0.1:8080", [true, false]),
            ("https://[::1]", [true, false]),
            ("http://auth.example", [false, false]),
            ("http://localhost.example", [false, false]),
            ("/token", [false, false]),
        ] {
            assert_eq!([&local, &remote].map(|by| url_named_by(by, url).is_ok()), allowed, "{url}");
        }
    }
}
