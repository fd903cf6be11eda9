//! These cases cover generated types, `strict` and host functions.

use crate::cases::{Case, case, good};

#[rustfmt::skip]
pub const LIMITS: &[Case] = &[
    case("launch!(shapes::together<<<1, 1, 0, s>>>(Null) §)", [", cooperative", ""],
        "a cooperative launch is what together needs (it synchronizes its grid) on sm_80; add `cooperative`").at("shapes::together"),
    case("launch!(shapes::together<<<1, 1, 0, s>>>(Null), cooperative = §)", ["true", "false"], "a cooperative launch is what together needs").at("shapes::together"),
    case("launch!(shapes::staged<<<1, shapes::TILE, §, s>>>(Null))", ["shapes::STAGE_BYTES", "0"],
        "dynamic shared memory of 0 bytes is under the 1 that staged (staged<32>) needs (extern __shared__) on sm_80; give `shared` the array's bytes, or write `{ 0 }`"),
    case("{ const NONE: usize = 0; launch!(shapes::staged<<<1, 1, §, s>>>(Null)) }", ["{ NONE }", "NONE"], "under the 1 that staged (staged<32>) needs"),
    case("launch!(shapes::staged(Null), stream = s, grid = 1, block = 1 §)", [", shared = { 0 }", ""], "under the 1 that staged (staged<32>) needs").at("shapes::staged"),
    case("launch!(shapes::apart<<<1, §, 0, s>>>(Null))", ["shapes::TILE * 32", "shapes::TILE * 33"], "block of 1056 threads is over the 1024"),
];

#[rustfmt::skip]
pub const TYPES: &[Case] = &[
    case("launch!(shapes::apply<<<1, 1, 0, s>>>(§))", ["&Params::default()", "[0_u64; 4]"], "Params` cannot take `[u64; 4]`"),
    case("launch!(shapes::choose<<<1, 1, 0, s>>>(Act::Relu, §, Null))", ["shapes::Flags::READ", "1.0_f32"], "Flags` cannot take `f32`"),
    case("launch!(shapes::choose<<<1, 1, 0, s>>>(§, shapes::Flags(3), Null))", ["Act(5)", "5"], "Act`, found integer"),
    case("launch!(lenient::shapes::choose<<<1, 1, 0, s>>>(§, lenient::shapes::Flags(3), Null))", ["lenient::shapes::geometry::Act::Relu", "5_u8"], "Act` cannot take `u8`"),
    case("launch!(lenient::shapes::dequantize<<<1, 1, 0, s>>>(§, Null))", ["Null", "&it.x"], "block_q8` cannot take `&CudaSlice<f32>`"),
    case("launch!(shapes::dequantize<<<1, 1, 0, s>>>(§, Null))", ["Null", "&it.x"], "block_q8` cannot take `&CudaSlice<f32>`"),
    case("launch!(shapes::shift<<<1, 1, 0, s>>>(§, Null, Null))", ["[0.0, 1.0]", "[0_i32, 1]"], "Float2` cannot take `[i32; 2]`"),
    case("launch!(shapes::shift<<<1, 1, 0, s>>>([0.0; 2], §, Null))", ["&it.x", "&it.doubles"], "Float4` cannot take `&CudaSlice<f64>`"),
    case("launch!(textures::fetch<<<1, 1, 0, s>>>(§, 0, Null))", ["&renamed::Texture::linear(&it.x)?", "7_u64"], "TextureHandle` cannot take `u64`"),
    case("launch!(textures::number<<<1, 1, 0, s>>>(§))", ["&renamed::Surface::<i32>::new_1d(s, 1)?", "&renamed::Texture::linear(&it.x)?"], "SurfaceHandle` cannot take `&Texture<'_>`"),
    case("launch!(strict::tma::sum_tiles<<<1, 1, 0, s>>>(§, Null))", ["renamed::TensorMap::default()", "[0_u64; 16]"], "TensorMap` cannot take `[u64; 16]`"),
    case("launch!(shapes::apply<<<1, 1, 0, s>>>(Params { input: §, ..Params::default() }))", ["(&it.x).into()", "(&it.doubles).into()"], "`DevicePtr<f32>` is not implemented for `CudaSlice<f64>`").at("into"),
    case("let _ = (s, strict::defaults::Seeded::§); Ok(())", ["ZEROED", "default()"], "named `default` found for struct").at("default"),
    case("let mut list = renamed::Arguments::new(); launch!(basics::nothing<<<1, 1, 0, s>>>(§..list))", ["", "1, "], "`..list` stands for all arguments").at("list"),
    case("ops::ffi_scale(&mut it.y, §, 1, 1, s)", ["2.0_f32", "2.0_f64"], "expected `f32`, found `f64`"),
    case("ops::ffi_scale(§, 2.0, 1, 1, s)", ["&mut it.y", "&it.y"], "a parameter of type `*mut f32` cannot take `&CudaSlice<f32>`"),
    case("ops::ffi_scale(§, 2.0, 1, 1, s)", ["std::ptr::null_mut::<f32>()", "&mut it.doubles"], "a parameter of type `*mut f32` cannot take `&mut CudaSlice<f64>`").at("it.doubles"),
    case("ops::ffi_fill(Null, ops::Fill::default(), 0, §).map(drop)", ["s", "&mut it.y"], "a stream parameter of type `*mut c_void` cannot take"),
];

#[rustfmt::skip]
pub const ONLY_GOOD: &[Case] = &[
    // `strict(false)` allows a launch without `cooperative` or `shared`.
    good("launch!(lenient::shapes::together<<<1, 1, 0, s>>>(Null))?; launch!(lenient::shapes::staged<<<1, 1, 0, s>>>(Null))"),
    // A kernel that uses its grid group without synchronizing it needs no `cooperative`.
    good("launch!(shapes::apart<<<1, 1, 0, s>>>(Null))"),
];
