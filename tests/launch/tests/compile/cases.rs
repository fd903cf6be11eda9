//! These cases cover the limits, types and borrows of ordinary launches.

/// A function body that must compile with one text in place of `§`, and give exactly one error with
/// another.
#[derive(Clone, Copy)]
pub struct Case {
    pub code: &'static str,
    pub good: &'static str,
    pub bad: &'static str,
    /// A part of the error's text.
    pub message: &'static str,
    /// The source text that the error must point at, if that is not `bad`.
    pub points_at: Option<&'static str>,
    /// Whether the body must compile in a function that forbids `unsafe`.
    pub is_safe: bool,
}

pub const fn case(
    code: &'static str,
    [good, bad]: [&'static str; 2],
    message: &'static str,
) -> Case {
    Case { code, good, bad, message, points_at: None, is_safe: false }
}

/// Makes a case that has no bad version.
pub const fn good(code: &'static str) -> Case {
    case(code, ["", ""], "")
}

impl Case {
    pub const fn safely(self) -> Self {
        Self { is_safe: true, ..self }
    }

    /// Makes the bad version the good one, in a function that allows `unsafe`.
    pub const fn bad_but_unsafe(&self) -> Self {
        Self { good: self.bad, is_safe: false, ..*self }
    }

    pub const fn at(self, tokens: &'static str) -> Self {
        Self { points_at: Some(tokens), ..self }
    }
}

#[rustfmt::skip]
pub const LIMITS: &[Case] = &[
    case("{ const BLOCK: u32 = §; launch!(basics::saxpy<<<it.count, BLOCK, 0, s>>>(1, 2.0, &it.x, &mut it.y)) }", ["256", "512"],
        "block of 512 threads is over the 256 that saxpy allows (__launch_bounds__) on sm_75; use at most 256").at("BLOCK"),
    case("launch!(limits::bounded_256(Null), stream = s, total_threads = it.count, block = §)", ["(16, 16)", "(16, 16, 2)"],
        "block of 512 threads is over the 256 that bounded_256 allows (__launch_bounds__)"),
    case("launch!(limits::bounded_256<<<1, §, 0, s>>>(Null))", ["(it.count, 256)", "(it.count, 257)"], "block of 257 threads is over the 256"),
    case("{ const TILE: (u8, i64) = §; launch!(limits::bounded_256<<<1, TILE, 0, s>>>(Null)) }", ["(16, 16)", "(16, 17)"], "block of 272 threads").at("TILE"),
    case("launch!(basics::tight_on_ampere<<<1, §, 0, s>>>())", ["128", "129"], "is over the 128 that tight_on_ampere allows (__launch_bounds__) on sm_80"),
    case("launch!(basics::tight_on_ampere<<<1, §, 0, s>>>(), min_arch = 90)", ["256", "257"], "is over the 256 that tight_on_ampere allows (__launch_bounds__) on sm_90"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["1024", "1025"],
        "block of 1025 threads is over the 1024 that nothing allows (hardware limit) on sm_75; use at most 1024"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["(32, 32)", "(65536, 65536)"], "block of 4294967296 threads is over the 1024"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["(1, 1, 64)", "(1, 1, 65)"],
        "block.z of 65 is over the 64 that nothing allows (hardware limit) on sm_75; use at most 64"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["1", "0"], "block.x of 0 is under the 1 that nothing needs (hardware limit) on sm_75; use at least 1"),
    case("launch!(basics::nothing<<<§, 1, 0, s>>>())", ["1", "0"], "use at least 1, or `total_threads`, which launches nothing for 0"),
    case("launch!(basics::nothing<<<§, 1, 0, s>>>())", ["(1 << 31) - 1", "1 << 31"], "grid.x of 2147483648 is over the 2147483647"),
    case("launch!(basics::nothing<<<§, 1, 0, s>>>())", ["(it.count, 65535)", "(it.count, 65536)"], "grid.y of 65536 is over the 65535"),
    case("launch!(basics::nothing(), stream = s, total_threads = §, block = (1, 2))", ["(0, 131_072)", "(1, 131_072)"], "grid.y of 65536 is over the 65535"),
    case("launch!(basics::nothing(), stream = s, total_threads = §, block = it.count)", ["0", "-1"], "total_threads.x of -1 is under the 0"),
    case("launch!(registers::r96::hungry<<<1, §, 0, s>>>(Null))", ["640", "641"],
        "block of 641 threads is over the 640 that hungry allows (96 registers per thread) on sm_75; use at most 640, or give the kernel __launch_bounds__"),
    case("launch!(limits::static_16k<<<1, 1, §, s>>>(Null))", ["48 * 1024", "200 * 1024"],
        "dynamic shared memory of 204800 bytes is over the 49152 that static_16k allows (hardware limit, less 16384 static bytes) on sm_75; use at most 49152"),
    case("launch!(limits::plain<<<1, 1, §, s>>>(Null), min_arch = 90)", ["232_448", "58113 * size_of::<f32>()"], "of 232452 bytes is over the 232448 that plain allows (hardware limit) on sm_90"),
    case("launch!(limits::plain<<<1, 1, §, s>>>(Null), min_arch = 86)", ["101_376", "101_377"], "is over the 101376 that plain allows (hardware limit) on sm_86"),
    case("launch!(basics::from_ampere<<<1, 1, §, s>>>(), min_arch = 86)", ["101_376", "102_400"], "is over the 101376 that from_ampere allows (hardware limit) on sm_86"),
    case("launch!(basics::from_ampere<<<1, 1, §, s>>>())", ["166_912", "166_913"], "is over the 166912 that from_ampere allows (hardware limit) on sm_80"),
    case("launch!(limits::plain<<<2, 1, 0, s>>>(Null), cluster = it.count §)", [", min_arch = 90", ""],
        "(clusters need sm_90 or later) on sm_75; launch it only on newer GPUs, and say so with `min_arch = 90`").at("it.count"),
    case("launch!(hopper::any_cluster<<<72, 1, 0, s>>>(Null), cluster = §)", ["8", "9"],
        "cluster of 9 blocks is over the 8 that any_cluster allows (portable cluster size) on sm_90; use at most 8"),
    case("launch!(hopper::pairs<<<§, 1, 0, s>>>(Null))", ["4", "3"], "grid.x of 3 is not a multiple of the 2 that pairs needs (cluster shape) on sm_90; use 4"),
    case("launch!(hopper::pairs<<<6, 1, 0, s>>>(Null), cluster = §)", ["2", "4"],
        "cluster of (4, 1, 1) is not the (2, 1, 1) that pairs requires (__cluster_dims__) on sm_90; use (2, 1, 1)"),
    #[cfg(cuda_13)]
    case("launch!(hopper::needs_cluster<<<2, 1, 0, s>>>(Null) §)", [", cluster = 2", ""],
        "cluster is missing, and needs_cluster needs one (__cluster_dims__) on sm_90; add `cluster = ..`").at("hopper::needs_cluster"),
    #[cfg(cuda_13)]
    case("launch!(hopper::up_to_four<<<8, 1, 0, s>>>(Null), cluster = §)", ["4", "8"], "cluster of 8 blocks is over the 4 that up_to_four allows (__launch_bounds__)"),
    #[cfg(cuda_13)]
    case("launch!(hopper::fixed_block<<<1, §, 0, s>>>(Null))", ["(64, 2)", "128"],
        "block of (128, 1, 1) is not the (64, 2, 1) that fixed_block requires (__block_size__) on sm_90; use (64, 2, 1)"),
    case("launch!(basics::nothing<<<1, 1, 0, s>>>(), min_arch = §)", ["90", "9"], "min_arch of 9 is not a capability; write 90 for 9.0"),
    case("launch!(basics::before_ampere<<<1, 1, 0, s>>>(), min_arch = §)", ["75", "80"],
        "no target from sm_80 on has before_ampere (#if __CUDA_ARCH__); lower `min_arch`, or launch another kernel"),
    case("launch!(limits::plain<<<1, 1, §, s>>>(Null), min_arch = 91)", ["232_448", "900_000"], "is over the 232448 that plain allows (hardware limit) on any GPU"),
    case("launch!(capped::by_flag<<<1, §, 0, s>>>(Null))", ["128", "1024"], "block of 1024 threads is over the 128 that by_flag allows"),
    case("launch!(stacks::§<<<1, 1, 0, s>>>(Null))", ["largest", "far_over"],
        "stack of 560000 bytes per thread is over the 523712 that far_over can have (512 KiB of local memory) on sm_75; move its large local arrays into a buffer").at("stacks::far_over"),
    case("launch!(launch_tests::linked::caller::§<<<1, 1, 0, s>>>(Null), cooperative)", ["calls_other_file", "launches_child"],
        "a cooperative launch is more than launches_child can have (it launches kernels itself) on sm_75; leave out `cooperative`").at("cooperative"),
    // A build for an older GPU does not know the kernel's bounds on sm_90, so only the limits of
    // every GPU are checked.
    case("launch!(turing_only::basics::from_ampere<<<2, §, 160_000, s>>>(), min_arch = 90, cluster = 2)", ["1024", "1025"], "is over the 1024 that from_ampere allows (hardware limit) on any GPU"),
    case("launch!(basics::nothing<<<1, 1, 0, s>>>(), min_arch = §)", ["80", "800"], "min_arch of 800 is not a capability"),
    case("macro_rules! go { ($half:expr) => { launch!(basics::nothing<<<1, $half * 2, 0, s>>>()) } } go!(§)", ["500 + 12", "500 + 13"], "block of 1026 threads").at("$half * 2"),
    case("launch!(it.kernel(), stream = s, grid = 1, block = §)", ["1024", "2048"],
        "block of 2048 threads is over the 1024 that this kernel allows (hardware limit) on any GPU"),
    case("let run = || launch!(limits::bounded_100<<<1, §, 0, s>>>(Null)); run().and(run())", ["100", "101"], "block of 101 threads is over the 100"),
    case("macro_rules! go { ($k:path, $b:expr) => { launch!($k<<<1, $b, 0, s>>>(Null)) } } go!(limits::bounded_100, §)", ["100", "102"], "block of 102 threads is over the 100"),
    case("{ fn run<T>(s: &CudaStream) -> Result<(), renamed::Error> { unsafe { launch!(limits::bounded_100<<<size_of_val(s), §, 0, s>>>(Null)) } } run::<u8>(s) }", ["100", "103"],
        "block of 103 threads is over the 100"),
];

#[rustfmt::skip]
pub const TYPES: &[Case] = &[
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>§)", ["(1, 2.0, &it.x, &mut it.y)", "(1, 2.0, &it.x)"],
        "this kernel's parameters are `(i32, f32, *const f32, *mut f32)`, but the launch passes 3"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, §, &it.x, &mut it.y))", ["2.0_f32", "2.0_f64"], "a kernel parameter of type `f32` cannot take `f64`"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, §, &it.x, &mut it.y))", ["2.0", "2"], "expected `f32`, found integer"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(§, 2.0, &it.x, &mut it.y))", ["it.count.try_into().unwrap_or(0_i32)", "it.count"], "of type `i32` cannot take `usize`"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["&it.x", "&it.doubles"], "of type `*const f32` cannot take `&CudaSlice<f64>`"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, &it.x, §))", ["&mut it.y", "&it.y"], "of type `*mut f32` cannot take `&CudaSlice<f32>`"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["None", "it.x"], "of type `*const f32` cannot take `CudaSlice<f32>`"),
    case("launch!(it.kernel.erase()<<<1, 1, 0, s>>>(§))", ["Some(&it.x)", "Some(1_u64)"], "a kernel parameter of type `Dynamic` cannot take"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["Some(&it.x)", "Some(&it.doubles)"], "of type `*const f32` cannot take `Option<&CudaSlice<f64>>`"),
    case("launch!(arguments::math::fill_half<<<1, 1, 0, s>>>(§, &mut it.halves))", ["f16::ONE", "bf16::ONE"], "::f16` cannot take `warpsmith::float::bf16`"),
    case("launch!(arguments::math::fill_half<<<1, 1, 0, s>>>(f16::ONE, §))", ["&mut it.halves", "&mut it.brain_floats"], "cannot take `&mut CudaSlice<warpsmith::float::bf16>`"),
    case("launch!(arguments::small_floats<<<1, 1, 0, s>>>(f16::ONE, bf16::ONE, §, F8E5M2::ZERO, Null, Null))", ["F8E4M3::ONE", "F8E5M2::ONE"], "`F8E4M3` cannot take `F8E5M2`"),
    case("launch!(arguments::math::fill§<<<1, 1, 0, s>>>(1.0, Null))", ["_float_3", "<float, 3>"],
        "write `fill_float_3`, and unless the file instantiates it, add `.instantiate(\"fill<float, 3>\")` to the build script"),
    case("launch!(arguments::math::fill§(1.0, Null), stream = s, grid = 1, block = 1)", ["_float_3", "::<float, 3>"], "write `fill_float_3`").at("<float, 3>"),
    case("launch!(basics::nothing<<<1, 256, §>>>())", ["0, s", "s"], "the stream comes fourth: write `<<<grid, block, 0, &stream>>>`"),
    case("let raw = std::ptr::null::<f32>(); launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["renamed::RawPtr(raw as u64)", "raw"],
        "cannot take the raw pointer `*const f32`, which may point into the host's memory: pass `&buffer` or `&mut buffer`, or for a device address `warpsmith::RawPtr(pointer as u64)`"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, &it.x, §))", ["Null", "[0.0_f32].as_mut_ptr()"], "cannot take the raw pointer `*mut f32`").at("[0.0_f32]"),
    case("launch!(basics::§<<<1, 1, 0, s>>>())", ["nothing", "nothign"], "cannot find value `nothign` in module `basics`"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["2", "2.5_f32"], "a shape is an integer or a tuple of two or three, not `f32`"),
    case("launch!(basics::nothing<<<1, §, 0, s>>>())", ["(1, 1, 1)", "(1, 1, 1, 1)"], "a shape is an integer, or a tuple of two or three"),
    case("launch!(basics::nothing(), stream = s, grid = 1, § = 1)", ["block", "blok"], "`blok` is not an option; there are grid, block, shared"),
    case("launch!(basics::nothing<<<1, 1, 0, s>>>(), § = 90)", ["min_arch", "block"], "`block` is given twice"),
    case("launch!(basics::nothing<<<1, 1>>>() §)", [", stream = s", ""], "this launch needs `stream = &stream` after its arguments").at("()"),
    case("launch!(basics::nothing<<<1, 1, 0, s>>>(), § = 70)", ["min_arch", "total_threads"], "give `grid` or `total_threads`, not both").at("70"),
];

