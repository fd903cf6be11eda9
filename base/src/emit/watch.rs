//! Tells Cargo when to run the script again: after every change that matters, and never without a
//! change.
//!
//! Cargo compares only modification times, and it [reruns a script every
//! time](https://github.com/rust-lang/cargo/issues/4213) while a watched path is missing. This
//! module works around both.

use super::cargo_folders;
use crate::cache::Inputs;
use crate::util::paths::real_path;
use crate::world::World;
use crate::world::console::Line;
use crate::world::roots::Roots;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use warpsmith_util::lists::sorted;

/// The paths that a build depends on. The lists may have duplicates.
#[derive(Default)]
pub struct Watch {
    /// The files whose content matters.
    pub files: Vec<PathBuf>,
    /// The folders in which any new file matters.
    pub folders: Vec<PathBuf>,
    /// The folders that the script named for headers. Two changes show only in a folder's
    /// modification time: a header that is moved into place with an old time, and a new header
    /// whose name comes from a macro.
    pub header_folders: Vec<PathBuf>,
    /// The paths that matter if they come to exist.
    pub absent: Vec<PathBuf>,
}

/// Recognises the paths that change in every build, and so must not be watched.
struct Outputs<'a> {
    out_dir: &'a Path,
    /// The real paths of `OUT_DIR`, the target folder and the cache.
    written: Vec<PathBuf>,
}

impl Outputs<'_> {
    /// Whether a path lies in `OUT_DIR`, which the script itself writes.
    fn contain(&self, path: &Path) -> bool {
        path.starts_with(self.out_dir)
    }

    /// Whether anything that a build writes lies in a folder.
    fn lie_in(&self, folder: &Path) -> bool {
        let Ok(real) = real_path(folder) else { return false };
        self.written.iter().any(|written| written.starts_with(&real))
    }
}

impl Watch {
    /// Adds what these runs of the preprocessor depended on.
    pub fn add_inputs(&mut self, inputs: &[Arc<Inputs>], roots: &Roots) {
        let mut files = Vec::new();
        let mut absent = Vec::new();
        for of_run in inputs {
            for path in of_run.files.keys() {
                files.push(path.as_str());
            }
            for path in of_run.system_files.keys() {
                files.push(path.as_str());
            }
            for path in &of_run.absent {
                absent.push(path.as_str());
            }
        }
        // Most paths occur many times. Duplicates are removed while they are texts, which compare
        // much faster than paths.
        for path in sorted(files) {
            self.files.push(roots.expand(path));
        }
        for path in sorted(absent) {
            self.absent.push(roots.expand(path));
        }
    }

    /// Prints the instructions for Cargo. `links` is a folder in `OUT_DIR` for links to the paths
    /// that Cargo cannot watch directly.
    pub fn emit(self, links: &Path, roots: &Roots, world: &World) {
        let mut written = cargo_folders::written(&roots.out_dir, &world.env);
        for folder in &mut written {
            *folder = real_path(folder).unwrap_or(folder.clone());
        }
        let outputs = Outputs { out_dir: &roots.out_dir, written };
        let folders = self.folders_to_watch(&outputs, roots, world);

        let mut existing = folders.clone();
        let files = sorted(self.files);
        existing.extend_from_slice(&files);
        let mut unprintable = Vec::new();
        for path in existing {
            if outputs.contain(&path) {
                continue;
            }
            // Cargo reads instructions as trimmed lines of UTF-8.
            if path.to_str().is_some_and(|text| !text.contains('\n') && text.trim() == text) {
                watch_path(&path, world);
            } else {
                unprintable.push(path);
            }
        }

        let mut absent = sorted(self.absent);
        absent.retain(|path| {
            let parent = path.parent().map(Path::to_owned);
            let is_in_a_watched_folder =
                parent.is_some_and(|parent| folders.binary_search(&parent).is_ok());
            !outputs.contain(path) && !is_in_a_watched_folder
        });
        // The two kinds of link need separate folders. Links to absent paths are made anew on each
        // run, but a new link to an existing path would look like a change.
        for (targets, name) in [(absent, "absent"), (sorted(unprintable), "awkward")] {
            let folder = links.join(name);
            if targets.is_empty() {
                continue;
            }
            if link_to(&targets, &folder, outputs.out_dir).is_ok() {
                watch_path(&folder, world);
                continue;
            }
            // No links can be made on Windows.
            for parent in parents_to_watch(&targets, &files, &roots.of_crate) {
                if parent.is_dir() && !outputs.lie_in(parent) {
                    watch_path(parent, world);
                }
            }
        }
    }

    /// Returns the folders that Cargo should watch, sorted.
    fn folders_to_watch(&self, outputs: &Outputs, roots: &Roots, world: &World) -> Vec<PathBuf> {
        let mut folders = sorted(self.folders.clone());
        for folder in &folders {
            if !outputs.contain(folder) && outputs.lie_in(folder) {
                world.console.warn(format!(
                    "{} holds Cargo's output or the cache, so Cargo cannot watch it for new .cu files; keep the kernels in a folder of their own",
                    folder.display()
                ));
            }
        }
        // A file that is moved into place keeps its old time, and only its folder shows the change.
        for file in &self.files {
            if file.starts_with(&roots.of_crate)
                && !file.iter().any(|component| component == "..")
                && let Some(folder) = file.parent()
                && folder != roots.of_crate
            {
                folders.push(folder.to_owned());
            }
        }
        let real_crate = real_path(&roots.of_crate).unwrap_or(roots.of_crate.clone());
        for folder in sorted(self.header_folders.clone()) {
            // A folder that holds the whole crate would change with every edit of any file.
            if real_path(&folder).is_ok_and(|real| !real_crate.starts_with(real)) {
                folders.push(folder);
            }
        }
        let mut folders = sorted(folders);
        folders.retain(|folder| !outputs.contain(folder) && !outputs.lie_in(folder));
        folders
    }
}

