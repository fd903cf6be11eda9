//! Images of every kind load, or say why not.

use crate::contexts::new_context;
use crate::{assert_fails, gpu};
use launch_tests::in_parts::parts;
use launch_tests::kernels::{self, basics, registers};
use launch_tests::{as_text, just_in_time, linked, turing_only};
use warpsmith::cudarc::driver::result;
use warpsmith::cudarc::driver::sys::{self, CUfunction_attribute};
use warpsmith::{ErrorKind, Null, launch};

#[test]
#[ignore = "needs a GPU"]
fn everything_loads_up_front_and_a_missing_gpu_is_an_error() {
    let (stream, _lock) = gpu();
    kernels::load_all(stream.context()).unwrap();
    assert_fails(warpsmith::context(99), ErrorKind::NoGpu, &["no GPU 99", "CUDA_VISIBLE_DEVICES"]);
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_errors_name_the_gpu_the_targets_and_the_remedy() {
    let (stream, _lock) = gpu();
    let name = stream.context().name().unwrap();
    let unfit = unsafe { launch!(turing_only::basics::nothing<<<1, 1, 0, &stream>>>()) };
    assert_fails(
        unfit,
        ErrorKind::NoImage,
        &["nothing", &name, "driver for CUDA 1", "for sm_75", "in WARPSMITH_ARCHS"],
    );
    assert_fails(
        turing_only::load_all(stream.context()),
        ErrorKind::NoImage,
        &["kernels/basics.cu"],
    );
    let never_built =
        unsafe { launch!(turing_only::basics::from_ampere<<<1, 1, 0, &stream>>>(), min_arch = 80) };
    assert_fails(never_built, ErrorKind::NoImage, &["only for other targets"]);
    let absent = unsafe { launch!(basics::before_ampere<<<1, 1, 0, &stream>>>()) };
    assert_fails(
        absent,
        ErrorKind::NoImage,
        &["before_ampere", "exists only in sm_75", "kernels/basics.cu"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_gets_its_limits_from_the_driver() {
    let (stream, _lock) = gpu();
    let loaded = just_in_time::r96::hungry.load(stream.context()).unwrap();
    assert_eq!((loaded.code().to_string().as_str(), loaded.limits().registers), ("compute_75", 96));
    let refused = unsafe { launch!(just_in_time::r96::hungry<<<1, 641, 0, &stream>>>(Null)) };
    assert_fails(refused, ErrorKind::Refused, &["96 registers", "use at most 640"]);

    let refused = unsafe { launch!(just_in_time::stacks::far_over<<<1, 1, 0, &stream>>>(Null)) };
    assert_fails(refused, ErrorKind::Refused, &["stack of 560000 bytes"]);
    let refused = unsafe { launch!(just_in_time::capped::by_flag<<<1, 1024, 0, &stream>>>(Null)) };
    assert_fails(refused, ErrorKind::Refused, &["use at most 128"]);

    let mut total = stream.alloc_zeros::<u64>(1).unwrap();
    unsafe { launch!(as_text::basics::count_threads<<<2, 3, 0, &stream>>>(&mut total)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&total).unwrap(), [6]);
}

#[test]
#[ignore = "needs a GPU"]
fn linked_files_call_each_other() {
    let (stream, _lock) = gpu();
    let mut out = stream.alloc_zeros::<i32>(1).unwrap();
    linked::callee::bonus.write(&stream, &[200]).unwrap();
    unsafe { launch!(linked::caller::calls_other_file<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [201]);
    unsafe { launch!(linked::caller::set_static<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [7]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_linked_kernel_launches_one_of_another_file() {
    let (stream, _lock) = gpu();
    let mut out = stream.alloc_zeros::<i32>(1).unwrap();
    unsafe { launch!(linked::caller::launches_child<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [6]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_bindings_figures_are_the_drivers() {
    let (stream, _lock) = gpu();
    let gpu = warpsmith::capability(stream.context()).unwrap();
    let files = [
        basics::KERNELS,
        kernels::limits::KERNELS,
        kernels::capped::KERNELS,
        kernels::stacks::KERNELS,
        registers::r96::KERNELS,
        linked::caller::KERNELS,
    ];
    for kernel in files.concat().into_iter().filter(|kernel| kernel.runs_on(gpu)) {
        let loaded = kernel.load(stream.context()).unwrap();
        let (code, built) = kernel.variants().find(|(code, _)| *code == loaded.code()).unwrap();
        assert!(
            code.is_ptx() || built == *loaded.limits(),
            "{kernel:?}: {built:?}, but {:?}",
            loaded.limits()
        );
        let largest = loaded
            .attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
            .unwrap();
        assert_eq!(
            loaded.limits().largest_block(loaded.gpu()),
            largest.unsigned_abs(),
            "{kernel:?}"
        );
        assert!(gpu.limits().is_none_or(|table| table == loaded.gpu()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_outlives_the_contexts_that_launched_it() {
    let (_primary, _lock) = gpu();
    for _ in 0..3 {
        let [stream, other] = [(); 2].map(|()| new_context().default_stream());
        let mut value = stream.alloc_zeros::<i32>(1).unwrap();
        for round in 0..4 {
            if round == 2 {
                other.context().bind_to_thread().unwrap();
            }
            unsafe { launch!(as_text::basics::add_slowly<<<1, 1, 0, &stream>>>(&mut value, 0)) }
                .unwrap();
        }
        assert_eq!(stream.clone_dtoh(&value).unwrap(), [4]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn one_handle_serves_a_second_context_and_raw_launches() {
    let (first, _lock) = gpu();
    let handle = basics::count_threads.load(first.context()).unwrap().raw();
    let stream = new_context().default_stream();
    let mut total = stream.alloc_zeros::<u64>(1).unwrap();
    unsafe { launch!(basics::count_threads<<<1, 5, 0, &stream>>>(&mut total)) }.unwrap();
    let mut address: sys::CUdeviceptr =
        warpsmith::cudarc::driver::DevicePtr::device_ptr(&total, &stream).0;
    unsafe {
        result::launch_kernel(
            handle.cast(),
            (1, 1, 1),
            (2, 1, 1),
            0,
            stream.cu_stream(),
            &mut [(&raw mut address).cast()],
        )
    }
    .unwrap();
    assert_eq!(stream.clone_dtoh(&total).unwrap(), [7]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_load_puts_the_code_into_each_context() {
    let (_primary, _lock) = gpu();
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let driver = unsafe { libloading::Library::new(name) }.unwrap();
    type Enumerate = unsafe extern "C" fn(*mut sys::CUfunction, u32, sys::CUmodule) -> u32;
    type IsLoaded = unsafe extern "C" fn(*mut u32, sys::CUfunction) -> u32;
    // These two functions are newer than the API that cudarc is built for here, so they are looked
    // up by name.
    let enumerate = unsafe { driver.get::<Enumerate>("cuModuleEnumerateFunctions") }.unwrap();
    let is_loaded = unsafe { driver.get::<IsLoaded>("cuFuncIsLoaded") }.unwrap();
    for _ in 0..2 {
        let context = new_context();
        let handle = basics::saxpy.load(&context).unwrap().raw();
        basics::add_slowly.load(&context).unwrap();
        // Asking for a kernel's function would load it, so the test asks for only one, and reaches
        // the others through its module.
        let (mut function, mut module) = (std::ptr::null_mut(), std::ptr::null_mut());
        unsafe { sys::cuKernelGetFunction(&raw mut function, handle) }.result().unwrap();
        unsafe { sys::cuFuncGetModule(&raw mut module, function) }.result().unwrap();
        let count = basics::KERNELS.len() - 1;
        let mut functions = vec![std::ptr::null_mut(); count];
        assert_eq!(unsafe { enumerate(functions.as_mut_ptr(), count as u32, module) }, 0);
        let state = |function| {
            let mut state = 0;
            assert_eq!(unsafe { is_loaded(&raw mut state, function) }, 0);
            state
        };
        assert_eq!(functions.into_iter().map(state).sum::<u32>(), 2);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_buffer_of_another_context_works_or_fails_its_own_launch() {
    let (stream, _lock) = gpu();
    let other = new_context().default_stream();
    let mut total = other.alloc_zeros::<u64>(1).unwrap();
    other.synchronize().unwrap();
    let tracked = unsafe { launch!(basics::count_threads<<<1, 5, 0, &stream>>>(&mut total)) };
    assert_fails(
        tracked,
        ErrorKind::Arguments,
        &["argument 1 of count_threads is a buffer of another"],
    );
    stream.synchronize().unwrap();

    // In a context with one stream, cudarc records no events, and a GPU's memory pool serves all
    // its contexts. So this launch works.
    let lone = new_context().default_stream();
    unsafe { launch!(basics::count_threads<<<1, 5, 0, &lone>>>(&mut total)) }.unwrap();
    lone.synchronize().unwrap();
    assert_eq!(other.clone_dtoh(&total).unwrap(), [5]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_incremental_build_has_each_variable_once() {
    let (stream, _lock) = gpu();
    let mut out = stream.alloc_zeros::<i32>(1).unwrap();
    let mut result_of = |name: &str| {
        let kernel = parts::get(name).unwrap();
        unsafe { launch!(kernel<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
        stream.clone_dtoh(&out).unwrap()[0]
    };
    for value in 10..38 {
        assert_eq!(result_of(&format!("store<{value}>")), value);
    }
    parts::stride.write(&stream, &[3]).unwrap();
    parts::tally.write(&stream, &[100]).unwrap();
    unsafe { launch!(parts::count<<<1, 1, 0, &stream>>>()) }.unwrap();
    unsafe { launch!(parts::take_ticket<<<1, 1, 0, &stream>>>()) }.unwrap();
    assert_eq!([result_of("read_tally"), result_of("read_ticket")], [103, 1]);
    assert_eq!(parts::tally.read(&stream).unwrap(), [103]);
    assert_eq!(parts::untouched.read(&stream).unwrap(), [5, 6]);

    // Another loader gets all the file's kernels from `IMAGE`, which holds the file's PTX.
    let module = unsafe { result::module::load_data(parts::IMAGE.as_ptr().cast()) }.unwrap();
    for kernel in parts::KERNELS {
        let symbol = std::ffi::CString::new(kernel.symbol()).unwrap();
        unsafe { result::module::get_function(module, symbol) }.unwrap();
    }
}
