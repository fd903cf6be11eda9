//! These cases cover structs of pointers, `SameAs`, `read_only`, textures and tensor maps.

use crate::cases::{Case, case};

/// Each group has the cases that rustc refuses in one phase, since it stops after that.
pub const GROUPS: &[&[Case]] = &[TYPES, BORROWS, SAFETY, ALIASES];

/// Makes a case that forbids `unsafe`, and has the kernels of `tests/references` in scope.
macro_rules! safe_case {
    ($code:literal, $versions:expr, $message:expr) => {
        case(
            concat!(
                "{ #[allow(clippy::wildcard_imports)] use reference_tests::kernels::{planes::*, resources::*}; ",
                "use renamed::{RawPtr, SameAs, TensorMap, TensorMapRef, Texture, read_only}; ",
                $code,
                " }"
            ),
            $versions,
            $message,
        )
        .safely()
    };
}

const UNFIT: &str = "TrustedBufferOf<'_, ";

#[rustfmt::skip]
const TYPES: &[Case] = &[
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(PlanesRef { out: (§).into(), ..Default::default() }))", ["&mut it.y", "&it.y"], "MutRef<'_, f32>: From<&CudaSlice<f32>>` is not satisfied").at("into"),
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(PlanesRef { luma: (§).into(), ..Default::default() }))", ["&it.x", "&it.doubles"], UNFIT).at("(&it.doubles)"),
    safe_case!("launch!(attend<<<1, 1, 0, s>>>(AttentionRef { out: (§).into(), ..Default::default() }))", ["&mut it.halves", "&mut it.bools"], UNFIT).at("(&mut it.bools)"),
    // A crate may implement cudarc's traits with any address, also for a `&mut` of a shared view.
    safe_case!("fn lend(x: &§) -> PlanesRef<'_> { PlanesRef { luma: x.into(), ..Default::default() } } launch!(shade<<<1, 1, 0, s>>>(lend(&it.x)))",
        ["CudaSlice<f32>", "impl renamed::cudarc::driver::DevicePtr<f32>"], UNFIT).at("x"),
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(PlanesRef { out: (&mut it.y.§()).into(), ..Default::default() }))", ["as_view_mut", "as_view"], UNFIT).at("(&mut it.y.as_view())"),
    // A crate may also implement cudarc's traits for pinned memory of its own elements.
    safe_case!("#[allow(dead_code)] fn map<T: renamed::TensorElement>(x: &§) -> Result<(), renamed::Error> where §: renamed::cudarc::driver::DevicePtr<T> { TensorMapRef::tiled(x, [4], [4]).build().map(drop) } launch!(shade<<<1, 1, 0, s>>>(PlanesRef { luma: (&it.x).into(), ..Default::default() }))",
        ["CudaSlice<T>", "renamed::cudarc::driver::PinnedHostSlice<T>"], "Via == Same").at("x"),
    safe_case!("let mut form = PlanesRef::default(); launch!(shade<<<1, 1, 0, s>>>(&mut form))?; launch!(shade<<<1, 1, 0, s>>>(§))", ["&mut form", "&form"], "of type `Planes` cannot take `&"),
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(§))", ["PlanesRef::default()", "&mut RowsRef::default()"], "of type `Planes` cannot take `&mut "),
    safe_case!("launch!(copy<<<1, 1, 0, s>>>(§, &mut it.y))", ["read_only(&it.x)", "read_only(&it.doubles)"], "of type `*mut f32` cannot take `ReadOnly<'_, CudaSlice<f64>>`"),
    safe_case!("launch!(saxpy<<<1, 1, 0, s>>>(§, 2.0, &it.x, &mut it.y))", ["1", "SameAs(it.count)"], "of type `i32` cannot take `SameAs`"),
    safe_case!("launch!(is_positive<<<1, 1, 0, s>>>(&it.x, §))", ["&mut s.context().default_stream().alloc_zeros::<u8>(1)?", "&mut it.ints"], "of type `*mut bool` cannot take"),
];

#[rustfmt::skip]
const BORROWS: &[Case] = &[
    safe_case!("let x = it.x.clone(); let form = PlanesRef { luma: (&x).into(), ..Default::default() }; § launch!(shade<<<1, 1, 0, s>>>(form))", ["", "drop(x);"], "cannot move out of `x` because it is borrowed").at("x"),
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(PlanesRef { luma: (&it.x).into(), out: §.into(), width: 1 }))", ["(&mut it.y)", "(&mut it.x)"], "also borrowed as immutable"),
    safe_case!("launch!(copy<<<1, 1, 0, s>>>(read_only(&it.x), §))", ["&mut it.y", "&mut it.x"], "also borrowed as immutable"),
    safe_case!("let mut y = it.ints.clone(); let mut map = TensorMapRef::tiled(&mut y, [8], [8]).build()?; § launch!(fill<<<1, 1, 0, s>>>(&mut map, 1))", ["", "drop(y);"], "cannot move out of `y` because it is borrowed").at("y"),
    safe_case!("let texture = Texture::linear(&it.x)?; let canvas = CanvasRef { source: (&texture).into(), ..Default::default() }; § launch!(paint<<<1, 1, 0, s>>>(canvas))",
        ["", "std::mem::forget(texture);"], "cannot move out of `texture` because it is borrowed").at("texture"),
];

const PLAIN: &str = "pass_the_Ref_form";

#[rustfmt::skip]
const SAFETY: &[Case] = &[
    safe_case!("launch!(shade<<<1, 1, 0, s>>>(§))", ["PlanesRef::default()", "Planes::default()"], PLAIN),
    safe_case!("launch!(fill<<<1, 1, 0, s>>>(§, 1))", ["&TensorMapRef::default()", "&TensorMap::default()"], PLAIN),
    safe_case!("let texture = Texture::linear(&it.x)?; launch!(fetch_late<<<1, 1, 0, s>>>(§, 0, &mut it.y))", ["&texture", "texture.handle()"], PLAIN),
    safe_case!("fn run(x: &§, s: &CudaStream) -> Result<(), renamed::Error> { launch!(copy<<<1, 1, 0, s>>>(read_only(x), Null)) } run(&it.x, s)",
        ["CudaSlice<f32>", "impl renamed::cudarc::driver::DevicePtr<f32>"], "its_length_or_type_is_not_certain").at("read_only(x)"),
    safe_case!("launch!(is_positive<<<1, 1, 0, s>>>(&it.x, §))", ["Null", "&mut it.bools"], "could_leave_any_bits"),
    safe_case!("launch!(copy_bytes<<<1, 1, 0, s>>>(SameAs(1), §))", ["&mut it.y", "&mut it.bools"], "could_leave_any_bits"),
];

#[rustfmt::skip]
const ALIASES: &[Case] = &[
    safe_case!("launch!(saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["SameAs(3)", "SameAs(4)"], "parameters count from 0, so the last one is 3"),
    safe_case!("launch!(saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["SameAs(3)", "SameAs(2)"], "that is its own place"),
    safe_case!("launch!(add<<<1, 1, 0, s>>>(§, SameAs(2), &mut it.y))", ["SameAs(2)", "SameAs(1)"], "that is a `SameAs` itself"),
    safe_case!("launch!(reference_tests::kernels::planes::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["SameAs(3)", "SameAs(1)"], "that parameter is no pointer"),
    safe_case!("launch!(reference_tests::kernels::planes::round_down<<<1, 1, 0, s>>>(§, &mut it.ints))", ["&it.x", "SameAs(1)"], "that parameter points to i32, and this one to f32"),
];
