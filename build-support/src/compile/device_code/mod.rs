//! Compiling a file's device code for each of its codes: the front end makes PTX, and the back end
//! adds guards and makes machine code. Every product starts from this.

mod codes;
mod facts;
mod front_end;
mod guarded;

pub(crate) use codes::{BackEndOutput, CodePtx, DeviceCompiler, merge_codes};
pub(crate) use facts::{Compiled, EmptyEntry, Facts, bare_module, record_figures};
pub(crate) use front_end::FrontEnd;
pub(crate) use guarded::{GuardedFile, ImageCodes, Source, ToGuard};
