//! What the emulator lacks, and handles on which a real driver might crash.

use crate::support::*;
use driver_api_tests::{kernels, machine_code};
use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::process::Command;
use std::ptr::without_provenance_mut;

/// The functions that the toolkit's `cuda.h` declares with this definition.
fn declared(definition: &str) -> BTreeSet<String> {
    let mut compiler = Command::new("c++");
    compiler.args(["-E", "-P", "-D", definition, concat!(env!("CUDA_HEADERS"), "/cuda.h")]);
    let text = String::from_utf8(compiler.output().unwrap().stdout).unwrap();
    let mut names = BTreeSet::new();
    for declaration in text.split("CUresult ").skip(1) {
        if let Some((name, _)) = declaration.split_once('(')
            && name.trim().starts_with("cu")
        {
            names.insert(name.trim().to_owned());
        }
    }
    // The header defines this one itself.
    names.remove("cuGetProcAddress_v2_ptsz");
    names
}

#[test]
#[ignore = "needs the emulator"]
fn every_function_of_the_header_is_exported() {
    for definition in ["NOTHING", "CUDA_API_PER_THREAD_DEFAULT_STREAM"] {
        let mut names = declared(definition);
        assert!(names.len() > 350, "{names:?}");
        names.retain(|name| unsafe { culib().get::<*const c_void>(name.as_str()) }.is_err());
        assert_eq!(names, BTreeSet::new(), "add these to emulator/src/api/lacking.rs");
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_lacking_function_is_a_finding_that_names_it() {
    alone(&[], || {
        let _gpu = Gpu::new();
        fails!(NOT_SUPPORTED, cuArrayCreate_v2(unused(), null()));
        assert_finding(&["error: the emulator lacks `cuArrayCreate_v2`, called at ", "help: "]);
        fails!(NOT_SUPPORTED, cuGetExportTable(unused(), null()));
        assert_finding(&["the emulator lacks the CUDA runtime", "static library"]);
        ok!(cuCtxSynchronize());
    });
}

#[test]
#[ignore = "needs the emulator"]
fn handles_of_the_math_libraries_work_and_their_work_is_refused() {
    type Create = unsafe extern "C" fn(*mut usize, u32) -> u32;
    type Use = unsafe extern "C" fn(usize, usize) -> u32;
    alone(&[], || {
        for (library, [create, configure, work, destroy]) in [
            ("cublas", ["Create_v2", "SetStream_v2", "Sgemm_v2", "Destroy_v2"]),
            ("curand", ["CreateGenerator", "SetStream", "GenerateUniform", "DestroyGenerator"]),
        ] {
            let file = libloading::library_filename(library);
            let loaded = unsafe { libloading::Library::new(file) }.unwrap();
            let mut handle = 0;
            let create = unsafe { loaded.get::<Create>(&format!("{library}{create}")) }.unwrap();
            assert_eq!(unsafe { create(&raw mut handle, 100) }, 0);
            let status = |name| unsafe {
                loaded.get::<Use>(&format!("{library}{name}")).unwrap()(handle, 0)
            };
            assert_eq!((status(configure), take_findings()), (0, String::new()));
            assert_ne!(status(work), 0);
            assert_finding(&[&format!("'s `{library}{work}`")]);
            assert_eq!(status(destroy), 0);
            assert_ne!(status(configure), 0);
        }
    });
}

#[test]
#[ignore = "needs the emulator"]
fn an_image_without_ptx_is_refused_with_a_remedy() {
    alone(&[], || {
        let _gpu = Gpu::new();
        fails!(NOT_SUPPORTED, cuModuleLoadData(unused(), machine_code::api::IMAGE.as_ptr().cast()));
        assert_finding(&["only sm_90", "-gencode arch=compute_90,code=compute_90"]);
        fails!(NOT_SUPPORTED, cuModuleLoadData(unused(), c"\x7fELF\x02\x01".as_ptr().cast()));
        assert_finding(&["a cubin"]);
    });
}

#[test]
#[ignore = "needs the emulator"]
fn a_damaged_fat_binary_never_crashes() {
    alone(&[], || {
        let _gpu = Gpu::new();
        let mut refused = 0;
        // The header's first 16 bytes give the length, which the driver has to trust.
        for index in (16..200).chain((200..kernels::api::IMAGE.len()).step_by(53)) {
            let mut image = kernels::api::IMAGE.to_vec();
            image[index] ^= 0xff;
            let status = call!(cuModuleLoadData(unused(), image.as_ptr().cast()));
            assert_ne!(status, CUresult::CUDA_ERROR_UNKNOWN, "at byte {index}");
            refused += usize::from(status != SUCCESS);
        }
        assert!(refused > 10, "{refused}");
    });
}

#[test]
#[ignore = "needs the emulator"]
fn stale_foreign_and_made_up_handles_get_errors() {
    let gpu = Gpu::new();
    let context = made!(cuCtxCreate_v2(0, 0));
    let module = made!(cuModuleLoadData(kernels::api::IMAGE.as_ptr().cast()));
    let function = made!(cuModuleGetFunction(module, c"nothing".as_ptr()));
    let stale = [context.cast(), module.cast(), function.cast(), stream().cast()];
    let event = recorded(LEGACY);
    ok!(cuCtxDestroy_v2(context));
    let pool = made!(cuDeviceGetDefaultMemPool(0));
    let others = [event.cast(), pool.cast(), without_provenance_mut::<c_void>(0xdead_beef)];
    for bad in stale.into_iter().chain(others) {
        fails!(INVALID_CONTEXT, cuCtxSetCurrent(bad.cast()));
        fails!(INVALID_CONTEXT, cuCtxDestroy_v2(bad.cast()));
        fails!(INVALID_HANDLE, cuStreamSynchronize(bad.cast()));
        fails!(INVALID_HANDLE, cuEventRecord(bad.cast(), LEGACY));
        fails!(INVALID_HANDLE, cuModuleUnload(bad.cast()));
        fails!(INVALID_HANDLE, cuLibraryUnload(bad.cast()));
        fails!(INVALID_HANDLE, gpu.try_launch("nothing", 1, bad.cast(), &[]));
        fails!(
            INVALID_HANDLE,
            cuLaunchCooperativeKernel(bad.cast(), 1, 1, 1, 1, 1, 1, 0, LEGACY, null_mut())
        );
        fails!(INVALID_VALUE, cuGraphDestroy(bad.cast()));
        fails!(INVALID_VALUE, cuGraphLaunch(bad.cast(), LEGACY));
    }
}

#[test]
#[ignore = "needs the emulator"]
fn every_function_survives_nulls_and_zeros() {
    type Any = unsafe extern "C" fn(
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
    ) -> CUresult;
    alone(&[], || {
        let gpu = Gpu::new();
        for name in declared("NOTHING") {
            made!(cuDevicePrimaryCtxRetain(0));
            ok!(cuCtxSetCurrent(gpu.context));
            let status = unsafe { by_name::<Any>(&name)(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0) };
            let findings = take_findings();
            assert_ne!(status, CUresult::CUDA_ERROR_UNKNOWN, "{name}: {findings}");
            let is_lacking = status == CUresult::CUDA_ERROR_NOT_SUPPORTED;
            assert_eq!(findings.contains("the emulator lacks"), is_lacking, "{name}: {findings}");
        }
    });
}

#[test]
#[ignore = "needs the emulator"]
fn the_variable_picks_the_gpu() {
    alone(&[("WARPSMITH_EMULATOR_ARCH", "75")], || {
        let gpu = Gpu::new();
        let mut name = [0_u8; 64];
        ok!(cuDeviceGetName(name.as_mut_ptr().cast(), 64, 0));
        assert_eq!(CStr::from_bytes_until_nul(&name), Ok(c"NVIDIA Tesla T4 (emulated)"));
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION;
        assert_eq!(made!(cuFuncGetAttribute(attribute, gpu.function("fill"))), 75);
        let newer = c".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }";
        fails!(INVALID_PTX, cuModuleLoadData(unused(), newer.as_ptr().cast()));
    });
}
