//! Decodes the instructions that only compute registers, which include conversions of addresses.

use super::operands::{Decoder, Scalar, flatten};
use super::special::{self, Known};
use crate::modifiers::Modifiers;
use crate::operation::{Form, Lanes, Literal, Operation, WARP};
use crate::program::addresses::{RANK_SHIFT, Space};
use crate::program::instruction::{Action, CARRY, Compute, Destination, Source, Special};
use crate::{arithmetic, matrix};
use std::sync::Arc;
use warpsmith_code::ptx::syntax::{Operand, stem_of};

pub(super) fn decode<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    opcode: &str,
    operands: &[Operand<'a>],
) -> Option<Action> {
    // Every kernel starts with a few of these, which need no copy through a temporary.
    if let ("mov.u32" | "mov.b32", [result, Operand::Special(name)]) = (opcode, operands)
        && let Some(Known::Varying(which)) = special::named(name)
    {
        return Some(Action::Special(decoder.destination(result)?, which));
    }
    let (first, rest) = operands.split_at_checked(1)?;
    let scalars = flatten(rest);
    let (result_selectors, source_selectors) = (selectors(&flatten(first)), selectors(&scalars));
    let [results, sources] = [&result_selectors, &source_selectors]
        .map(|selectors| selectors.iter().map(String::as_str).collect::<Vec<_>>());
    let form = Form { opcode, results: &results, sources: &sources };
    let is_warp_wide = matches!(stem_of(opcode), "mma" | "wmma" | "movmatrix");
    let operation =
        decoder.operation(form, if is_warp_wide { matrix::decode } else { arithmetic::decode })?;

    let mut sources = Vec::new();
    for (scalar, literal) in scalars.into_iter().zip(&operation.sources) {
        sources.push(decoder.scalar_source(scalar, *literal)?);
    }
    let mut results = decoder.destinations(&first[0])?;
    if operation.reads_carry {
        sources.push(Source::Register(CARRY));
    }
    if operation.writes_carry {
        results.push(Destination { slot: CARRY, width: 1 });
    }
    let compute = Compute { operation, sources: sources.into(), results: results.into() };
    Some(if is_warp_wide { Action::ComputeInWarp(compute) } else { Action::Compute(compute) })
}

fn selectors(scalars: &[Scalar]) -> Vec<String> {
    let selector = |scalar: &Scalar| match scalar.operand {
        Operand::Selected { selector, is_negative: true, .. } => format!("-{selector}"),
        Operand::Selected { selector, .. } => selector.to_string(),
        _ => String::new(),
    };
    scalars.iter().map(selector).collect()
}

/// Decodes `cvta`, `isspacep`, `mapa` or `getctarank`.
pub(super) fn address<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    const WITHIN_BLOCK: u64 = (1 << RANK_SHIFT) - 1;
    let [result, address, rest @ ..] = operands else { return None };
    let (result, address) = (decoder.destination(result)?, decoder.source(address)?);
    // Constant memory lies among the global allocations, so an address does not show it.
    if modifiers.stem == "isspacep" && modifiers.take("const") {
        return None;
    }
    let space = match modifiers.take("shared::cluster") {
        true => None,
        false => Some(modifiers.space(Space::Argument)),
    };
    let window = space.unwrap_or(Space::Shared).window();
    // Where the address is generic, this leads to the shared address in it.
    let to_shared = Space::Shared.window().wrapping_sub(window);
    modifiers.one_of(&["u32", "u64"]);
    let own_rank = |decoder: &mut Decoder| {
        decoder.prepare(|result| Action::Special(result, Special::RankInCluster))
    };
    Some(match (modifiers.stem, rest) {
        ("cvta", []) => {
            let step = if modifiers.take("to") { window.wrapping_neg() } else { window };
            binary(result, [address; 2], move |address, _| address.wrapping_add(step))
        }
        ("isspacep", []) => binary(result, [address, own_rank(decoder)], move |address, own| {
            let actual = Space::of_generic(address);
            let rank = u64::from(address as u32 >> RANK_SHIFT);
            u64::from(match space {
                None => actual == Space::Shared,
                Some(Space::Shared) => actual == Space::Shared && (rank == 0 || rank == own + 1),
                // The window of a kernel's parameters lies within that of global memory.
                Some(Space::Global) => matches!(actual, Space::Global | Space::Argument),
                Some(space) => actual == space,
            })
        }),
        ("mapa", [rank]) => {
            binary(result, [address, decoder.source(rank)?], move |address, rank| {
                let block = (u64::from(rank as u32) + 1).min(0xff) << RANK_SHIFT;
                to_shared.wrapping_add(block | address & WITHIN_BLOCK)
            })
        }
        ("getctarank", []) => binary(result, [address, own_rank(decoder)], |address, own| {
            u64::from(address as u32 >> RANK_SHIFT).checked_sub(1).unwrap_or(own)
        }),
        _ => return None,
    })
}

/// An instruction whose result is unwritten as a whole if any bit of a source is.
pub(super) fn binary(
    result: Destination,
    sources: [Source; 2],
    compute: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
) -> Action {
    let operation = Operation {
        sources: vec![Literal::Bits; 2],
        reads_carry: false,
        writes_carry: false,
        only_moves_bits: true,
        compute: Box::new(move |sources: &[&Lanes], results: &mut [Lanes]| {
            results[0] = std::array::from_fn(|lane| compute(sources[0][lane], sources[1][lane]));
        }),
        spread: Box::new(|_, unwritten: &[&Lanes], results: &mut [Lanes]| {
            for lane in 0..WARP {
                let is_written = unwritten[0][lane] | unwritten[1][lane] == 0;
                results[0][lane] = if is_written { 0 } else { u64::MAX };
            }
        }),
    };
    let (operation, sources, results) = (Arc::new(operation), sources.into(), [result].into());
    Action::Compute(Compute { operation, sources, results })
}
