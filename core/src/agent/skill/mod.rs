//! Skills: instructions that cost one line of the prompt until the model asks for them.

mod format;
mod frontmatter;
mod tools;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use format::Folder;
pub(crate) use format::{MANIFEST, Manifest};
pub(crate) use tools::offer;

use crate::base::error::{Error, ErrorKind};

/// Far more than a folder may have, since code can add files of any origin.
const MAX_BYTES: usize = 256 << 20;
/// They reach the model as a tool's result, which may have no more.
const MAX_INSTRUCTION_BYTES: usize = 16 << 20;

/// A skill in the Agent Skills format, for [`use_skill`](crate::use_skill()). It is cheap to clone.
///
/// Embed a folder with [`include_skill!`](crate::include_skill), read one with [`Skill::load`], or
/// write one inline with [`Skill::new`]. A render fails on one that has more than 16 MiB of
/// instructions, or 256 MiB with its files.
#[derive(Clone)]
#[must_use]
pub struct Skill {
    manifest: Arc<Manifest>,
    files: Arc<BTreeMap<String, Bytes>>,
    /// With their paths. It is kept, since each render checks it.
    file_bytes: usize,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    Code,
    /// It was checked when it was read.
    File,
}

impl Skill {
    /// A skill whose name is lower-case words joined by hyphens. The description tells the model
    /// when to use it.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        instructions: impl Into<String>,
    ) -> Self {
        let manifest = Manifest {
            name: name.into(),
            description: description.into(),
            instructions: instructions.into(),
        };
        Self { origin: Origin::Code, ..Self::parsed(manifest) }
    }

    pub(crate) fn parsed(manifest: Manifest) -> Self {
        Self {
            manifest: Arc::new(manifest),
            files: Arc::default(),
            file_bytes: 0,
            origin: Origin::File,
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match self.origin {
            Origin::Code => self.manifest.check()?,
            Origin::File => {}
        }
        let instructions = self.instructions().len();
        if instructions > MAX_INSTRUCTION_BYTES || instructions + self.file_bytes > MAX_BYTES {
            return Err(format!(
                "the skill {:?} may have {} MiB of instructions, and {} MiB with its files",
                self.name(),
                MAX_INSTRUCTION_BYTES >> 20,
                MAX_BYTES >> 20
            ));
        }
        Ok(())
    }

    /// Reads a folder with a SKILL.md, and all its files that are not hidden, into memory. Do it
    /// once at start-up, and give the skill to agents as a context.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let unreadable = |problem: String| {
            Error::new(ErrorKind::Config, format!("cannot load the skill {problem}"))
        };
        let Folder { manifest, files } = Folder::read(folder.as_ref()).map_err(unreadable)?;
        files.into_iter().try_fold(Self::parsed(manifest), |skill, (name, path)| {
            Ok(skill.file(
                name,
                std::fs::read(&path)
                    .map_err(|error| unreadable(format!("{}: {error}", path.display())))?,
            ))
        })
    }

    /// Adds a file that the model can read with `read_skill_resource`.
    pub fn file(self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.with_file(path.into(), content.into().into())
    }

    pub(crate) fn with_file(mut self, path: String, content: Bytes) -> Self {
        if !path.eq_ignore_ascii_case(MANIFEST) {
            let path_bytes = path.len();
            self.file_bytes += path_bytes + content.len();
            if let Some(replaced) = Arc::make_mut(&mut self.files).insert(path, content) {
                self.file_bytes -= path_bytes + replaced.len();
            }
        }
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// Its line in the catalog.
    pub fn description(&self) -> &str {
        &self.manifest.description
    }

    /// What the model reads when it activates the skill.
    pub fn instructions(&self) -> &str {
        &self.manifest.instructions
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Skill")
            .field("name", &self.name())
            .field("files", &self.files.keys())
            .finish_non_exhaustive()
    }
}

/// Embeds an Agent Skills folder, and validates its SKILL.md at compile time.
///
/// The path starts at the crate's `Cargo.toml`. Cargo builds again when a file changes, but not
/// when one is added.
///
/// ```
/// let skill = pothook::include_skill!("tests/fixtures/skills/refunds");
/// assert_eq!(skill.name(), "refunds");
/// ```
#[macro_export]
macro_rules! include_skill {
    ($path:literal $(,)?) => {
        $crate::__private::embed_skill!($crate, $path)
    };
}
