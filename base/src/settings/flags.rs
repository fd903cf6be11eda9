//! Reads the nvcc arguments that the user gave, and sorts them by their meaning.
//!
//! nvcc splits its arguments at commas and hands them to a shell, which would damage many paths and
//! macro values. Those are therefore taken out here, and reach the preprocessor through a response
//! file. The remaining arguments are checked for what a shell would interpret.

use super::file_options::FileOptions;
use super::reserved;
use crate::util::error::{Error, Result};
use crate::util::identifiers::is_identifier;
use crate::util::shell::split_arguments;
use crate::world::environment::Environment;
use crate::world::roots::{Roots, as_text};
use std::path::{Path, PathBuf};

/// An argument for the preprocessor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Preprocessing {
    /// A folder to search for headers.
    Include(String),
    /// A folder to search for headers, which get no warnings.
    SystemInclude(String),
    /// A macro to define, as `NAME` or `NAME=value`.
    Define(String),
    /// The name of a macro to undefine.
    Undefine(String),
    /// A header to read before the source.
    PreInclude(String),
    /// A header to read even before nvcc's own headers. It comes from `-Xcompiler -include`.
    FirstInclude(String),
}

/// The checked compiler arguments of one file.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub preprocessing: Vec<Preprocessing>,
    /// The arguments that go to nvcc's command line as they are.
    pub nvcc: Vec<String>,
    /// The host compiler that `-ccbin` names.
    pub ccbin: Option<String>,
    /// The libraries that `-l` names.
    pub libraries: Vec<String>,
    /// The folders that `-L` names.
    pub library_dirs: Vec<String>,
    /// Warnings about arguments that were left out.
    pub notes: Vec<String>,
}

