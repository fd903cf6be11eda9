//! Turns the name in `--arch` into the one GPU that is emulated.

use crate::arch::lookup::{self, Miss, look_up};
use crate::units;
use cargo_warpsmith::error::{Error, Result};
use std::fmt;
use warpsmith_arch::{ComputeCapability, Product};

pub struct Gpu {
    pub capability: ComputeCapability,
    /// The product or architecture, for messages.
    name: &'static str,
}

impl Gpu {
    pub fn named(name: &str) -> Result<Self> {
        let remedy = "give a capability such as 8.9, or a product such as \"RTX 4090\"";
        if name.len() > Product::LONGEST_NAME {
            let cause = format!("a GPU's name has at most {} bytes", Product::LONGEST_NAME);
            return Err(Error::new(cause).help(remedy));
        }
        let gpus = match look_up(name) {
            Ok(gpus) | Err(Miss::Ambiguous(gpus)) => gpus,
            Err(Miss::Unknown(why)) => {
                return Err(Error::new(format!("--arch `{name}` is unknown: {why}")).help(remedy));
            }
        };
        let [lookup::Gpu { limits, products, .. }] = &gpus[..] else {
            let choices = units::listed(gpus.iter().map(|gpu| gpu.limits.capability));
            return Err(Error::new(format!("--arch `{name}` fits GPUs of several capabilities"))
                .help(format!("give one of {choices}")));
        };
        let name = match products[..] {
            [product] => product.name,
            _ => limits.architecture.name(),
        };
        let gpu = Self { capability: limits.capability, name };
        if let Some(last) = limits.last_toolkit
            && last.major < 12
        {
            let cause = format!(
                "{gpu} cannot be emulated: its last toolkit is CUDA {last}, and warpsmith needs \
                 CUDA 12.0 or later"
            );
            return Err(Error::new(cause).help("choose a GPU of capability 5.0 or later"));
        }
        Ok(gpu)
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (capability {})", self.name, self.capability)
    }
}
