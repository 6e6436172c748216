//! An archive as a file of JSON lines. docs/changing-an-agent.md describes it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::room::{MAX_BYTES, too_large};
use super::{Archive, Log};
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Address, Seq, Uid};
use crate::base::time::Timestamp;
use crate::conversation::{Commit, NEWEST_FORMAT, Record, format_of, read_records};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    PothookExport {
        version: u32,
    },
    Conversation {
        agent: String,
        id: String,
        uid: Uid,
    },
    Child {
        key: String,
        uid: Uid,
    },
    Commit {
        seq: Seq,
        at: Timestamp,
        format: u32,
        records: Box<RawValue>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<String>,
    },
    End {
        sha256: String,
    },
}

/// Of the lines without their ends, so that it holds however those were saved.
fn checksum<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let hash = lines
        .into_iter()
        .fold(Sha256::new(), |hash, line| hash.chain_update(line).chain_update("\n"));
    STANDARD.encode(hash.finalize())
}

fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the export is damaged: {problem}"))
}

fn too_new() -> Error {
    Error::new(
        ErrorKind::DatabaseTooNew,
        "a later version of pothook wrote the export; upgrade pothook",
    )
}

impl Archive {
    pub(super) fn to_file(&self) -> Result<Vec<u8>, Error> {
        let unwritable =
            |error: serde_json::Error| Error::new(ErrorKind::Database, error.to_string());
        let write = |text: &mut String, line: &Line| {
            text.extend([serde_json::to_string(line).map_err(unwritable)?.as_str(), "\n"]);
            if text.len() > MAX_BYTES { Err(too_large()) } else { Ok(()) }
        };
        let root = Line::Conversation {
            agent: self.address.agent.to_string(),
            id: self.address.id.to_string(),
            uid: self.root.uid,
        };
        let children = self
            .children
            .iter()
            .map(|(key, log)| (Line::Child { key: key.clone(), uid: log.uid }, log));
        let mut text = String::new();
        write(&mut text, &Line::PothookExport { version: VERSION })?;
        for (heading, log) in [(root, &self.root)].into_iter().chain(children) {
            write(&mut text, &heading)?;
            for Commit { seq, at, records, files } in &log.commits {
                let (format, files) =
                    (format_of(records), files.iter().map(|file| STANDARD.encode(file)).collect());
                let records = serde_json::value::to_raw_value(records).map_err(unwritable)?;
                write(&mut text, &Line::Commit { seq: *seq, at: *at, format, records, files })?;
            }
        }
        let sha256 = checksum(text.lines());
        write(&mut text, &Line::End { sha256 })?;
        Ok(text.into_bytes())
    }

    pub(crate) fn from_file(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(too_large());
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let mut lines: Vec<_> =
            text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty()).collect();
        let parse = |(line, number): &(&str, usize)| {
            serde_json::from_str(line)
                .map_err(|error| damaged(format_args!("line {number}: {error}")))
        };
        match lines.first().map(parse) {
            Some(Ok(Line::PothookExport { version: VERSION })) => {}
            Some(Ok(Line::PothookExport { version })) if version > VERSION => return Err(too_new()),
            _ => {
                return Err(Error::invalid(
                    "the file is no export of a conversation: its first line does not say so",
                ));
            }
        }
        let Some(Ok(Line::End { sha256 })) = lines.pop().as_ref().map(parse) else {
            return Err(damaged("its end is missing"));
        };
        if sha256 != checksum(lines.iter().map(|(line, _)| *line)) {
            return Err(damaged("it does not match its checksum"));
        }

        let mut rest = lines.iter().skip(1).map(parse);
        let Some(Line::Conversation { agent, id, uid }) = rest.next().transpose()? else {
            return Err(damaged("it names no conversation"));
        };
        let address = Address { agent: agent.into(), id: id.into() };
        let mut archive =
            Self { address, root: Log { uid, commits: Vec::new() }, children: Vec::new() };
        for line in rest {
            match line? {
                Line::Child { key, uid } => {
                    archive.children.push((key, Log { uid, commits: Vec::new() }))
                }
                Line::Commit { seq, at, format, records, files } => {
                    let log = archive.children.last_mut().map_or(&mut archive.root, |(_, log)| log);
                    log.commits.push(commit(
                        Commit { seq, at, records: Vec::new(), files: Vec::new() },
                        format,
                        &records,
                        &files,
                    )?);
                }
                Line::PothookExport { .. } | Line::Conversation { .. } | Line::End { .. } => {
                    return Err(damaged("it holds a second export"));
                }
            }
        }
        [&archive.root]
            .into_iter()
            .chain(archive.children.iter().map(|(_, log)| log))
            .try_for_each(check)?;
        Ok(archive)
    }
}

fn commit(
    mut commit: Commit,
    format: u32,
    records: &RawValue,
    files: &[String],
) -> Result<Commit, Error> {
    if format > NEWEST_FORMAT {
        return Err(too_new());
    }
    let seq = commit.seq.0;
    commit.records = read_records(records.get())
        .map_err(|error| damaged(format_args!("commit {seq}: {error}")))?;
    let files: Option<Vec<_>> =
        files.iter().map(|file| STANDARD.decode(file).ok().map(Into::into)).collect();
    let files = files.filter(|files| files.len() == commit.count_files());
    commit.fill_in(files.ok_or_else(|| damaged(format_args!("commit {seq} lacks an attachment")))?);
    Ok(commit)
}

fn check(log: &Log) -> Result<(), Error> {
    let starts_well = matches!(
        log.commits.first().and_then(|first| first.records.first()),
        Some(Record::Created { .. })
    );
    let is_whole = log.commits.iter().zip(1..).all(|(commit, seq)| {
        commit.seq == Seq(seq) && commit.cut().is_none_or(|cut| cut.commit < commit.seq)
    });
    if starts_well && is_whole { Ok(()) } else { Err(damaged("a log lacks a commit")) }
}
