//! This module checks a `SameAs` with a constant index at compile time. The launch checks it again,
//! along with what only the arguments tell.

use super::failure::fail;
use crate::arguments::alias::SameAs;
use crate::kernel::Kernel;
use warpsmith_arch::abi::{Param, Scalar};
use warpsmith_arch::message::Message;

/// Checks the `SameAs` that is argument `index`. `are_aliases` says for each argument whether it is
/// written as a `SameAs`.
#[track_caller]
pub const fn check_same_as(
    kernel: Option<Kernel>,
    index: usize,
    SameAs(other): SameAs,
    are_aliases: &[bool],
) -> bool {
    let mut message = Message::EMPTY;
    message.text("argument ").number(index as i128 + 1).text(" is `SameAs(");
    message.number(other as i128).text(")`, but ");
    if other >= are_aliases.len() {
        message.text("parameters count from 0, so the last one is ");
        fail(message.number(are_aliases.len() as i128 - 1));
    } else if other == index {
        fail(message.text("that is its own place; parameters count from 0"));
    } else if are_aliases[other] {
        fail(message.text("that is a `SameAs` itself; name the buffer's own place"));
    }
    let Some(Kernel { entry, .. }) = kernel else { return false };
    let (Some(own), Some(theirs)) = (entry.param(index), entry.param(other)) else { return false };
    if !matches!(theirs, Param::Const(_) | Param::Mut(_)) {
        message.text("that parameter is no pointer in ").text(entry.signature());
        fail(message.text("; parameters count from 0"));
    }
    if let (Some(own), Some(theirs)) = (only_element(own), only_element(theirs))
        && own as u8 != theirs as u8
    {
        message.text("that parameter points to ").text(theirs.rust_name());
        fail(message.text(", and this one to ").text(own.rust_name()));
    }
    false
}

/// Returns the number type that a parameter points to, unless it also takes other buffers.
const fn only_element(param: Param) -> Option<Scalar> {
    match param {
        Param::Const(Some(Scalar::U8 | Scalar::I8)) | Param::Mut(Some(Scalar::U8 | Scalar::I8)) => {
            None
        }
        Param::Const(element) | Param::Mut(element) => element,
        _ => None,
    }
}
