//! The compiler pass that writes a kernel's *twin*: a copy of its PTX with *guards*, which compare
//! each address with the bounds of the memory that the kernel may access.
//!
//! This crate is a part of `warpsmith-build`, which pins its exact version. It has no public
//! interface. Each module in this table uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | `subset` | Refuses the PTX that guards do not cover, and knows which bytes each instruction accesses |
//! | `analysis` | Inlines calls, analyses the result, and lists the accesses that need a check |
//! | `call_graph` | Decides which calls are inlined, and which go to a guarded *copy* of their function |
//! | `plan` | Decides where the checks go: it merges them, and hoists them out of loops |
//! | `rewrite` | Writes the twin |
//!
//! # Why a twin stays within bounds
//!
//! A *region* is a buffer that the launch passes, or a variable that the kernel names. The promise
//! is that every access of a twin lies within a region, and every write within a writable one. A
//! *hole* is a mistake that would break the promise. A mistake that stops a correct kernel is only
//! a *false alarm*. The argument has five steps, and each module explains its own share.
//!
//! 1. **Every access is known.** `subset` refuses any instruction that is not on its list.
//!    Each call is inlined or goes to a copy, to which all five steps apply as well. Only the calls
//!    of `printf` and `assert` stay, and `analysis` verifies their arguments.
//! 2. **A check and its access see the same address.** ptxas may give an undefined value different
//!    bits at each use. So the twin initializes whatever the kernel may read before writing it, and
//!    makes no claim that ptxas would take on trust. In particular, no value that a check depends
//!    on comes from `ld.global.nc`, which ptxas may repeat.
//! 3. **Every access is proved or checked.** An interval analysis proves that some accesses stay
//!    within a variable. `plan` covers each of the others with a check that runs before it.
//! 4. **A check passes only for bytes within a region.** Its arithmetic cannot wrap. The provenance
//!    analysis only chooses the regions to compare with, so the promise does not depend on it.
//! 5. **A failed check never returns.** The thread leaves an alarm for the host, and ends.
//!
//! The argument trusts ptxas and the driver to compile the PTX as the [PTX ISA manual] defines it,
//! the GPU to refuse a misaligned access, and the runtime to pass each buffer's true bounds.
//!
//! [PTX ISA manual]: https://docs.nvidia.com/cuda/parallel-thread-execution/
#![allow(missing_docs, reason = "no public interface")]

mod analysis;
mod call_graph;
mod plan;
mod refusal;
mod rewrite;
pub mod subset;

pub use refusal::Refusal;
pub use rewrite::{Guarded, RegisterLimit, Request, TwinWriter};

/// The functions that a twin calls without guarding them, because the driver supplies them.
pub const SYSTEM_CALLS: [&str; 2] = [analysis::PRINTF, analysis::ASSERT];
