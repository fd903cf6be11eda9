//! Archives the objects of a static library, and tells Cargo what to link.

use super::cargo_folders;
use super::out_dir::BuildFolder;
use crate::plan::{Linking, hook_prefix};
use crate::settings::CudaRuntime;
use crate::toolkit::query::QUERY_LIMIT;
use crate::toolkit::{Family, LibraryLocation, Platform, Toolkit, ToolkitLibrary};
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::World;
use crate::world::console::Line;
use crate::world::files::write_if_changed;
use crate::world::process::Command;
use crate::world::roots::{Roots, as_text};
use std::fs;
use std::path::{Path, PathBuf};

/// A static library that is to be archived and linked.
pub(super) struct Library<'a> {
    pub folder: &'a BuildFolder,
    pub toolkit: &'a Toolkit,
    pub platform: Platform,
    pub linking: &'a Linking,
    /// Whether the library needs `cudadevrt`, as device-linked code does.
    pub needs_device_runtime: bool,
}

impl Library<'_> {
    pub fn archive_and_link(&self, objects: &[PathBuf], world: &World) -> Result<()> {
        let BuildFolder { name, path } = self.folder;
        let dependencies = self.dependency_lines(world)?;
        // rustc unpacks the whole archives of all crates into one folder, so each needs a unique
        // name.
        let unique = hook_prefix(name, &world.env) + name;
        // The build's folders come first in the linker's search, so an archive there with the name
        // of another library, such as `c` or `m`, would hide that library.
        let plain = if self.is_name_taken(world) { &unique } else { name };
        let mut archiver = cc::Build::new();
        archiver.objects(objects).out_dir(path).opt_level(0).debug(false).cargo_metadata(false);
        if let Some(host) = world.env.cargo("HOST") {
            archiver.host(host).target(&self.platform.triple);
        }
        // cc strips a leading `lib` and a final `.a`. Adding them keeps it from stripping the
        // user's name.
        if let Err(cause) = archiver.try_compile(&format!("lib{plain}.a")) {
            let message = format!("cannot archive the library {name}: {cause}");
            return Err(Error::new(ErrorKind::Toolkit, message));
        }
        let mut lines = self.whole_archive_lines(plain, &unique)?;
        lines.extend(dependencies);
        for line in lines {
            world.console.say(line);
        }
        Ok(())
    }

    /// Whether the toolkit or the system has a library with the build's name.
    fn is_name_taken(&self, world: &World) -> bool {
        let BuildFolder { name, path } = self.folder;
        let (env, platform) = (&world.env, &self.platform);
        if ToolkitLibrary::find(name, &self.linking.folders, platform).is_some() {
            return true;
        }
        if platform.family != Family::Gnu {
            let mut folders = env.folders("LIB");
            if let Some(linker) = cc::windows_registry::find_tool(&platform.triple, "link.exe") {
                for (variable, list) in linker.get_envs() {
                    if variable == "LIB" {
                        folders.extend(std::env::split_paths(list));
                    }
                }
            }
            let file = platform.family.static_library_file(name);
            return folders.iter().any(|folder| folder.join(&file).is_file());
        }
        // The linker is asked to link nothing but that library, since only it knows all its folders.
        let usual = if platform.is_cross { platform.tool_prefix() + "gcc" } else { "cc".into() };
        let trial = path.join("trial.so");
        let link = Command::new(env.cargo("RUSTC_LINKER").unwrap_or(&usual));
        let link = link.args(["-shared", "-nostdlib", &format!("-l{name}"), "-o"]).arg(&trial);
        let is_found = link.ask(env, QUERY_LIMIT).is_ok_and(|run| run.status.success());
        let _ = fs::remove_file(trial);
        is_found
    }

    /// The instructions that link every object of the archive. The linker would otherwise skip an
    /// object whose functions another crate's library defines too, and call that crate's functions
    /// instead.
    fn whole_archive_lines(&self, plain: &str, unique: &str) -> Result<Vec<Line>> {
        let family = self.platform.family;
        let folder = self.folder.path.join("link");
        let archive = self.folder.path.join(format!("lib{plain}.a"));
        let copy = folder.join(family.static_library_file(unique));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        // A `#[link(name = "..")]` in the crate finds this empty archive, and so does not link the
        // objects a second time.
        if plain != unique {
            write_if_changed(&folder.join(family.static_library_file(plain)), "!<arch>\n")?;
        }
        if fs::hard_link(&archive, &copy).is_err() {
            fs::copy(&archive, &copy).map_err(Error::io("write", &copy))?;
        }
        search_and_link(&folder, format!("static:+whole-archive={unique}"))
    }

    /// The instructions that link the libraries which the archive's code needs.
    fn dependency_lines(&self, world: &World) -> Result<Vec<Line>> {
        let mut lines = vec![Line::LinkSearch(as_text(&self.folder.path)?.into())];
        for library in &self.linking.libraries {
            lines.extend(self.toolkit_library_lines(library, world)?);
        }
        if self.needs_device_runtime {
            lines.extend(self.static_lines("cudadevrt")?);
        }
        lines.extend(match self.linking.runtime {
            CudaRuntime::Static => self.static_lines("cudart_static")?,
            CudaRuntime::Shared => self.shared_runtime_lines(world)?,
        });
        for library in self.platform.family.system_libraries(&world.env)? {
            lines.push(Line::LinkLibrary(library.into()));
        }
        Ok(lines)
    }

    /// The instructions that link one of the toolkit's runtime archives.
    fn static_lines(&self, name: &str) -> Result<Vec<Line>> {
        let file = self.platform.family.static_library_file(name);
        let folder = self.folder_of(&file)?;
        let mut lines = search_and_link(&folder, format!("static={name}"))?;
        // rustc copies this archive into the crate, and links the crate before the whole archive
        // that needs it. GNU ld never searches an earlier archive again, so it is given this one a
        // second time, under another name.
        if self.platform.family == Family::Gnu {
            symlink(&folder.join(file), &self.folder.path.join(format!("lib{name}_again.a")))?;
            lines.push(Line::LinkLibrary(format!("dylib={name}_again")));
        }
        Ok(lines)
    }

    fn shared_runtime_lines(&self, world: &World) -> Result<Vec<Line>> {
        let file = self.platform.family.shared_runtime_file(self.toolkit.version());
        let folder = self.folder_of(&file)?;
        self.symlink_shared("cudart", &[folder.join(&file)], world)?;
        search_and_link(&folder, "dylib=cudart".into())
    }

    fn toolkit_library_lines(&self, library: &ToolkitLibrary, world: &World) -> Result<Vec<Line>> {
        let folder = match &library.location {
            LibraryLocation::SharedFiles(files) => {
                self.symlink_shared(&library.name, files, world)?;
                &self.folder.path
            }
            LibraryLocation::Folder(folder) => folder,
        };
        // `dylib` is used even for an archive, which the linker finds all the same. With `static`,
        // rustc would copy the archive, which can be a gigabyte, into the crate.
        search_and_link(folder, format!("dylib={}", library.name))
    }

    /// Puts links to a shared library and its dependencies into the build's folder, where
    /// `cargo run` and `cargo test` look for them:
    /// <https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-search>. With
    /// `build.build-dir` they look elsewhere, so that folder gets links too.
    ///
    /// One link has the name without a version, which the linker needs and pip's wheels lack.
    /// Naming the versioned file with `+verbatim` would fail where two builds link the library.
    fn symlink_shared(&self, name: &str, files: &[PathBuf], world: &World) -> Result<()> {
        let instead = cargo_folders::searched_instead(&Roots::new(&world.env)?.out_dir, &world.env);
        symlink(&files[0], &self.folder.path.join(format!("lib{name}.so")))?;
        for file in files {
            let file_name = file.file_name().unwrap_or_default();
            symlink(file, &self.folder.path.join(file_name))?;
            if let Some(folder) = &instead {
                symlink(file, &folder.join(file_name))?;
            }
        }
        Ok(())
    }

    fn folder_of(&self, file: &str) -> Result<PathBuf> {
        let holder = self.linking.folders.iter().find(|folder| folder.join(file).is_file());
        holder.cloned().ok_or_else(|| {
            let message = format!("{} has no {file} for {}", self.toolkit, self.platform.triple);
            Error::new(ErrorKind::Toolkit, message).help(
                "install the toolkit's runtime libraries for that platform (conda: cuda-cudart-static), \
                 or name their folder with -L in NVCC_PREPEND_FLAGS",
            )
        })
    }
}

fn search_and_link(folder: &Path, library: String) -> Result<Vec<Line>> {
    Ok(vec![Line::LinkSearch(as_text(folder)?.into()), Line::LinkLibrary(library)])
}

#[cfg(unix)]
fn symlink(file: &Path, link: &Path) -> Result<()> {
    let _ = fs::remove_file(link);
    match std::os::unix::fs::symlink(file, link) {
        // Another crate's script has just made the link, in a folder that both use.
        Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists && link.exists() => Ok(()),
        outcome => outcome.map_err(Error::io("create", link)),
    }
}

/// Windows needs no links. The linker takes import libraries, and programs find DLLs on `PATH`.
#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> Result<()> {
    Ok(())
}
