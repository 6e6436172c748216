//! A conversation with its children and files, outside any store: what exports, imports and forks move.

mod file;
mod room;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::command::Command;
use super::{Conversation, Reader, Runtime};
use crate::base::error::{Error, ErrorKind};
use crate::base::id_syntax::check_conversation_id;
use crate::base::ids::{Address, Seq, Uid};
use crate::conversation::{Agenda, Commit, Cuts, Fold, Record};
use crate::store::{Append, Fence, RootFence, Work};
use room::{MAX_BYTES, Room};

pub(crate) struct Archive {
    pub(crate) address: Address,
    pub(crate) root: Log,
    /// Each with its key.
    pub(crate) children: Vec<(String, Log)>,
}

pub(crate) struct Log {
    pub(crate) uid: Uid,
    pub(crate) commits: Vec<Commit>,
}

impl Log {
    async fn read(reader: &Reader, through: Seq, room: &mut Room) -> Result<Self, Error> {
        let (store, log, mut commits) = (reader.store(), reader.log(), Vec::new());
        while let after = commits.last().map_or(Seq::BEFORE_FIRST, |last: &Commit| last.seq)
            && after < through
        {
            for mut commit in store.page(log, after, through).await? {
                commit.fill_in(store.files_of(log, &commit).await?);
                room.take(&commit)?;
                commits.push(commit);
            }
        }
        Ok(Self { uid: log.uid, commits })
    }

    pub(crate) fn fold(&self, cuts: &Cuts) -> Fold {
        let mut fold = Fold::default();
        self.commits.iter().for_each(|commit| fold.apply_commit(commit, cuts));
        fold
    }

    /// The keys of the children that its own records name.
    fn children(&self) -> impl Iterator<Item = &String> {
        self.commits.iter().flat_map(|commit| &commit.records).filter_map(|record| match record {
            Record::ChildUsage { child, .. } => Some(child),
            _ => None,
        })
    }

    fn into_append(self, address: Address, root: Option<RootFence>) -> Append {
        let fold = root.is_none().then(|| self.fold(&Cuts::among(&self.commits)));
        let work = match &fold {
            Some(fold) if fold.is_waiting() => Work::Waiting,
            Some(fold) if fold.is_busy() => Work::ForAnotherReplica,
            _ => Work::None,
        };
        Append {
            address,
            uid: self.uid,
            log: None,
            fence: Fence::default(),
            next_fence: Fence::default(),
            root,
            commits: self.commits.into_iter().map(Arc::new).collect(),
            work,
            agenda: fold
                .map(|fold| fold.agenda().changes_since(Agenda::default()))
                .unwrap_or_default(),
            checkpoint: None,
            answers: Vec::new(),
        }
    }
}

impl Archive {
    pub(super) async fn read(
        address: &Address,
        reader: &Reader,
        through: Seq,
    ) -> Result<Self, Error> {
        Self::read_within(Room(MAX_BYTES), address, reader, through).await
    }

    /// Children are read after their root, so they are ahead of it at worst, as after a crash.
    async fn read_within(
        mut space: Room,
        address: &Address,
        reader: &Reader,
        through: Seq,
    ) -> Result<Self, Error> {
        let (root, mut children, mut before) =
            (Log::read(reader, through, &mut space).await?, Vec::new(), i64::MAX);
        let agent = Address::agent_of_children(root.uid);
        while let listed @ [.., last] = &reader.store().list(&agent, None, before, 256).await?[..] {
            before = last.row;
            for key in listed.iter().map(|listed| &listed.id) {
                if let Some(child) = reader.child(key).await? {
                    let log = Log::read(&child, child.first_head(), &mut space).await?;
                    children.push((key.clone(), log));
                }
            }
        }
        children.reverse();
        Ok(Self { address: address.clone(), root, children })
    }

    /// Drops the children that no log which stays has a record of.
    pub(super) fn prune(&mut self) {
        let mut named: std::collections::HashSet<_> = self.root.children().cloned().collect();
        // A child is older than its own children.
        self.children.retain(|(key, log)| {
            let is_named = named.contains(key);
            named.extend(log.children().filter(|_| is_named).cloned());
            is_named
        });
    }

    pub(super) async fn store(self, runtime: &Runtime) -> Result<Conversation, Error> {
        let (shared, Self { address, root, children }) = (runtime.shared(), self);
        runtime.check_open()?;
        shared.agent(&address.agent)?;
        check_conversation_id(&address.id)?;
        let fence = RootFence { address: address.clone(), uid: root.uid, fence: Fence::default() };
        let root = root.into_append(address.clone(), None);
        let has_work = root.work == Work::ForAnotherReplica;
        let children = children.into_iter().map(|(key, log)| {
            log.into_append(Address::of_child(fence.uid, &key), Some(fence.clone()))
        });
        if !shared.store.create_family([root].into_iter().chain(children).collect()).await? {
            return Err(Error::public(
                ErrorKind::AlreadyExists,
                format!("the {address} exists already"),
            ));
        }
        shared.store.agendas().news().notify_one();
        if has_work && shared.takes_up_work() {
            shared.wake(&address, Command::Resume);
        }
        Ok(Conversation::new(runtime.clone(), address))
    }
}

impl Conversation {
    /// All of it as one file of JSON lines, with its subagents and attachments. It holds prompts and state,
    /// so it is not for clients.
    ///
    /// [`Runtime::import`] reads it into either store, and [`testing::replay`](crate::testing::replay) makes a test of it.
    pub async fn export(&self) -> Result<Vec<u8>, Error> {
        let reader = self.reader().await?.ok_or_else(|| self.missing())?;
        Archive::read(&self.address, &reader, reader.first_head()).await?.to_file()
    }

    pub(super) fn missing(&self) -> Error {
        Error::public(
            ErrorKind::NotFound,
            format!("the {} has not had a message yet", self.address),
        )
    }
}

impl Runtime {
    /// Creates the conversation that an [export](Conversation::export) holds, under its own agent and id. Its
    /// unfinished work, timers and letters go on here, so stop them where it came from.
    ///
    /// A damaged file gets [`InvalidInput`](ErrorKind::InvalidInput), and nothing of it is stored.
    pub async fn import(&self, file: impl AsRef<[u8]>) -> Result<Conversation, Error> {
        let archive = Archive::from_file(file.as_ref());
        archive?.store(self).await
    }
}
