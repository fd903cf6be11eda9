//! The instructions in which each thread computes registers from its own registers.

use crate::operation::{Form, Operation};

/// `None` if the emulator lacks this instruction, or one of its modifiers.
pub fn decode(_form: Form) -> Option<Operation> {
    None
}
