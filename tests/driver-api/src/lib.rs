//! The kernels with which the driver's API is tested, in each kind of image.

warpsmith::include_kernels!(pub kernels);
warpsmith::include_kernels!(pub lz4);
warpsmith::include_kernels!(pub text);
warpsmith::include_kernels!(pub machine_code);
warpsmith::include_kernels!(pub turing_only);
