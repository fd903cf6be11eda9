//! The nvcc options that the user may not give, since the build decides those matters itself.

struct Reserved {
    /// The options' short and long names, without dashes and separated by spaces.
    names: &'static str,
    /// What the user should do instead.
    remedy: &'static str,
}

const RESERVED: [Reserved; 9] = [
    Reserved {
        names: "arch gpu-architecture code gpu-code gencode generate-code",
        remedy: "use `.archs(..)` or WARPSMITH_ARCHS",
    },
    Reserved {
        names: "c compile ptx cubin cuda optix-ir link run fatbin lib shared E preprocess \
                o output-file odir output-directory",
        remedy: "use `.output(..)`",
    },
    Reserved {
        names: "rdc relocatable-device-code dc device-c dlink device-link",
        remedy: "use `.device_link(true)`",
    },
    Reserved {
        names: "dlto dlink-time-opt lto",
        remedy: "link-time optimisation is not supported; `.device_link(true)` links without it",
    },
    Reserved {
        names: "x",
        remedy: "every file is compiled as CUDA, but for a static library's .c files; leave it out",
    },
    Reserved { names: "cudart", remedy: "use `.cuda_runtime(..)`" },
    Reserved {
        names: "optf options-file",
        remedy: "give its arguments with `.flag(..)`, so that a change to them is seen",
    },
    Reserved {
        names: "M MM MD MMD MF dryrun",
        remedy: "headers are tracked already, and `cargo build -vv` shows each step",
    },
    Reserved {
        names: "keep keep-dir save-temps",
        remedy: "steps are cached, and leave no files. `cargo warpsmith asm -k NAME` shows a \
                 kernel's machine code, and with `--ptx` its PTX; for all intermediate files, run \
                 `nvcc --keep` on the source by hand",
    },
];

/// If the option with this name is reserved, returns what the user should do instead.
pub(super) fn remedy(name: &str) -> Option<&'static str> {
    for reserved in &RESERVED {
        if reserved.names.split(' ').any(|known| known == name) {
            return Some(reserved.remedy);
        }
    }
    None
}
