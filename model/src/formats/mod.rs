//! The text formats that store metadata: snapshots, a build's record and cache entries.

pub mod cached;
pub mod record;
pub mod snapshot;
mod version_1;
mod version_2;
pub(crate) mod version_3;
mod version_4;
