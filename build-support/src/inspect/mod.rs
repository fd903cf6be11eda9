//! Reading the compiler's output. Nothing here starts a process or touches a file.

mod cpp_type;
mod describe;
mod front_end;
mod names;
pub(crate) mod positions;
pub(crate) mod preprocessed;
pub(crate) mod ptx;
pub(crate) mod resources;

pub(crate) use describe::{INSTANCE_PREFIX, describe, describe_by_symbol};
pub(crate) use front_end::Declarations;
pub(crate) use names::split_top_level;
