//! Sorting nvcc arguments by what they mean.
//!
//! nvcc hands its arguments to a shell and splits them at commas. So paths and macros are taken out
//! here, to reach the preprocessor by a response file, and the rest is checked.

use super::file_options::FileOptions;
use crate::util::error::{Error, Result};
use crate::util::identifiers::is_identifier;
use crate::util::shell::split_arguments;
use crate::world::environment::Environment;
use crate::world::roots::{Roots, as_text};
use std::path::{Path, PathBuf};

/// An argument for the preprocessor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Preprocessing {
    Include(String),
    SystemInclude(String),
    /// `NAME` or `NAME=value`.
    Define(String),
    Undefine(String),
    /// A header to read before the source.
    PreInclude(String),
    /// One to read even before nvcc's own headers.
    FirstInclude(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub preprocessing: Vec<Preprocessing>,
    pub nvcc: Vec<String>,
    pub ccbin: Option<String>,
    /// Those of `-l`.
    pub libraries: Vec<String>,
    /// Warnings about arguments that were left out.
    pub notes: Vec<String>,
}

/// Options that the build sets itself, by their short and long names, and what to use for them.
const RESERVED: [(&[&str], &str); 9] = [
    (
        &["arch", "gpu-architecture", "code", "gpu-code", "gencode", "generate-code"],
        "use `.archs(..)` or WARPSMITH_ARCHS",
    ),
    (
        &[
            "c",
            "compile",
            "ptx",
            "cubin",
            "cuda",
            "optix-ir",
            "link",
            "run",
            "fatbin",
            "lib",
            "shared",
            "E",
            "preprocess",
            "o",
            "output-file",
            "odir",
            "output-directory",
        ],
        "use `.output(..)`",
    ),
    (
        &["rdc", "relocatable-device-code", "dc", "device-c", "dlink", "device-link"],
        "use `.device_link(true)`",
    ),
    (
        &["dlto", "dlink-time-opt", "lto"],
        "link-time optimisation is not supported; `.device_link(true)` links without it",
    ),
    (&["x"], "every file is compiled as CUDA, but for a static library's .c files; leave it out"),
    (&["cudart"], "use `.cuda_runtime(..)`"),
    (
        &["optf", "options-file"],
        "give its arguments with `.flag(..)`, so that a change to them is seen",
    ),
    (
        &["M", "MM", "MD", "MMD", "MF", "dryrun"],
        "headers are tracked already, and `cargo build -vv` shows each step",
    ),
    (
        &["keep", "keep-dir", "save-temps"],
        "steps are cached, and leave no files. `cargo warpsmith asm -k NAME` shows a kernel's machine \
         code, and with `--ptx` its PTX; for all intermediate files, run `nvcc --keep` on the source by hand",
    ),
];

/// Options whose value is meant for another tool, and may look like one of nvcc's.
const FORWARDING: [&str; 6] = [
    "compiler-options",
    "ptxas-options",
    "linker-options",
    "nvlink-options",
    "fatbin-options",
    "archive-options",
];

const SEVERAL: &str = "it is several arguments; give each its own `.flag(..)`";

impl Flags {
    /// The flags of one file, between those of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
    pub fn of_options(options: &FileOptions, roots: &Roots, env: &Environment) -> Result<Self> {
        let mut flags = Self::default();
        flags.read_variable("NVCC_PREPEND_FLAGS", env)?;
        for folder in &options.includes {
            flags.preprocessing.push(Preprocessing::Include(as_text(folder)?.to_owned()));
        }
        for (name, value) in &options.defines {
            flags.define(name, value.as_deref())?;
        }
        flags.read("the build script", &options.flags)?;
        for (enabled, flag) in [
            (options.line_info, "-lineinfo"),
            (options.device_debug, "-G"),
            (options.fast_math, "--use_fast_math"),
        ] {
            if enabled == Some(true) {
                flags.nvcc.push(flag.to_owned());
            }
        }
        flags.read_variable("NVCC_APPEND_FLAGS", env)?;

        // The compiler runs in a scratch folder, where a relative path would mean nothing.
        for argument in &mut flags.preprocessing {
            let path = match argument {
                Preprocessing::Include(path) | Preprocessing::SystemInclude(path) => path,
                Preprocessing::PreInclude(path) | Preprocessing::FirstInclude(path)
                    if roots.resolve(Path::new(path)).is_file() =>
                {
                    path
                }
                _ => continue,
            };
            *path = as_text(&roots.resolve(Path::new(path)))?.to_owned();
        }
        Ok(flags)
    }

