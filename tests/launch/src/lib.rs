//! Kernels of every kind, for the tests beside this crate.

warpsmith::include_kernels!(pub kernels);
warpsmith::include_kernels!(pub turing_only);
warpsmith::include_kernels!(pub just_in_time);
warpsmith::include_kernels!(pub as_text);
warpsmith::include_kernels!(pub in_parts);
warpsmith::include_kernels!(pub linked);
