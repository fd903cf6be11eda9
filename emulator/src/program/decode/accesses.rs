//! Decodes loads, stores and atomics.

use super::operands::{Decoder, flatten};
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use crate::program::addresses::Space;
use crate::program::instruction::{Access, Action, Atomic, MatrixAccess, Scope, Update};
use crate::program::modifiers::bytes_of;
use crate::{arithmetic, matrix};
use warpsmith_code::ptx::syntax::Operand;

/// The widest vector of any GPU.
const MOST_BYTES: u32 = 32;

/// What the opcodes of all accesses have in common.
struct Common {
    access: Access,
    of: &'static str,
    /// How many registers it moves, where one of 128 bits counts as two.
    elements: usize,
}

/// Takes the modifiers, and drops a cache policy from the end of `operands`.
fn common<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    address: &Operand<'a>,
    operands: &mut &[Operand<'a>],
) -> Option<Common> {
    if modifiers.take_cache_hints() {
        *operands = operands.split_last()?.1;
    }
    let space = modifiers.space(decoder.parameter_space());
    modifiers.take("weak");
    // A volatile access is a relaxed one with the widest scope, and `.cv` asks for the same.
    let is_volatile = modifiers.take("volatile") | modifiers.take("mmio") | modifiers.take("cv");
    let order = modifiers.order();
    let is_strong = is_volatile || order.is_some() || matches!(modifiers.stem, "atom" | "red");
    let scope = if is_strong { modifiers.scope().unwrap_or(Scope::Device) } else { Scope::None };
    let (acquires, releases) = order.unwrap_or_default();
    let of = modifiers.data_type()?;
    let access = Access {
        address: decoder.address(address, space)?,
        bytes: bytes_of(of).min(8),
        is_signed: of.starts_with('s'),
        scope,
        acquires,
        releases,
        is_guess: false,
        pending: decoder.pending,
        used_bytes: u32::MAX,
    };
    let elements = modifiers.vector() * bytes_of(of).div_ceil(8) as usize;
    (elements as u32 * access.bytes <= MOST_BYTES).then_some(Common { access, of, elements })
}

/// A bit for each byte of those elements of a vector for which `is_used` holds.
fn bytes_where(vector: &Operand, element_bytes: u32, is_used: impl Fn(&Operand) -> bool) -> u32 {
    let mut mask = 0;
    for (index, element) in (0..MOST_BYTES).zip(flatten(std::slice::from_ref(vector))) {
        if is_used(element.operand) {
            mask |= ((1_u32 << element_bytes) - 1).unbounded_shl(index * element_bytes);
        }
    }
    mask
}

pub(super) fn load<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    mut operands: &[Operand<'a>],
) -> Option<Action> {
    let Common { mut access, elements, .. } =
        common(decoder, modifiers, operands.get(1)?, &mut operands)?;
    let [results, _] = operands else { return None };
    let is_private = matches!(access.address.space, Space::Local | Space::Argument);
    if let Operand::Register(register) = results
        && decoder.guesses.contains(&register.index)
        && !is_private
    {
        access.is_guess = true;
        access.scope = Scope::Device;
    }
    // Before PTX 8.3 there was no pragma, and only the unused registers show what nvcc has added.
    let needed = bytes_where(results, access.bytes, |each| decoder.slots.is_used_elsewhere(each));
    if needed != 0 {
        access.used_bytes = needed & decoder.used_bytes.unwrap_or(u32::MAX);
    }
    let results = decoder.destinations(results)?;
    (results.len() == elements).then(|| Action::Load(access, results.into()))
}

pub(super) fn store<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    mut operands: &[Operand<'a>],
) -> Option<Action> {
    let Common { mut access, of, elements } =
        common(decoder, modifiers, operands.first()?, &mut operands)?;
    let [_, values] = operands else { return None };
    access.used_bytes = bytes_where(values, access.bytes, |each| *each != Operand::Sink);
    let values = decoder.sources(values, Literal::of_type(of))?;
    (values.len() == elements).then(|| Action::Store(access, values.into()))
}

pub(super) const OPERATIONS: [&str; 10] =
    ["add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"];

/// Decodes `atom` or `red`. A `st.async` comes here too, as an exchange with no result.
pub(super) fn atomic<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    mut operands: &[Operand<'a>],
) -> Option<Atomic> {
    let result = if modifiers.stem == "atom" { operands.split_off_first() } else { None };
    let Common { access, of, elements } =
        common(decoder, modifiers, operands.first()?, &mut operands)?;
    // nvcc writes `atom` even where nothing uses the old value. As a `red` it need not learn what
    // other threads have published, which for a histogram after a fence is a lot.
    let results = match result {
        Some(result) if access.acquires || decoder.slots.is_used_elsewhere(result) => {
            decoder.destinations(result)?
        }
        _ => Vec::new(),
    };
    modifiers.take("noftz");
    let operation = if modifiers.stem == "st" { "exch" } else { modifiers.one_of(&OPERATIONS)? };
    let (update, values) = match (operation, &operands[1..]) {
        ("cas", [expected, values]) => {
            let expected = decoder.sources(expected, Literal::Bits)?;
            (expected.len() == elements).then_some(())?;
            (Update::CompareAndSwap(expected.into()), values)
        }
        ("and", [values]) => (Update::And, values),
        ("or", [values]) => (Update::Or, values),
        ("exch", [values]) => (Update::Exchange, values),
        (_, [values]) => {
            let global = arithmetic::atomic(operation, of, true)?;
            (
                Update::Arithmetic { global, shared: arithmetic::atomic(operation, of, false)? },
                values,
            )
        }
        _ => return None,
    };
    let operands = decoder.sources(values, Literal::of_type(of))?;
    if operands.len() != elements || results.len() > elements {
        return None;
    }
    Some(Atomic { access, update, operands: operands.into(), results: results.into() })
}

pub(super) fn matrix<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    opcode: &str,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    let space = modifiers.space(Space::Generic);
    let is_store = modifiers.stem == "stmatrix" || modifiers.take("store");
    // The transfer's own decoder sees the whole opcode, and refuses what it does not know.
    modifiers.take_all();
    let ([first, second], stride) = operands.split_first_chunk()?;
    let (address, fragment, values) = match is_store {
        true => (first, Vec::new(), decoder.sources(second, Literal::Bits)?),
        false => (second, decoder.destinations(first)?, Vec::new()),
    };
    let transfer = matrix::decode_transfer(opcode, fragment.len() + values.len())?;
    Some(Action::Matrix(Box::new(MatrixAccess {
        address: decoder.address(address, space)?,
        stride: decoder.source_or(stride.first(), transfer.default_stride)?,
        transfer,
        fragment: fragment.into(),
        values: values.into(),
    })))
}
