//! This module checks at run time what the compiler could not check about a launch's arguments, and
//! gives each `SameAs` its address.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::exact::Exact;
use crate::arguments::prepared::{Flaw, Grant, Prepared};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::table::Entry;
use warpsmith_arch::abi::{Param, Scalar};

/// Checks the number of arguments, and each one that [needs it](Prepared::needs_checks).
pub(crate) fn check_arguments(entry: Entry, arguments: &mut [Prepared]) -> Result<()> {
    let count = arguments.len();
    if count != entry.param_count() {
        let message = format!(
            "{} takes {} arguments, but the launch passes {count}",
            entry.titled_signature(),
            entry.param_count()
        );
        return Err(Error::new(ErrorKind::Arguments, message));
    }
    for (index, argument) in arguments.iter().enumerate() {
        check_type(entry, index, argument)?;
        if let Grant::Unfit(flaw) = argument.grant {
            return Err(unfit(&entry.titled_signature(), index, flaw));
        }
    }
    for index in 0..count {
        if let Grant::SameAs(other) = arguments[index].grant {
            if let Some(why) = why_no_alias(entry, index, other, arguments) {
                return Err(invalid(
                    &entry.titled_signature(),
                    index,
                    &format!("is `SameAs({other})`, but {why}"),
                ));
            }
            let address = arguments[other].as_address();
            arguments[index].set_address(address);
        }
    }
    Ok(())
}

fn check_type(entry: Entry, index: usize, argument: &Prepared) -> Result<()> {
    let (Some(mut argument_type), Some(param)) = (argument.argument_type, entry.param(index))
    else {
        return Ok(());
    };
    if let (Grant::ReadOnly, ArgumentType::Buffer { is_mutable, .. }) =
        (argument.grant, &mut argument_type)
    {
        *is_mutable = true;
    }
    if argument_type.fits(param)
        && entry.exact(index).is_none_or(|exact| exact.takes(argument_type))
    {
        return Ok(());
    }
    let given = argument.argument_type.unwrap_or(argument_type);
    let (wanted, advice) = (type_of(entry, index), missing_feature(param));
    let why = format!("is of type `{wanted}`, and cannot take {given}{advice}");
    Err(invalid(&entry.titled_signature(), index, &why))
}

/// Spells the type of the parameter with this index, as `Kernel<(..)>` has it.
fn type_of(entry: Entry, index: usize) -> String {
    let Some(param) = entry.param(index) else { return String::new() };
    match (entry.exact(index), param) {
        (None, _) => param.to_string(),
        (Some(exact), Param::Const(_)) => format!("*const {}", exact.rust_type.name()),
        (Some(exact), Param::Mut(_)) => format!("*mut {}", exact.rust_type.name()),
        (Some(exact), _) => exact.rust_type.name(),
    }
}

/// Returns advice for the error message if the parameter needs a Cargo feature that is off. Without
/// the feature, cudarc's half and fp8 types look like any other struct.
fn missing_feature(param: Param) -> &'static str {
    let (Param::Value(scalar) | Param::Const(Some(scalar)) | Param::Mut(Some(scalar))) = param
    else {
        return "";
    };
    match scalar {
        Scalar::F16 | Scalar::Bf16 if !cfg!(feature = "f16") => {
            "; turn on warpsmith's feature `f16`"
        }
        Scalar::F8E4M3 | Scalar::F8E5M2 if !cfg!(feature = "f8") => {
            "; turn on warpsmith's feature `f8`"
        }
        _ => "",
    }
}

/// Says why the argument `index` cannot be the same as the argument `other`, if it cannot.
fn why_no_alias(
    entry: Entry,
    index: usize,
    other: usize,
    arguments: &[Prepared],
) -> Option<String> {
    let Some(original) = arguments.get(other) else {
        let last = arguments.len() - 1;
        return Some(format!("parameters count from 0, so the last one is {last}"));
    };
    if other == index {
        return Some("that is its own place; parameters count from 0".into());
    }
    let Some(original_pointee) = Pointee::of(entry, other) else {
        let found = type_of(entry, other);
        return Some(format!("that parameter is `{found}` and no buffer; parameters count from 0"));
    };
    if let Grant::SameAs(first) = original.grant {
        return Some(format!("that is `SameAs({first})` itself; name the buffer's own place"));
    }
    let borrow = original.borrow.as_ref()?;
    let is_alike = match (Pointee::of(entry, index)?, original_pointee) {
        (Pointee::Any, _) => true,
        // The parameter does not tell the buffer's type, so only the size of its elements is known.
        (Pointee::Number(scalar), Pointee::Any) => {
            entry.exact(index).is_some() || borrow.element == scalar.size()
        }
        (Pointee::Struct(_), Pointee::Any) => true,
        (Pointee::Number(own), Pointee::Number(other)) => own == other,
        (Pointee::Struct(own), Pointee::Struct(other)) => own.rust_type.is(other.rust_type),
        _ => false,
    };
    if !is_alike {
        let own = type_of(entry, index);
        return Some(format!("that buffer's elements do not suit its type, `{own}`"));
    }
    if matches!(entry.param(index), Some(Param::Mut(_)))
        && !borrow.is_mutable
        && !matches!(original.grant, Grant::ReadOnly)
    {
        return Some(format!(
            "the kernel may write it here and only read it there; pass the `&mut` buffer here, and `SameAs({index})` there"
        ));
    }
    None
}

/// What a pointer parameter points to. A vector counts as its lanes.
enum Pointee {
    Any,
    Number(Scalar),
    Struct(&'static Exact),
}

impl Pointee {
    /// Returns `None` unless the parameter with this index is a pointer.
    fn of(entry: Entry, index: usize) -> Option<Self> {
        let (Param::Const(element) | Param::Mut(element)) = entry.param(index)? else {
            return None;
        };
        Some(match (entry.exact(index), element) {
            (Some(exact), _) => exact.lane().map_or(Self::Struct(exact), Self::Number),
            (None, None | Some(Scalar::U8 | Scalar::I8)) => Self::Any,
            (None, Some(scalar)) => Self::Number(scalar),
        })
    }
}

/// The error for an argument of the kernel or function `callee` that could not be prepared.
#[cold]
pub(crate) fn unfit(callee: &str, index: usize, flaw: Flaw) -> Error {
    let why = match flaw {
        Flaw::Misaligned { offset, align } => format!(
            "has a pointer at byte {offset} that must be aligned to {align} bytes; slice its buffer at a whole number of the pointer's elements"
        ),
        Flaw::ForeignObject => {
            "is or has a texture or surface of another GPU or context; make it in the stream's own"
                .into()
        }
        Flaw::Layout => "does not have the fields of its C++ struct; use the generated type".into(),
    };
    invalid(callee, index, &why)
}

/// `why` continues a sentence that starts with the argument.
#[cold]
fn invalid(callee: &str, index: usize, why: &str) -> Error {
    Error::new(ErrorKind::Arguments, format!("argument {} of {callee} {why}", index + 1))
}
