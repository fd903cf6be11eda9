//! This crate includes each page of the manual as a module's documentation, so that rustdoc
//! compiles the page's Rust examples as doctests.

macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $module {}
        )*

        /// Each page's path in the repository, and its text.
        pub const PAGES: &[(&str, &str)] = &[$(($path, include_str!(concat!("../../../", $path)))),*];
    };
}

pages! {
    readme: "README.md",
    architecture: "docs/architecture.md",
    build_script: "docs/build-script.md",
    caching: "docs/caching.md",
    cli: "docs/cli.md",
    editors: "docs/editors.md",
    emulator: "docs/emulator.md",
    environment: "docs/environment.md",
    gpu_tools: "docs/gpu-tools.md",
    graphs: "docs/graphs.md",
    guard_checks: "docs/guard-checks.md",
    guards: "docs/guards.md",
    guide: "docs/guide.md",
    launching: "docs/launching.md",
    migrating: "docs/migrating.md",
    performance: "docs/performance.md",
    static_libraries: "docs/static-libraries.md",
    targets: "docs/targets.md",
    troubleshooting: "docs/troubleshooting.md",
    tuning: "docs/tuning.md",
    types: "docs/types.md",
}

// These examples of the runtime's documentation need bindings, which the runtime's own crate lacks.
#[cfg(doctest)]
#[doc = include_str!("../../../src/include_kernels.md")]
#[doc = include_str!("../../../src/host/with_plain.md")]
mod runtime {}

/// The sources of the libraries that users compile.
pub const LIBRARY_SOURCES: [&str; 11] = [
    "arch/src",
    "base/src",
    "build-support/src",
    "code/src",
    "cpp/src",
    "emulator/src",
    "guards/src",
    "macros/src",
    "model/src",
    "src",
    "util/src",
];
