//! Stands between one runtime and the server, to stall or cut its connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::Scratch;

#[derive(Clone, Copy, PartialEq)]
pub enum Line {
    Open,
    /// Bytes wait, as they do for a stopped process.
    Stalled,
    Down,
    /// The next statement with this text reaches the server, and its answer is lost.
    LosingAnswerTo(&'static str),
}

pub struct Relay {
    pub url: String,
    line: Arc<watch::Sender<Line>>,
}

impl Relay {
    pub async fn to(database: &Scratch) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut url = reqwest::Url::parse(&database.url()).unwrap();
        let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let line = Arc::new(watch::Sender::new(Line::Open));
        let relay = Self { url: format!("{url}?sslmode=disable"), line: line.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(
                    client,
                    TcpStream::connect(&server).await.unwrap(),
                    line.clone(),
                ));
            }
        });
        relay
    }

    pub fn set(&self, line: Line) {
        self.line.send_replace(line);
    }

    pub fn is_open(&self) -> bool {
        *self.line.borrow() == Line::Open
    }
}

async fn carry(
    mut client: TcpStream,
    mut server: TcpStream,
    line: Arc<watch::Sender<Line>>,
) -> Option<()> {
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let is_doomed = AtomicBool::new(false);
    let flowing = async || {
        line.subscribe().wait_for(|line| *line != Line::Stalled).await.ok().map(|line| *line)
    };
    let up = async {
        let mut bytes = Vec::new();
        while from_client.read_buf(&mut bytes).await.ok()? > 0 {
            if let Line::LosingAnswerTo(text) = flowing().await?
                && String::from_utf8_lossy(&bytes).contains(text)
            {
                is_doomed.store(true, Ordering::SeqCst);
                line.send_replace(Line::Open);
            }
            to_server.write_all(&bytes).await.ok()?;
            bytes = Vec::with_capacity(1 << 16);
        }
        None
    };
    let down = async {
        let mut bytes = Vec::new();
        while from_server.read_buf(&mut bytes).await.ok()? > 0 && !is_doomed.load(Ordering::SeqCst)
        {
            flowing().await?;
            to_client.write_all(&std::mem::take(&mut bytes)).await.ok()?;
        }
        None
    };
    let mut changes = line.subscribe();
    tokio::select! {
        biased;
        _ = async { changes.wait_for(|line| *line == Line::Down).await.is_ok() } => None,
        ended = up => ended,
        ended = down => ended,
    }
}
