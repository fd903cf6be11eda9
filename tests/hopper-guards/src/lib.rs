//! The bindings of the guarded kernels, for the tests in `tests/`.
#![forbid(unsafe_code)]

warpsmith::include_kernels!(pub kernels);
