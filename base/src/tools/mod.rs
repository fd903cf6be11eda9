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

pub use compiler::{Compiler, HeaderList, HeaderSearch, gencode};
pub use diagnostics::{diagnostics, errors_first, first_error, parser_reports_an_error};
pub use retry::retry_unless;
pub use runner::{Attempt, Job, Runner, ToolResult};
pub use scheduler::Scheduler;
pub use scratch::{IR_FILE, PTX_FILE, RESPONSE_FILE, Scratch, TEXT_FILE};
pub use shortcuts::{ANY_TAG, with_tag};
pub use warnings::Warnings;
