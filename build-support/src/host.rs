//! The platform that the crate is built for, and the C++ compiler that nvcc uses for it.

use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};
use crate::process::Command;
use crate::roots::upsets_a_shell;
use crate::toolkit::{DryRun, QUERY_LIMIT, Toolkit};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub(crate) struct Platform {
    /// Cargo's target triple; empty outside Cargo.
    pub triple: String,
    /// Whether the program is for another kind of machine, whose GPUs cannot be asked.
    pub is_cross: bool,
    pub is_aarch64: bool,
    pub is_msvc: bool,
    pub static_crt: bool,
}

impl Platform {
    pub fn of(env: &Environment) -> Self {
        let Some(triple) = env.cargo("TARGET") else {
            let (is_aarch64, is_msvc) = (cfg!(target_arch = "aarch64"), cfg!(target_env = "msvc"));
            return Self {
                triple: String::new(),
                is_cross: false,
                is_aarch64,
                is_msvc,
                static_crt: false,
            };
        };
        let machine = |triple: &str| {
            (triple.split('-').next().map(str::to_owned), triple.contains("windows"))
        };
        Self {
            triple: triple.to_owned(),
            is_cross: env.cargo("HOST").is_some_and(|host| machine(host) != machine(triple)),
            is_aarch64: triple.starts_with("aarch64"),
            // On Windows, nvcc works with no other compiler.
            is_msvc: triple.contains("windows"),
            static_crt: env
                .cargo("CARGO_CFG_TARGET_FEATURE")
                .is_some_and(|list| list.contains("crt-static")),
        }
    }

