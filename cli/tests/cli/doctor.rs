//! `doctor` compiles and runs its trial kernel, and explains each fault of a machine with a remedy.

use crate::support::{Exits, Home, NVCC, each};
use serde_json::json;
use stand_in_driver::{Gpu, StandIn};
use std::process::Command;

/// `doctor` on a machine whose nvidia-smi gives this answer, and whose real GPUs, if any, are
/// hidden.
fn doctor(home: &Home, smi_answer: &str) -> Command {
    home.stand_in("nvidia-smi", "nvidia-smi");
    let mut command = home.with_toolkit(&["doctor"]);
    command.env("SMI_ANSWER", smi_answer).env("CUDA_VISIBLE_DEVICES", "-1");
    command
}

const RTX_4090: &str = "NVIDIA GeForce RTX 4090, 8.9, 580.65.06";

#[test]
fn this_machine_compiles_the_kernel_and_runs_it_if_it_has_a_gpu() {
    let home = Home::new();
    let mut command = home.with_toolkit(&["doctor", "--json"]);
    let checkup = command.env("WARPSMITH_ARCHS", "75-virtual,80,90").exits(0).json();
    assert_eq!(checkup["toolkits"][0]["nvcc"], NVCC.to_str().unwrap());
    assert_eq!(checkup["toolkits"][0]["chosen"], true);
    assert!(checkup["host_compiler"]["path"].is_string());
    assert_eq!(checkup["targets"]["codes"], json!(["sm_80", "sm_90", "compute_75"]));
    assert_eq!(checkup["targets"]["reason"], "WARPSMITH_ARCHS");
    assert_eq!(checkup["compiled"], true);
    let launches = checkup["launches"].as_array().unwrap();
    assert_eq!(launches.is_empty(), checkup["gpus"] == json!([]));
    assert!(launches.iter().all(|launch| launch["succeeded"] == true));
}

#[test]
fn it_builds_for_the_installed_gpu_and_reports_a_failed_launch() {
    doctor(&Home::new(), RTX_4090)
        .exits(1)
        .prints("driver 580.65.06, supports CUDA 13.0\n")
        .prints("GPU NVIDIA GeForce RTX 4090, capability 8.9 (Ada Lovelace)\n")
        .prints("targets sm_89, compute_89\n")
        .prints("chosen by the installed GPUs")
        .prints("tiny kernel compiled\n")
        .prints("launch failed on device 0")
        .prints("help: check CUDA_VISIBLE_DEVICES");
}

#[test]
fn targets_that_miss_the_gpu_are_a_problem() {
    doctor(&Home::new(), RTX_4090)
        .env("WARPSMITH_ARCHS", "90")
        .exits(1)
        .prints(
            "(8.9) runs none of the targets sm_90, compute_90\n help: add 89 to WARPSMITH_ARCHS",
        )
        .prints("Found 1 problem.");
}

#[test]
fn a_driver_older_than_the_toolkit_is_a_problem() {
    doctor(&Home::new(), "NVIDIA A100, 8.0, 470.57.02")
        .env("WARPSMITH_ARCHS", "80")
        .exits(1)
        .prints("the driver supports only CUDA 11.4\n help: update the driver to 5");
}

#[test]
fn each_wrong_setting_is_a_problem_with_a_remedy() {
    let settings = [
        ("NVCC", "/nowhere/nvcc"),
        ("NVCC_CCBIN", "no-such-g++"),
        ("WARPSMITH_ARCHS", "8.x"),
        ("WARPSMITH_CACHE", "relative"),
    ];
    for (name, value) in settings {
        let checkup = doctor(&Home::new(), RTX_4090).arg("--json").env(name, value).exits(1).json();
        let finding = &checkup["findings"][0];
        assert_eq!(finding["severity"], "problem");
        assert!(finding["message"].as_str().unwrap().starts_with(name), "{finding}");
        assert_ne!(finding["remedies"], json!([]), "{finding}");
        assert_eq!(checkup["compiled"], false);
    }
}

