//! Tests which kernels are guarded, and what their bindings then are. No GPU is needed.
#![forbid(unsafe_code)]

use guard_tests::kernels::{buffers, plain, refused, spaces, tensor, types, unset, widened};
use guard_tests::{as_text, by_variable, debugged, in_parts, lined, linked, random};
use warpsmith::{Guarded, Kernel, Variable};

const BINDINGS: &str = include_str!(concat!(env!("OUT_DIR"), "/warpsmith/kernels/bindings.rs"));

#[test]
fn every_ordinary_kernel_is_guarded_in_every_kind_of_build() {
    for kernels in [
        buffers::KERNELS,
        spaces::KERNELS,
        tensor::KERNELS,
        unset::KERNELS,
        widened::KERNELS,
        random::generated::KERNELS,
        lined::buffers::KERNELS,
        lined::spaces::KERNELS,
        debugged::buffers::KERNELS,
        debugged::spaces::KERNELS,
        in_parts::buffers::KERNELS,
        in_parts::spaces::KERNELS,
        as_text::buffers::KERNELS,
        as_text::spaces::KERNELS,
        linked::buffers::KERNELS,
        linked::spaces::KERNELS,
    ] {
        assert!(!kernels.is_empty());
        for kernel in kernels {
            assert!(kernel.is_guarded() && kernel.guarded().is_some(), "{kernel:?}");
        }
    }
}

#[test]
fn the_original_stays_as_it_is() {
    let guarded: Kernel<(*mut i32, i64), Guarded> = buffers::poke;
    let original: Kernel<(*mut i32, i64)> = guarded.unguarded();
    assert!(guarded.is_guarded() && guarded.erase().is_guarded() && !original.is_guarded());
    assert_eq!(original.guarded(), Some(guarded));
    assert_eq!(buffers::get("poke").unwrap(), guarded.erase());
    assert_eq!((guarded.name(), guarded.symbol()), ("poke", "poke"));
    assert!(original.variants().eq(plain::poke.variants()));
    assert!(!plain::poke.is_guarded() && plain::poke.guarded().is_none());
}

#[test]
fn a_guarded_kernel_has_limits_of_its_own() {
    let registers = |kernel: Kernel| kernel.variants().map(|(_, limits)| limits.registers).max();
    assert!(registers(buffers::poke.erase()) > registers(buffers::poke.unguarded().erase()));
}

#[test]
fn a_kernel_that_stays_unsafe_says_why() {
    for (kernel, reason) in [
        (refused::allocating.erase(), "it calls `malloc`, whose code is not in its file"),
        (refused::printing.erase(), "it has a `printf` with a `%s` whose text is not a literal"),
        (refused::formatting.erase(), "it has a `printf` whose format is not a literal"),
        (refused::discarding.erase(), "it uses `discard.global.L2`"),
        (refused::recursive.erase(), "it has a recursive call"),
        (refused::use_kept.erase(), "it may follow a pointer that is kept in the variable `kept`"),
        (refused::pass_kept.erase(), "it may follow a pointer that is kept in the variable `rows`"),
        (
            refused::stage_kept.erase(),
            "it may follow a pointer that is kept in the variable `tiles`",
        ),
        (
            refused::shuffle_kept.erase(),
            "it may follow a pointer that is kept in the variable `kept`",
        ),
        (
            refused::use_a_constant.erase(),
            "it may follow a pointer that is kept in the variable `names`",
        ),
        (types::behind_a_pointer.erase(), "its parameter `rows` holds a pointer"),
        (types::of_flagged.erase(), "its parameter `flagged` lets it write a `bool`"),
    ] {
        assert!(!kernel.is_guarded() && kernel.guarded().is_none(), "{kernel:?}");
        let doc = format!("void {}`\\n\\nIt is not guarded, since {reason}", kernel.signature());
        assert!(BINDINGS.contains(&doc), "{doc}");
    }
    assert!(types::scale.is_guarded() && refused::keep.is_guarded());
    assert!(types::in_a_struct.is_guarded() && types::of_bools.is_guarded());
    assert!(refused::use_an_offset.is_guarded());
}

#[test]
fn a_kernel_that_only_some_targets_can_guard_is_guarded_and_names_the_others() {
    let kernel: Kernel<(*mut i32,), Guarded> = refused::only_on_hopper;
    assert_eq!(Vec::from_iter(kernel.variants().map(|(code, _)| code.to_string())), ["sm_80"]);
    let doc = "The guards are missing in sm_90, compute_90, since it uses `discard.global.L2`";
    assert!(BINDINGS.contains(doc) && BINDINGS.contains("| sm_90 | no guards |"));
}

#[test]
fn a_kernel_of_other_targets_needs_no_unsafe_either() {
    let kernel: Kernel<(*mut i32,), Guarded> = refused::of_other_targets;
    assert_eq!(kernel.variants().count(), 0);
}

#[test]
fn a_bool_that_a_guarded_kernel_could_write_is_read_as_a_byte() {
    let is_done: Variable<u8> = spaces::is_done;
    assert_eq!(is_done.name(), "is_done");
}

#[test]
fn warpsmith_guards_changes_no_type_and_no_limit() {
    let poke: Kernel<(*mut i32, i64)> = by_variable::buffers::poke;
    assert!(poke.is_guarded() && poke.guarded().is_none());
    assert!(by_variable::types::KERNELS.iter().all(|kernel| kernel.is_guarded()));
    assert_eq!(poke.variants().next(), plain::poke.variants().next());
}
