//! [`tune`] chooses among launches by timing them on the GPU.

mod stopwatch;
mod table;

pub use table::Tuning;

use crate::driver::capture::is_capturing;
use crate::driver::faults;
use crate::error::{Error, ErrorKind, Result, is_sync_mode_on};
use crate::guards::overrun::synchronize;
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{CudaContext, CudaStream};
use std::time::{Duration, Instant};
use stopwatch::Stopwatch;

/// The candidates first run for this long, so that an idle GPU reaches its working clock speed.
const WARM_UP: Duration = Duration::from_millis(100);
/// A sample repeats a short candidate until it takes this long, which is far above the resolution
/// of CUDA's events.
const SAMPLE: Duration = Duration::from_micros(500);
/// A sample has at most this many runs, because they must all fit in the driver's queue, where they
/// wait until the sample starts.
const MOST_REPEATS: u32 = 32;
/// Every candidate is sampled in this many rounds.
const ROUNDS_FOR_ALL: usize = 5;
/// Candidates within this factor of the fastest get extra rounds, until there have been
/// [`MOST_ROUNDS`] in all or the extra ones have taken [`EXTRA_ROUNDS_TIME`].
const CLOSE_TO_FASTEST: f64 = 1.25;
const MOST_ROUNDS: usize = 25;
const EXTRA_ROUNDS_TIME: Duration = Duration::from_secs(2);
/// A candidate that is faster than this put no work on the stream. Even a kernel that does nothing
/// takes several times as long.
const NO_WORK: Duration = Duration::from_nanos(200);

/// Times each candidate on the GPU, and returns all the times along with the best candidate.
///
/// Candidates can be any values, such as block sizes or instances of a template. `run` must launch
/// one of them on `stream`. It may be called a few thousand times for each, so give it buffers
/// whose contents do not matter afterwards. A candidate for which `run` fails is listed as refused.
///
/// ```no_run
/// # use warpsmith::{Guarded, Kernel, cudarc::driver::{CudaSlice, CudaStream}, launch};
/// # fn run(scale: Kernel<(f32, *mut f32, u64), Guarded>, y: &mut CudaSlice<f32>, stream: &CudaStream)
/// # -> Result<(), warpsmith::Error> {
/// let n = y.len();
/// let tuning = warpsmith::tune(stream, [64, 128, 256, 512, 1024], |&block| {
///     launch!(scale(1.0, &mut *y, n), stream = stream, total_threads = n, block = block)
/// })?;
/// let block: u32 = *tuning.best();
/// println!("{}", tuning.with_bytes(2 * 4 * n as u64));
/// # Ok(()) }
/// ```
///
/// After a warm-up, the candidates are sampled in rotation, so that a drifting clock speed affects
/// them all alike. A candidate's time is the median of its samples, each measured between two CUDA
/// events. A sample is queued in full before it starts, so the host's time in `run` does not count,
/// unless `run` waits for the GPU. The GPU's caches are warm during a sample.
///
/// # Errors
///
/// | [`ErrorKind`] | When |
/// |---|---|
/// | `Arguments` | There is no candidate, or the stream is being captured, or `run` begins a capture and does not end it |
/// | The kind of the first candidate's error | Every candidate is refused |
/// | `Driver`, `Overrun` | A candidate faults, which ends the context, or earlier work on the stream has failed |
pub fn tune<C>(
    stream: &CudaStream,
    candidates: impl IntoIterator<Item = C>,
    mut run: impl FnMut(&C) -> Result<()>,
) -> Result<Tuning<C>> {
    let candidates: Vec<C> = candidates.into_iter().collect();
    let times = time_all(stream, candidates.len(), &mut |index| run(&candidates[index]))?;
    let peak = peak_bandwidth(stream.context());
    Ok(Tuning::new(candidates.into_iter().zip(times), peak, is_sync_mode_on()?))
}

/// The most bytes that the GPU's memory can move in a second, or `None` if the driver does not say.
fn peak_bandwidth(context: &CudaContext) -> Option<f64> {
    // An integrated GPU has no memory of its own for these attributes to describe.
    if context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED).ok()? != 0 {
        return None;
    }
    let kilohertz = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).ok()?;
    let bits = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH).ok()?;
    // The bus carries data on both edges of the clock that the driver reports.
    let peak = 2.0 * f64::from(kilohertz) * 1e3 * f64::from(bits) / 8.0;
    (peak > 0.0).then_some(peak)
}

/// What is known of one candidate so far.
struct Trial {
    /// The number of runs in one sample.
    repeats: u32,
    /// The time of one run in each sample, sorted from the shortest to the longest.
    samples: Vec<Duration>,
    refusal: Option<Error>,
}

