//! Compiling the files of the command line, as a build script would.

use super::compiled::{Checked, Compiled};
use super::options::Input;
use crate::{environment, output};
use cargo_warpsmith::error::{Error, Result};
use std::fs;
use warpsmith_build::Build;
use warpsmith_build::internal::{BuildFolder, Context, Line};

const BUILD_NAME: &str = "files";

/// The build's advice is for a script. These are its counterparts on the command line.
const ADVICE: [(&str, &str); 7] = [
    ("`.archs(..)` in the build script", "--archs"),
    ("`.archs(..)` or WARPSMITH_ARCHS", "--archs"),
    ("set WARPSMITH_ARCHS", "set --archs"),
    ("`.instantiate(..)`", "--instantiate"),
    ("`.device_link(true)`", "--device-link"),
    ("`.dir(..)` or `.file(..)`", "their paths"),
    ("from the build script", "from the command line"),
];

/// What a command wants of files. A crate's script decides these for itself.
#[derive(Clone, Copy)]
pub struct Extras {
    pub guards: bool,
    pub line_info: bool,
}

pub fn compile(options: &Input, extras: Extras) -> Result<Checked> {
    let mut build = configure(options)?;
    build.guarded(extras.guards).line_info(extras.line_info);
    let out_dir =
        tempfile::tempdir().map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
    // The variable outranks a script's `archs`, but not what was typed for this one run.
    let outranked: &[&str] = if options.archs.is_some() { &["WARPSMITH_ARCHS"] } else { &[] };
    let mut env = environment::without(outranked);
    env.set("OUT_DIR", out_dir.path());

    let context = Context::captured(env);
    let result = context.compile(&build, BUILD_NAME);
    for line in context.take_lines() {
        if let Line::Warning(warning) = line {
            output::warn(reworded(warning));
        }
    }
    let metadata = result.map_err(|error| Error::new(reworded(error.to_string())))?;
    let folder = BuildFolder::new(out_dir.path(), BUILD_NAME);
    let builds = vec![Compiled { name: BUILD_NAME.into(), metadata, folder }];
    Ok(Checked { builds, succeeded: true, _scratch: Some(out_dir) })
}

fn configure(options: &Input) -> Result<Build> {
    let mut build = Build::new();
    for path in &options.files {
        let about = fs::metadata(path).map_err(|cause| {
            Error::io("read", path)(cause)
                .help("name .cu files or folders; to pick a kernel by name, use --kernel")
        })?;
        if about.is_dir() {
            build.dir(path)
        } else {
            build.file(path)
        };
    }
    let for_files = &options.for_files;
    for folder in &for_files.include {
        build.include(folder);
    }
    for definition in &for_files.define {
        match definition.split_once('=') {
            Some((name, value)) => build.define(name, value),
            None => build.define(definition, None),
        };
    }
    for instance in &for_files.instantiate {
        build.instantiate(instance);
    }
    for flag in &options.forwarded {
        build.flag(flag);
    }
    if let Some(list) = &options.archs {
        build.archs(list);
    }
    build.device_link(for_files.device_link);
    Ok(build)
}

fn reworded(message: String) -> String {
    ADVICE.iter().fold(message, |message, (in_script, here)| message.replace(in_script, here))
}
