//! Chooses the host compiler, which is the C++ compiler that nvcc runs.

use super::advice::advice;
use super::dry_run::DryRun;
use super::family::Family;
use super::installed::Toolkit;
use super::msvc::Msvc;
use super::platform::Platform;
use super::query::QUERY_LIMIT;
use crate::settings::Flags;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::paths::tidy;
use crate::util::shell::upsets_a_shell;
use crate::world::environment::{Environment, find_programs};
use crate::world::process::Command;
use std::env::consts;
use std::path::{Path, PathBuf};

const INSTALL_HELP: &str =
    "install a C++ compiler (g++, or Visual Studio's), or set NVCC_CCBIN to one";

/// The choice of a host compiler, with all that nvcc needs to run it.
#[derive(Clone)]
pub struct Host {
    /// The platform that the compiler builds for.
    pub platform: Platform,
    /// The crate's target, if that is on another operating system than `platform`.
    foreign_target: Option<String>,
    /// The compiler, or its folder, for nvcc's `-ccbin`. `None` leaves the choice to nvcc, which a
    /// distribution may have set up to choose well.
    pub ccbin: Option<PathBuf>,
    msvc: Msvc,
    /// The folders that MSVC searches for headers after those that its arguments name, if they are
    /// known.
    pub msvc_headers: Vec<PathBuf>,
}

/// The host compiler that nvcc's dry run shows it to use.
pub struct HostCompiler {
    /// The compiler's program, if it could be found.
    pub path: Option<PathBuf>,
    /// The options in the dry run's commands. They include what nvcc learned about the compiler,
    /// such as `--gnu_version=120200`, and so serve as part of cache keys.
    pub traits: Vec<String>,
}

impl Host {
    /// Chooses the host compiler. `from_script` is a `-ccbin` among the build script's flags, which
    /// the environment can override.
    pub fn choose(env: &Environment, from_script: Option<&str>) -> Result<Self> {
        let (mut platform, mut foreign_target) = (Platform::of(env), None);
        if let Some(of_builder) = Platform::of_other_system(env) {
            foreign_target = Some(std::mem::replace(&mut platform, of_builder).triple);
        }
        let mut ccbin = requested_compiler(env, from_script, &platform)?;
        let mut msvc = Msvc::default();
        match platform.family {
            Family::Msvc { .. } => {
                let triple = &platform.triple;
                msvc = Msvc::find(if triple.ends_with("msvc") { triple } else { consts::ARCH });
                match &ccbin {
                    Some(named) => msvc = msvc.replaced_by(named, env),
                    None => ccbin = msvc.folder.clone(),
                }
            }
            Family::Gnu if platform.is_cross && ccbin.is_none() => {
                ccbin = Some(usual_cross_compiler(env, &platform)?);
            }
            Family::Gnu => {}
        }
        let msvc_headers = msvc.header_folders(env);
        Ok(Self { platform, foreign_target, ccbin, msvc, msvc_headers })
    }

    /// Fails if this compiler cannot make host code for the crate's target.
    pub fn check_host_code(&self) -> Result<()> {
        let Some(target) = &self.foreign_target else { return Ok(()) };
        let message = format!(
            "a static library for {target} cannot be built on {}, since nvcc needs the target's own C++ compiler for host code",
            self.platform.triple
        );
        Err(Error::new(ErrorKind::Toolkit, message).help(
            "build it on that system, or build fat binaries or PTX; with a `.snapshot(..)`, \
             WARPSMITH_CHECK_ONLY=1 type-checks here",
        ))
    }

