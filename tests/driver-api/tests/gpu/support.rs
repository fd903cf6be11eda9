//! Short ways to call the driver, and a GPU that is set up for one test.

use driver_api_tests::kernels::api::IMAGE;
use std::ffi::{CString, c_void};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, thread};

pub use std::ptr::{null, null_mut};
pub use warpsmith::cudarc::driver::sys::{self, *};

/// Calls the driver, and returns its status.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        #[allow(unused_unsafe, reason = "an argument may hold another call")]
        let status = unsafe { sys::$function($($argument),*) };
        status
    }};
}

/// Asserts that a call succeeds.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(call!($($call)*), CUresult::CUDA_SUCCESS) };
}

/// Asserts that a call, or any other status, is the error with this name.
macro_rules! fails {
    ($error:ident, $function:ident($($argument:expr),*)) => {
        fails!($error, { call!($function($($argument),*)) })
    };
    ($error:ident, $status:expr) => {
        assert_eq!(format!("{:?}", $status), concat!("CUDA_ERROR_", stringify!($error)))
    };
}

/// Makes a call that must succeed, and returns what it stored through its first parameter.
macro_rules! made {
    ($function:ident($($argument:expr),*)) => {{
        let mut out = std::mem::MaybeUninit::zeroed();
        ok!($function(out.as_mut_ptr() $(, $argument)*));
        #[allow(unused_unsafe, reason = "an argument may hold another call")]
        let out = unsafe { out.assume_init() };
        out
    }};
}

pub const SUCCESS: CUresult = CUresult::CUDA_SUCCESS;
pub const LEGACY: CUstream = null_mut();
pub const PER_THREAD: CUstream = std::ptr::without_provenance_mut(2);
/// The elements of a test's buffer, and the threads of its launches.
pub const LENGTH: usize = 32;
pub const BYTES: usize = 4 * LENGTH;

/// Room for a result that the test does not look at.
pub fn unused<T>() -> *mut T {
    Box::leak(Box::new(std::mem::MaybeUninit::<T>::zeroed())).as_mut_ptr()
}

/// Keeps other tests waiting, since they would spoil a capture, or change how much memory is free.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURNS: Mutex<()> = Mutex::new(());
    TURNS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The primary context with the test kernels.
pub struct Gpu {
    pub context: CUcontext,
    pub module: CUmodule,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    pub fn new() -> Self {
        let _turn = take_turn();
        ok!(cuInit(0));
        let context = made!(cuDevicePrimaryCtxRetain(0));
        ok!(cuCtxSetCurrent(context));
        Self { context, module: made!(cuModuleLoadData(IMAGE.as_ptr().cast())), _turn }
    }

    pub fn function(&self, name: &str) -> CUfunction {
        let name = CString::new(name).unwrap();
        made!(cuModuleGetFunction(self.module, name.as_ptr()))
    }

    /// Launches one block. An argument that is an `int` is read from the low half of its word.
    pub fn try_launch(&self, name: &str, threads: usize, on: CUstream, words: &[u64]) -> CUresult {
        let (function, mut arguments) = (self.function(name), pointers_to(words));
        let (threads, arguments) = (threads as u32, arguments.as_mut_ptr());
        call!(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, on, arguments, null_mut()))
    }

    #[track_caller]
    pub fn launch(&self, name: &str, on: CUstream, words: &[u64]) {
        assert_eq!(self.try_launch(name, LENGTH, on, words), SUCCESS);
    }

    /// Runs `work` on another thread that has the same context.
    pub fn elsewhere(&self, work: impl FnOnce() -> CUresult) -> CUresult {
        /// The driver takes its handles from any thread.
        struct Anywhere<T>(T);
        unsafe impl<T> Send for Anywhere<T> {}
        let sent = Anywhere((self.context, work));
        let run = move || {
            let Anywhere((context, work)) = { sent };
            ok!(cuCtxSetCurrent(context));
            work()
        };
        thread::scope(|scope| scope.spawn(run).join().unwrap())
    }
}

pub fn pointers_to(words: &[u64]) -> Vec<*mut c_void> {
    words.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect()
}

pub fn blocking_stream() -> CUstream {
    made!(cuStreamCreate(0))
}

/// A stream that does not synchronize with the legacy stream.
pub fn stream() -> CUstream {
    made!(cuStreamCreate(1))
}

pub fn recorded(stream: CUstream) -> CUevent {
    let event = made!(cuEventCreate(0));
    ok!(cuEventRecord(event, stream));
    event
}

/// Makes `stream` wait for the work that `other` has so far.
pub fn follow(stream: CUstream, other: CUstream) {
    ok!(cuStreamWaitEvent(stream, recorded(other), 0));
}

/// A buffer of [`LENGTH`] zeros, which all streams may use.
pub fn zeros() -> CUdeviceptr {
    let buffer = made!(cuMemAlloc_v2(BYTES));
    ok!(cuMemsetD8_v2(buffer, 0, BYTES));
    ok!(cuStreamSynchronize(LEGACY));
    buffer
}

/// Waits for all work, and returns a buffer's content.
pub fn read(buffer: CUdeviceptr) -> [i32; LENGTH] {
    let mut content = [0; LENGTH];
    ok!(cuCtxSynchronize());
    ok!(cuMemcpyDtoH_v2(content.as_mut_ptr().cast(), buffer, BYTES));
    content
}

pub fn begin_capture(stream: CUstream) {
    ok!(cuStreamBeginCapture_v2(stream, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL));
}

pub fn end_capture(stream: CUstream) -> CUgraph {
    let mut graph = null_mut();
    ok!(cuStreamEndCapture(stream, &raw mut graph));
    graph
}

/// Looks up a function that is newer than the API that cudarc is built for here.
pub fn by_name<F: Copy>(name: &str) -> F {
    *unsafe { culib().get::<F>(name) }.unwrap()
}

const FINDINGS: &str = "WARPSMITH_EMULATOR_FINDINGS";

/// Runs the calling test again in a process of its own, whose findings fail no command. Returns
/// what that process printed, or `None` within it.
pub fn alone(variables: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    const MARK: &str = "DRIVER_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        test();
        return None;
    }
    let _turn = take_turn();
    let findings = tempfile::NamedTempFile::new().unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    child.env(MARK, "1").env(FINDINGS, findings.path()).envs(variables.iter().copied());
    let output = child.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    Some(said)
}

/// Asserts that the emulator has made one finding since the last call, and that it has these words.
#[track_caller]
pub fn assert_finding(words: &[&str]) {
    let text = take_findings();
    assert_eq!(text.matches("error: ").count(), 1, "{text}");
    assert!(words.iter().all(|word| text.contains(word)), "{text}lacks some of {words:?}");
}

/// Works only within [`alone`].
pub fn take_findings() -> String {
    let path = env::var_os(FINDINGS).unwrap();
    let text = fs::read_to_string(&path).unwrap();
    fs::write(path, "").unwrap();
    text
}