/// The long names of the options that forward their value to another tool. Their short names all
/// start with `X`. Such a value may look like an option of nvcc's own.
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
    /// Reads the flags of one file. Those of `NVCC_PREPEND_FLAGS` come first, and those of
    /// `NVCC_APPEND_FLAGS` last.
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
        // `cargo warpsmith sanitize` appends `-lineinfo`, whatever the script asks for.
        if flags.nvcc.iter().any(|flag| flag == "-lineinfo") {
            flags.record_lines();
        }

        // The compiler runs in a scratch folder, so relative paths must be made absolute. A header
        // that is not in the crate keeps its name, to be found in the include folders.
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

    /// Reads only the flags of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
    pub fn of_environment(env: &Environment) -> Result<Self> {
        let mut flags = Self::default();
        flags.read_variable("NVCC_PREPEND_FLAGS", env)?;
        flags.read_variable("NVCC_APPEND_FLAGS", env)?;
        Ok(flags)
    }

    /// Whether the compiled code records source positions, and so changes when a line moves.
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
        self.words().iter().any(|word| {
            markers.contains(word)
                || word.starts_with("-g")
                || word.starts_with("-fsanitize")
                || ["/Z7", "/Zi"].contains(word)
        })
    }

    /// Has the PTX name its source lines. `-G` does so already, and nvcc warns if it gets both.
    pub fn record_lines(&mut self) {
        self.nvcc.retain(|flag| flag != "-lineinfo");
        if !self.nvcc.iter().any(|flag| flag == "-G" || flag == "--device-debug") {
            self.nvcc.push("-lineinfo".into());
        }
    }

    /// Whether the user asked for `--split-compile` or one of its variants.
    pub fn splits_compilation(&self) -> bool {
        self.has_option(|option| option.starts_with("split-compile"))
    }

    /// The cap that the user puts on the registers of all kernels with `--maxrregcount`. nvcc takes
    /// 0 to mean none.
    pub fn register_cap(&self) -> Option<u32> {
        let words = self.words();
        let at =
            words.iter().rposition(|word| matches!(*word, "-maxrregcount" | "--maxrregcount"))?;
        words.get(at + 1)?.parse().ok().filter(|cap| *cap > 0)
    }

    /// Whether the user may have turned the warnings of ptxas into errors.
    pub fn refuses_warnings(&self) -> bool {
        self.has_option(|option| option.starts_with("Werror") || option == "warning-as-error")
    }

    /// Whether the user turns the compression of fat binaries on or off, or sets its mode.
    pub fn chooses_compression(&self) -> bool {
        self.has_option(|option| option.trim_start_matches("no-").starts_with("compress"))
    }

    /// Whether the name of any option, without its dashes, satisfies `is_it`.
    fn has_option(&self, is_it: fn(&str) -> bool) -> bool {
        self.words().iter().any(|word| word.starts_with('-') && is_it(word.trim_start_matches('-')))
    }

    /// Every option and value, including those that nvcc forwards to other tools.
    fn words(&self) -> Vec<&str> {
        let mut words = Vec::new();
        for flag in &self.nvcc {
            for word in flag.split([',', '=', ' ']) {
                words.push(word);
            }
        }
        words
    }

    /// The folders that the user named for headers.
    pub fn include_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let mut folders = Vec::new();
        for argument in &self.preprocessing {
            if let Preprocessing::Include(folder) | Preprocessing::SystemInclude(folder) = argument
            {
                folders.push(PathBuf::from(folder));
            }
        }
        folders.into_iter()
    }

    fn read_variable(&mut self, name: &str, env: &Environment) -> Result<()> {
        let Some(arguments) = split_arguments(env.text(name)?.unwrap_or_default()) else {
            return Err(Error::input(format!("{name} has a quote that is never closed")));
        };
        self.read(name, &arguments)
    }

    /// Adds nvcc arguments. `origin` says in messages where they came from.
    fn read(&mut self, origin: &str, arguments: &[String]) -> Result<()> {
        let mut rest = arguments.iter().map(String::as_str);
        // `-Xcompiler -include` may be followed by its header in another `-Xcompiler`.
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
            if let Some(remedy) = reserved::remedy(name) {
                return Err(refuse(remedy));
            }
            match name {
                "I" | "include-path" => {
                    self.preprocessing.push(Preprocessing::Include(value()?.into()))
                }
                "isystem" | "system-include" => {
                    self.preprocessing.push(Preprocessing::SystemInclude(value()?.into()))
                }
                "include" | "pre-include" => {
                    let header = as_text(Path::new(value()?))?;
                    self.preprocessing.push(Preprocessing::PreInclude(header.into()));
                }
                "U" | "undefine-macro" => {
                    self.preprocessing.push(Preprocessing::Undefine(value()?.into()))
                }
                "D" | "define-macro" => {
                    let definition = value()?;
                    match definition.split_once('=') {
                        Some((name, value)) => self.define(name, Some(value))?,
                        None => self.define(definition, None)?,
                    }
                }
                "ccbin" | "compiler-bindir" => self.ccbin = Some(value()?.into()),
                "L" | "library-path" => self.add_library_dirs(value()?).map_err(refuse)?,
                "l" | "library" => self.add_libraries(value()?),
                _ if is_attached_library(argument) => self.add_libraries(&argument[2..]),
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
                    check_for_a_shell(&value).map_err(refuse)?;
                    check_forwarded(&value).map_err(refuse)?;
                    let option = argument.split('=').next().unwrap_or(argument);
                    self.nvcc.push(option.to_owned());
                    self.nvcc.push(value);
                }
                _ if argument.contains(" -") => return Err(refuse(SEVERAL)),
                _ => {
                    check_for_a_shell(argument).map_err(refuse)?;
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

    /// nvcc gets the folders too, since its device linker looks for `cudadevrt` in them.
    fn add_library_dirs(&mut self, list: &str) -> Result<(), &'static str> {
        check_for_a_shell(list)?;
        for folder in list.split(',') {
            self.library_dirs.push(folder.to_owned());
            self.nvcc.push(format!("-L{folder}"));
        }
        Ok(())
    }

    fn add_libraries(&mut self, list: &str) {
        for name in list.split(',') {
            self.libraries.push(name.to_owned());
        }
    }

    /// Takes `-include` and `-flto` out of the value of an `-Xcompiler`, and returns the options
    /// that remain. `awaits_header` is true while an `-include` has yet to get its header.
    fn take_from_host_options(
        &mut self,
        options: &str,
        origin: &str,
        awaits_header: &mut bool,
    ) -> String {
        // nvcc separates these options by spaces or commas. A header's path may contain spaces, so
        // beside `-include` only a space before a dash counts.
        let options = if options.contains("-include") {
            &options.replace(" -", ",-").replace("--include=", "-include")
        } else {
            options
        };
        let mut kept = Vec::new();
        for option in options.split(',') {
            let header =
                if *awaits_header { Some(option) } else { option.strip_prefix("-include") };
            *awaits_header = false;
            match header.map(str::trim) {
                Some("") => *awaits_header = true,
                Some(path) => self.preprocessing.push(Preprocessing::FirstInclude(path.into())),
                None => kept.extend(self.without_lto(option, origin)),
            }
        }
        kept.join(",")
    }

    /// Removes `-flto` from host options that are separated by spaces, with a warning. Returns
    /// `None` if no option remains.
    fn without_lto(&mut self, options: &str, origin: &str) -> Option<String> {
        let mut words: Vec<&str> = options.split(' ').collect();
        if let Some(flag) = words.iter().find(|word| word.starts_with("-flto")) {
            self.notes.push(format!(
                "`-Xcompiler {flag}` from {origin} is left out: the linker cannot join the device \
                 code of such objects"
            ));
        }
        words.retain(|word| !word.starts_with("-flto"));
        if words.is_empty() { None } else { Some(words.join(" ")) }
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

/// Splits an argument into the option's name without dashes, and the value that is attached to it,
/// as in `-Ifolder` or `--name=value`. The name is empty if the argument is no option.
fn name_and_value(argument: &str) -> (&str, Option<&str>) {
    let Some(option) = argument.strip_prefix('-') else { return ("", None) };
    if let Some((letter, value)) = option.split_at_checked(1)
        && (["I", "D", "U", "L"].contains(&letter) || letter == "t" && value.parse::<u32>().is_ok())
    {
        let value = value.strip_prefix('=').unwrap_or(value).trim_start();
        return (letter, if value.is_empty() { None } else { Some(value) });
    }
    let option = option.trim_start_matches('-');
    option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)))
}

/// Whether an argument names a library as `-lcublas` does. Some of nvcc's own options start with
/// `-l` too.
fn is_attached_library(argument: &str) -> bool {
    let own = ["-lineinfo", "-ldir", "-lto", "-link", "-lib", "-list-", "-logf"];
    argument.starts_with("-l") && !own.iter().any(|option| argument.starts_with(option))
}

/// Refuses an argument that would not pass through nvcc's shell unchanged.
fn check_for_a_shell(text: &str) -> Result<(), &'static str> {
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

/// Refuses forwarded options that name headers or response files, which the cache would not track.
fn check_forwarded(value: &str) -> Result<(), &'static str> {
    let names_a_path = |word: &str| {
        ["@", "-I", "-isystem", "-iquote", "-include"].iter().any(|start| word.starts_with(start))
    };
    if value.split([',', ' ']).any(names_a_path) {
        return Err(
            "changes to files named there would go unseen; use `.include(..)`, or give the option to nvcc itself",
        );
    }
    Ok(())
}
