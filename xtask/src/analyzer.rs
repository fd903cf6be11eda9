//! What rust-analyzer makes of the bindings and of `launch!`. It expands macros in its own way.

use crate::platforms::oldest_rust;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use std::process::Command;
use std::{env, fs};

/// It shows that the bindings were read: an unknown kernel would raise nothing.
const WRONG: &str = "
const _: warpsmith::Kernel<(bool,)> = kernels::rows::pick;
";

pub fn check(workspace: &Workspace) -> Result<()> {
    let tables = format!(
        "[dependencies]\nwarpsmith = {{ path = {:?}, features = [\"cuda-12\"] }}\n\
         [build-dependencies]\nwarpsmith-build.path = {:?}",
        workspace.root,
        workspace.root.join("build-support")
    );
    let (user, example) =
        (workspace.scratch_crate("analyzed", &tables)?, workspace.root.join("examples/guarded"));
    warpsmith_bench::copy_tree(&example, &user, &|_| true)?;
    fs::copy(example.join("build.rs"), user.join("build.rs"))?;
    fs::copy(workspace.root.join("Cargo.lock"), user.join("Cargo.lock"))?;
    fs::write(user.join("src/lib.rs"), fs::read_to_string(example.join("src/main.rs"))? + WRONG)?;

    let tools = oldest_rust(workspace)?.join("bin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([tools.clone()].into_iter().chain(env::split_paths(&inherited)))?;
    let mut analyzer = Command::new(tools.join("rust-analyzer"));
    analyzer.args(["diagnostics", "."]).current_dir(&user).env("PATH", path);
    analyzer
        .env_remove("CARGO")
        .env_remove("RUSTC")
        .env("CARGO_TARGET_DIR", workspace.scratch("platforms"));
    let said = analyzer.env("NVCC", &workspace.nvcc).env("WARPSMITH_ARCHS", "80").output()?.stdout;

    // It also lists what it thinks of warpsmith's own code.
    let said = String::from_utf8_lossy(&said);
    let (mut is_users, mut errors) = (false, Vec::new());
    for line in said.split(['\n', '\r']) {
        if line.contains("processing ") || line.contains("at crate ") {
            is_users = line.contains("analyzed");
        }
        if is_users && line.contains("RustcHardError") {
            errors.push(line);
        }
    }
    let is_the_one = matches!(errors[..], [only] if only.contains("Kernel<(bool,)"));
    ensure!(
        is_the_one,
        "rust-analyzer should find one error, the planted one:\n{}",
        errors.join("\n")
    );
    Ok(())
}
