//! `profile`, on what Nsight Compute wrote for the kernels of `tests/gpu-tools` on an H200.

use crate::recordings::{exec, home_with_log, options, recorded};
use crate::support::{Exits, Said, each};
use serde_json::{Value, json};

fn profile(log: &str, arguments: &str, code: i32) -> Said {
    exec(&home_with_log(log), format!("profile {arguments}").trim_end(), "").exits(code)
}

fn kernel<'a>(profile: &'a Value, name: &str) -> &'a Value {
    profile["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap()
}

#[test]
fn each_kernel_gets_the_limit_that_it_was_written_to_have() {
    let home = home_with_log(&recorded("limits.log"));
    let profile = exec(&home, "profile --json", "").exits(0).json();
    assert_eq!(options(&home), recorded("limits.options"), "record the logs again");
    assert_eq!((&profile["format"], &profile["version"]), (&json!("warpsmith-profile"), &json!(1)));
    let designed = [
        ("copy", "memory", "by the bandwidth of device memory"),
        ("reread", "memory", "by the bandwidth of the L2 cache"),
        ("bank_conflicts", "memory", "shared memory"),
        ("math::fma_loop<float>", "arithmetic", "by FP32 arithmetic"),
        ("math::fma_loop<double>", "arithmetic", "by FP64 arithmetic"),
        ("math::sines", "arithmetic", "by special functions"),
        ("math::tensor_product", "arithmetic", "by the tensor cores"),
        ("chase", "memory_latency", "too few are resident"),
        ("one_at_a_time", "barriers", "the rest of their block"),
        ("one_counter", "contended_atomics", "on a few addresses"),
        ("uneven", "uneven_blocks", "its slowest blocks"),
        ("one_block", "small_grid", "1 block cannot keep 132 SMs busy"),
        ("chain", "latency", "their earlier instructions"),
        ("increment", "launch_cost", "too little work"),
    ];
    assert_eq!(each(&profile["kernels"], "name").len(), designed.len());
    for (name, limit, words) in designed {
        let kernel = kernel(&profile, name);
        assert_eq!(kernel["limit"], limit, "{name}");
        assert!(kernel["verdict"].as_str().unwrap().contains(words), "{kernel}");
    }
    // The copy reads and writes 256 MiB, and the last of its writes are still in the cache.
    let copy = &kernel(&profile, "copy")["average_call"];
    let [rate, time] =
        ["device_memory_bytes_per_second", "nanoseconds"].map(|name| copy[name].as_f64().unwrap());
    assert!((0.9..=1.0).contains(&(rate * time / 1e9 / f64::from(512 << 20))), "{copy}");
}

#[test]
fn the_text_has_bars_and_says_what_it_leaves_out() {
    let log = recorded("limits.log");
    let said = profile(&log, "", 0);
    said.prints("14 kernels on NVIDIA H200").prints("4 more kernels took").omits("\x1b").omits("~");
    said.prints("math::fma_loop<double> (guarded) 1 call, ")
        .prints("arithmetic ████████████████████████░ 98% FP64\n");
    profile(&log, "--all", 0).prints("increment").omits("more kernels");
    assert_eq!(each(&profile(&log, "--json --limit 1", 0).json()["kernels"], "name").len(), 1);
    profile(&log, "-k fma_loop", 0).prints("14 kernels on").prints("<float>").omits("copy");
    profile(&log, "-k gemm", 0).tells("`gemm` matches nothing").prints("copy");
}

#[test]
fn overloads_are_told_apart_by_their_parameters() {
    let log = recorded("limits.log").replace("_Z9one_blockPfi", "_Z5chainPfi");
    profile(&log, "-k chain", 0)
        .prints("chain(float*, int) (guarded)")
        .prints("chain(double*, int)");
}

/// One process launches `increment` 4 times, and then another 1,000 times. Each also launches a
/// graph 3 times, and `copy` once with guards and once without.
#[test]
fn the_calls_of_child_processes_add_up_and_a_sample_is_marked() {
    let log = recorded("children.log");
    let json = profile(&log, "--json", 0).json();
    assert_eq!(kernel(&json, "increment")["calls"], json!({"least": 828, "most": 1034}));
    assert_eq!(kernel(&json, "one_block")["calls"], json!({"least": 6, "most": 6}));
    let said = profile(&log, "", 0);
    said.prints("increment (guarded) 828 to 1034 calls (31 measured)")
        .prints("~ marks an estimate");
    said.tells("every launch of a child process");
    said.prints("\ncopy (guarded) 2 calls").prints("\ncopy 2 calls");

    let home = home_with_log(&log);
    exec(&home, "profile --every-launch", "").exits(0).prints("(guarded) 31 calls").omits("~");
    assert!(!options(&home).contains("--kernel-id"));
}

#[test]
fn a_fault_ends_the_run_and_keeps_what_came_before() {
    let said = profile(&recorded("crash.log"), "", 2);
    said.tells("a kernel faulted; `cargo warpsmith sanitize`").prints("increment").omits("fill");
}

/// The recording machine lets everyone read the counters, so this message is from the tool's program.
#[test]
fn counters_that_the_user_may_not_read_get_the_remedy() {
    let log = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU \
        Performance Counters on the target device 0.\n";
    let said = profile(log, "", 2);
    said.tells("does not have permission").tells("NVreg_RestrictProfilingToAdminUsers=0");
    assert!(said.stdout.is_empty());
}

#[test]
fn no_kernel_or_an_unreadable_log_is_an_error() {
    profile("==WARNING== No kernels were profiled.\n", "", 1).tells("no kernel was launched");
    let log = recorded("limits.log");
    profile(&log[..log.len() - 100], "", 2).tells("cannot read what Nsight Compute wrote");
    profile(&log.replace("\"97.", "\"97,"), "", 2).tells("is `97,");
}
