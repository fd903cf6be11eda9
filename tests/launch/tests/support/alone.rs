//! A GPU test that would disturb the others, such as one whose fault ends its context, runs in a
//! process of its own.

use std::process::Command;
use std::sync::Arc;
use std::{env, thread};
use warpsmith::cudarc::driver::CudaStream;

/// Runs the calling test again in a new process, which also has these variables.
pub fn in_own_process(variables: &[(&str, &str)], test: impl FnOnce(&Arc<CudaStream>)) {
    const MARK: &str = "GPU_TEST_CHILD";
    if env::var_os(MARK).is_some() {
        return test(&warpsmith::context(0).unwrap().default_stream());
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    let output = child.env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}{complaints}");
}
