//! A missing or broken driver is an error with a remedy, never a panic.
#![cfg(target_os = "linux")]

use std::process::Command;

const CHILD: &str = "PRINT_WHY_THERE_IS_NO_CONTEXT";
const DRIVER: &str = "
int cuInit(unsigned flags) { return INIT; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDriverGetVersion(int* version) { *version = 11040; return 0; }
int cuGetErrorString(int code, const char** text) { *text = \"stand-in\"; return 0; }
";

/// A process loads its driver once, so the test runs itself again for each stand-in.
#[test]
fn each_fault_of_the_driver_has_its_remedy() {
    if std::env::var_os(CHILD).is_some() {
        let error = warpsmith::context(0).unwrap_err();
        return println!("{:?}: {error}", error.kind());
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("driver.c"), DRIVER).unwrap();
    let run_with = |command: &str| {
        assert!(
            Command::new("sh")
                .args(["-c", command])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child
            .arg("--nocapture")
            .env(CHILD, "1")
            .env("LD_LIBRARY_PATH", folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for (init, expected) in [
        (100, "NoGpu: there is no GPU 0: the driver shows 0; check `nvidia-smi`"),
        (
            803,
            "NoDriver: the NVIDIA driver does not start: stand-in (error 803); see whether `nvidia-smi` works",
        ),
        (34, "take the toolkit's `stubs` folder out of LD_LIBRARY_PATH"),
        (0, "NoDriver: the NVIDIA driver supports CUDA 11.4, and 12.0 is needed; update it"),
    ] {
        let said = run_with(&format!("cc -shared -fPIC -DINIT={init} driver.c -o libcuda.so"));
        assert!(said.contains(expected), "{said}");
    }
    // Empty files hide a real driver, and cannot be loaded themselves.
    let said = run_with(": >libcuda.so; : >libcuda.so.1");
    assert!(said.contains("NoDriver: no NVIDIA driver is installed"), "{said}");
}
