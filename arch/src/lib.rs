//! This crate describes NVIDIA's GPUs and the launches that they accept. It has their capabilities,
//! compilation targets and limits, the launch rules, and an occupancy calculator. It is `no_std`
//! and does no I/O, and nearly all of it works in `const` code.
//!
//! ```
//! use warpsmith_arch::{ComputeCapability, KernelLimits};
//!
//! let ada: ComputeCapability = "sm_89".parse().unwrap();
//! let gpu = ada.limits().unwrap();
//!
//! let mut kernel = KernelLimits::NONE;
//! kernel.registers = 96;
//! assert_eq!(kernel.largest_block(gpu), 640);
//! assert_eq!(kernel.occupancy(gpu, 128, 0).blocks, 5);
//! ```
#![no_std]

mod architecture;
mod capability;
mod explain;
mod feature;
mod kernel;
mod limits;
mod occupancy;
mod product;
mod rules;
mod shape;
mod table;
mod target;
mod target_list;
mod version;
mod violation;

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod guards;
#[doc(hidden)]
pub mod message;

pub use architecture::Architecture;
pub use capability::{ComputeCapability, ParseError};
pub use feature::Feature;
pub use kernel::KernelLimits;
pub use limits::Limits;
pub use occupancy::{Limiter, Occupancy};
pub use product::Product;
pub use shape::Shape;
pub use target::{Code, Suffix, Target};
pub use target_list::{Dialect, ItemError, Selection, TargetItem, parse_target_list};
pub use version::CudaVersion;
pub use violation::{Part, Rule, Violation};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
