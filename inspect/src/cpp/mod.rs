//! C++ as tokens, and its types as a tree. Nothing else reads C++ text or mangled types.

pub mod aggregates;
pub mod comments;
pub mod coverage;
pub mod declarator;
mod doubts;
pub mod functions;
pub mod guards;
pub mod kernels;
pub mod launches;
mod locals;
pub mod mangled;
pub mod outline;
pub mod plain_types;
mod statements;
pub mod tokens;
pub mod types;
mod uses;
