//! Shows a test that finds a data race, on a machine with no GPU:
//!
//! ```sh
//! cargo warpsmith emulate test --package race -- --ignored
//! ```
//!
//! `kernels/flip.cu` reverses an array through shared memory, once without the barrier that this
//! needs and once with it. A GPU may give the right result for both. On the emulator, the test in
//! `tests/racy.rs` fails with the two lines and the two threads that race, and the one in
//! `tests/mended.rs` passes.

warpsmith::include_kernels!(pub kernels);
