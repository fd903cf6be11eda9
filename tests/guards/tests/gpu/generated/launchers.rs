//! The two ways to launch a random kernel: by its bindings, and from an image that has none.

use crate::overrun;
use guard_tests::random::generated;
use std::ffi::{CString, c_void};
use std::mem::offset_of;
use std::process;
use std::sync::Arc;
use std::time::{Duration, Instant};
use warpsmith::cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, result, sys,
};
use warpsmith::launch;
use warpsmith_arch::guards::{Alarm, Alarms, Bounds, Head, TwinSymbol};

pub const THREADS: usize = 48;
/// The names of the first four buffers, whose lengths the tests vary.
pub const NAMES: [&str; 4] = ["a", "b", "c", "out"];

pub struct Arguments<'a> {
    pub a: CudaView<'a, u32>,
    pub b: CudaView<'a, u8>,
    pub c: CudaView<'a, u32>,
    pub out: CudaViewMut<'a, u32>,
    pub sums: CudaViewMut<'a, u32>,
    pub ids: &'a CudaSlice<i32>,
    pub extremes: &'a mut CudaSlice<i64>,
    pub numbers: (i32, i64, i64),
}

pub trait Launcher {
    /// Launches a kernel or its twin, waits for it, and returns the message of its overrun.
    fn launch(
        &self,
        kernel: &str,
        is_guarded: bool,
        stream: &Arc<CudaStream>,
        arguments: Arguments,
    ) -> Option<String>;
}

/// Launches the kernels that the build script made, through their bindings.
pub struct Bindings;

impl Bindings {
    pub fn count() -> usize {
        generated::KERNELS.iter().filter(|kernel| !kernel.name().starts_with("witness")).count()
    }
}

impl Launcher for Bindings {
    fn launch(
        &self,
        kernel: &str,
        is_guarded: bool,
        stream: &Arc<CudaStream>,
        arguments: Arguments,
    ) -> Option<String> {
        let Arguments { a, b, c, mut out, mut sums, ids, extremes, numbers: (n, s, o) } = arguments;
        let kernel = generated::get(kernel).unwrap();
        macro_rules! launch_it {
            ($kernel:expr) => {
                launch!($kernel<<<1, THREADS, 0, stream>>>(&a, &b, &c, &mut out, &mut sums, ids, extremes, n, s, o))
            };
        }
        let launched = match is_guarded {
            true => launch_it!(kernel.guarded().unwrap()),
            false => unsafe { launch_it!(kernel.unguarded()) },
        };
        overrun(stream, launched)
    }
}

/// Launches the kernels of an image that the test compiled, and passes the bounds as the runtime
/// would.
pub struct Loaded {
    /// The module of the originals, and that of the twins.
    modules: [sys::CUmodule; 2],
    seed: u64,
}

impl Loaded {
    pub fn new(stream: &CudaStream, images: &[Vec<u8>; 2], seed: u64) -> Self {
        stream.context().bind_to_thread().unwrap();
        let load = |image: &Vec<u8>| unsafe { result::module::load_data(image.as_ptr().cast()) };
        Self { modules: images.each_ref().map(|image| load(image).unwrap()), seed }
    }
}

impl Launcher for Loaded {
    fn launch(
        &self,
        kernel: &str,
        is_guarded: bool,
        stream: &Arc<CudaStream>,
        arguments: Arguments,
    ) -> Option<String> {
        let Arguments { a, b, c, out, sums, ids, extremes, numbers: (n, s, o) } = arguments;
        let buffers = [
            bounds(stream, &a, false),
            bounds(stream, &b, false),
            bounds(stream, &c, false),
            bounds(stream, &out, true),
            bounds(stream, &sums, true),
            bounds(stream, ids, false),
            bounds(stream, extremes, true),
        ];
        // A single stream uses only the first slot, so the table of alarms can end there.
        let first_slot = offset_of!(Alarms<u64>, slots) / 8;
        let mut words = vec![0_u64; first_slot + size_of::<Alarm<u64>>() / 8];
        words[offset_of!(Alarms<u64>, keeps_running) / 8] = 1;
        let alarms = stream.clone_htod(&words).unwrap();
        let head = Head {
            alarms: alarms.device_ptr(stream).0,
            stream: 1,
            kernel: 0,
            caller: 0,
            is_cooperative: 0,
            untraced: Bounds::NOTHING,
        };
        #[repr(C)]
        struct Last(Head, [Bounds; 7]);
        let last = Last(head, buffers);

        let mut parameters = Vec::from_iter(buffers.iter().map(|each| parameter(&each.start)));
        parameters.extend([parameter(&n), parameter(&s), parameter(&o), parameter(&last)]);
        let symbol = if is_guarded { TwinSymbol(kernel).to_string() } else { kernel.to_string() };
        let symbol = CString::new(symbol).unwrap();
        let module = self.modules[usize::from(is_guarded)];
        let (block, handle) = ((THREADS as u32, 1, 1), stream.cu_stream());
        unsafe {
            let function = result::module::get_function(module, symbol).unwrap();
            result::launch_kernel(function, (1, 1, 1), block, 0, handle, &mut parameters).unwrap();
        }
        wait_for(kernel, self.seed, stream);
        let words = stream.clone_dtoh(&alarms).unwrap_or_else(|fault| panic!("{kernel}: {fault}"));
        let alarm = unsafe { &*words[first_slot..].as_ptr().cast::<Alarm<u64>>() };
        let name = NAMES.get(alarm.place as usize).unwrap_or(&"another place");
        let byte = (alarm.offset.wrapping_add(alarm.spread) as i64).max(alarm.size as i64);
        let index = byte / alarm.element.max(1) as i64;
        (alarm.is_complete != 0).then(|| format!("{kernel} reached {name}[{index}], but must not"))
    }
}

/// Nothing can stop a kernel that never ends, so this ends the process and names the kernel.
fn wait_for(kernel: &str, seed: u64, stream: &CudaStream) {
    let (end, start) = (stream.record_event(None).unwrap(), Instant::now());
    while !end.is_complete() {
        if start.elapsed() > Duration::from_secs(10) {
            eprintln!("{kernel} of seed {seed} does not end");
            process::exit(1);
        }
    }
}

fn parameter<T>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

fn bounds<T>(stream: &CudaStream, buffer: &impl DevicePtr<T>, is_written: bool) -> Bounds {
    let start = buffer.device_ptr(stream).0 as i64;
    let end = start + buffer.num_bytes() as i64;
    let write_end = if is_written { end } else { start };
    Bounds { start, end, write_end, element: size_of::<T>() as u32, ..Bounds::NOTHING }
        .for_pointer(size_of::<T>() as u32, !is_written)
}
