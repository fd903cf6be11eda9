//! `sanitize`, on what compute-sanitizer wrote for the kernels of `tests/gpu-tools` on an H200.

use crate::recordings::{exec, home_with_log, options, recorded};
use crate::support::{Exits, Said};
use serde_json::json;

fn sanitize(log: &str, arguments: &str, code: i32) -> Said {
    exec(&home_with_log(log), format!("sanitize {arguments}").trim_end(), "").exits(code)
}

#[test]
fn an_overrun_is_one_finding_with_its_cuda_lines_and_its_launch() {
    let home = home_with_log(&recorded("memory.log"));
    let said = exec(&home, "sanitize", "").exits(1);
    assert_eq!(
        said.stdout,
        "error: invalid __global__ write of size 4 bytes in `ops::fill<float, 4>`, launched at src/main.rs:90
  at kernels/faults.cu:4 in `put`
  called from kernels/faults.cu:9
  by thread (128,0,0) in block (0,0,0)
  access to 0x48ea000200 is out of bounds
  this is the first of 2 reports

compute-sanitizer's memcheck has 1 finding
"
    );
    assert_eq!(options(&home), recorded("memory.options"), "record the logs again");
}

#[test]
fn each_check_names_the_kernel_and_not_its_twin() {
    sanitize(&recorded("race.log"), "--tool race", 1).prints(
        "race on shared memory in `reverse`\n write at kernels/faults.cu:15\n read at kernels/faults.cu:16\n",
    );
    sanitize(&recorded("init.log"), "--tool initcheck", 1).prints(
        "read of size 4 bytes in `twice`, launched at src/main.rs:102\n at kernels/faults.cu:20\n",
    );
    sanitize(&recorded("sync.log"), "--tool sync", 1)
        .prints("invalid arguments in `wrong_mask`")
        .prints("in `__syncwarp`\n called from kernels/faults.cu:25\n")
        .prints("it left out 15 more reports");
    sanitize(&recorded("clean.log"), "", 0).prints("found nothing in 1 program");
}

#[test]
fn the_json_has_a_version_and_each_place() {
    let report = sanitize(&recorded("race.log"), "--json --tool race", 1).json();
    let place = |role, line| {
        let source = json!({"file": "kernels/faults.cu", "line": line});
        json!({"role": role, "function": "reverse", "source": source})
    };
    let finding = json!({
        "message": "data race on shared memory", "function": "reverse",
        "places": [place("write at", 15), place("read at", 16)],
        "host_line": null, "details": [], "count": 1, "programs": ["sh"],
    });
    let expected = json!({
        "format": "warpsmith-sanitize", "version": 1, "tool": "race", "exit_code": 0,
        "checked_programs": 1, "findings": [finding], "unlisted_reports": 0,
    });
    assert_eq!(report, expected);
}

#[test]
fn code_without_lines_gets_a_remedy() {
    let log = recorded("memory.log").replace(" in /home/me/solver/kernels/faults.cu:4", "");
    sanitize(&log, "", 1)
        .prints("at an unknown line in `put`")
        .tells("`cargo warpsmith sanitize build`");
}

/// These logs are made up, since the recording machine gives none like them.
#[test]
fn a_log_that_is_not_understood_never_passes() {
    let refused = "========= Error: Device not supported. Please refer to the manual\n\
        ========= ERROR SUMMARY: 1 error\n";
    sanitize(refused, "", 2)
        .tells("Device not supported")
        .tells("warpsmith emulate")
        .omits("found");
    sanitize("========= COMPUTE-SANITIZER\n", "", 2).tells("before it had written its summary");
    sanitize("========= ERROR SUMMARY: 3 errors\n", "", 2).tells("counted 3 errors");
    let other_layout = "========= Bad write\n=========     at 0x90 in a.cu:5:f\n\
        ========= Bad write\n=========     at 0xa0 in a.cu:6:f\n========= ERROR SUMMARY: 2 errors\n";
    sanitize(other_layout, "", 1).prints("bad write\n at 0xa0 in a.cu:6:f").prints("2 findings");
}