    /// Starts an nvcc command that uses this host compiler.
    pub fn nvcc(&self, toolkit: &Toolkit) -> Command {
        let mut command = toolkit.command();
        if let Some(ccbin) = &self.ccbin {
            command = command.arg("-ccbin").arg(ccbin);
        }
        if self.msvc.is_set_up {
            command = command.arg("--use-local-env");
        }
        if self.platform.is_cross {
            // By itself, nvcc would use the target platform's folder even if that is not installed.
            let wanted: &[&str] = if self.platform.is_aarch64 {
                &["aarch64-linux", "sbsa-linux"]
            } else {
                &["x86_64-linux"]
            };
            if let Some(folder) = toolkit.platform_folder(wanted) {
                command = command.arg("--target-directory").arg(folder);
            }
        }
        for (name, value) in &self.msvc.variables {
            command = command.set(name, value);
        }
        command.args(self.platform.family.nvcc_flags())
    }

    /// Finds the compiler that an nvcc from NVIDIA would run, for a machine that has none to ask.
    pub fn expected(&self, env: &Environment) -> Result<PathBuf> {
        let is_gnu = self.platform.family == Family::Gnu;
        let usual = if is_gnu { "gcc" } else { "cl.exe" };
        let program = match &self.ccbin {
            Some(folder) if folder.is_dir() => folder.join(usual),
            Some(program) => program.clone(),
            None => usual.into(),
        };
        let refuse = |why: String| Error::new(ErrorKind::Toolkit, why).help(INSTALL_HELP);
        let Some(path) = env.which(&program) else {
            return Err(refuse(format!(
                "there is no host compiler: {} is missing",
                program.display()
            )));
        };
        // Rust needs only gcc's C compiler, and distributions package the one for C++ apart.
        if is_gnu {
            let asked = Command::new(&path).args(["-x", "c++", "-E", "-"]).ask(env, QUERY_LIMIT);
            if !asked.map_err(Error::io("run", &path))?.status.success() {
                return Err(refuse(format!(
                    "the host compiler {} cannot compile C++",
                    path.display()
                )));
            }
        }
        Ok(path)
    }

    /// Asks nvcc which compiler it runs. `scratch` is a folder for its temporary files.
    pub fn identify(
        &self,
        toolkit: &Toolkit,
        env: &Environment,
        scratch: &Path,
    ) -> Result<HostCompiler> {
        let command = self.nvcc(toolkit).args(["--dryrun", "-ptx", "probe.cu"]);
        let asked = command.inside(scratch).set("TMPDIR", ".").ask(env, QUERY_LIMIT);
        let finished = asked.map_err(Error::io("run", toolkit.nvcc()))?;
        let run = DryRun::parse(&finished.output);
        if !finished.status.success() {
            let said = run.messages.trim_end();
            let message = format!("{toolkit} cannot use its host compiler:\n{said}");
            let remedy = advice(&finished, toolkit, env).unwrap_or(INSTALL_HELP.into());
            return Err(Error::new(ErrorKind::Toolkit, message).help(remedy));
        }
        let mut compiler = HostCompiler { path: None, traits: Vec::new() };
        if let Some(preprocessor) = run.commands.iter().find(|line| line.contains(&"-E".into())) {
            let search_path = std::env::join_paths(run.search_path()).ok();
            let program = preprocessor[0].as_ref();
            compiler.path = find_programs(program, search_path.as_deref(), scratch).next();
        }
        // These options include any that a wrapper script adds. Only the names of nvcc's temporary
        // files vary from run to run.
        for command in run.commands {
            for argument in command {
                if argument.starts_with('-') && !argument.contains("tmpxft") {
                    compiler.traits.push(argument);
                }
            }
        }
        Ok(compiler)
    }
}

