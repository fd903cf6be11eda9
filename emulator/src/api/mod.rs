//! The functions that the shared library exports, under the names of NVIDIA's.
//!
//! Each only converts its arguments and calls the model in `driver`. They have the contracts that
//! `cuda.h` gives them, except that a null pointer or a wrong handle always gets an error.
#![allow(non_snake_case, reason = "the names are NVIDIA's")]

#[macro_use]
mod entry;

mod contexts;
mod copies;
mod devices;
mod graphs;
mod lacking;
mod lacking_math;
mod launches;
mod lookup;
mod math;
mod memory;
mod modules;
mod pointers;
mod streams;
mod structs;
mod textures;
