//! What the driver refuses of arrays, textures and surfaces, and what the emulator finds in their
//! use. `tests/warp-oracle` has the values that kernels read from them.

use crate::support::*;
use std::ffi::CStr;
use std::mem::zeroed;

/// Each kernel takes a handle, an `x` and a buffer.
const KERNELS: &CStr = c".version 7.0
.target sm_75
.address_size 64
.entry fetch(.param .u64 handle, .param .u64 x, .param .u64 out) {
    .reg .b64 h, p; .reg .b32 i, v<4>;
    ld.param.u64 h, [handle]; ld.param.u32 i, [x]; ld.param.u64 p, [out];
    tex.1d.v4.s32.s32 {v0, v1, v2, v3}, [h, {i}];
    add.u32 v0, v0, 1;
    st.global.u32 [p], v0;
}
.entry paint(.param .u64 handle, .param .u64 x, .param .u64 out) {
    .reg .b64 h; .reg .b32 i;
    ld.param.u64 h, [handle]; ld.param.u32 i, [x];
    sust.b.1d.b32.trap [h, {i}], {i};
}";

fn launch(name: &CStr, on: CUstream, handle: u64, x: u64) {
    let module = made!(cuModuleLoadData(KERNELS.as_ptr().cast()));
    let (kernel, words) = (made!(cuModuleGetFunction(module, name.as_ptr())), [handle, x, zeros()]);
    let mut arguments = pointers_to(&words);
    ok!(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, on, arguments.as_mut_ptr(), null_mut()));
}

fn linear(address: u64) -> CUDA_RESOURCE_DESC {
    let mut resource: CUDA_RESOURCE_DESC = unsafe { zeroed() };
    resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
    resource.res.linear.devPtr = address;
    resource.res.linear.format = CUarray_format::CU_AD_FORMAT_SIGNED_INT32;
    resource.res.linear.numChannels = 1;
    resource.res.linear.sizeInBytes = BYTES;
    resource
}

fn texture(address: u64) -> u64 {
    made!(cuTexObjectCreate(&linear(address), &zeroed(), null()))
}

fn line(width: usize, flags: u32) -> CUDA_ARRAY3D_DESCRIPTOR {
    let format = CUarray_format::CU_AD_FORMAT_SIGNED_INT32;
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: width,
        Height: 0,
        Depth: 0,
        Format: format,
        NumChannels: 1,
        Flags: flags,
    }
}

fn array(flags: u32) -> CUDA_RESOURCE_DESC {
    let mut resource: CUDA_RESOURCE_DESC = unsafe { zeroed() };
    resource.res.array.hArray = made!(cuArray3DCreate_v2(&line(LENGTH, flags)));
    resource
}

fn surface() -> u64 {
    made!(cuSurfObjectCreate(&array(CUDA_ARRAY3D_SURFACE_LDST)))
}

#[test]
#[ignore = "needs a GPU"]
fn arrays_textures_and_surfaces_must_keep_the_rules() {
    let _gpu = Gpu::new();
    let three_channels = CUDA_ARRAY3D_DESCRIPTOR { NumChannels: 3, ..line(1, 0) };
    for description in [line(0, 0), line(1 << 20, 0), three_channels] {
        fails!(INVALID_VALUE, cuArray3DCreate_v2(unused(), &description));
    }
    let mut odd_pitch = linear(zeros());
    odd_pitch.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
    odd_pitch.res.pitch2D.width = 2;
    odd_pitch.res.pitch2D.height = 2;
    odd_pitch.res.pitch2D.pitchInBytes = 8;
    for resource in [linear(zeros() + 4), odd_pitch] {
        fails!(INVALID_VALUE, cuTexObjectCreate(unused(), &resource, &zeroed(), null()));
    }
    fails!(INVALID_VALUE, cuSurfObjectCreate(unused(), &linear(zeros())));
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_handles_must_be_live_objects_of_their_kind() {
    alone(&[], || {
        let _gpu = Gpu::new();
        let destroyed = texture(zeros());
        ok!(cuTexObjectDestroy(destroyed));
        for (handle, words) in
            [(destroyed, "was destroyed at "), (0, "handle 0x0"), (surface(), "a live texture")]
        {
            launch(c"fetch", LEGACY, handle, 0);
            assert_finding(&["use of a texture that does not exist in `fetch`", words]);
            fails!(LAUNCH_FAILED, cuCtxSynchronize());
        }
        let over_array = made!(cuTexObjectCreate(&array(0), &zeroed(), null()));
        launch(c"fetch", LEGACY, over_array, 0);
        assert_finding(&["used tex1Dfetch on a texture that is not over a plain buffer"]);
        fails!(LAUNCH_FAILED, cuCtxSynchronize());

        let in_use = texture(zeros());
        launch(c"fetch", stream(), in_use, 0);
        call!(cuTexObjectDestroy(in_use));
        assert_finding(&["free of memory that may be in use", "`texture object`"]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_texels_are_checked_as_other_memory_is() {
    alone(&[], || {
        let _gpu = Gpu::new();
        launch(c"fetch", LEGACY, texture(made!(cuMemAlloc_v2(BYTES))), 0);
        assert_finding(&["a value that was never written goes into a result"]);
        fails!(LAUNCH_FAILED, cuCtxSynchronize());

        let buffer = zeros();
        let handle = texture(buffer);
        launch(c"fetch", stream(), handle, 3);
        ok!(cuMemsetD32Async(buffer, 1, LENGTH, stream()));
        assert_finding(&["data race between streams", "byte 12", "`fetch`"]);
        fails!(LAUNCH_FAILED, cuCtxSynchronize());

        ok!(cuMemFree_v2(buffer));
        launch(c"fetch", LEGACY, handle, 3);
        assert_finding(&["use after free in `fetch`", "byte 12 of a buffer of 128 bytes"]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_surfaces_check_their_bounds() {
    assert_write_faults(
        BYTES as u64,
        &["out-of-bounds access to a surface", "128 bytes wide and 1 high"],
    );
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_surfaces_count_bytes() {
    assert_write_faults(1, &["misaligned access", "wrote 4 bytes at byte 1 of row 0"]);
}

/// Writes at this byte of a surface, which faults.
fn assert_write_faults(x: u64, words: &[&str]) {
    alone(&[], || {
        let _gpu = Gpu::new();
        launch(c"paint", LEGACY, surface(), x);
        assert_finding(words);
    });
}
