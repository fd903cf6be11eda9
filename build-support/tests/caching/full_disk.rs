//! Tests that a build on a full disk is either right or names the cause, and leaves nothing wrong
//! in the cache.

use crate::common::{fatbins, output_of, ptx, static_library};
use crate::support::{Outcome, Project, assert_mentions};
use std::fs;
use std::process::Command;
use warpsmith_build::Build;

/// A source that is small as text and large as machine code, so that late steps fill the disk.
const SOURCE: &str = "__device__ int table[1000000] = {1};\n__device__ float last;\n\
                      __global__ void k(int* out) { *out = table[*out] + last; }\nvoid host() { k<<<1, 1>>>(0); }\n";

fn products() -> [Build; 5] {
    let linked = |mut build: Build| build.device_link(true).clone();
    [fatbins(), ptx(), static_library(), linked(fatbins()), linked(static_library())]
}

/// Asserts that a build equals the `right` one or blames the disk. Returns whether it failed.
fn assert_right_or_explained(outcome: &Outcome, right: &Outcome, situation: &str) -> bool {
    match &outcome.result {
        Ok(_) => outcome.assert_equals(right, situation),
        Err(error) => assert!(error.to_string().contains("free some"), "{situation}: {error}"),
    }
    outcome.result.is_err()
}

#[test]
fn what_a_tool_leaves_unfinished_is_neither_used_nor_kept() {
    let [fatbins, ptx, library, linked_fatbin, linked_library] = products();
    let whole = ptx.clone().whole_files(true).clone();
    let in_one_run = library.clone().flag("-Xcompiler=-include,first.h").clone();
    for (build, step, file) in [
        (&ptx, "-E", "unit.cup"),
        (&ptx, "-lgenfe", "unit.bc"),
        (&ptx, "-lgenfe", "unit.gpu"),
        (&ptx, "-lgenfe", "unit.stub.c"),
        (&ptx, "-libnvvm", "unit.ptx"),
        (&whole, "-ptx", "unit.ptx"),
        (&whole, "-ptx", "unit.gpu"),
        (&fatbins, "-cubin", "unit.cubin"),
        (&library, "-lgenfe", "unit.stub.c"),
        (&in_one_run, "-c", "unit.sm_80.cubin"),
        (&in_one_run, "-c", "unit.o"),
        (&linked_fatbin, "-dlink", "linked.cubin"),
        (&linked_library, "-dlink", "linked.o"),
    ] {
        let mut project = Project::new();
        // The file is cut at a multiple of 512 bytes, since a disk hands out entire blocks.
        let cut = format!(
            "[ -e $sandbox/full -a -e {file} ] && truncate -s $(( ($(stat -c %s {file}) - 1) / 512 * 512 )) {file}"
        );
        let cutting = format!(
            "case \" $* \" in *' {step} '*) \"$real\" \"$@\" || exit; {cut}; exit 0;; esac"
        );
        // The build runs cicc's two steps without nvcc, so only a launcher can cut their files.
        if step.starts_with("-l") {
            let sandbox = project.outside("");
            let script = format!(
                "sandbox='{}' real=$1; shift\n{cutting}\nexec \"$real\" \"$@\"",
                sandbox.display()
            );
            let launcher = project.script("bin/launcher", &script);
            project.set("WARPSMITH_LAUNCHER", launcher);
        } else {
            project.wrap_nvcc(&cutting);
        }
        project
            .write("kernels/a.cu", SOURCE.replace("1000000", "1000"))
            .write("first.h", "")
            .write(project.outside("full"), "");
        assert_mentions(
            &project.build(build).error(),
            &["is full", &format!("only a part of {file}"), "free some space"],
        );
        fs::remove_file(project.outside("full")).unwrap();
        project.build(build).assert_equals(&project.build_uncached(build), file);
    }
}

#[test]
#[ignore = "mounts a file system; `cargo xtask test-extras` runs it in a namespace of its own"]
fn mounted_disks_of_every_size() {
    std::thread::scope(|scope| {
        for (kind, build) in products().into_iter().enumerate() {
            scope.spawn(move || build_on_growing_disks(kind, &build));
        }
    });
}

fn build_on_growing_disks(kind: usize, build: &Build) {
    let mut project = Project::new();
    let (disk, cache) = (project.outside("out"), project.outside("cache"));
    project.write("kernels/a.cu", SOURCE);
    fs::create_dir(&disk).unwrap();
    let right = project.build_uncached(build);
    let right_products = right.products();
    let mut failures = Vec::new();
    // Each size is twice the last, up to one that has room. The products share most of their
    // steps, so each starts at another size, and together they try the sizes in between.
    for kilobytes in (0..12).map(|step| (48 + 10 * kind) << step) {
        let situation = format!("product {kind} on {kilobytes} KB");
        let _ = fs::remove_dir_all(&cache);
        output_of(
            Command::new("mount")
                .args(["-t", "tmpfs", "-o", &format!("size={kilobytes}k"), "none"])
                .arg(&disk),
        );
        let has_failed = assert_right_or_explained(&project.build(build), &right, &situation);
        failures.push(has_failed);
        // A compiler that the failed build has killed may not have closed its files yet.
        output_of(Command::new("umount").arg("--lazy").arg(&disk));
        assert!(project.build(build).products() == right_products, "after {situation}");
        if !has_failed {
            break;
        }
    }
    assert!(failures[0] && failures.ends_with(&[false]), "product {kind}: {failures:?}");
}
