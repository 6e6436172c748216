//! The stdio transport: one client, and a message on each line.

use std::io;

use axum::http::Request;
use axum::http::request::Parts;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, serve_server};
use tokio::io::{AsyncRead, AsyncWrite};
use uuid::Uuid;

use super::handler::{Arrival, Connection, Handler, Handover};
use super::open_calls::{CallId, OpenCalls};
use super::toolbox::Toolbox;

pub(super) async fn serve(
    toolbox: Toolbox,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    let lines = AsyncRwTransport::new_server(input, output)
        .with_max_line_length(toolbox.max_message_bytes().max(1));
    let transport = Noting { lines, open_calls: OpenCalls::default() };
    match serve_server(Handler(toolbox.into()), transport).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Notes calls and cancellations in the order of their lines. To a handler, rmcp signals a cancellation and the
/// input's end alike, and only the first may abort.
struct Noting<T> {
    lines: T,
    open_calls: OpenCalls,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Noting<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message = self.lines.receive().await?;
        let mut caller = without_headers();
        match &message {
            ClientJsonRpcMessage::Request(request)
                if matches!(request.request, ClientRequest::CallToolRequest(_)) =>
            {
                let open = self.open_calls.open(call_id(&request.id));
                let arrival = Arrival { open, permit: None, connection: Connection::Stdio };
                caller.extensions.insert(Handover::of(arrival));
            }
            ClientJsonRpcMessage::Notification(sent) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(request) = &cancelled.params.request_id
                {
                    self.open_calls.cancel(&call_id(request), without_headers());
                }
            }
            _ => {}
        }
        message.insert_extension(caller);
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        self.lines.close()
    }
}

fn without_headers() -> Parts {
    Request::new(()).into_parts().0
}

fn call_id(request: &RequestId) -> CallId {
    CallId { client: Uuid::nil(), request: request.clone() }
}