    /// What the names of its GNU tools start with on this machine, such as `aarch64-linux-gnu-`.
    pub fn tool_prefix(&self) -> String {
        if self.is_cross { self.triple.replace("-unknown", "") + "-" } else { String::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Host {
    pub(crate) platform: Platform,
    /// `None` leaves the choice to nvcc, which a distribution may have set up to choose well.
    pub(crate) ccbin: Option<PathBuf>,
    pub(crate) variables: Vec<(OsString, OsString)>,
}

/// The compiler that nvcc turned out to use.
#[derive(Clone, Debug)]
pub struct HostCompiler {
    pub path: Option<PathBuf>,
    /// What it tells nvcc of itself, such as `--gnu_version=120200`.
    pub(crate) traits: Vec<String>,
}

impl Host {
    /// `from_script` is a `-ccbin` among the script's flags, which the environment overrides.
    pub fn choose(env: &Environment, from_script: Option<&str>) -> Result<Self> {
        let mut host = Self { platform: Platform::of(env), ccbin: None, variables: Vec::new() };
        let asked = [
            (
                "-ccbin in NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS",
                crate::plan::flags_of_environment(env)?.ccbin,
            ),
            ("NVCC_CCBIN", env.text("NVCC_CCBIN")?.map(str::to_owned)),
            ("-ccbin in the build script", from_script.map(str::to_owned)),
        ];
        if let Some((origin, compiler)) =
            asked.into_iter().find_map(|(origin, value)| Some((origin, value?)))
        {
            host.ccbin = Some(locate(env, origin, compiler.trim_matches('"'))?);
        }
        if host.platform.is_msvc {
            refuse_windows_from_elsewhere(env, &host.platform)?;
            let triple =
                Some(host.platform.triple.as_str()).filter(|triple| triple.ends_with("msvc"));
            if let Some(cl) =
                cc::windows_registry::find_tool(triple.unwrap_or(std::env::consts::ARCH), "cl.exe")
            {
                host.ccbin = host.ccbin.or(cl.path().parent().map(Path::to_owned));
                host.variables = cl
                    .get_envs()
                    .map(|(name, value)| (name.to_owned(), value.to_owned()))
                    .collect();
            }
        } else if host.platform.is_cross && host.ccbin.is_none() {
            host.ccbin = Some(cross_compiler(env, &host.platform)?);
        }
        Ok(host)
    }

    /// nvcc, set up for this host compiler.
    pub(crate) fn nvcc(&self, toolkit: &Toolkit) -> Command {
        let mut command = toolkit.command();
        if let Some(ccbin) = &self.ccbin {
            command = command.arg("-ccbin").arg(ccbin);
        }
        if self.platform.is_cross {
            // nvcc would look in the other platform's folder, whether or not that is installed.
            let wanted: &[&str] = if self.platform.is_aarch64 {
                &["aarch64-linux", "sbsa-linux"]
            } else {
                &["x86_64-linux"]
            };
            if let Some(folder) = toolkit.platform_folder(wanted) {
                command = command.arg("--target-directory").arg(folder);
            }
        }
        if self.platform.is_msvc {
            // CUB, Thrust and libcu++ refuse MSVC's traditional preprocessor.
            command = command.args(["-Xcompiler", "/Zc:preprocessor"]);
        }
        self.variables.iter().fold(command, |command, (name, value)| command.set(name, value))
    }

    /// The flags for host code that will be linked with Rust's.
    pub(crate) fn object_flags(&self) -> [&'static str; 2] {
        match (self.platform.is_msvc, self.platform.static_crt) {
            (false, _) => ["-Xcompiler", "-fPIC"],
            (true, false) => ["-Xcompiler", "/MD"],
            (true, true) => ["-Xcompiler", "/MT"],
        }
    }

    /// Asks nvcc which compiler it runs. `scratch` is a folder for its temporary files.
    pub fn identify(
        &self,
        toolkit: &Toolkit,
        env: &Environment,
        scratch: &Path,
    ) -> Result<HostCompiler> {
        let command = self
            .nvcc(toolkit)
            .args(["--dryrun", "-ptx", "probe.cu"])
            .inside(scratch)
            .set("TMPDIR", ".");
        let finished = command.ask(env, QUERY_LIMIT).map_err(Error::io("run", toolkit.nvcc()))?;
        if !finished.status.success() {
            let said: Vec<&str> =
                finished.output.lines().filter(|line| !line.starts_with("#$")).collect();
            let message = format!("{toolkit} cannot use its host compiler:\n{}", said.join("\n"));
            let advice = crate::compile::advice(&finished, env);
            let fallback =
                "install a C++ compiler (g++, or Visual Studio's), or set NVCC_CCBIN to one";
            return Err(
                Error::new(ErrorKind::Toolkit, message).help(advice.unwrap_or(fallback.into()))
            );
        }
        let run = DryRun::parse(&finished.output);
        let search_path = std::env::join_paths(run.search_path()).ok();
        let preprocessor =
            run.commands.iter().find(|command| command.iter().any(|arg| arg == "-E"));
        let path = preprocessor
            .and_then(|command| which::which_in(&command[0], search_path, scratch).ok());
        // The dry run also shows what a wrapper script adds; only its temporary names vary.
        let is_stable = |arg: &&String| arg.starts_with('-') && !arg.contains("tmpxft");
        Ok(HostCompiler {
            path,
            traits: run.commands.iter().flatten().filter(is_stable).cloned().collect(),
        })
    }
}

fn refuse_windows_from_elsewhere(env: &Environment, platform: &Platform) -> Result<()> {
    if env.cargo("HOST").is_none_or(|host| host.contains("windows")) {
        return Ok(());
    }
    let message = format!("nvcc builds for {} only on Windows, with MSVC", platform.triple);
    Err(Error::new(ErrorKind::Toolkit, message)
        .help("build there; with a `.snapshot(..)`, WARPSMITH_CHECK_ONLY=1 type-checks here"))
}

fn locate(env: &Environment, origin: &str, compiler: &str) -> Result<PathBuf> {
    let refuse = |why: &str| {
        Error::new(ErrorKind::Toolkit, format!("{origin} is `{compiler}`, which {why}"))
    };
    let folder = Some(env.working_folder().join(compiler)).filter(|folder| folder.is_dir());
    let Some(path) = env.which(compiler).or(folder) else {
        return Err(refuse("is no program or folder").help(
            "name one C++ compiler, such as g++-13, with no arguments and no wrapper before it",
        ));
    };
    if upsets_a_shell(&path) {
        return Err(refuse(
            "has a `$`, backtick, quote or backslash in its path, and nvcc would hand that to a shell",
        )
        .help("move the compiler, or link to it from a plain path"));
    }
    Ok(path)
}

fn cross_compiler(env: &Environment, platform: &Platform) -> Result<PathBuf> {
    let triple = &platform.triple;
    let variables =
        [format!("CXX_{triple}"), format!("CXX_{}", triple.replace('-', "_")), "TARGET_CXX".into()];
    for variable in &variables {
        if let Some(compiler) = env.text(variable)? {
            // These variables are shared with the `cc` crate, which allows a cache in front.
            let bare =
                ["ccache ", "sccache "].iter().find_map(|cache| compiler.strip_prefix(cache));
            return locate(env, variable, bare.unwrap_or(compiler).trim());
        }
    }
    let usual = format!("{}g++", platform.tool_prefix());
    env.which(&usual).ok_or_else(|| {
        Error::new(
            ErrorKind::Toolkit,
            format!("building for {triple} needs a C++ cross compiler, and {usual} is not on PATH"),
        )
        .help(format!("install it, or name another in NVCC_CCBIN or {}", variables[1]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpsmith_arch::CudaVersion;

    fn windows(features: &str) -> Platform {
        let triple = "x86_64-pc-windows-msvc";
        let pairs = [("HOST", triple), ("TARGET", triple), ("CARGO_CFG_TARGET_FEATURE", features)];
        Platform::of(&Environment::from_pairs(
            pairs.map(|(name, value)| (name.into(), value.into())),
        ))
    }

    #[test]
    fn msvc_gets_its_folder_its_environment_and_the_conforming_preprocessor() {
        let folder = r"C:\Program Files\Microsoft Visual Studio\2022\VC\bin\Hostx64\x64";
        let variables = vec![("INCLUDE".into(), r"C:\Windows Kits\10\Include".into())];
        let host = Host { platform: windows(""), ccbin: Some(folder.into()), variables };
        let command = host.nvcc(&Toolkit::pretend(CudaVersion::new(13, 2), &[89]));
        assert_eq!(command.args, ["-ccbin", folder, "-Xcompiler", "/Zc:preprocessor"]);
        let include = ("INCLUDE".into(), Some(r"C:\Windows Kits\10\Include".into()));
        assert!(command.variables.contains(&include));
    }

    #[test]
    fn a_cross_build_takes_the_headers_that_the_toolkit_has() {
        let root = tempfile::tempdir().unwrap();
        let mut toolkit = Toolkit::pretend(CudaVersion::new(12, 9), &[87]);
        toolkit.include_dir = root.path().join("targets/x86_64-linux/include");
        let platform = Platform { is_cross: true, is_aarch64: true, is_msvc: false, ..windows("") };
        let host = Host { platform, ccbin: None, variables: Vec::new() };
        assert_eq!(host.nvcc(&toolkit).args, ["--target-directory", "x86_64-linux"]);

        let header = root.path().join("targets/sbsa-linux/include/crt/host_config.h");
        crate::out_dir::write_if_changed(&header, "").unwrap();
        assert_eq!(host.nvcc(&toolkit).args, ["--target-directory", "sbsa-linux"]);
    }

    #[test]
    fn objects_match_the_runtime_and_relocation_model_of_rust() {
        let flags = |platform| Host { platform, ccbin: None, variables: Vec::new() }.object_flags();
        assert_eq!(flags(windows("sse2")), ["-Xcompiler", "/MD"]);
        assert_eq!(flags(windows("crt-static,sse2")), ["-Xcompiler", "/MT"]);
        assert_eq!(flags(Platform { is_msvc: false, ..windows("") }), ["-Xcompiler", "-fPIC"]);
    }
}
