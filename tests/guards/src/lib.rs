//! The bindings of each kind of guarded build that `build.rs` makes, for the tests in `tests/`.
#![forbid(unsafe_code)]

warpsmith::include_kernels!(pub kernels);
warpsmith::include_kernels!(pub lined);
warpsmith::include_kernels!(pub debugged);
warpsmith::include_kernels!(pub in_parts);
warpsmith::include_kernels!(pub as_text);
warpsmith::include_kernels!(pub as_debugged_text);
warpsmith::include_kernels!(pub linked);
warpsmith::include_kernels!(pub by_variable);
warpsmith::include_kernels!(pub random);
warpsmith::include_kernels!(pub calling);
warpsmith::include_kernels!(pub calling_debugged);