    /// Those of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS` alone.
    pub fn of_environment(env: &Environment) -> Result<Self> {
        let mut flags = Self::default();
        flags.read_variable("NVCC_PREPEND_FLAGS", env)?;
        flags.read_variable("NVCC_APPEND_FLAGS", env)?;
        Ok(flags)
    }

    /// Whether the output records source positions, and so changes when a line moves.
    pub fn records_positions(&self) -> bool {
        let markers = [
            "-G",
            "--device-debug",
            "-lineinfo",
            "--generate-line-info",
            "-generate-line-info",
            "--debug",
            "-src-in-ptx",
            "--source-in-ptx",
        ];
        self.pieces().any(|piece| {
            markers.contains(&piece)
                || piece.starts_with("-g")
                || piece.starts_with("-fsanitize")
                || ["/Z7", "/Zi"].contains(&piece)
        })
    }

    pub fn splits_compilation(&self) -> bool {
        self.options().any(|option| option.starts_with("split-compile"))
    }

    pub fn limits_registers(&self) -> bool {
        self.options().any(|option| option == "maxrregcount")
    }

    /// Whether a warning of ptxas may be an error.
    pub fn refuses_warnings(&self) -> bool {
        self.options().any(|option| option.starts_with("Werror") || option == "warning-as-error")
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.pieces()
            .filter(|piece| piece.starts_with('-'))
            .map(|piece| piece.trim_start_matches('-'))
    }

    pub fn chooses_compression(&self) -> bool {
        self.options().any(|option| option.trim_start_matches("no-").starts_with("compress"))
    }

    /// Every option and value, including those that are passed on to other tools.
    fn pieces(&self) -> impl Iterator<Item = &str> {
        self.nvcc.iter().flat_map(|flag| flag.split([',', '=', ' ']))
    }

    pub fn include_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.preprocessing.iter().filter_map(|argument| match argument {
            Preprocessing::Include(folder) | Preprocessing::SystemInclude(folder) => {
                Some(folder.into())
            }
            _ => None,
        })
    }

    fn read_variable(&mut self, name: &str, env: &Environment) -> Result<()> {
        let Some(arguments) = split_arguments(env.text(name)?.unwrap_or_default()) else {
            return Err(Error::input(format!("{name} has a quote that is never closed")));
        };
        self.read(name, &arguments)
    }

    fn read(&mut self, origin: &str, arguments: &[String]) -> Result<()> {
        let mut rest = arguments.iter().map(String::as_str);
        let mut awaits_header = false;
        while let Some(argument) = rest.next() {
            let refuse = |why: &str| {
                Error::input(format!(
                    "the nvcc argument `{argument}` from {origin} cannot be used: {why}"
                ))
            };
            let (name, attached) = name_and_value(argument);
            let mut value =
                || attached.or_else(|| rest.next()).ok_or_else(|| refuse("it needs a value"));
            if let Some((_, remedy)) = RESERVED.iter().find(|(names, _)| names.contains(&name)) {
                return Err(refuse(remedy));
            }
            match name {
                "I" | "include-path" => {
                    self.preprocessing.push(Preprocessing::Include(value()?.into()))
                }
                "isystem" | "system-include" => {
                    self.preprocessing.push(Preprocessing::SystemInclude(value()?.into()))
                }
                "include" | "pre-include" => self
                    .preprocessing
                    .push(Preprocessing::PreInclude(as_text(value()?.as_ref())?.into())),
                "U" | "undefine-macro" => {
                    self.preprocessing.push(Preprocessing::Undefine(value()?.into()))
                }
                "D" | "define-macro" => {
                    let mut parts = value()?.splitn(2, '=');
                    self.define(parts.next().unwrap_or_default(), parts.next())?;
                }
                "ccbin" | "compiler-bindir" => self.ccbin = Some(value()?.into()),
                "l" | "library" => self.libraries.extend(value()?.split(',').map(str::to_owned)),
                _ if is_short_for_a_library(argument) => {
                    self.libraries.extend(argument[2..].split(',').map(str::to_owned))
                }
                "t" | "threads" => self.notes.push(format!(
                    "`--threads {}` from {origin} is left out: steps already run in parallel, \
                     within Cargo's -j and `max_jobs`",
                    value()?
                )),
                "v" | "verbose" => self.notes.push(format!(
                    "`{argument}` from {origin} is left out: `cargo build -vv` shows each step, \
                     and `cargo warpsmith report` what each kernel uses"
                )),
                _ if name.contains(' ') => return Err(refuse(SEVERAL)),
                _ if name.starts_with('X') || FORWARDING.contains(&name) => {
                    let mut value = value()?.to_owned();
                    if ["Xcompiler", "compiler-options"].contains(&name) && !value.is_empty() {
                        value = self.take_from_host_options(&value, origin, &mut awaits_header);
                        if value.is_empty() {
                            continue;
                        }
                    }
                    let value = value.as_str();
                    check_plain(value).map_err(refuse)?;
                    check_forwarded(value).map_err(refuse)?;
                    let option = argument.split('=').next().unwrap_or(argument);
                    self.nvcc.extend([option.to_owned(), value.to_owned()]);
                }
                _ if argument.contains(" -") => return Err(refuse(SEVERAL)),
                _ => {
                    check_plain(argument).map_err(refuse)?;
                    self.nvcc.push(argument.to_owned());
                }
            }
        }
        if awaits_header {
            return Err(Error::input(format!(
                "`-Xcompiler -include` from {origin} lacks its header"
            )));
        }
        Ok(())
    }

    /// Returns the options that can go to the host compiler as they are.
    fn take_from_host_options(
        &mut self,
        options: &str,
        origin: &str,
        awaits_header: &mut bool,
    ) -> String {
        let mut kept = Vec::new();
        // nvcc takes spaces and commas alike, but a header's path may have spaces.
        let options = match options.contains("-include") {
            true => options.replace(" -", ",-").replace("--include=", "-include"),
            false => options.to_owned(),
        };
        for option in options.split(',') {
            let header = if std::mem::take(awaits_header) {
                Some(option)
            } else {
                option.strip_prefix("-include")
            };
            match header.map(str::trim) {
                Some("") => *awaits_header = true,
                Some(path) => self.preprocessing.push(Preprocessing::FirstInclude(path.into())),
                None => {
                    let (lto, others): (Vec<_>, Vec<_>) =
                        option.split(' ').partition(|word| word.starts_with("-flto"));
                    self.notes.extend(lto.first().map(|flag| {
                        format!("`-Xcompiler {flag}` from {origin} is left out: the linker cannot join the device code of such objects")
                    }));
                    kept.extend((!others.is_empty()).then(|| others.join(" ")));
                }
            }
        }
        kept.join(",")
    }

    fn define(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        let bare_name = match name.split_once('(') {
            Some((before_parameters, _)) if name.ends_with(')') => before_parameters,
            _ => name,
        };
        let definition = value.map_or(name.to_owned(), |value| format!("{name}={value}"));
        if !is_identifier(bare_name) {
            return Err(Error::input(format!("{name:?} is not the name of a macro"))
                .help("write `.define(\"NAME\", \"value\")`"));
        }
        if definition.contains(['\n', '\r', '\0']) {
            let message = format!(
                "the value of the macro {name} has a line break or NUL, at which the compiler would cut it off"
            );
            return Err(Error::input(message).help("write it on one line, or put it in a header"));
        }
        self.preprocessing.push(Preprocessing::Define(definition));
        Ok(())
    }
}

