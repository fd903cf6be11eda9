//! The cases, in families of instructions.

pub mod accesses;
pub mod atomics;
pub mod clusters;
pub mod collectives;
pub mod copies;
pub mod fragments;
pub mod mbarriers;
pub mod products;
pub mod tensors;