/// The folders to watch for `targets` if there can be no links to them.
///
/// Cargo reads the times of everything below a folder in every build. So these are only folders
/// within the crate or beside the `files` that the build read, and never one such as `C:\Windows`.
fn parents_to_watch<'a>(
    targets: &'a [PathBuf],
    files: &[PathBuf],
    of_crate: &Path,
) -> Vec<&'a Path> {
    let mut parents = sorted(targets.iter().filter_map(|target| target.parent()));
    parents.retain(|parent| {
        let is_beside_a_file = || files.iter().any(|file| file.parent() == Some(parent));
        parent.starts_with(of_crate) || (!of_crate.starts_with(parent) && is_beside_a_file())
    });
    parents
}

/// Makes the script run again in the next build, by watching a path that never exists. A script may
/// continue after an error, and the error's cause can be in any file.
pub fn after_a_failure(world: &World) {
    let Ok(roots) = Roots::new(&world.env) else { return };
    watch_path(&roots.out_dir.join("warpsmith/retry-after-an-error"), world);
}

fn watch_path(path: &Path, world: &World) {
    world.console.say(Line::WatchPath(path.to_string_lossy().into_owned()));
}

/// Makes the script run again once a toolkit is installed or comes onto `PATH`.
pub fn for_a_toolkit(world: &World) {
    // Reading the variable as a setting makes Cargo watch it.
    world.env.setting("PATH");
    let Ok(roots) = Roots::new(&world.env) else { return };
    // Windows cannot watch a missing path. NVIDIA's installer changes `PATH` there, but
    // `cargo warpsmith toolkit install` changes only this folder.
    if cfg!(windows)
        && let Some(folder) = crate::toolkit::managed_folder(&world.env)
    {
        let _ = std::fs::create_dir_all(folder);
    }
    let mut watch = Watch::default();
    for place in crate::toolkit::standard_places(&world.env) {
        if place.exists() {
            watch.files.push(place);
        } else {
            watch.absent.push(place);
        }
    }
    watch.emit(&roots.out_dir.join("warpsmith/toolkit-watch"), &roots, world);
}

/// Fills `folder` with a link to each of the sorted `targets`.
///
/// This is how a missing path can be watched. In a watched folder, Cargo skips a dangling link, and
/// sees it as a new file once its target exists.
#[cfg(unix)]
fn link_to(targets: &[PathBuf], folder: &Path, out_dir: &Path) -> std::io::Result<()> {
    use std::fs;
    let mut linked = Vec::new();
    for link in crate::world::files::entries(folder) {
        linked.extend(fs::read_link(link.path()).ok());
    }
    if sorted(linked) == targets && targets.iter().all(|target| target.exists()) {
        return Ok(());
    }
    // The links are made anew, so that each is newer than the start of this run.
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder)?;
    wait_for_a_later_time(folder, out_dir)?;
    for (index, target) in targets.iter().enumerate() {
        std::os::unix::fs::symlink(target, folder.join(index.to_string()))?;
    }
    // The folder itself gets an old time, so that Cargo does not take it for a change.
    fs::File::open(folder)?
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 29))
}

/// Waits until a new file in `folder` gets a later time than the start of this script.
///
/// Cargo counts only a strictly later time as a change, and a file system's clock moves in steps of
/// milliseconds or even seconds. A quick script can end within the step in which it started, and
/// its links would then never look new. The time of a link's target is no help, since an installer
/// keeps the old times from its package.
#[cfg(unix)]
fn wait_for_a_later_time(folder: &Path, out_dir: &Path) -> std::io::Result<()> {
    use std::fs;
    use std::time::{Duration, Instant};
    /// This is longer than the step of any file system. The wait ends after it, in case the clock
    /// was set back.
    const LONGEST_STEP: Duration = Duration::from_secs(3);

    // Cargo's own record of the start usually makes waiting unnecessary. Without it, the new
    // folder's time is a safe substitute, since it is never earlier.
    let of_cargo = fs::metadata(out_dir.with_file_name("invoked.timestamp"));
    let script_start = of_cargo.or_else(|_| fs::metadata(folder))?.modified()?;
    let clock = folder.join("clock");
    let waiting_since = Instant::now();
    loop {
        let now = fs::File::create(&clock)?.metadata()?.modified()?;
        fs::remove_file(&clock)?;
        if now > script_start || waiting_since.elapsed() > LONGEST_STEP {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[cfg(not(unix))]
fn link_to(_: &[PathBuf], _: &Path, _: &Path) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_links_no_foreign_folder_is_watched() {
        let absent = [
            "/windows/nvcc.exe",
            "/home/me/a.h",
            "/home/me/crate/include/a.h",
            "/libraries/tiles/a.h",
            "/missing",
        ];
        let files = ["/home/me/shared.h", "/libraries/tiles/tile.h"].map(PathBuf::from);
        let absent = absent.map(PathBuf::from);
        let watched = parents_to_watch(&absent, &files, Path::new("/home/me/crate"));
        assert_eq!(watched, ["/home/me/crate/include", "/libraries/tiles"].map(Path::new));
    }
}
