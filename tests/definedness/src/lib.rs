//! Checks that a PTX kernel reads nothing that some path leaves unwritten.
//!
//! ptxas may give such a value different bits at each use, so a guard could test one address while
//! the access goes to another. Running a twin shows that only by luck, so the tests also analyse
//! its text.
//!
//! This is an oracle for `warpsmith-guards`. It shares that crate's parser and none of its
//! analyses. It covers what ptxas can prove unwritten: registers, the carry flag, local memory and
//! the parameters of calls. Other threads may write shared and global memory, so ptxas loads those.
//! The exception is `ld.global.nc`, which ptxas may repeat.
//!
//! Each function is checked by itself. It may rely on its arguments and on its callers' local
//! memory, so a caller must have written all of those, and a function all of its result.

mod bits;
mod bookkeeping;
mod noncoherent;
mod state;
mod walk;

use std::collections::HashSet;
use warpsmith_arch::guards::SUFFIX;
use warpsmith_guards::subset::Module;
use warpsmith_guards::subset::function::{Operand, Statement};

/// The instructions that may read an undefined value, each with what it reads. They are those of
/// one kernel and of all that it calls.
///
/// # Panics
///
/// If the text cannot be parsed.
pub fn undefined_reads(ptx: &str, kernel: &str) -> Vec<String> {
    findings(&Module::parse(ptx).unwrap(), kernel, &mut HashSet::new())
}

/// Returns the number of guarded twins in the text.
///
/// # Panics
///
/// If one of them may read an undefined value, or calls a function that has no guards.
#[track_caller]
pub fn assert_twins_are_defined(ptx: &str) -> usize {
    let module = Module::parse(ptx).unwrap();
    let twins: Vec<&str> = module.defined().filter(|name| name.ends_with(SUFFIX)).collect();
    let mut called = HashSet::new();
    for twin in &twins {
        let found = findings(&module, twin, &mut called);
        assert!(found.is_empty(), "{twin} reads undefined values:\n{}", found.join("\n"));
    }
    for name in called {
        assert!(name.contains(SUFFIX), "a twin calls the original `{name}`");
    }
    twins.len()
}

/// Checks a function, and each function of the file that it calls and that `called` still lacks.
fn findings<'a>(module: &Module<'a>, name: &str, called: &mut HashSet<&'a str>) -> Vec<String> {
    let function = module.function(name).unwrap();
    let mut found = walk::undefined_reads(module, &function);
    found.extend(noncoherent::unstable_reads(&function));
    for statement in &function.statements {
        let Statement::Instruction(instruction) = statement else { continue };
        for operand in &instruction.operands {
            if let Operand::Function(callee) = *operand
                && module.defined().any(|name| name == callee)
                && called.insert(callee)
            {
                found.extend(findings(module, callee, called));
            }
        }
    }
    found
}
