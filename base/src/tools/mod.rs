//! Running the toolkit's programs: their command lines, when each may start, the folders that they
//! work in, and what is made of their output. Nothing here knows what a program is run for.

mod compiler;
mod diagnostics;
mod job_slots;
mod launcher;
mod quotes;
mod retry;
mod runner;
mod scheduler;
mod scratch;
mod shortcuts;
mod warnings;

pub(crate) use compiler::{Compiler, HeaderList, HeaderSearch, gencode};
pub(crate) use diagnostics::{diagnostics, errors_first, first_error, parser_reports_an_error};
pub(crate) use retry::retry_unless;
pub(crate) use runner::{Attempt, Job, Runner, ToolResult};
pub(crate) use scheduler::Scheduler;
pub(crate) use scratch::{IR_FILE, PTX_FILE, RESPONSE_FILE, Scratch, TEXT_FILE};
pub(crate) use shortcuts::{ANY_TAG, with_tag};
pub(crate) use warnings::Warnings;
