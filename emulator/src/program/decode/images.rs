//! Decodes the instructions of texture and surface objects with one or two axes.

use super::operands::Decoder;
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use crate::program::instruction::{Action, ImageAccess, Source};
use crate::program::modifiers::bytes_of;
use crate::texture::{Edge, Lookup, SurfaceAccess, Usage};
use warpsmith_code::ptx::syntax::{Base, Joining, Operand};

const AXES: [(&str, usize); 2] = [("1d", 1), ("2d", 2)];

pub(super) fn decode<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    let access = match modifiers.stem {
        "tex" | "tld4" => texture(decoder, modifiers, operands),
        "suld" | "sust" => surface(decoder, modifiers, operands),
        _ => size(decoder, modifiers, operands),
    };
    Some(Action::Image(Box::new(access?)))
}

fn texture<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<ImageAccess> {
    let [results, place, rest @ ..] = operands else { return None };
    let axes = modifiers.choose(&AXES)?;
    let halves =
        modifiers.choose(&[("u32", 0), ("s32", 0), ("f32", 0), ("f16", 1), ("f16x2", 2)])?;
    let literal = modifiers.choose(&[("f32", Literal::F32), ("s32", Literal::Bits)])?;
    let lookup = match modifiers.choose(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)]) {
        Some(channel) => Lookup::Gather { channel },
        None if literal == Literal::F32 => Lookup::Sample,
        None => Lookup::Fetch { axes },
    };
    // A texture without mipmaps has one level, whichever these operands ask for.
    let of_levels = modifiers.choose(&[("base", 0), ("level", 1), ("grad", 2)]).unwrap_or(0);
    let offsets = match rest.get(of_levels..)? {
        [] => [decoder.linker.constant(0); 2],
        [offsets] => along_axes(decoder, offsets, axes, Literal::Bits)?,
        _ => return None,
    };
    let (handle, coordinates) = object_and_point(decoder, place, axes, literal)?;
    let results = decoder.destinations(results)?;
    let usage = Usage::Texture { lookup, halves };
    let fits = results.len() == modifiers.vector() && results.len() * halves.max(1) == 4;
    fits.then(|| ImageAccess { usage, handle, coordinates, values: offsets.into(), results })
}

fn surface<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<ImageAccess> {
    let [first, second] = operands else { return None };
    modifiers.take("b").then_some(())?;
    modifiers.take_cache_hints();
    let edges = [("trap", None), ("clamp", Some(Edge::Clamp)), ("zero", Some(Edge::Border))];
    let access = SurfaceAccess {
        axes: modifiers.choose(&AXES)?,
        element: bytes_of(modifiers.one_of(&["b8", "b16", "b32", "b64"])?),
        count: modifiers.vector(),
        is_store: modifiers.stem == "sust",
        edge: modifiers.choose(&edges)?,
    };
    let (place, values, results) = match access.is_store {
        true => (first, decoder.sources(second, Literal::Bits)?, Vec::new()),
        false => (second, Vec::new(), decoder.destinations(first)?),
    };
    let (handle, coordinates) = object_and_point(decoder, place, access.axes, Literal::Bits)?;
    let fits = values.len() + results.len() == access.count && access.count <= 4;
    fits.then_some(ImageAccess {
        usage: Usage::Surface(access),
        handle,
        coordinates,
        values,
        results,
    })
}

fn size<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<ImageAccess> {
    let [result, Operand::Address(Base::Register(handle), 0)] = operands else { return None };
    let axis = modifiers.choose(&[("width", 0), ("height", 1), ("depth", 2)])?;
    modifiers.take("b32");
    Some(ImageAccess {
        usage: Usage::Size { is_texture: modifiers.stem == "txq", axis },
        handle: decoder.source(&Operand::Register(*handle))?,
        coordinates: [decoder.linker.constant(0); 2],
        values: Vec::new(),
        results: vec![decoder.destination(result)?],
    })
}

/// Decodes `[handle, {x, y}]`.
fn object_and_point<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    operand: &Operand<'a>,
    axes: usize,
    literal: Literal,
) -> Option<(Source, [Source; 2])> {
    let Operand::Several(Joining::Brackets, parts) = operand else { return None };
    let [handle @ Operand::Register(_), point] = &parts[..] else { return None };
    Some((decoder.source(handle)?, along_axes(decoder, point, axes, literal)?))
}

/// A vector with a value for each axis, after which PTX allows more. A second axis that the
/// instruction lacks gets 0.
fn along_axes<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    operand: &Operand<'a>,
    axes: usize,
    literal: Literal,
) -> Option<[Source; 2]> {
    let mut both = [decoder.linker.constant(0); 2];
    both[..axes].copy_from_slice(decoder.sources(operand, literal)?.get(..axes)?);
    Some(both)
}
