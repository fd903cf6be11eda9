//! Textures with every format and sampler, and surfaces with every size of access.

use crate::case::{Case, ptx, registers, vector};
use crate::image::{FORMATS, Image, Storage};
use crate::values::{Random, Range};

/// `CU_TRSF_READ_AS_INTEGER` and `CU_TRSF_NORMALIZED_COORDINATES`.
const INTEGERS: u32 = 1;
const NORMALIZED: u32 = 2;

const PLAIN: Image = Image {
    storage: Storage::Array,
    format: FORMATS[7],
    channels: 1,
    width: 7,
    height: 5,
    address_modes: [1, 3],
    is_filtered: false,
    flags: 0,
};

/// Starts a case with the image's handle in `%d0`.
fn start(image: Image, range: Range, threads: u32) -> (Case, Random) {
    let Image { storage, format: (kind, _), channels, width, height, .. } = image;
    let ([x, y], filter, flags) = (image.address_modes, u8::from(image.is_filtered), image.flags);
    let name = format!(
        "{storage:?} of {width} by {height} {range:?} {kind}x{channels}, modes {x} and {y}, filter {filter}, flags {flags}"
    );
    let mut case = Case::new(name, 1, threads);
    let mut random = case.random();
    let mut texels = Vec::new();
    // A large image repeats a few texels, whose number no row is a multiple of.
    for _ in 0..509 {
        texels.extend(random.packed(image.format.0, range, 64).to_le_bytes());
    }
    texels = texels.repeat(image.bytes().div_ceil(texels.len()));
    texels.truncate(image.bytes());
    case.image = Some((image, texels));
    case.code("ld.param.u64 %d0, [bytes];");
    (case, random)
}

/// Mostly a point in or near the texture, and often within a few floats of where a result changes.
fn coordinate(random: &mut Random, size: usize, is_normalized: bool) -> u64 {
    const ODD: [f32; 9] = [f32::NAN, f32::INFINITY, -1e30, 7e4, -1e-40, -1e-30, -0.0, 1.0, -1.0];
    let (size, kind) = (size.max(1) as u64, random.below(16));
    let (first, texels) = if kind < 4 { (-2.0 * size as f64, 5 * size) } else { (-1.0, size + 2) };
    let steps = [2, 512, 1 << 20][random.below(3) as usize];
    let place = first + random.below(texels * steps) as f64 / steps as f64;
    let value = if is_normalized { place / size as f64 } else { place } as f32;
    let bits = match kind {
        0 => ODD[random.below(9) as usize].to_bits(),
        1..6 => value.to_bits().saturating_add_signed(random.below(5) as i32 - 2),
        _ => value.to_bits(),
    };
    bits.into()
}

/// Runs an instruction whose results are `%r0` and the following registers, and saves them.
fn read(case: &mut Case, opcode: &str, operands: &str) {
    let (bits, count) = match opcode {
        _ if opcode.contains(".f16x2") => (32, 2),
        _ if opcode.contains(".f16") => (16, 4),
        _ => (32, 4),
    };
    let results = registers(bits, 0..count);
    ptx!(case, "{opcode} {}, {operands};", vector(&results));
    for register in &results {
        case.save(register);
    }
}

fn sizes(case: &mut Case, stem: &str) {
    for axis in ["width", "height", "depth"] {
        ptx!(case, "{stem}.{axis}.b32 %r0, [%d0];");
        case.save("%r0");
    }
}

/// With `has_all_forms`, the case has the rarer instructions too.
fn texture(image: Image, range: Range, has_all_forms: bool) -> Case {
    let (mut case, mut random) = start(image, range, 256);
    for (axis, size) in [image.width, image.height].into_iter().enumerate() {
        let is_normalized = image.flags & NORMALIZED != 0;
        case.give(&format!("%r{}", 8 + axis), |_| coordinate(&mut random, size, is_normalized));
        case.give(&format!("%r{}", 10 + axis), |_| random.below(size as u64 + 4).wrapping_sub(2));
    }
    sizes(&mut case, "txq");
    if image.storage == Storage::Linear {
        read(&mut case, "tex.1d.v4.u32.s32", "[%d0, {%r10}]");
        return case;
    }
    let point = "[%d0, {%r8, %r9}]";
    read(&mut case, "tex.2d.v4.f32.f32", point);
    read(
        &mut case,
        &format!("tld4.{}.2d.v4.s32.f32", ["r", "g", "b", "a"][random.below(4) as usize]),
        point,
    );
    if has_all_forms {
        read(&mut case, "tex.1d.v4.f32.f32", "[%d0, {%r8}]");
        read(&mut case, "tex.2d.v4.u32.s32", "[%d0, {%r10, %r11}]");
        read(&mut case, "tex.2d.v4.u32.s32", "[%d0, {%r10, %r11}], {-1, 2}");
        read(&mut case, "tex.base.2d.v4.f16.f32", point);
        read(&mut case, "tex.2d.v2.f16x2.f32", &format!("{point}, {{7, -8}}"));
        read(&mut case, "tld4.r.2d.v4.f32.f32", &format!("{point}, {{-3, 1}}"));
        read(&mut case, "tex.level.2d.v4.f32.f32", &format!("{point}, 1.5"));
        read(&mut case, "tex.grad.2d.v4.f32.f32", &format!("{point}, {{%r8, %r9}}, {{0.5, 2.0}}"));
    }
    case
}

