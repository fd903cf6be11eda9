//! The bindings of the kernels that the tests in `tests/` launch.
#![forbid(unsafe_code)]

warpsmith::include_kernels!(pub kernels);