#[rustfmt::skip]
pub const BORROWS: &[Case] = &[
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, §, &mut it.y))", ["&it.x", "&it.y"], "cannot borrow `it.y` as mutable because it is also borrowed").at("&mut it.y"),
    case("let x = it.x.clone(); launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, &x, { drop(§); &mut it.y }))", ["x.clone()", "x"], "cannot move out of `x` because it is borrowed"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, { let x = it.x.clone(); it.count = x.len(); renamed::DynArg::buffer(§) }, &mut it.y))", ["&it.x", "&x"], "does not live long enough"),
];

#[rustfmt::skip]
pub const AT_BUILD: &[Case] = &[
    case("{ fn run<const N: u32>(s: &CudaStream) -> Result<(), renamed::Error> { unsafe { launch!(limits::bounded_256<<<1, N * 2, 0, s>>>(Null)) } } run::<§>(s) }", ["128", "129"],
        "block of 258 threads is over the 256 that bounded_256 allows").at("N * 2"),
    case("{ trait Pick { const K: Kernel<(*mut f32,)>; } impl Pick for u8 { const K: Kernel<(*mut f32,)> = limits::§; } \
          fn run<T: Pick>(s: &CudaStream) -> Result<(), renamed::Error> { unsafe { launch!(T::K<<<1, 200, 0, s>>>(Null)) } } run::<u8>(s) }", ["bounded_256", "bounded_100"],
        "block of 200 threads is over the 100 that bounded_100 allows").at("200"),
    case("launch!(arguments::by_size<<<1, 1, 0, s>>>(§))", ["4_i64", "[1.0_f32; 3]"],
        "argument 1 has 12 bytes, but its parameter has 8 in by_size(int Affine::* member); give the Rust type #[repr(C)]"),
];

