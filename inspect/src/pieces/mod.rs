//! Taking PTX apart into its kernels, and putting the kernels of several texts together.

pub mod joining;
pub mod layout;
pub mod parts;
