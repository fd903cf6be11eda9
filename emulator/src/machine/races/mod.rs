//! Finds data races by PTX's memory model: two accesses race if they touch the same byte, one of
//! them changes it, they are not both atomic, and neither happens before the other.
//!
//! Each cluster has a clock, which ticks whenever its threads synchronize. An access is recorded
//! with its actor and that time. A thread knows, for each actor, up to which time that actor's
//! accesses happen before its own.
//!
//! <https://docs.nvidia.com/cuda/parallel-thread-execution/#memory-consistency-model>

pub mod actors;
pub mod clocks;
pub mod shadow;
pub mod view;
