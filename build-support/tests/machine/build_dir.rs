//! With Cargo's `build.build-dir`, `OUT_DIR` lies outside the `target` folder. These tests give a
//! build the variables that Cargo then sets. Those in `caching/cargo_reruns.rs` run Cargo itself.

use crate::stand_ins::IDLE_KERNEL;
use crate::support::{Project, assert_mentions};
use warpsmith_build::internal::Line;
use warpsmith_build::{Build, Output};

#[test]
fn a_folder_that_holds_the_target_folder_or_the_cache_is_not_watched() {
    for (variable, value) in [("LD_LIBRARY_PATH", "target/debug"), ("WARPSMITH_CACHE", "cache")] {
        let mut project = Project::new();
        let (out_dir, value) = (project.outside("b/debug/build/k-0/out"), project.root.join(value));
        project.set("OUT_DIR", out_dir).set(variable, &value);
        project.write(value.join("file"), "").write("k.cu", IDLE_KERNEL);
        let outcome = project.build(Build::new().dir(".").output(Output::Ptx));
        assert_mentions(&outcome.warnings().concat(), &["cannot watch it"]);
        assert!(!outcome.lines.contains(&Line::WatchPath(project.root.display().to_string())));
    }
}
