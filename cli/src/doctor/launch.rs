//! Running the tiny kernel on the GPUs that this process can see.

use super::finding::Finding;
use serde::Serialize;
use std::error::Error;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use warpsmith::cudarc::driver::{CudaContext, DevicePtrMut, DriverError, result, sys};

const THREADS: u32 = 32;
/// For each GPU. A broken driver can hang, while a healthy one may take seconds to wake.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const DRIVER_HELP: &str = "check that `nvidia-smi` works and that no other program holds the GPU \
    exclusively; after a driver update, reboot; in a container, pass `--gpus all`";

#[derive(Serialize)]
pub struct Launch {
    /// As CUDA counts them, which may differ from `nvidia-smi`.
    pub device: usize,
    pub name: Option<String>,
    pub succeeded: bool,
}

pub fn on_every_gpu(fatbin: &[u8], findings: &mut Vec<Finding>) -> Vec<Launch> {
    let fatbin: Arc<[u8]> = fatbin.into();
    let mut launches = Vec::new();
    let mut devices = 1;
    while launches.len() < devices {
        let (device, fatbin) = (launches.len(), Arc::clone(&fatbin));
        let (name, outcome) = match within_time_limit(move || visit(device, &fatbin)) {
            Ok(visit) => {
                devices = visit.devices;
                (Some(visit.name), visit.outcome)
            }
            Err(cause) => (None, Err(cause)),
        };
        launches.push(Launch { device, name, succeeded: outcome.is_ok() });
        findings.extend(outcome.err().map(|cause| failure(device, &cause)));
    }
    launches
}

fn failure(device: usize, cause: &str) -> Finding {
    let problem = Finding::problem(format!("the kernel did not run on device {device}: {cause}"));
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(mask) => problem.help(format!("check CUDA_VISIBLE_DEVICES, which is {mask:?}")),
        None => problem,
    }
    .help(DRIVER_HELP)
}

struct Visit {
    name: String,
    /// How many there are, which can be asked safely only once a context exists.
    devices: usize,
    outcome: Result<(), String>,
}

fn visit(device: usize, fatbin: &[u8]) -> Result<Visit, Box<dyn Error>> {
    let context = warpsmith::context(device)?;
    let (name, devices) = (context.name()?, CudaContext::device_count()?.try_into()?);
    let outcome = match count_on(&context, fatbin) {
        Ok(numbers) if numbers.iter().copied().eq(1..=THREADS) => Ok(()),
        Ok(numbers) => Err(format!("it should count from 1 to {THREADS}, and wrote {numbers:?}")),
        Err(cause) => Err(cause.to_string()),
    };
    Ok(Visit { name, devices, outcome })
}

fn count_on(context: &Arc<CudaContext>, fatbin: &[u8]) -> Result<Vec<u32>, DriverError> {
    context.bind_to_thread()?;
    // The driver reads a fat binary's headers in place, as 8-byte fields.
    let mut aligned = vec![0_u64; fatbin.len().div_ceil(8)];
    for (word, bytes) in aligned.iter_mut().zip(fatbin.chunks(8)) {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        *word = u64::from_ne_bytes(padded);
    }
    // SAFETY: this is a whole fat binary, fresh from nvcc, and it outlives the module.
    let module = unsafe { result::module::load_data(aligned.as_ptr().cast()) }?;
    let numbers = launch(context, module);
    // SAFETY: it was loaded above, and its kernel has finished or never started.
    let unloaded = unsafe { result::module::unload(module) };
    numbers.and_then(|numbers| unloaded.map(|()| numbers))
}

fn launch(context: &Arc<CudaContext>, module: sys::CUmodule) -> Result<Vec<u32>, DriverError> {
    // SAFETY: the caller keeps the module loaded.
    let count = unsafe { result::module::get_function(module, c"count".into()) }?;
    let stream = context.default_stream();
    let mut buffer = stream.alloc_zeros::<u32>(THREADS as usize)?;
    {
        let (mut pointer, _in_use) = buffer.device_ptr_mut(&stream);
        let mut arguments = [(&raw mut pointer).cast()];
        let (grid, block) = ((1, 1, 1), (THREADS, 1, 1));
        // SAFETY: `count` takes one pointer and writes one u32 for each thread, which the buffer
        // has room for.
        unsafe {
            result::launch_kernel(count, grid, block, 0, stream.cu_stream(), &mut arguments)
        }?;
    }
    stream.synchronize()?;
    let numbers = stream.clone_dtoh(&buffer)?;
    stream.synchronize().map(|()| numbers)
}

/// The thread is left behind if it hangs, and ends with the process.
fn within_time_limit(
    work: impl FnOnce() -> Result<Visit, Box<dyn Error>> + Send + 'static,
) -> Result<Visit, String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || sender.send(work().map_err(|cause| cause.to_string())))
        .map_err(|cause| format!("no thread could be started: {cause}"))?;
    receiver.recv_timeout(TIME_LIMIT).map_err(|silence| match silence {
        mpsc::RecvTimeoutError::Timeout => {
            format!("the driver did not answer in {} s", TIME_LIMIT.as_secs())
        }
        mpsc::RecvTimeoutError::Disconnected => "cudarc could not use the driver library".into(),
    })?
}
