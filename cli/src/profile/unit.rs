//! The parts of a GPU that can limit a kernel, and the counters that say how busy each is.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    DeviceMemory,
    L2Cache,
    Atomics,
    L1AndShared,
    Fp32,
    Fp64,
    Integer,
    Tensor,
    SpecialFunctions,
    InstructionIssue,
}

impl Unit {
    pub const MEMORY: [Self; 4] =
        [Self::DeviceMemory, Self::L2Cache, Self::Atomics, Self::L1AndShared];
    pub const ARITHMETIC: [Self; 5] =
        [Self::Fp32, Self::Fp64, Self::Integer, Self::Tensor, Self::SpecialFunctions];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::MEMORY.into_iter().chain(Self::ARITHMETIC).chain([Self::InstructionIssue])
    }

    /// The names of the unit's [metrics]. Each is a percentage of a peak, and the unit is as busy as
    /// the highest.
    ///
    /// These are the main parts of Nsight Compute's own summaries, such as `sm__throughput`. A GPU
    /// can count only a few things at once, so the tool runs each launch several times: 5 times for
    /// these on an H200, and 15 times for all the parts.
    ///
    /// [metrics]: https://docs.nvidia.com/nsight-compute/ProfilingGuide/#metrics-structure
    pub fn metrics(self) -> Vec<String> {
        let counters: &[&str] = match self {
            Self::DeviceMemory => &["dram__throughput.avg"],
            Self::L2Cache => &[
                "lts__lts2xbar_cycles_active.avg",
                "lts__xbar2lts_cycles_active.avg",
                "lts__t_sectors.avg",
                "lts__t_tag_requests.avg",
                "lts__d_sectors.avg",
            ],
            Self::Atomics => &["lts__d_atomic_input_cycles_active.avg"],
            Self::L1AndShared => &[
                "l1tex__data_pipe_lsu_wavefronts.avg",
                "l1tex__data_pipe_tex_wavefronts.avg",
                "l1tex__lsuin_requests.avg",
                "l1tex__m_l1tex2xbar_req_cycles_active.avg",
            ],
            Self::Fp32 => &["sm__pipe_fma_cycles_active.avg"],
            Self::Fp64 => &["sm__pipe_fp64_cycles_active.avg"],
            Self::Integer => &["sm__pipe_alu_cycles_active.avg"],
            Self::Tensor => &["sm__pipe_tensor_cycles_active.avg"],
            Self::SpecialFunctions => &["sm__inst_executed_pipe_xu.avg"],
            Self::InstructionIssue => &["sm__issue_active.avg"],
        };
        counters.iter().map(|counter| format!("{counter}.pct_of_peak_sustained_elapsed")).collect()
    }

    /// The name beside the unit's bar.
    pub fn label(self) -> &'static str {
        match self {
            Self::DeviceMemory => "device memory",
            Self::L2Cache => "L2 cache",
            Self::Atomics => "atomics",
            Self::L1AndShared => "L1 cache and shared memory",
            Self::Fp32 => "FP32",
            Self::Fp64 => "FP64",
            Self::Integer => "integer and logic",
            Self::Tensor => "tensor cores",
            Self::SpecialFunctions => "special functions",
            Self::InstructionIssue => "instruction issue",
        }
    }

    /// The words that follow "Limited by".
    pub fn as_limit(self) -> &'static str {
        match self {
            Self::DeviceMemory => "the bandwidth of device memory",
            Self::L2Cache => "the bandwidth of the L2 cache",
            Self::Atomics => "atomic operations on global memory",
            Self::L1AndShared => "the bandwidth of the L1 cache and shared memory",
            Self::Fp32 => "FP32 arithmetic",
            Self::Fp64 => "FP64 arithmetic",
            Self::Integer => "integer and logic instructions",
            Self::Tensor => "the tensor cores",
            Self::SpecialFunctions => "special functions and conversions",
            Self::InstructionIssue => "the number of instructions",
        }
    }
}
