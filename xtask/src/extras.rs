//! `test-extras`: the tests that need the real sccache, CUTLASS, clangd, rust-analyzer, actionlint
//! or NVIDIA's libraries, or a disk of their own. The usual suite runs none of them.

use crate::failures::Failures;
use crate::suite::test_programs;
use crate::tools::{conda_environment, cutlass};
use crate::workspace::{Workspace, run};
use anyhow::Result;
use std::path::Path;
use std::process::{Command, Stdio};

const SCCACHE: &str = "sccache>=0.11";
const MOUNTING_TEST: &str = "mounted_disks";

pub fn test(workspace: &Workspace) -> Result<()> {
    let mut failures = Failures::default();
    failures.note("rust-analyzer", crate::analyzer::check(workspace));
    failures.note("actionlint", check_workflows(workspace));
    let cutlass = cutlass(workspace)?;
    let sccache = conda_environment(workspace, "sccache", &[SCCACHE])?.join("bin/sccache");

    // sccache gets a server and a store of its own, since the test counts its hits and misses.
    let store = tempfile::tempdir()?;
    let server = [
        ("SCCACHE_DIR", store.path().join("cache")),
        ("SCCACHE_SERVER_UDS", store.path().join("socket")),
    ];
    let control =
        |order| run(Command::new(&sccache).arg(order).envs(server.clone()).stdout(Stdio::null()));
    let [caching, cli] = test_programs(workspace, ["caching", "cli"])?;
    control("--start-server")?;
    let mut ignored = Command::new(&caching);
    ignored.args(["--ignored", "--skip", MOUNTING_TEST, "--skip", crate::corpus::TEST]);
    ignored.env("WARPSMITH_TEST_SCCACHE", &sccache).env("CUTLASS_DIR", cutlass);
    ignored.env("NVCC", &workspace.nvcc).envs(server.clone());
    failures.run("caching", &mut ignored).and(control("--stop-server"))?;
    test_with_mounts(workspace, &caching, &mut failures)?;

    let clangd = conda_environment(workspace, "clangd", &["clang-tools"])?.join("bin/clangd");
    let mut of_the_command = Command::new(cli);
    of_the_command.arg("--ignored").env("CLANGD", clangd).env("NVCC", &workspace.nvcc);
    failures.run("cli", &mut of_the_command)?;
    failures.finish()
}

/// Checks the files in `.github/workflows`, which only GitHub can run.
fn check_workflows(workspace: &Workspace) -> Result<()> {
    let tools = conda_environment(workspace, "actionlint", &["actionlint"])?;
    run(Command::new(tools.join("bin/actionlint")).current_dir(&workspace.root))
}

/// Runs the test that fills small disks. It mounts them, which needs a mount namespace without root.
fn test_with_mounts(workspace: &Workspace, tests: &Path, failures: &mut Failures) -> Result<()> {
    let in_a_namespace = || {
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount"]);
        unshare
    };
    if !in_a_namespace().arg("true").status().is_ok_and(|status| status.success()) {
        eprintln!("This machine allows no mount namespace, so {MOUNTING_TEST} stays ignored.");
        return Ok(());
    }
    let mut command = in_a_namespace();
    command.arg(tests).args(["--ignored", MOUNTING_TEST]).env("NVCC", &workspace.nvcc);
    failures.run("caching", &mut command)
}