#[test]
fn the_host_compiler_is_examined_without_a_toolkit() {
    let home = Home::new();
    let checkup = |path: &str, named: &str| {
        let mut command = home.bare(&["doctor", "--json"]);
        command.env("NVCC", "/nowhere").env("PATH", path).env("NVCC_CCBIN", named);
        command.exits(1).json()
    };
    let working = checkup("/usr/bin:/bin", "");
    assert!(working["host_compiler"]["path"].as_str().unwrap().ends_with("/gcc"), "{working}");
    for (path, named, problem) in [
        ("/nowhere", "", "there is no host compiler"),
        ("/usr/bin:/bin", "false", "cannot compile C++"),
        ("/usr/bin:/bin", "no-such-g++", "NVCC_CCBIN is"),
    ] {
        let checkup = checkup(path, named);
        assert!(each(&checkup["findings"], "message").concat().contains(problem), "{checkup}");
    }
}

#[test]
fn a_toolkit_that_cudarc_does_not_know_is_a_warning() {
    let home = Home::new();
    home.stand_in("pip", "installer");
    let warnings = |version: &str, variable: Option<&str>| {
        let nvcc = home.bare(&["toolkit", "install", version]).exits(0).stdout;
        let mut command = home.bare(&["doctor", "--json"]);
        command.env("PATH", nvcc.trim().strip_suffix("/nvcc").unwrap()).env("NVCC", "/nowhere");
        let checkup =
            command.envs(variable.map(|value| ("CUDARC_CUDA_VERSION", value))).exits(1).json();
        let mut findings = checkup["findings"].as_array().unwrap().clone();
        findings.retain(|finding| finding["severity"] == "warning");
        json!(findings)
    };
    let unknown = warnings("13.5", None);
    assert!(each(&unknown, "message")[0].contains("does not know CUDA 13.5"));
    assert_eq!(unknown[0]["remedies"], json!(["set CUDARC_CUDA_VERSION=13040"]));
    assert!(
        each(&warnings("13.4", Some("11050")), "message")[0].contains("warpsmith does not compile")
    );
    assert_eq!(warnings("13.4", None), json!([]));
    assert_eq!(warnings("13.5", Some("12000")), json!([]));
    assert!(each(&warnings("13.4", Some("12070")), "message")[0].contains("12070"));
}

#[test]
fn an_old_nvcc_on_path_is_a_finding_though_another_builds() {
    let home = Home::new();
    home.stand_in("nvcc", "nvcc-11.5");
    let mut command = home.with_toolkit(&["doctor"]);
    let path = format!("{}:/usr/bin:/bin", home.path("bin").display());
    let checkup = command.env("PATH", path).env("WARPSMITH_ARCHS", "80").exits(0);
    checkup
        .prints("bin/nvcc is first on PATH")
        .prints("CUDA 11.5")
        .prints("set CUDARC_CUDA_VERSION=1");
}

/// `doctor` with a stand-in driver that has `gpus` GPUs. The trial kernel gives the right result
/// only on those in `working`.
fn with_driver(home: &Home, smi_answer: &str, gpus: usize, working: &[usize]) -> Command {
    let driver = StandIn::install(&home.path("driver"), &vec![Gpu::of(89); gpus]);
    for device in working {
        driver.counts(*device, "count");
    }
    let mut command = doctor(home, smi_answer);
    driver.serve(&mut command);
    command
}

#[test]
fn the_kernel_is_launched_on_every_gpu() {
    with_driver(&Home::new(), RTX_4090, 2, &[0, 1])
        .exits(0)
        .prints("launch ran on device 0 (Stand-in)\n launch ran on device 1 (Stand-in)\n")
        .prints("builds kernels and runs them");
}

#[test]
fn a_launch_that_computes_nothing_is_a_problem() {
    with_driver(&Home::new(), RTX_4090, 2, &[1])
        .exits(1)
        .prints("launch failed on device 0 (Stand-in)\n launch ran on device 1")
        .prints("it should count from 1 to 32");
}

#[test]
fn a_launch_that_works_outweighs_the_drivers_version() {
    with_driver(&Home::new(), "NVIDIA L4, 8.9, 470.57.02", 1, &[0])
        .env("WARPSMITH_ARCHS", "89")
        .exits(0)
        .prints("launch ran on device 0");
}

#[test]
fn a_driver_that_shows_no_gpu_is_a_problem() {
    let mismatch = "Failed to initialize NVML: Driver/library version mismatch";
    with_driver(&Home::new(), mismatch, 0, &[])
        .env("WARPSMITH_ARCHS", "89")
        .exits(1)
        .prints("problem: a driver is installed, but shows no GPU")
        .prints("help: after a driver update, reboot");
}
