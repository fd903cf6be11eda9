//! Runs random kernels and their twins on an interpreter, with arguments near where numbers wrap.
//!
//! A twin must make no access out of bounds. It must also make just the accesses of its kernel, if
//! those are all within bounds. `PTX_SEED` and `PTX_KERNELS` choose other and more kernels.

mod kernels;
mod machine;
#[path = "../one_twin/mod.rs"]
mod one_twin;

use fastrand::Rng;
use kernels::TILE_BYTES;
use machine::{Access, End, Program};
use one_twin::guard;
use std::mem::offset_of;
use warpsmith_arch::guards::{Bounds, Head, Reference, Referent};
use warpsmith_guards::Request;
use warpsmith_guards::subset::Module;

/// The addresses of the buffers `a` and `b`, and of the shared variables `tile` and `room`.
const STARTS: [i64; 4] = [0x7a31_ffff_ff00, 0x0123_4567_8900, 0x400, 0x0b5d_3000];
/// The most bytes that each of those can have.
const LARGEST: [i64; 4] = [1 << 38, 1 << 38, TILE_BYTES, 1 << 16];

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |number| number.parse().unwrap())
}

fn argument(random: &mut Rng) -> i64 {
    // As an index into `a`, the last of these gives the greatest address.
    let edges =
        [0, 1 << 29, 1 << 30, 1 << 31, 1 << 32, 1 << 62, i64::MIN, (i64::MAX - STARTS[0]) / 4];
    match random.usize(..8) {
        0 | 1 => edges[random.usize(..edges.len())].wrapping_add(random.i64(-6..7)),
        _ => random.i64(0..12),
    }
}

/// The region that holds an access, if the regions have these sizes.
fn region_of(access: &Access, sizes: [i64; 4]) -> Option<usize> {
    (if access.is_shared { 2..4 } else { usize::from(access.is_write)..2 }).find(|region| {
        access.address >= STARTS[*region]
            && access.address <= STARTS[*region] + sizes[*region] - access.bytes
    })
}

/// The bytes of a twin's added parameter.
fn bounds(of_buffers: [Bounds; 2]) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<Head>()];
    for (bounds, is_const) in of_buffers.into_iter().zip([true, false]) {
        let Bounds { start, end, write_end, length, wide_length, .. } =
            bounds.for_pointer(4, is_const);
        let mut own = vec![0; size_of::<Bounds>()];
        for (offset, field) in [
            (offset_of!(Bounds, start), &start.to_le_bytes()[..]),
            (offset_of!(Bounds, end), &end.to_le_bytes()),
            (offset_of!(Bounds, write_end), &write_end.to_le_bytes()),
            (offset_of!(Bounds, wide_length), &wide_length.to_le_bytes()),
            (offset_of!(Bounds, length), &length.to_le_bytes()),
        ] {
            own[offset..][..field.len()].copy_from_slice(field);
        }
        bytes.extend(own);
    }
    bytes
}

fn twin_of(kernel: &str) -> String {
    let reference = |parameter, is_const| Reference {
        parameter,
        offset: 0,
        to: Referent::Buffer { granule: 4, is_const },
    };
    let references = &[reference(0, true), reference(1, false)];
    let request = Request { symbol: "k", references, pointer_variables: &[], register_limit: None };
    guard(&Module::parse(kernel).unwrap(), &request).unwrap()
}

/// Tries one set of arguments. Returns whether the kernel's accesses could all be within bounds.
fn try_arguments(original: &Program, twin: &Program, random: &mut Rng) -> Result<bool, String> {
    let numbers = [(); 4].map(|()| argument(random));
    let arguments = Vec::from_iter(
        STARTS[..2].iter().chain(&numbers).map(|number| number.to_le_bytes().to_vec()),
    );
    let thread = [0, 1, 31, 63, random.u64(..64)][random.usize(..5)];
    let names = |room: i64| {
        [
            ("%tid.x", thread),
            ("tile", STARTS[2] as u64),
            ("room", STARTS[3] as u64),
            ("%dynamic_smem_size", room as u64),
        ]
    };
    let (end, accesses) = original.run(&arguments, &names(0));
    let (mut needed, mut can_fit) = ([0, 0, TILE_BYTES, 0], end == End::Returned);
    for access in &accesses {
        match region_of(access, LARGEST) {
            Some(region) => {
                needed[region] = needed[region].max(access.address + access.bytes - STARTS[region])
            }
            None => can_fit = false,
        }
    }

    let mut all_sizes = vec![needed, LARGEST];
    for region in [0, 1, 3].into_iter().filter(|region| needed[*region] > 0) {
        all_sizes.push(needed);
        all_sizes.last_mut().unwrap()[region] -= 1;
    }
    for (trial, sizes) in all_sizes.into_iter().enumerate() {
        let of_buffers = [0, 1].map(|buffer| {
            let (start, end) = (STARTS[buffer], STARTS[buffer] + sizes[buffer]);
            Bounds { start, end, write_end: [start, end][buffer], ..Bounds::NOTHING }
        });
        let (end, made) =
            twin.run(&[&arguments[..], &[bounds(of_buffers)]].concat(), &names(sizes[3]));
        let about = || format!("thread {thread}, arguments {numbers:?}, sizes {sizes:?}");
        if let Some(access) = made.iter().find(|access| region_of(access, sizes).is_none()) {
            return Err(format!("a hole: {access:?} with {}", about()));
        }
        if can_fit && trial < 2 && (end == End::Alarmed || end == End::Returned && made != accesses)
        {
            return Err(format!("a false alarm or another path, with {}", about()));
        }
    }

    let mut nulls = [&arguments[..], &[bounds([Bounds::NOTHING; 2])]].concat();
    nulls[..2].fill(vec![0; 8]);
    if let Some(access) = twin.run(&nulls, &names(0)).1.iter().find(|access| !access.is_shared) {
        return Err(format!("a hole: {access:?} through null, with {numbers:?}"));
    }

    // A pointer of unknown length gets no checks, not even of the elements before it.
    let is_plausible =
        |access: &Access| !access.is_shared && (0..1 << 60).contains(&access.address);
    let unknown = [&arguments[..], &[bounds([Bounds::EVERYTHING; 2])]].concat();
    if end == End::Returned
        && accesses.iter().all(is_plausible)
        && twin.run(&unknown, &names(0)).0 == End::Alarmed
    {
        return Err(format!("an alarm without bounds, with thread {thread} and {numbers:?}"));
    }
    Ok(can_fit)
}

#[test]
fn a_twin_stops_just_if_its_kernel_goes_out_of_bounds() {
    const ROUNDS: u64 = 12;
    let (first, count) = (setting("PTX_SEED", 1), setting("PTX_KERNELS", 250));
    let (mut fitting, mut branchy) = (0, 0);
    for seed in first..first + count {
        let mut random = Rng::with_seed(seed);
        let kernel = kernels::generate(&mut random);
        let twin = twin_of(&kernel);
        branchy += u64::from(twin.contains("frequency"));
        let programs = [Program::parse(&kernel), Program::parse(&twin)];
        for _ in 0..ROUNDS {
            match try_arguments(&programs[0], &programs[1], &mut random) {
                Ok(can_fit) => fitting += u64::from(can_fit),
                Err(fault) => panic!("{kernel}{twin}seed {seed} has {fault}"),
            }
        }
    }
    println!("{fitting} of {} runs were within bounds", count * ROUNDS);
    assert!(branchy > count / 50, "only {branchy} kernels have a branchy loop");
    assert!((count * ROUNDS / 5..count * ROUNDS * 4 / 5).contains(&fitting));
}
