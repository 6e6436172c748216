//! Tries today's agents on every stored conversation, and writes nothing.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::dry_render::DryRenderer;
use super::{Finding, Reader, Runtime};
use crate::agent::render::Render;
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::Address;
use crate::base::message::{Demand, Message};
use crate::conversation::{Fold, Phase, Record};

const LOGS_AT_A_TIME: usize = 256;

impl Runtime {
    /// Renders every stored conversation, and lists those whose agent is gone, whose state or initial data
    /// no longer fits, or whose waiting call has lost its tool. It writes nothing.
    ///
    /// A runtime that starts resumes work, so before a deploy use the command line's `check`, which only reads.
    pub async fn check(&self) -> Result<Vec<Finding>, Error> {
        let (mut misfits, mut after) = (Vec::new(), 0);
        while let logs @ [.., (_, last, _)] =
            &self.shared().store.logs(after, LOGS_AT_A_TIME).await?[..]
        {
            after = last.row;
            for (address, ..) in logs.iter().filter(|(address, ..)| !address.is_of_child()) {
                let problems = match problems(self, address).await {
                    Err(error) if is_the_conversations_own(&error) => vec![error.to_string()],
                    problems => problems?,
                };
                misfits.extend(
                    problems
                        .into_iter()
                        .map(|problem| Finding { address: address.clone(), problem }),
                );
            }
        }
        Ok(misfits)
    }
}

fn is_the_conversations_own(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Config
            | ErrorKind::Render
            | ErrorKind::DatabaseCorrupt
            | ErrorKind::DatabaseTooNew
    )
}

async fn problems(runtime: &Runtime, address: &Address) -> Result<Vec<String>, Error> {
    let (shared, Some(reader)) = (runtime.shared(), Reader::open(runtime, address).await?) else {
        return Ok(Vec::new());
    };
    let fold = reader.fold().await?;
    let renderer = shared.dry_renderer(address, fold.initial_data.clone())?;
    lost_tools(&renderer, &reader, fold, false).await
}

/// `has_sandbox` is whether a subagent's parent has one.
fn lost_tools<'a>(
    renderer: &'a DryRenderer,
    log: &'a Reader,
    fold: Fold,
    has_sandbox: bool,
) -> BoxFuture<'a, Result<Vec<String>, Error>> {
    Box::pin(async move {
        let delivery = match &fold.response {
            Some(response) => response.delivery.clone(),
            None => Arc::new(last_message(log).await?),
        };
        let mut render = renderer.render(delivery, fold.state.clone())?;
        render.equip(has_sandbox.then(Arc::default), &[])?;
        render.tool_definitions()?;
        let mut problems = open_calls(&render, &fold);
        let mut tasks: Vec<_> = fold
            .waits()
            .iter()
            .filter(|wait| wait.terms.nested.is_some())
            .map(|wait| &wait.holder.id)
            .collect();
        tasks.dedup();
        for task in tasks {
            let Some((name, child)) = log.subagent_of(task).await? else { continue };
            let Some(subagent) = render.subagents.iter().find(|subagent| subagent.name == name)
            else {
                problems.push(format!(
                    "a call waits in the subagent {name:?}, which is no longer declared"
                ));
                continue;
            };
            let (below, has_sandbox) = (
                renderer.of_subagent(subagent, &render.model),
                render.may_be_equipped_with("bash"),
            );
            let found = lost_tools(&below, &child, child.fold().await?, has_sandbox).await?;
            problems.extend(
                found.into_iter().map(|problem| format!("in the subagent {name:?}, {problem}")),
            );
        }
        Ok(problems)
    })
}

/// The whole batch waits with the calls that do.
fn open_calls(render: &Render, fold: &Fold) -> Vec<String> {
    let Some(Phase::Tools(batch)) = fold.response.as_ref().map(|response| &response.phase) else {
        return Vec::new();
    };
    let calls = batch
        .open_calls()
        .map(|(_, slot)| &slot.call)
        .filter(|call| fold.is_waiting() && call.defect.is_none());
    let problems = calls.filter_map(|call| match render.tool(&call.name) {
        Ok(tool) => tool
            .check_input(&call.input)
            .err()
            .filter(|_| fold.waits().iter().any(|wait| wait.holder.id == call.id))
            .map(|failure| format!("a waiting call now has {failure}")),
        Err(_) if render.may_be_equipped_with(&call.name) => None,
        Err(_) => fold
            .offer
            .as_ref()?
            .tools
            .iter()
            .any(|offered| offered.0 == call.name)
            .then(|| format!("a waiting call has lost its tool {:?}", call.name)),
    });
    problems.collect()
}

async fn last_message(reader: &Reader) -> Result<Message, Error> {
    let found = reader
        .find_last(|record| match record {
            Record::Admitted(message) if message.demand != Demand::Compaction => {
                Some(message.join(&[]))
            }
            _ => None,
        })
        .await?;
    Ok(found.unwrap_or_else(|| "Hello.".into()))
}