/// One thread stores and loads, since several that are clamped to one place would race.
fn surface(image: Image) -> Case {
    let (mut case, mut random) = start(image, Range::Mixed, 1);
    sizes(&mut case, "suq");
    let (axes, place) = match image.height {
        0 => ("1d", "[%d0, {%r8}]"),
        _ => ("2d", "[%d0, {%r8, %r9}]"),
    };
    for (bits, count) in [8, 16, 32, 64].into_iter().flat_map(|bits| [1, 2, 4].map(|n| (bits, n))) {
        let (bytes, values) = (u64::from(bits) / 8 * count as u64, registers(bits, 1..1 + count));
        let kind = if count == 1 { format!("b{bits}") } else { format!("v{count}.b{bits}") };
        for mode in ["trap", "clamp", "zero"].into_iter().filter(|_| bytes <= 16) {
            let margin = if mode == "trap" { 0 } else { 2 };
            for is_store in [false, true] {
                let mut index = |size: u64| random.below(size + 2 * margin).wrapping_sub(margin);
                case.give("%r8", |_| index(image.row_bytes() as u64 / bytes).wrapping_mul(bytes));
                case.give("%r9", |_| index(image.height.max(1) as u64));
                if is_store {
                    ptx!(case, "sust.b.{axes}.{kind}.{mode} {place}, {};", vector(&values));
                } else {
                    ptx!(case, "suld.b.{axes}.{kind}.{mode} {}, {place};", vector(&values));
                    values.iter().for_each(|register| case.save(register));
                }
            }
        }
    }
    case
}

/// Cases for each format, each sampler, and the sizes at which coordinates get more bits.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, format) in FORMATS.into_iter().enumerate() {
        let image = Image { format, channels: 4, ..PLAIN };
        let few = Image { channels: 1 + index % 2, flags: INTEGERS, ..image };
        cases.push(texture(image, Range::Mixed, true));
        cases.push(texture(few, Range::Mixed, false));
        let linear = Image { storage: Storage::Linear, width: 200, height: 0, ..few };
        cases.push(texture(Image { flags: index as u32 % 4, ..linear }, Range::Mixed, false));
        let ranges: &[Range] = match format.0 {
            "u32" | "s32" => &[],
            "f16" | "f32" => &[Range::Mixed, Range::Wide, Range::Tiny, Range::Huge, Range::Sparse],
            _ => &[Range::Mixed],
        };
        for range in ranges {
            cases.push(texture(
                Image { is_filtered: true, ..image },
                *range,
                *range == Range::Mixed,
            ));
        }
    }
    for index in 0..32 {
        let (storage, height) =
            [(Storage::Array, 5), (Storage::Pitched, 3), (Storage::Array, 0)][index as usize % 3];
        let (is_filtered, flags) = (index & 4 != 0, if index < 8 { 0 } else { NORMALIZED });
        let address_modes = [index % 4, (index + index / 8) % 4];
        let image = Image { storage, height, address_modes, is_filtered, flags, ..PLAIN };
        cases.push(texture(image, Range::Narrow, index % 5 == 0));
    }
    for (width, height) in [(8191, 3), (8193, 3), (3, 8193), (65535, 1), (65537, 2), (131071, 1)] {
        let image = Image { width, height, is_filtered: true, flags: NORMALIZED, ..PLAIN };
        cases.push(texture(Image { format: FORMATS[0], ..image }, Range::Narrow, false));
    }
    for (format, channels, height) in [(0, 1, 0), (1, 2, 3), (7, 1, 0), (2, 4, 2)] {
        let image = Image { format: FORMATS[format], channels, width: 21, height, ..PLAIN };
        cases.push(surface(Image { storage: Storage::Surface, ..image }));
    }
    cases
}
