//! Random nested structs get buffers of random lengths and rights, and their kernels access a random
//! element through a random pointer. A model on the host says what must happen, and canaries around
//! each buffer show any write that the guards let through.
//!
//! `STRUCTS_SEED` and `STRUCTS_COUNT` choose the structs, and `STRUCTS_ROUNDS` the number of accesses.

use crate::arena::Arena;
use crate::{gpu, overrun};
use fastrand::Rng;
use reference_tests::kernels::structs;
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaViewMut};
use warpsmith::{Arguments, Error, Null, launch, read_only};

/// The index at which a kernel leaves a pointer alone.
const UNUSED: i32 = -1000;
const CANARY: u32 = 0xdead_beef;

struct Pointer {
    name: &'static str,
    /// The size of the kernel's accesses in bytes.
    width: usize,
    is_const: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Right {
    None,
    Read,
    Write,
}

/// A buffer, and the right with which its field gets it.
type Lent<'a> = (Right, CudaViewMut<'a, u32>);

/// The arguments of a launch other than the struct.
struct Rest<'a> {
    stream: &'a CudaStream,
    /// Chooses among the ways of launching.
    way: u8,
    indices: &'a CudaSlice<i32>,
    writes: bool,
    /// The kernel leaves here the value that it read, and how many numbers it found to be wrong.
    seen: &'a mut CudaSlice<u64>,
}

struct Case {
    pointers: &'static [Pointer],
    launch: fn(&mut [Lent], Rest) -> Result<(), Error>,
}

/// Makes a field from the next buffer.
macro_rules! next {
    ($lent:ident) => {
        match $lent.next().unwrap() {
            (Right::None, _) => Null.into(),
            (Right::Read, view) => read_only(&*view).into(),
            (Right::Write, view) => view.into(),
        }
    };
}

macro_rules! case {
    ($kernel:ident, $pointers:expr, |$lent:ident| $form:expr) => {
        Case {
            pointers: &$pointers,
            launch: |buffers, Rest { stream, way, indices, writes, seen }| {
                let mut $lent = buffers.iter_mut();
                let mut form = $form;
                let erased = structs::$kernel.erase().guarded().unwrap();
                match way {
                    0 => launch!(structs::$kernel<<<1, 1, 0, stream>>>(form, indices, writes, seen)),
                    1 => launch!(erased<<<1, 1, 0, stream>>>(&mut form, indices, writes, seen)),
                    _ => {
                        let mut list = Arguments::new();
                        list.push(&mut form).push(indices).push(writes).push(seen);
                        unsafe { launch!(erased<<<1, 1, 0, stream>>>(..list)) }
                    }
                }
            },
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/structs.rs"));

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Makes one access, and returns whether it was allowed.
fn check_one_access(stream: &Arc<CudaStream>, case: &Case, rng: &mut Rng) -> bool {
    let (mut contents, mut rights) = (Vec::new(), Vec::new());
    for _ in case.pointers {
        contents.push(Vec::from_iter((0..rng.usize(..6)).map(|_| rng.u32(..1 << 31))));
        rights.push(
            [Right::None, Right::Read, Right::Write, Right::Write, Right::Write][rng.usize(..5)],
        );
    }
    let chosen = rng.usize(..case.pointers.len());
    let Pointer { name, width, is_const } = case.pointers[chosen];
    let mut expected = bytes_of(&contents[chosen]);
    let count = (expected.len() / width) as i32;
    let index = [-1, count, count - 1, 0, rng.i32(0..=count)][rng.usize(..5)];
    let writes = rng.bool();
    let is_allowed = (0..count).contains(&index)
        && rights[chosen] != Right::None
        && (!writes || rights[chosen] == Right::Write && !is_const);

    let mut arenas = Vec::from_iter(contents.iter().map(|words| Arena::new(stream, words, CANARY)));
    let mut lent =
        Vec::from_iter(rights.iter().copied().zip(arenas.iter_mut().map(Arena::view_mut)));
    let mut indices = vec![UNUSED; case.pointers.len()];
    indices[chosen] = index;
    let indices = &stream.clone_htod(&indices).unwrap();
    let mut seen = stream.alloc_zeros(2).unwrap();
    let rest = Rest { stream, way: rng.u8(..3), indices, writes, seen: &mut seen };
    let message = overrun(stream, (case.launch)(&mut lent, rest));

    let what =
        format!("{name}[{index}] of {count}, {:?}, writes {writes}: {message:?}", rights[chosen]);
    assert_eq!(message.is_none(), is_allowed, "{what}");
    assert!(message.is_none_or(|message| message.contains(&format!("but {name} "))), "{what}");
    let mut read = [0; 8];
    if is_allowed {
        let element = &mut expected[index as usize * width..][..width];
        if writes { element.fill(0xff) } else { read[..width].copy_from_slice(element) }
    }
    assert_eq!(stream.clone_dtoh(&seen).unwrap(), [u64::from_le_bytes(read), 0], "{what}");
    assert_eq!(bytes_of(&arenas.swap_remove(chosen).read()), expected, "{what}");
    assert!(arenas.iter().all(Arena::is_unchanged), "{what}");
    is_allowed
}

#[test]
#[ignore = "needs a GPU"]
fn each_field_has_its_value_its_bounds_and_its_rights() {
    let rounds = std::env::var("STRUCTS_ROUNDS").map_or(30, |text| text.parse().unwrap());
    let (stream, mut rng) = (gpu(), Rng::with_seed(1));
    let (mut allowed, mut stopped) = (0, 0);
    for case in CASES {
        for _ in 0..rounds {
            if check_one_access(&stream, case, &mut rng) { allowed += 1 } else { stopped += 1 }
        }
    }
    println!("{} structs, {allowed} accesses allowed and {stopped} stopped", CASES.len());
    assert!(allowed > 0 && stopped > 0);
}
