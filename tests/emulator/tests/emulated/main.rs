//! What the emulator makes of each kernel in `kernels`. Nothing here runs on a GPU.

mod cases;
mod damaged;
mod random_races;
mod run;
