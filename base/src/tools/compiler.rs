//! nvcc and the host compiler of one build: how they are called, and what they add to every cache
//! key.

use super::retry::retry_unless;
use super::scratch::{RESPONSE_FILE, Scratch};
use crate::cache::{Cache, Unreported, identify_tools};
use crate::settings::Flags;
use crate::toolkit::query::QUERY_LIMIT;
use crate::toolkit::{DryRun, Family, Host, Toolkit};
use crate::util::error::{Error, Result};
use crate::util::memo::Memo;
use crate::world::environment::Environment;
use crate::world::process::{Command, Finished};
use crate::world::roots::Roots;
use std::path::PathBuf;
use std::sync::Arc;
use warpsmith_arch::Code;
use warpsmith_util::digest::{Digest, Key};
use warpsmith_util::lists::sorted;

/// Variables that change what nvcc or the host compiler makes.
const COMPILER_VARIABLES: [&str; 17] = [
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "CUDAFE_FLAGS",
    "NVVM_FLAGS",
    "NVLINK_FLAGS",
    "LIBRARIES",
    "NV_NVVM_VERSION",
    "CCC_OVERRIDE_OPTIONS",
    "SOURCE_DATE_EPOCH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "NIX_CFLAGS_COMPILE",
    "INCLUDE",
    "CL",
    "_CL_",
];
/// Variables that list header folders. The build makes those absolute, since the compiler would
/// take them as relative to its scratch folder.
const HEADER_VARIABLES: [&str; 2] = ["CPATH", "CPLUS_INCLUDE_PATH"];

/// One of `HEADER_VARIABLES`, with its folders made absolute.
pub struct HeaderList {
    pub variable: &'static str,
    pub folders: Vec<PathBuf>,
}

/// What is known of where the preprocessor looked for headers.
pub struct HeaderSearch {
    /// The folders in the order of the search, or `None` if they are not all known.
    pub folders: Option<Vec<String>>,
    /// What the preprocessor's output does not show.
    pub unreported: Unreported,
}

pub struct Compiler<'a> {
    pub toolkit: &'a Toolkit,
    pub host: &'a Host,
    env: &'a Environment,
    scratch: &'a Scratch,
    /// One list for each header variable that is set.
    pub header_lists: Vec<HeaderList>,
    /// The programs that the output depends on.
    pub tools: Vec<PathBuf>,
    /// Whether the host compiler is gcc, and neither clang nor MSVC.
    pub host_is_gcc: bool,
    /// The digest of the tools and their variables, which is a part of every cache key.
    identity: Digest,
    /// Whether a wrapper script or a variable turns on line or debug information for every file.
    always_records_positions: bool,
    /// For each nvcc command, the dry run that shows the one tool to start in its place. It is
    /// `None` if nvcc itself must run.
    pub(super) shortcuts: Memo<String, Option<Arc<DryRun>>>,
}

impl<'a> Compiler<'a> {
    pub fn new(
        toolkit: &'a Toolkit,
        host: &'a Host,
        env: &'a Environment,
        roots: &Roots,
        cache: &Cache,
        scratch: &'a Scratch,
    ) -> Result<Self> {
        let host_compiler = host.identify(toolkit, env, scratch.path())?;
        let tools = sorted(toolkit.parts.iter().cloned().chain(host_compiler.path));
        let mut header_lists = Vec::new();
        for variable in HEADER_VARIABLES {
            if env.setting(variable).is_some() {
                let folders =
                    env.folders(variable).iter().map(|each| roots.resolve(each)).collect();
                header_lists.push(HeaderList { variable, folders });
            }
        }
        let contents = identify_tools(&tools, cache)
            .map_err(Error::io("read the tools beside", toolkit.nvcc()))?;
        let variables =
            COMPILER_VARIABLES.map(|name| env.setting(name).unwrap_or_default().as_encoded_bytes());
        let identity = Key::new("compiler")
            .with(contents)
            .with(toolkit.version().to_string())
            .with(&host.platform.triple)
            .with_all(&host_compiler.traits)
            .with_all(variables)
            .finish();
        // nvcc tells its front end which compiler to imitate.
        let imitates = |option| host_compiler.traits.iter().any(|each| each.starts_with(option));
        let host_is_gcc = imitates("--gnu_version") && !imitates("--clang");
        let always_records_positions =
            Flags { nvcc: host_compiler.traits, ..Flags::default() }.records_positions();
        Ok(Self {
            toolkit,
            host,
            env,
            scratch,
            header_lists,
            tools,
            host_is_gcc,
            identity,
            always_records_positions,
            shortcuts: Memo::default(),
        })
    }

