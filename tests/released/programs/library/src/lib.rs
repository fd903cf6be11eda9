//! A library that exports its kernels and launches none: warpsmith is renamed, has no half types,
//! and may put no `unsafe` here.
#![forbid(unsafe_code)]
#![deny(missing_docs)]

use gpu::float::f16;
use gpu::{Kernel, Variable};

gpu::include_kernels!(pub text);
gpu::include_kernels!(
    /// Device-linked.
    #[cfg(all(has_targets, not(has_fermi)))]
    pub(crate) linked
);

/// The PTX, for a loader of the user's own.
pub fn ptx() -> &'static str {
    text::scale::PTX
}

/// A kernel of the linked files.
pub const CALL: Kernel<(*mut i32,)> = linked::caller::call;
/// One whose types need a feature that is off.
pub const HALVES: Kernel<(f16, *const f16)> = text::scale::halves;
/// A variable.
pub const FACTOR: Variable<f32> = text::scale::factor;

#[test]
fn images_are_there_unless_the_build_is_from_snapshots() {
    if option_env!("WARPSMITH_CHECK_ONLY").is_some() {
        assert_eq!((ptx(), linked::caller::IMAGE), ("", &[][..]));
        return;
    }
    assert!(ptx().contains(".entry scale("));
    assert_eq!(text::scale::IMAGE, ptx().as_bytes());
    assert!(linked::caller::IMAGE.starts_with(&0xBA55_ED50_u32.to_le_bytes()));
    assert_eq!(linked::callee::IMAGE, linked::caller::IMAGE);
}
