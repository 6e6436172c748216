//! Looks through a whole database for damage.

use super::Finding;
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Address, Seq};
use crate::store::{LogId, Store};

const LOGS_AT_A_TIME: usize = 256;
const MAX_PROBLEMS_OF_A_LOG: usize = 100;

pub(super) async fn verify(store: &dyn Store) -> Result<Vec<Finding>, Error> {
    let (mut found, mut after) = (Vec::new(), 0);
    while let logs @ [.., (_, last, _)] = &store.logs(after, LOGS_AT_A_TIME).await?[..] {
        after = last.row;
        for (address, log, head) in logs {
            let problems = problems(store, *log, *head).await?;
            // Commits are missing from a log that has just been deleted, too.
            if !problems.is_empty()
                && store
                    .logs(log.row - 1, 1)
                    .await?
                    .first()
                    .is_some_and(|(_, still, _)| still == log)
            {
                found.extend(
                    problems
                        .into_iter()
                        .map(|problem| Finding { address: address.clone(), problem }),
                );
            }
        }
    }
    name_roots(store, &mut found).await?;
    Ok(found)
}

async fn problems(store: &dyn Store, log: LogId, head: Seq) -> Result<Vec<String>, Error> {
    let (mut problems, mut after) = (Vec::new(), Seq::BEFORE_FIRST);
    let only_damage = |error: Error| {
        if error.kind() == ErrorKind::DatabaseCorrupt { Ok(error.to_string()) } else { Err(error) }
    };
    // After a page has failed, commits are read one by one to find each that is at fault.
    let mut reads_pages = true;
    while after < head && problems.len() < MAX_PROBLEMS_OF_A_LOG {
        match store.page(log, after, if reads_pages { head } else { after.next() }).await {
            Ok(page) => {
                for commit in page {
                    problems.extend(
                        store.files_of(log, &commit).await.err().map(only_damage).transpose()?,
                    );
                    after = commit.seq;
                }
            }
            Err(_) if reads_pages => reads_pages = false,
            // It may be a damaged number, and must not hide the other conversations' damage.
            Err(error) if error.kind() == ErrorKind::DatabaseTooNew => {
                problems.push(error.to_string());
                break;
            }
            Err(error) => {
                problems.push(only_damage(error)?);
                after = after.next();
            }
        }
    }
    let checkpoint = store.checkpoint(log).await?.map(|cached| ("checkpoint", cached));
    for (kind, cached) in
        store.bookmarks(log).await?.into_iter().map(|cached| ("bookmark", cached)).chain(checkpoint)
    {
        let seq = cached.seq.0;
        if cached.open(log.uid).is_none() {
            problems.push(format!(
                "the {kind} at commit {seq} is damaged; it is only a cache, and will be made again"
            ));
        }
    }
    Ok(problems)
}

/// A child's address has only its root's uid, which nobody knows a conversation by.
async fn name_roots(store: &dyn Store, found: &mut [Finding]) -> Result<(), Error> {
    let mut after = 0;
    while !found.is_empty()
        && let logs @ [.., (_, last, _)] = &store.logs(after, LOGS_AT_A_TIME).await?[..]
    {
        after = last.row;
        for (root, log, _) in logs {
            let children = Address::agent_of_children(log.uid);
            for damage in found.iter_mut().filter(|damage| *damage.address.agent == children) {
                *damage = Finding {
                    address: root.clone(),
                    problem: format!("in a subagent's log, {}", damage.problem),
                };
            }
        }
    }
    Ok(())
}
