//! Items that need no GPU to be held to their meaning.
#![cfg(test)]

use warpsmith::arch::{KernelLimits, Limits, Part, Product, Rule};
use warpsmith::float::{bf16, f16};
use warpsmith::vector::*;
use warpsmith::{AnyBits, ErrorKind, TensorElement, Texel};

macro_rules! vectors {
    ($($lane:ty: $one:ident $two:ident $three:ident $four:ident,)*) => {$(
        let [x, y, z, w] = [1, 2, 3, 4].map(|number| number as $lane);
        assert_eq!(($one::from([x]), $two::from([x, y])), ($one { x }, $two { x, y }));
        assert_eq!($three::from([x, y, z]), $three { x, y, z });
        assert_eq!($four::from([x, y, z, w]), $four { x, y, z, w });
    )*};
}

#[test]
fn vectors_are_made_from_their_lanes() {
    vectors! {
        i8: Char1 Char2 Char3 Char4,
        u8: Uchar1 Uchar2 Uchar3 Uchar4,
        i16: Short1 Short2 Short3 Short4,
        u16: Ushort1 Ushort2 Ushort3 Ushort4,
        i32: Int1 Int2 Int3 Int4,
        u32: Uint1 Uint2 Uint3 Uint4,
        i64: Longlong1 Longlong2 Longlong3 Longlong4,
        u64: Ulonglong1 Ulonglong2 Ulonglong3 Ulonglong4,
        f32: Float1 Float2 Float3 Float4,
        f64: Double1 Double2 Double3 Double4,
    }
    assert_eq!(Half2 { x: f16::ZERO, y: f16::ZERO }, Half2::default());
    assert_eq!(Bfloat162 { x: bf16::ZERO, y: bf16::ZERO }, Bfloat162::default());
}

struct Own;
unsafe impl AnyBits for Own {}

fn suits<A: AnyBits, E: TensorElement, T: Texel>() {}
const _: [fn(); 2] = [suits::<Own, f32, Uchar4>, suits::<crate::kernels::safe::Pair, f16, f32>];
const _: [ErrorKind; 2] = [ErrorKind::Overrun, ErrorKind::Environment];
const _: (Rule, usize) = (Rule::NestedLaunch, Product::LONGEST_NAME);

#[test]
fn the_rules_for_stacks_grids_and_shared_memory_hold() {
    let mut kernel = KernelLimits::NONE;
    (kernel.syncs_grid, kernel.uses_dynamic_shared, kernel.launches_kernels) = (true, true, false);
    kernel.stack = Limits::STACK_PER_THREAD + 1;
    let refusals = [
        kernel.check_stack(),
        kernel.check_grid_sync(false),
        kernel.check_shared_is_given(0),
        KernelLimits::check_opt_in(60_000, 49_152),
    ];
    let refusals = refusals.map(Result::unwrap_err);
    let rules = [Rule::StackSize, Rule::GridSync, Rule::SharedMissing, Rule::SharedOptIn];
    assert_eq!(refusals.map(|violation| violation.rule), rules);
    assert_eq!([refusals[0].part, refusals[1].part], [Part::Stack, Part::Cooperative]);
}
