//! A short fingerprint that is the same in every release, so that it can be stored.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

/// Tells versions of something apart. It does not resist an attacker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(pub(crate) u64);

impl Digest {
    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = fnv::FnvHasher::default();
        for part in parts {
            hasher.write(part);
            hasher.write(&[0xff]);
        }
        Self(hasher.finish())
    }
}