impl Trial {
    fn median(&self) -> Option<Duration> {
        if self.refusal.is_some() || self.samples.is_empty() {
            return None;
        }
        let count = self.samples.len();
        Some((self.samples[(count - 1) / 2] + self.samples[count / 2]) / 2)
    }

    fn into_result(self) -> Result<Duration> {
        if let Some(time) = self.median()
            && time >= NO_WORK
        {
            return Ok(time);
        }
        let why = "it put no work on the stream that `tune` was given; launch on that one";
        Err(self.refusal.unwrap_or_else(|| Error::new(ErrorKind::Arguments, why.to_owned())))
    }
}

/// The state of one call of [`tune`].
struct Tuner<'a> {
    stopwatch: Stopwatch<'a>,
    run: &'a mut dyn FnMut(usize) -> Result<()>,
    trials: Vec<Trial>,
    rounds: usize,
}

/// Returns the time of each of `count` candidates, or the reason why it was refused. It fails if no
/// candidate has a time.
fn time_all(
    stream: &CudaStream,
    count: usize,
    run: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<Vec<Result<Duration>>> {
    let invalid = |why: &str| Err(Error::new(ErrorKind::Arguments, why.to_owned()));
    if count == 0 {
        return invalid("`tune` was given no candidate; give it at least one");
    }
    if is_capturing(stream) {
        return invalid(
            "`tune` cannot time a stream that is being captured; tune before the capture",
        );
    }
    synchronize(stream)?;
    let trials = (0..count).map(|_| Trial { repeats: 1, samples: Vec::new(), refusal: None });
    let mut tuner =
        Tuner { stopwatch: Stopwatch::on(stream)?, run, trials: trials.collect(), rounds: 0 };
    tuner.warm_up()?;
    for _ in 0..ROUNDS_FOR_ALL {
        tuner.round(Duration::MAX)?;
    }
    let started = Instant::now();
    for _ in ROUNDS_FOR_ALL..MOST_ROUNDS {
        let Some(fastest) = tuner.fastest() else { break };
        if started.elapsed() >= EXTRA_ROUNDS_TIME {
            break;
        }
        tuner.round(fastest.mul_f64(CLOSE_TO_FASTEST))?;
    }
    tuner.results()
}

impl Tuner<'_> {
    /// Runs the candidates until their code is loaded and the GPU is at its working clock speed. It
    /// also decides how many runs each candidate needs in a sample.
    fn warm_up(&mut self) -> Result<()> {
        self.round(Duration::MAX)?;
        let started = Instant::now();
        loop {
            // The first round's times include loading the code, so they must not decide the length
            // of a sample.
            for trial in &mut self.trials {
                trial.samples.clear();
            }
            self.round(Duration::MAX)?;
            let is_over = started.elapsed() >= WARM_UP || self.fastest().is_none();
            for trial in &mut self.trials {
                let Some(time) = trial.samples.pop() else { continue };
                trial.repeats =
                    (SAMPLE.div_duration_f64(time).ceil() as u32).clamp(1, MOST_REPEATS);
            }
            if is_over {
                return Ok(());
            }
        }
    }

    /// Takes a sample of each candidate that is not known to be slower than `slowest`.
    fn round(&mut self, slowest: Duration) -> Result<()> {
        let count = self.trials.len();
        // Every other round runs backwards, so that no candidate always follows the same one.
        let is_backwards = self.rounds % 2 == 1;
        self.rounds += 1;
        for step in 0..count {
            let index = if is_backwards { count - 1 - step } else { step };
            let trial = &mut self.trials[index];
            if trial.refusal.is_some() || trial.median().is_some_and(|time| time > slowest) {
                continue;
            }
            match self.stopwatch.time(trial.repeats, &mut || (self.run)(index)) {
                Ok(time) => {
                    let position = trial.samples.partition_point(|shorter| *shorter < time);
                    trial.samples.insert(position, time);
                }
                Err(error) => {
                    // After a fault, or inside a capture, no other candidate can be timed either.
                    if error.driver_error().is_some_and(faults::is_fault)
                        || self.stopwatch.is_captured()
                    {
                        let prefix = format!("tuning ended at candidate {}: ", index + 1);
                        return Err(error.with_prefix(&prefix));
                    }
                    trial.refusal = Some(error);
                }
            }
        }
        Ok(())
    }

    fn fastest(&self) -> Option<Duration> {
        self.trials.iter().filter_map(Trial::median).filter(|time| *time >= NO_WORK).min()
    }

    fn results(self) -> Result<Vec<Result<Duration>>> {
        let results: Vec<_> = self.trials.into_iter().map(Trial::into_result).collect();
        if let Err(first) = &results[0]
            && results.iter().all(Result::is_err)
        {
            return Err(first.clone().with_prefix("every candidate was refused. The first: "));
        }
        Ok(results)
    }
}