    pub fn family(&self) -> Family {
        self.host.platform.family
    }

    /// Starts the cache key of a step that runs these tools with a file's flags.
    pub fn key(&self, purpose: &str, flags: &Flags) -> Key {
        Key::new(purpose).with(self.identity).with_all(&flags.nvcc)
    }

    /// Whether the output for a file with these flags changes when one of its lines moves.
    pub fn records_positions(&self, flags: &Flags) -> bool {
        self.always_records_positions || flags.records_positions()
    }

    /// nvcc with a file's flags. Each phase gets them all, and nvcc passes on those that apply.
    pub fn nvcc(&self, flags: &Flags) -> Command {
        self.with_header_lists(self.host.nvcc(self.toolkit).args(&flags.nvcc))
    }

    /// nvcc with a file's flags, for a run on its wrapper source, which needs the response file.
    pub fn nvcc_for_wrapper(&self, flags: &Flags) -> Command {
        self.family().pass_response_file(self.nvcc(flags), RESPONSE_FILE, self.env)
    }

    /// Works out where the preprocessor looked for headers. `printed` is the search list that it
    /// printed. MSVC prints none, so its list is derived from the flags and the environment.
    pub fn header_search(&self, printed: Option<Vec<String>>, flags: &Flags) -> HeaderSearch {
        if self.family() == Family::Gnu {
            return HeaderSearch { folders: printed, unreported: Unreported::HasInclude };
        }
        let unreported = Unreported::HasIncludeAndInclude;
        let of_msvc = &self.host.msvc_headers;
        // Folders that these variables name would be missing from the list.
        let is_set = |name: &&str| self.env.setting(name).is_some();
        if of_msvc.is_empty() || ["CL", "_CL_", "INCLUDES"].iter().any(is_set) {
            return HeaderSearch { folders: None, unreported };
        }
        let of_toolkit = self.toolkit.include_dir();
        let mut paths: Vec<PathBuf> = flags.include_dirs().collect();
        paths.push(of_toolkit.to_owned());
        paths.push(of_toolkit.join("cccl"));
        paths.extend_from_slice(of_msvc);
        let folders = paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        HeaderSearch { folders: Some(folders), unreported }
    }

    /// Sets the header variables of a command to their absolute folders. Every program that may run
    /// the preprocessor needs this.
    pub fn with_header_lists(&self, mut command: Command) -> Command {
        for HeaderList { variable, folders } in &self.header_lists {
            command = command.set(variable, std::env::join_paths(folders).unwrap_or_default());
        }
        command
    }

    /// Asks what an nvcc command would run. This is for commands whose dry run needs no input file.
    pub fn dry_run(&self, nvcc: Command) -> Result<DryRun> {
        self.dry_run_in(nvcc, self.scratch)
    }

    /// Asks what an nvcc command would run in `folder`. A failed dry run is repeated once, since an
    /// incomplete answer makes callers compile the file in another way.
    pub fn dry_run_in(&self, nvcc: Command, folder: &Scratch) -> Result<DryRun> {
        let command = nvcc.arg("--dryrun").inside(folder.path()).set("TMPDIR", ".");
        let ask = &mut |_| {
            command.ask(self.env, QUERY_LIMIT).map_err(Error::io("run", self.toolkit.nvcc()))
        };
        Ok(DryRun::parse(&retry_unless(&|run: &Finished| run.status.success(), ask)?.output))
    }
}

/// nvcc's argument for one code, spelled so that it adds no second, unsuffixed target.
pub fn gencode(code: Code) -> String {
    format!("--generate-code=arch=compute_{},code={code}", code.target())
}
