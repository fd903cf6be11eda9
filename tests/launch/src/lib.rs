//! This crate holds the bindings of many kinds of kernel, which the tests beside it launch.

warpsmith::include_kernels!(pub kernels);
warpsmith::include_kernels!(pub turing_only);
warpsmith::include_kernels!(pub just_in_time);
warpsmith::include_kernels!(pub as_text);
warpsmith::include_kernels!(pub in_parts);
warpsmith::include_kernels!(pub linked);
warpsmith::include_kernels!(pub partly);
