//! Builds candle-flash-attn's forward kernel, unchanged, with guards.

fn main() {
    let mut build = warpsmith_build::Build::new();
    build.file("kernels/attention.cu").include_env("FLASH_ATTN_KERNELS").cutlass();
    for flag in ["-std=c++17", "-O3", "--expt-relaxed-constexpr", "--expt-extended-lambda"] {
        build.flag(flag);
    }
    // After the tiles come these switches: dropout, causal, local, ALiBi, whether the lengths are
    // whole tiles, whether the head is, soft cap, and whether to return the softmax.
    for (name, tiles, is_causal, is_even) in [
        ("f16_64", "Half64", false, true),
        ("bf16_128_causal", "Bfloat128", true, true),
        ("bf16_128_ragged", "Bfloat128", false, false),
    ] {
        let switches = format!("false, {is_causal}, false, false, {is_even}, true, false, false");
        build.instantiate_as(&format!("flash_fwd_kernel<{tiles}, {switches}>"), name);
    }
    build.constant_as("Half64::kSmemSize", "SHARED_64");
    build.constant_as("Bfloat128::kSmemSize", "SHARED_128");
    build.archs("90").fast_math(true).guarded(true).compile("kernels");
}
