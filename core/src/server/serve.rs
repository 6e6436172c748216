//! Runs a router as a server should: with timeouts, probes, and an end that no client can put off.

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::ConnectInfo;
use axum::http::{Request, StatusCode};
use axum::routing::get;
use axum::serve::Listener;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::signals::{Interrupts, termination};
use crate::Runtime;

const HEALTH: &str = "/healthz";
const READINESS: &str = "/readyz";
/// For the last answers to go out, once the runtime has stopped.
const DRAIN: Duration = Duration::from_secs(1);
const READINESS_PATIENCE: Duration = Duration::from_secs(2);
/// What each KiB of a body adds to its time.
const TIME_PER_KIB: Duration = Duration::from_millis(250);

/// Serves `router` until SIGTERM or Ctrl-C, and then [shuts the runtime down](Runtime::shutdown). Await it.
///
/// No client can put its end off past the runtime's [grace](crate::RuntimeBuilder::shutdown_grace). It answers
/// `GET /healthz` while it runs, and `GET /readyz` while the runtime takes messages and its database answers.
///
/// ```no_run
/// # async fn example(runtime: pothook::Runtime, app: axum::Router) -> std::io::Result<()> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
/// pothook::server::serve(listener, app, &runtime).await
/// # }
/// ```
pub fn serve(listener: TcpListener, router: Router, runtime: &Runtime) -> Serve {
    Serve {
        listener,
        router,
        runtime: runtime.clone(),
        request_timeout: Duration::from_secs(30),
        stop: None,
    }
}

/// A server that [`serve`] has set up.
#[must_use = "nothing is served until this is awaited"]
pub struct Serve {
    listener: TcpListener,
    router: Router,
    runtime: Runtime,
    request_timeout: Duration,
    stop: Option<BoxFuture<'static, ()>>,
}

impl Serve {
    /// Stops when `stop` completes, and listens for no signal.
    pub fn until(self, stop: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { stop: Some(Box::pin(stop)), ..self }
    }

    /// Sets how long a connection may take over its next request's headers, or be silent in a body, by default 30 seconds.
    pub fn request_timeout(self, time: Duration) -> Self {
        Self { request_timeout: time.min(Duration::from_hours(24)), ..self }
    }

    async fn run(self) -> io::Result<()> {
        let Self { mut listener, router, runtime, request_timeout, stop } = self;
        let stop = stop.map_or_else(signal, Ok)?;
        let server = Connections {
            // `with_state` builds the routes once, and not for each request.
            router: router.with_state(()),
            probes: probes(runtime.clone()),
            request_timeout,
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            cut_off: CancellationToken::new(),
        };
        let _cut_off = server.cut_off.clone().drop_guard();
        // Readers and probes are still answered while the last steps end.
        let mut stopped = pin!(async {
            stop.await;
            let began = Instant::now();
            runtime.shutdown().await;
            runtime.shutdown_grace().saturating_sub(began.elapsed())
        });
        let grace_left = loop {
            tokio::select! {
                left = &mut stopped => break left,
                (stream, peer) = Listener::accept(&mut listener) => server.open(stream, peer),
            }
        };
        drop(listener);
        server.draining.cancel();
        server.tasks.close();
        let _ = timeout(grace_left.min(DRAIN), server.tasks.wait()).await;
        Ok(())
    }
}

fn signal() -> io::Result<BoxFuture<'static, ()>> {
    let (mut interrupts, terminated) = (Interrupts::listen()?, termination()?);
    Ok(Box::pin(async move {
        tokio::select! {
            () = interrupts.next() => {}
            () = terminated => {}
        }
    }))
}

fn probes(runtime: Runtime) -> Router {
    let ready = async move || match timeout(READINESS_PATIENCE, runtime.check_ready()).await {
        Ok(Ok(())) => (StatusCode::OK, "ready"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "not ready"),
    };
    Router::new().route(HEALTH, get("ok")).route(READINESS, get(ready)).with_state(())
}

struct Connections {
    router: Router,
    probes: Router,
    request_timeout: Duration,
    tasks: TaskTracker,
    /// Each ends after its current answer.
    draining: CancellationToken,
    cut_off: CancellationToken,
}

impl Connections {
    fn open(&self, stream: TcpStream, peer: SocketAddr) {
        let _ = stream.set_nodelay(true);
        let [router, probes] =
            [&self.router, &self.probes].map(Router::clone).map(TowerToHyperService::new);
        let patience = self.request_timeout;
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let chosen =
                if [HEALTH, READINESS].contains(&request.uri().path()) { &probes } else { &router };
            chosen.call(request.map(|body| in_time(Body::new(body), patience)))
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        let draining = self.draining.clone();
        self.tasks.spawn(self.cut_off.clone().run_until_cancelled_owned(async move {
            let mut connection = pin!(connection);
            if draining.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }));
    }
}

/// A body that fails with [`Elapsed`](tokio::time::error::Elapsed) when it falls silent, or only trickles.
fn in_time(body: Body, patience: Duration) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let chunks = stream::try_unfold(
        (body.into_data_stream(), None),
        move |(mut chunks, deadline)| async move {
            let deadline: Instant = Option::unwrap_or(deadline, Instant::now() + patience);
            let Some(chunk) = timeout_at(deadline, chunks.next()).await?.transpose()? else {
                return Ok::<_, axum::BoxError>(None);
            };
            let earned =
                TIME_PER_KIB.saturating_mul(chunk.len().try_into().unwrap_or(u32::MAX)) / 1024;
            let deadline = (deadline + earned).min(Instant::now() + patience);
            Ok(Some((chunk, (chunks, Some(deadline)))))
        },
    );
    Body::from_stream(chunks)
}

impl IntoFuture for Serve {
    type Output = io::Result<()>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl fmt::Debug for Serve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve").field("listener", &self.listener).finish_non_exhaustive()
    }
}
