//! `mcp`: every agent as a tool, for the editor that has started this process.

use std::fs::File;
use std::io::{self, stdin, stdout};

use super::{App, Ending};
use crate::mcp_server::McpServer;
use crate::runtime::Duty;
use crate::server::{Access, AgentRouter};
use crate::{Agent, Failure, Runtime};

/// Stdin and stdout, kept for the protocol.
pub(super) struct Pipes {
    input: File,
    output: File,
}

impl Pipes {
    /// Whatever the application prints or logs to stdout from now on goes to stderr.
    #[cfg(unix)]
    pub(super) fn take() -> io::Result<Self> {
        use std::os::fd::AsFd;
        let input = stdin().as_fd().try_clone_to_owned()?.into();
        let output = stdout().as_fd().try_clone_to_owned()?.into();
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self { input, output })
    }

    #[cfg(windows)]
    pub(super) fn take() -> io::Result<Self> {
        use std::os::windows::io::AsHandle;
        let input = stdin().as_handle().try_clone_to_owned()?.into();
        Ok(Self { input, output: stdout().as_handle().try_clone_to_owned()?.into() })
    }
}

pub(super) fn server(runtime: &Runtime, agents: &[Agent]) -> McpServer {
    let open = |agent: &Agent| AgentRouter::new(runtime, agent.clone(), Access::open_to_all());
    agents.iter().map(open).fold(McpServer::new(), McpServer::agent)
}

pub(super) async fn serve(app: App, Pipes { input, output }: Pipes) -> Result<Ending, Failure> {
    let agents = app.agents().to_vec();
    let runtime = app.start(Duty::WhatIsAsked).await?;
    let (input, output) = (tokio::fs::File::from_std(input), tokio::fs::File::from_std(output));
    let served = server(&runtime, &agents).serve_stdio(input, output).await;
    runtime.shutdown().await;
    Ok(served.map(|()| Ending::Done)?)
}
