//! Comparing each kernel's instructions with those that plain nvcc makes.

use crate::support::{Outcome, Project};
use std::collections::BTreeMap;

/// With this flag, a fat binary has its cubins as they are.
pub const UNCOMPRESSED: &str = "--no-compress";
const CUDA_MACHINE: usize = 190;
/// The constant bank with the addresses of global variables, and where an instruction names a slot.
const ADDRESS_BANK: u128 = 4;
const BANK_SHIFT: u32 = 54;
const SLOT_BITS: u128 = ((1 << 17) - 1) << 37;
const LOAD_CONSTANT: u128 = 0xb82;
/// The instructions with which ptxas puts a number into a register.
const MOVES: [u128; 4] = [0x802, 0x424, 0x431, 0x435];
const IMMEDIATE_BITS: u128 = 0xffff_ffff << 32;

/// The instructions of each kernel in the cubins that an image has.
pub fn kernels_in(image: &[u8]) -> BTreeMap<String, Vec<u128>> {
    let mut kernels = BTreeMap::new();
    for start in (0..image.len()).filter(|at| image[*at..].starts_with(b"\x7fELF")) {
        let elf = &image[start..];
        let number = |at: usize, size: usize| {
            elf[at..at + size].iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte))
        };
        if number(18, 2) != CUDA_MACHINE {
            continue;
        }
        let header = |index: usize| number(40, 8) + 64 * index;
        let content = |index| &elf[number(header(index) + 24, 8)..];
        for index in 0..number(60, 2) {
            let name = std::ffi::CStr::from_bytes_until_nul(
                &content(number(62, 2))[number(header(index), 4)..],
            );
            if let Some(kernel) = name.unwrap().to_str().unwrap().strip_prefix(".text.") {
                let code = content(index)[..number(header(index) + 32, 8)].as_chunks().0;
                kernels.insert(
                    kernel.to_owned(),
                    without_slots(code.iter().copied().map(u128::from_le_bytes).collect()),
                );
            }
        }
    }
    kernels
}

fn without_slots(mut code: Vec<u128>) -> Vec<u128> {
    let (opcode, register) =
        (|word: u128| word & 0xfff, |word: u128, shift: u32| word >> shift & 0xff);
    for at in 0..code.len() {
        if code[at] >> BANK_SHIFT & 31 == ADDRESS_BANK {
            code[at] &= !SLOT_BITS;
            // A function's slot is put into a register first.
            let (load, earlier) = (code[at], &mut code[..at]);
            let sets_it = |word: &&mut u128| {
                MOVES.contains(&opcode(**word)) && register(**word, 16) == register(load, 24)
            };
            if opcode(load) == LOAD_CONSTANT
                && let Some(setting) = earlier.iter_mut().rfind(sets_it)
            {
                *setting &= !IMMEDIATE_BITS;
            }
        }
    }
    code
}

/// For a build of one source for one target. Returns the number of kernels.
#[track_caller]
pub fn assert_as_plain_nvcc(project: &Project, outcome: &Outcome) -> usize {
    let (count, unlike) = beside_plain_nvcc(project, outcome, &[]);
    assert!(unlike.is_empty(), "of {count} kernels, these differ: {unlike:?}");
    count
}

/// A kernel whose machine code is not plain nvcc's, with the number of instructions in each.
#[derive(Debug)]
pub struct Unlike {
    pub kernel: String,
    pub ours: usize,
    pub theirs: usize,
}

/// The number of kernels, which must be the same ones as plain nvcc's, and those that differ.
#[track_caller]
pub fn beside_plain_nvcc(
    project: &Project,
    outcome: &Outcome,
    arguments: &[&str],
) -> (usize, Vec<Unlike>) {
    let (module, mut ours) = (&outcome.metadata().modules[0], BTreeMap::new());
    for image in module.image.iter().chain(module.parts.iter().map(|part| &part.image)) {
        ours.append(&mut kernels_in(&outcome.file(&image.name)));
    }
    let target = format!("-arch={}", module.codes[0]);
    let mut theirs = kernels_in(
        &project.plain_nvcc(&[&["-cubin", &*target, &module.source], arguments].concat()),
    );
    let count = theirs.len();
    let (our_renamed, their_renamed) = (take_renamed(&mut ours), take_renamed(&mut theirs));
    assert!(our_renamed == their_renamed, "in {}, renamed kernels differ", module.source);
    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
    let unlike =
        theirs.iter().filter(|(kernel, code)| ours[*kernel] != **code).map(|(kernel, code)| {
            Unlike { kernel: kernel.clone(), ours: ours[kernel].len(), theirs: code.len() }
        });
    (count, unlike.collect())
}

/// Plain nvcc puts the file's path or the target into some names, and we do not. So these kernels
/// pair up by their code, which is returned sorted.
fn take_renamed(kernels: &mut BTreeMap<String, Vec<u128>>) -> Vec<Vec<u128>> {
    const NAMESPACES: [&str; 4] = ["_GLOBAL__N_", "_INTERNAL_", "N3cub", "N6thrust"];
    let mut codes = Vec::new();
    kernels.retain(|name, code| {
        let renamed = NAMESPACES.iter().any(|part| name.contains(part));
        codes.extend(renamed.then(|| std::mem::take(code)));
        !renamed
    });
    codes.sort();
    codes
}
