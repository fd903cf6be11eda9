//! Images of every kind load, or say why not.

use crate::{assert_fails, gpu};
use launch_tests::kernels::{self, basics, registers};
use launch_tests::{as_text, just_in_time, linked, turing_only};
use warpsmith::cudarc::driver::sys::{self, CUfunction_attribute};
use warpsmith::cudarc::driver::{CudaContext, result};
use warpsmith::{ErrorKind, Null, launch};

#[test]
#[ignore = "needs a GPU"]
fn everything_loads_up_front_and_a_missing_gpu_is_an_error() {
    let (stream, _turn) = gpu();
    kernels::load_all(stream.context()).unwrap();
    assert_fails(warpsmith::context(99), ErrorKind::NoGpu, &["no GPU 99", "CUDA_VISIBLE_DEVICES"]);
}

#[test]
#[ignore = "needs a GPU of capability 9.0 or later"]
fn hopper_errors_name_the_gpu_the_targets_and_the_remedy() {
    let (stream, _turn) = gpu();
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
    let (stream, _turn) = gpu();
    let loaded = just_in_time::r96::hungry.load(stream.context()).unwrap();
    assert_eq!((loaded.code().to_string().as_str(), loaded.limits().registers), ("compute_75", 96));
    let refused = unsafe { launch!(just_in_time::r96::hungry<<<1, 641, 0, &stream>>>(Null)) };
    assert_fails(refused, ErrorKind::Refused, &["96 registers", "use at most 640"]);

    let mut total = stream.alloc_zeros::<u64>(1).unwrap();
    unsafe { launch!(as_text::basics::count_threads<<<2, 3, 0, &stream>>>(&mut total)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&total).unwrap(), [6]);
}

#[test]
#[ignore = "needs a GPU"]
fn linked_files_call_and_launch_each_other() {
    let (stream, _turn) = gpu();
    let mut out = stream.alloc_zeros::<i32>(1).unwrap();
    linked::callee::bonus.write(&stream, &[200]).unwrap();
    unsafe { launch!(linked::caller::calls_other_file<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    unsafe { launch!(linked::caller::launches_child<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [207]);
    unsafe { launch!(linked::caller::set_static<<<1, 1, 0, &stream>>>(&mut out)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [7]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_bindings_figures_are_the_drivers() {
    let (stream, _turn) = gpu();
    let gpu = warpsmith::capability(stream.context()).unwrap();
    let files = [
        basics::KERNELS,
        kernels::limits::KERNELS,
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
    let (_primary, _turn) = gpu();
    for _ in 0..3 {
        let [stream, other] =
            [(); 2].map(|()| CudaContext::new_non_primary(0, 0).unwrap().default_stream());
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
    let (first, _turn) = gpu();
    let handle = basics::count_threads.load(first.context()).unwrap().raw();
    let stream = CudaContext::new_non_primary(0, 0).unwrap().default_stream();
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