/// An option's name without dashes, and a value that is attached to it.
fn name_and_value(argument: &str) -> (&str, Option<&str>) {
    let Some(option) = argument.strip_prefix('-') else { return ("", None) };
    if let Some((letter, value)) = option.split_at_checked(1)
        && (["I", "D", "U"].contains(&letter) || letter == "t" && value.parse::<u32>().is_ok())
    {
        let value = value.strip_prefix('=').unwrap_or(value).trim_start();
        return (letter, if value.is_empty() { None } else { Some(value) });
    }
    let option = option.trim_start_matches('-');
    option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)))
}

/// `-lcublas`, but none of nvcc's own options that start so.
fn is_short_for_a_library(argument: &str) -> bool {
    let own = ["-lineinfo", "-ldir", "-lto", "-link", "-lib", "-list-", "-logf"];
    argument.starts_with("-l") && !own.iter().any(|option| argument.starts_with(option))
}

fn check_plain(text: &str) -> std::result::Result<(), &'static str> {
    if text.is_empty() {
        return Err("it is empty");
    }
    if text.contains(['$', '`', ';', '&', '|', '<', '>', '(', ')', '\n', '\r', '\0']) {
        return Err(
            "nvcc would hand its special characters to a shell; `.define(..)` and `.include(..)` take any text",
        );
    }
    Ok(())
}

fn check_forwarded(value: &str) -> std::result::Result<(), &'static str> {
    let names_a_path = |piece: &str| {
        ["@", "-I", "-isystem", "-iquote", "-include"].iter().any(|start| piece.starts_with(start))
    };
    if value.split([',', ' ']).any(names_a_path) {
        return Err(
            "changes to files named there would go unseen; use `.include(..)`, or give the option to nvcc itself",
        );
    }
    Ok(())
}
