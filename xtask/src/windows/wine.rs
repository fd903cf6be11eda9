//! Installs Wine below `target`, and runs Windows programs with it.

use crate::tools::{first_on_path, install};
use crate::workspace::{Workspace, run};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use warpsmith_build::internal::Environment;

/// Debian's packages of Wine, and of the libraries that it needs without a desktop.
const PACKAGES: [&str; 4] = ["wine64", "libwine", "libz-mingw-w64", "libunwind8"];
/// Wine sometimes hangs when a process starts, so every command has this limit.
const TIME_LIMIT: Duration = Duration::from_secs(900);

/// A running Wine server with a Windows of its own. Dropping it ends all of that Windows's programs.
pub struct Wine {
    loader: PathBuf,
    server: PathBuf,
    /// The folder of the Linux libraries that were unpacked with Wine, if it was unpacked.
    libraries: Option<PathBuf>,
    /// The folder with the registry and the drive `C:`.
    prefix: PathBuf,
}

/// What a Windows program printed, with `\n` for each line end.
pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Wine {
    /// Starts the Wine on `PATH`, or else one that this unpacks from Debian's packages.
    pub fn start(workspace: &Workspace) -> Result<Self> {
        let (env, prefix) = (Environment::of_process(), workspace.scratch("wine-prefix"));
        let wine = match (env.which("wine"), env.which("wineserver")) {
            (Some(loader), Some(server)) => Self { loader, server, libraries: None, prefix },
            _ => {
                let usr = install(workspace, "wine", unpack)?.join("usr");
                Self {
                    loader: usr.join("lib/wine/wine64"),
                    server: usr.join("lib/wine/wineserver64"),
                    libraries: Some(usr.join("lib/x86_64-linux-gnu")),
                    prefix,
                }
            }
        };
        // A run that was interrupted may have left its server behind.
        wine.stop();
        install(workspace, "wine-prefix", |prefix| Ok(fs::create_dir_all(prefix)?))?;
        // Without a lasting server, each command would start Windows's services anew.
        run(wine.on_linux(&wine.server).arg("--persistent").stderr(Stdio::null()))?;
        wine.succeed(&mut wine.command("wineboot"))?;
        Ok(wine)
    }

    /// The folder that is the drive `C:`.
    pub fn drive(&self) -> PathBuf {
        self.prefix.join("drive_c")
    }

    /// Spells an absolute path as Windows programs see it. The drive `Z:` is Linux's root.
    pub fn path(&self, path: &Path) -> String {
        match path.strip_prefix(self.drive()) {
            Ok(on_drive) => format!("C:/{}", on_drive.display()),
            Err(_) => format!("Z:{}", path.display()),
        }
        .replace('/', "\\")
    }

    /// A command for a Windows program. It gets none of this process's variables, which would name
    /// Linux's toolkit and Cargo.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.on_linux(&self.loader);
        command.arg(program).current_dir(&self.prefix);
        command
    }

    /// Runs a command from [`Self::command`].
    pub fn output(&self, command: &mut Command) -> Result<Output> {
        // The output goes to files, since Windows's services would inherit a pipe and keep it open.
        let [stdout, stderr] = [tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?];
        let mut child = command.stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn()?;
        let read = |file| -> Result<String> {
            Ok(String::from_utf8_lossy(&fs::read(file)?).replace("\r\n", "\n"))
        };
        let started = Instant::now();
        while started.elapsed() < TIME_LIMIT {
            if let Some(status) = child.try_wait()? {
                let succeeded = status.success();
                return Ok(Output { succeeded, stdout: read(&stdout)?, stderr: read(&stderr)? });
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        child.kill()?;
        bail!("{:?} did not end within {TIME_LIMIT:?}:\n{}", command.get_args(), read(&stderr)?)
    }

    /// Like [`Self::output`], for a command that must succeed.
    pub fn succeed(&self, command: &mut Command) -> Result<Output> {
        let output = self.output(command)?;
        let Output { succeeded, stdout, stderr } = &output;
        ensure!(succeeded, "{:?} failed:\n{stdout}{stderr}", command.get_args());
        Ok(output)
    }

    fn on_linux(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().stdin(Stdio::null()).stdout(Stdio::null());
        command.env("PATH", "/usr/bin:/bin").env("HOME", &self.prefix).env("LC_ALL", "C.UTF-8");
        command.env("WINEPREFIX", &self.prefix).env("WINESERVER", &self.server);
        // Without the overrides, Wine would offer to download .NET and a browser.
        command.env("WINEDEBUG", "-all").env("WINEDLLOVERRIDES", "mscoree,mshtml=");
        if let Some(libraries) = &self.libraries {
            command.env("LD_LIBRARY_PATH", libraries);
        }
        command
    }

    fn stop(&self) {
        for option in ["--kill", "--wait"] {
            let _ = self.on_linux(&self.server).arg(option).stderr(Stdio::null()).status();
        }
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Unpacks [`PACKAGES`] into a folder, which needs no root.
fn unpack(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut apt = first_on_path(&["apt-get"]).context("install Wine, and put it on PATH")?;
    run(apt.arg("download").args(PACKAGES).current_dir(folder))
        .context("run `apt-get update`, or install Wine and put it on PATH")?;
    for package in fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()? {
        run(Command::new("dpkg-deb").arg("--extract").arg(package.path()).arg(folder))?;
        fs::remove_file(package.path())?;
    }
    // The package's install script copies MinGW's zlib among Wine's DLLs, and marks it as Wine's own.
    let mut zlib = fs::read(folder.join("usr/x86_64-w64-mingw32/lib/zlib1.dll"))?;
    zlib[64..96].fill(0);
    zlib[64..80].copy_from_slice(b"Wine builtin DLL");
    Ok(fs::write(folder.join("usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll"), zlib)?)
}