#[rustfmt::skip]
pub const ONLY_GOOD: &[Case] = &[
    // Braces leave a constant to the run time.
    good("{ const TOO_MANY: u32 = 2048; launch!(basics::nothing<<<1, { TOO_MANY }, 0, s>>>()) }"),
    // A `&mut` in a variable is reborrowed, and options are evaluated before arguments.
    good("let y = &mut it.y; for _ in 0..2 { launch!(basics::saxpy(1, 2.0, &it.x, y), stream = s, total_threads = y.len(), block = 32,)?; } Ok(())"),
    // Numbers whose type is still open take the parameter's.
    good("let (n, a) = (1, 2.0); launch!(basics::saxpy<<<1, 1, 0, s>>>(n, a, &it.x, &mut it.y))"),
    good("(|| { launch!(basics::saxpy<<<1, 1, 0, s>>>(it.count.try_into()?, 1_u8.into(), &it.x, &mut it.y))?; Ok::<_, Box<dyn std::error::Error>>(()) })().ok(); Ok(())"),
    good("#[allow(unreachable_code, clippy::default_trait_access, clippy::diverging_sub_expression)] { launch!(basics::saxpy<<<1, 1, 0, s>>>(Default::default(), todo!(), Null, Null)) }"),
    good("launch!(basics::touch_shared<<<1, 1, 3, s>>>(if it.count > 1 { 3 } else { 1_u8.into() }, Null))"),
    good("#[allow(non_snake_case)] let Y = &mut it.y; for _ in 0..2 { launch!(basics::saxpy<<<1, 1, 0, s>>>(1, 2.0, &it.x, Y))?; } Ok(())"),
    // The constants are the same whichever targets were chosen.
    good("launch!(turing_only::basics::from_ampere<<<1, 1, 0, s>>>(), min_arch = 80)"),
    good("launch!(turing_only::basics::from_ampere<<<1, 1, 0, s>>>())"),
    // A cast may leave its type to the parameter, and a struct may come by reference.
    good("launch!(arguments::numbers<<<1, 1, 0, s>>>(true, 0, 0, 0, 0, 0, 0, 0, it.count as _, 0.0, 0.0, 0, Null))"),
    good("let affine = &Affine { scale: 1.0, offset: 2 }; launch!(arguments::structs<<<1, 1, 0, s>>>(&Tag::default(), affine, arguments::Mode::Keep, Null))"),
    good("launch!(if it.count == 1 { basics::nothing } else { it.kernel }<<<1, 1, 0, s>>>())"),
    // The user's variables may have the names that the expansion might have chosen for its own.
    good("let (kernel, stream, result) = (it.kernel, s, 1); launch!(kernel<<<result, 1, size_of::<Vec<Vec<u8>>>(), stream>>>())"),
];
