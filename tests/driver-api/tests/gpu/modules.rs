//! Images, modules, libraries, variables and the attributes of functions.

use crate::support::*;
use CUfunction_attribute::*;
use driver_api_tests::{kernels, lz4, text, turing_only};
use std::ffi::{CStr, CString};

fn library(image: &[u8]) -> CUlibrary {
    let image = image.as_ptr().cast();
    made!(cuLibraryLoadData(image, null_mut(), null_mut(), 0, null_mut(), null_mut(), 0))
}

/// Runs `sum_variables` in the current context.
fn sum(function: CUfunction) -> i32 {
    let words = [zeros()];
    let mut arguments = pointers_to(&words);
    ok!(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, LEGACY, arguments.as_mut_ptr(), null_mut()));
    read(words[0])[0]
}

#[test]
#[ignore = "needs a GPU"]
fn texts_files_and_compressed_fat_binaries_load() {
    let _gpu = Gpu::new();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kernels::api::IMAGE).unwrap();
    let path = CString::new(file.path().to_str().unwrap()).unwrap();
    let text = [text::api::IMAGE, b"\0"].concat();
    for module in [
        made!(cuModuleLoad(path.as_ptr())),
        made!(cuModuleLoadData(text.as_ptr().cast())),
        made!(cuModuleLoadFatBinary(lz4::api::IMAGE.as_ptr().cast())),
    ] {
        assert_eq!(sum(made!(cuModuleGetFunction(module, c"sum_variables".as_ptr()))), 32);
        ok!(cuModuleUnload(module));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn wrong_images_and_names_are_refused() {
    let gpu = Gpu::new();
    let load = |image: &CStr| call!(cuModuleLoadData(unused(), image.as_ptr().cast()));
    fails!(INVALID_IMAGE, { load(c"") });
    fails!(INVALID_IMAGE, { load(c"hello") });
    fails!(INVALID_PTX, { load(c".version 8.0\n.target sm_75\n.address_size 64\n.entry k() {") });
    fails!(INVALID_VALUE, cuModuleLoadData(unused(), null()));
    fails!(FILE_NOT_FOUND, cuModuleLoad(unused(), c"no such file".as_ptr()));
    fails!(NOT_FOUND, cuModuleGetFunction(unused(), gpu.module, c"counter".as_ptr()));
    fails!(NOT_FOUND, cuModuleGetGlobal_v2(unused(), unused(), gpu.module, c"none".as_ptr()));
    fails!(INVALID_VALUE, cuModuleGetGlobal_v2(unused(), unused(), gpu.module, c"fill".as_ptr()));
    fails!(INVALID_HANDLE, cuModuleUnload(null_mut()));
}

#[test]
#[ignore = "needs a GPU"]
fn the_error_log_says_what_is_wrong_with_a_text() {
    let _gpu = Gpu::new();
    let mut log = [0_u8; 256];
    let mut keys =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
    let image = c".version 8.0\n.target sm_75\n.address_size 64\n.entry k() {".as_ptr().cast();
    let (keys, values) = (keys.as_mut_ptr(), values.as_mut_ptr());
    fails!(INVALID_PTX, cuModuleLoadDataEx(unused(), image, 2, keys, values));
    assert!(!CStr::from_bytes_until_nul(&log).unwrap().is_empty());
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_has_no_use_for_turings_machine_code() {
    let _gpu = Gpu::new();
    fails!(NO_BINARY_FOR_GPU, cuModuleLoadData(unused(), turing_only::api::IMAGE.as_ptr().cast()));
}

#[test]
#[ignore = "needs a GPU"]
fn each_module_has_its_own_variables() {
    let gpu = Gpu::new();
    let mut bytes = 0;
    let table = made!(cuModuleGetGlobal_v2(&raw mut bytes, gpu.module, c"table".as_ptr()));
    assert_eq!(bytes, 16);
    ok!(cuMemsetD32_v2(table, 100, 4));
    fails!(INVALID_VALUE, cuMemFree_v2(table));
    assert_eq!(sum(gpu.function("sum_variables")), 112);

    let other = made!(cuModuleLoadData(kernels::api::IMAGE.as_ptr().cast()));
    assert_eq!(sum(made!(cuModuleGetFunction(other, c"sum_variables".as_ptr()))), 32);
}

#[test]
#[ignore = "needs a GPU"]
fn a_library_has_variables_in_each_context_but_managed_ones_only_once() {
    let _gpu = Gpu::new();
    let library = library(kernels::api::IMAGE);
    let kernel = made!(cuLibraryGetKernel(library, c"sum_variables".as_ptr()));
    let first = made!(cuCtxCreate_v2(0, 0));
    ok!(cuMemsetD32_v2(made!(cuLibraryGetGlobal(unused(), library, c"counter".as_ptr())), 0, 1));
    let managed = made!(cuLibraryGetManaged(unused(), library, c"managed".as_ptr()));
    ok!(cuMemsetD32_v2(managed, 1000, 1));
    assert_eq!(sum(made!(cuKernelGetFunction(kernel))), 1020);
    ok!(cuCtxDestroy_v2(first));
    assert_eq!(sum(kernel.cast()), 1025);

    fails!(NOT_FOUND, cuLibraryGetManaged(unused(), unused(), library, c"counter".as_ptr()));
    fails!(NOT_PERMITTED, cuModuleUnload(made!(cuLibraryGetModule(library))));
    fails!(INVALID_HANDLE, cuFuncGetAttribute(unused(), CU_FUNC_ATTRIBUTE_NUM_REGS, kernel.cast()));
    ok!(cuLibraryUnload(library));
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_attributes_are_those_of_the_machine_code() {
    let gpu = Gpu::new();
    let get = |name, attribute| made!(cuFuncGetAttribute(attribute, gpu.function(name)));
    for kernel in kernels::api::KERNELS {
        let (_, built) = kernel.variants().find(|(code, _)| code.to_string() == "sm_90").unwrap();
        let [registers, stack] = [CU_FUNC_ATTRIBUTE_NUM_REGS, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES]
            .map(|attribute| get(kernel.name(), attribute).unsigned_abs());
        assert_eq!((registers, stack), (built.registers, built.stack), "{kernel:?}");
    }
    assert_eq!(get("bounded", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 128);
    assert_eq!(get("fill", CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES), 16);
    assert_eq!(get("fill", CU_FUNC_ATTRIBUTE_BINARY_VERSION), 90);
    assert_eq!(get("fill", CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT), -1);
    fails!(INVALID_VALUE, cuFuncSetAttribute(gpu.function("fill"), CU_FUNC_ATTRIBUTE_NUM_REGS, 1));
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernels_setting_holds_for_its_functions_until_they_have_their_own() {
    let _gpu = Gpu::new();
    let kernel = made!(cuLibraryGetKernel(library(kernels::api::IMAGE), c"nothing".as_ptr()));
    let function = made!(cuKernelGetFunction(kernel));
    let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    assert_eq!(made!(cuFuncGetAttribute(attribute, function)), 49152);
    ok!(cuKernelSetAttribute(attribute, 60_000, kernel, 0));
    assert_eq!(made!(cuFuncGetAttribute(attribute, function)), 60_000);
    ok!(cuFuncSetAttribute(function, attribute, 50_000));
    assert_eq!(made!(cuFuncGetAttribute(attribute, function)), 50_000);
    assert_eq!(made!(cuKernelGetAttribute(attribute, kernel, 0)), 60_000);
    fails!(INVALID_VALUE, cuFuncSetAttribute(function, attribute, 1 << 20));
}