/// Finds the compiler that the user asked for, from the setting with the highest precedence.
fn requested_compiler(
    env: &Environment,
    from_script: Option<&str>,
    platform: &Platform,
) -> Result<Option<PathBuf>> {
    let in_flags = Flags::of_environment(env)?.ccbin;
    for (origin, compiler) in [
        ("-ccbin in NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS", in_flags.as_deref()),
        ("NVCC_CCBIN", env.text("NVCC_CCBIN")?),
        ("-ccbin in the build script", from_script),
    ] {
        if let Some(compiler) = compiler {
            return locate(env, origin, compiler.trim_matches('"')).map(Some);
        }
    }
    if platform.is_cross && platform.family == Family::Gnu {
        for variable in cross_variables(platform) {
            if let Some(compiler) = env.text(&variable)? {
                // The `cc` crate reads these variables too, and allows a compiler cache before the
                // name.
                let bare =
                    ["ccache ", "sccache "].iter().find_map(|cache| compiler.strip_prefix(cache));
                return locate(env, &variable, bare.unwrap_or(compiler).trim()).map(Some);
            }
        }
    }
    match env.text("CUDAHOSTCXX")? {
        Some(compiler) => locate(env, "CUDAHOSTCXX", compiler.trim_matches('"')).map(Some),
        None => Ok(None),
    }
}

/// Finds the program or folder `compiler`. `origin` says in messages which setting named it.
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
    Ok(tidy(&path))
}

/// The variables that may name a cross compiler, in order of precedence.
fn cross_variables(Platform { triple, .. }: &Platform) -> [String; 3] {
    [format!("CXX_{triple}"), format!("CXX_{}", triple.replace('-', "_")), "TARGET_CXX".into()]
}

fn usual_cross_compiler(env: &Environment, platform: &Platform) -> Result<PathBuf> {
    let (triple, variables) = (&platform.triple, cross_variables(platform));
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

    fn plain_host(platform: Platform) -> Host {
        let (msvc, msvc_headers) = (Msvc::default(), Vec::new());
        Host { platform, foreign_target: None, ccbin: None, msvc, msvc_headers }
    }

    #[test]
    fn msvc_gets_its_folder_its_environment_and_the_conforming_preprocessor() {
        let folder = r"C:\Program Files\Microsoft Visual Studio\2022\VC\bin\Hostx64\x64";
        let variables = vec![("INCLUDE".into(), r"C:\Windows Kits\10\Include".into())];
        let msvc = Msvc { folder: Some(folder.into()), variables, is_set_up: true };
        let host = Host { ccbin: Some(folder.into()), msvc, ..plain_host(windows("")) };
        let command = host.nvcc(&Toolkit::pretend(CudaVersion::new(13, 2), &[89]));
        assert_eq!(
            command.args[..5],
            ["-ccbin", folder, "--use-local-env", "-Xcompiler", "/Zc:preprocessor,/utf-8"]
        );
        let include = ("INCLUDE".into(), Some(r"C:\Windows Kits\10\Include".into()));
        assert!(command.variables.contains(&include));
    }

    #[test]
    fn a_cross_build_takes_the_headers_that_the_toolkit_has() {
        let root = tempfile::tempdir().unwrap();
        let mut toolkit = Toolkit::pretend(CudaVersion::new(12, 9), &[87]);
        toolkit.include_dir = root.path().join("targets/x86_64-linux/include");
        let platform =
            Platform { is_cross: true, is_aarch64: true, family: Family::Gnu, ..windows("") };
        let host = plain_host(platform);
        assert_eq!(host.nvcc(&toolkit).args, ["--target-directory", "x86_64-linux"]);

        let header = root.path().join("targets/sbsa-linux/include/crt/host_config.h");
        crate::world::files::write_if_changed(&header, "").unwrap();
        assert_eq!(host.nvcc(&toolkit).args, ["--target-directory", "sbsa-linux"]);
    }

    #[test]
    fn objects_match_the_runtime_and_relocation_model_of_rust() {
        let flags = |platform: Platform| platform.family.object_flags();
        assert_eq!(flags(windows("sse2")), ["-Xcompiler", "/MD"]);
        assert_eq!(flags(windows("crt-static,sse2")), ["-Xcompiler", "/MT"]);
        assert_eq!(flags(Platform { family: Family::Gnu, ..windows("") }), ["-Xcompiler", "-fPIC"]);
    }
}
