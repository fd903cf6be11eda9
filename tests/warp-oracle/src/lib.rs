//! Kernels for the instructions that are not scalar arithmetic, and the digests of a real GPU's
//! answers to them. `tests/oracle` does the same for scalar arithmetic.

pub mod case;
pub mod cases;
pub mod image;
pub mod launch;
pub mod values;
