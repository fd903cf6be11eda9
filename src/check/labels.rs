//! This module checks that each label of a launch is the C++ name of the parameter in its place.

use super::failure::fail;
use crate::error::{Error, ErrorKind};
use crate::kernel::Kernel;
use crate::kernel::table::Entry;
use warpsmith_arch::message::Message;

/// Checks the label of argument `index` at compile time.
#[track_caller]
pub const fn check_label(kernel: Option<Kernel>, index: usize, label: &str) -> bool {
    if let Some(kernel) = kernel {
        let mut names = kernel.entry.labels();
        let mut place = 0;
        while place < index {
            names = split_first(names).1;
            place += 1;
        }
        if !are_equal(split_first(names).0, label) {
            fail(&mistake(kernel.entry, index, label));
        }
    }
    false
}

/// Checks the labels of a kernel that is not a constant. `labels` has one for each argument, which
/// is empty if the argument has none.
///
/// # Errors
///
/// Returns [`Arguments`](ErrorKind::Arguments) for the first wrong label.
#[inline]
pub fn check_labels<Params, Safety>(
    kernel: Kernel<Params, Safety>,
    labels: &[&str],
) -> Result<(), Error> {
    check_at_run_time(kernel.entry, labels)
}

fn check_at_run_time(entry: Entry, labels: &[&str]) -> Result<(), Error> {
    let mut names = entry.labels();
    for (index, label) in labels.iter().enumerate() {
        let (name, later) = split_first(names);
        if !label.is_empty() && *label != name {
            return Err(Error::new(ErrorKind::Arguments, mistake(entry, index, label).to_string()));
        }
        names = later;
    }
    Ok(())
}

/// Says what is wrong with a label, and lists the parameters in their order.
#[cold]
const fn mistake(entry: Entry, index: usize, label: &str) -> Message {
    let mut message = Message::EMPTY;
    message.text("argument ").number(index as i128 + 1).text(" of ").text(entry.title());
    message.text(" is labelled `").text(label).text("`, but ");

    let mut names = entry.labels();
    let mut place = 0;
    while place < index {
        names = split_first(names).1;
        place += 1;
    }
    match split_first(names).0 {
        _ if names.is_empty() => message.text("it has no such parameter"),
        name if name.is_empty() => message.text("that parameter has no name in C++"),
        name => message.text("that parameter is `").text(name).text("`"),
    };

    message.text("; the order is (");
    let mut names = entry.labels();
    while !names.is_empty() {
        let (name, later) = split_first(names);
        message.text(if name.is_empty() { "_" } else { name });
        message.text(if later.is_empty() { "" } else { ", " });
        names = later;
    }
    message.text(")");
    message
}

/// Splits off the first of some names that each end in a comma. If there is none, both parts are
/// empty.
const fn split_first(names: &str) -> (&str, &str) {
    let mut length = 0;
    while length < names.len() {
        if names.as_bytes()[length] == b',' {
            return (names.split_at(length).0, names.split_at(length + 1).1);
        }
        length += 1;
    }
    ("", "")
}

/// Compares two strings, which `==` cannot do in a `const fn`.
const fn are_equal(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && *a == *b
    {
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}
