//! The data of a profile, which `--json` prints. A field may be added, but any other change needs a
//! new [`VERSION`].

use super::figures::{Figures, Load};
use super::limit::Limit;
use super::log::{Gpu, Launch};
use super::sampling::{Calls, Sampling};
use crate::symbols::Function;
use serde::Serialize;
use std::collections::BTreeMap;

const FORMAT: &str = "warpsmith-profile";
const VERSION: u64 = 1;

#[derive(Serialize)]
pub struct Profile {
    format: &'static str,
    version: u64,
    /// The exit code of the user's command.
    exit_code: u8,
    /// The kernel that took the most time comes first.
    pub kernels: Vec<Kernel>,
}

/// All the launches of one kernel on one model of GPU.
#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    /// The name, with the types of the parameters if they are known.
    pub signature: String,
    pub symbol: String,
    pub guarded: bool,
    pub gpu: Gpu,
    pub calls: Calls,
    pub measured_calls: usize,
    /// The time of all calls. It is an estimate unless all were measured.
    pub total_nanoseconds: f64,
    pub share_of_time: f64,
    pub memory: Load,
    pub arithmetic: Load,
    pub limit: Limit,
    pub verdict: String,
    pub average_call: Figures,
}

impl Profile {
    pub fn new(exit_code: u8, kernels: Vec<Kernel>) -> Self {
        Self { format: FORMAT, version: VERSION, exit_code, kernels }
    }
}

#[derive(Default)]
struct Samples<'a> {
    calls: Calls,
    /// Each measured launch, after the number of calls that it stands for.
    weighted: Vec<(f64, &'a Figures)>,
}

/// Sums up the launches of each program by kernel.
pub fn kernels(programs: &[Vec<Launch>], sampling: Sampling) -> Vec<Kernel> {
    // The tool numbers a kernel's launches across all the processes and GPUs of a program.
    let mut series: BTreeMap<(usize, &str), Vec<&Launch>> = BTreeMap::new();
    for (program, launches) in programs.iter().enumerate() {
        for launch in launches {
            series.entry((program, &launch.symbol)).or_default().push(launch);
        }
    }
    let mut by_kernel: BTreeMap<(&str, &Gpu), Samples> = BTreeMap::new();
    for launches in series.values() {
        for (launch, calls) in launches.iter().zip(sampling.calls(launches.len())) {
            let samples = by_kernel.entry((&launch.symbol, &launch.gpu)).or_default();
            samples.calls.least += calls.least;
            samples.calls.most += calls.most;
            samples.weighted.push((calls.estimate(), &launch.figures));
        }
    }

    let mut kernels: Vec<_> =
        by_kernel.iter().map(|((symbol, gpu), samples)| Kernel::of(symbol, gpu, samples)).collect();
    kernels.sort_by(|a, b| b.total_nanoseconds.total_cmp(&a.total_nanoseconds));
    let total: f64 = kernels.iter().map(|kernel| kernel.total_nanoseconds).sum();
    for kernel in &mut kernels {
        kernel.share_of_time = kernel.total_nanoseconds / total;
    }
    kernels
}

impl Kernel {
    fn of(symbol: &str, gpu: &Gpu, samples: &Samples) -> Self {
        let Function { name, parameters, is_twin } = Function::of(symbol);
        let average = Figures::average(&samples.weighted);
        let limit = Limit::of(&average, gpu.sms);
        Self {
            signature: format!("{name}{parameters}"),
            name,
            symbol: symbol.to_owned(),
            guarded: is_twin,
            gpu: gpu.clone(),
            calls: samples.calls,
            measured_calls: samples.weighted.len(),
            total_nanoseconds: average.nanoseconds * samples.calls.estimate(),
            share_of_time: 0.0,
            memory: average.memory(),
            arithmetic: average.arithmetic(),
            limit,
            verdict: limit.sentence(&average, gpu.sms),
            average_call: average,
        }
    }

    pub fn is_sampled(&self) -> bool {
        self.calls.most > self.measured_calls as u64
    }
}
