//! Archiving objects, and telling Cargo what to link.

use super::out_dir::BuildFolder;
use crate::plan::{Linking, hook_prefix};
use crate::settings::CudaRuntime;
use crate::toolkit::{Family, LibraryForm, Platform, Toolkit, ToolkitLibrary};
use crate::util::error::{Error, ErrorKind, Result};
use crate::world::World;
use crate::world::console::Line;
use crate::world::files::write_if_changed;
use crate::world::roots::as_text;
use std::fs;
use std::path::{Path, PathBuf};

pub(super) struct Library<'a> {
    pub folder: &'a BuildFolder,
    pub toolkit: &'a Toolkit,
    pub platform: Platform,
    pub linking: &'a Linking,
    pub needs_device_runtime: bool,
}

impl Library<'_> {
    pub fn archive_and_link(&self, objects: &[PathBuf], world: &World) -> Result<()> {
        let BuildFolder { name, path } = self.folder;
        let links = self.link_lines(world)?;
        let mut archiver = cc::Build::new();
        archiver.objects(objects).out_dir(path).opt_level(0).debug(false).cargo_metadata(false);
        if let Some(host) = world.env.cargo("HOST") {
            archiver.host(host).target(&self.platform.triple);
        }
        // The `lib` and `.a` keep cc from taking such parts off the user's name.
        if let Err(cause) = archiver.try_compile(&format!("lib{name}.a")) {
            let message = format!("cannot archive the library {name}: {cause}");
            return Err(Error::new(ErrorKind::Toolkit, message));
        }
        for line in self.whole_archive_lines(world)?.into_iter().chain(links) {
            world.console.say(line);
        }
        Ok(())
    }

    /// Has the linker take every object of the archive. It would otherwise pass over one whose
    /// functions another crate's library defines too, and call that crate's in their place.
    fn whole_archive_lines(&self, world: &World) -> Result<[Line; 2]> {
        let BuildFolder { name, path } = self.folder;
        let (folder, family) = (path.join("link"), self.platform.family);
        // rustc unpacks the whole archives of all crates into one folder, so each needs its own name.
        let unique = hook_prefix(name, &world.env) + name;
        let (archive, copy) =
            (path.join(format!("lib{name}.a")), folder.join(family.static_library_file(&unique)));
        let _ = fs::remove_dir_all(&folder);
        // A `#[link(name = "..")]` in the crate finds this empty archive, and adds no second copy.
        write_if_changed(&folder.join(family.static_library_file(name)), "!<arch>\n")?;
        if fs::hard_link(&archive, &copy).is_err() {
            fs::copy(&archive, &copy).map_err(Error::io("write", &copy))?;
        }
        Ok([
            Line::LinkSearch(as_text(&folder)?.into()),
            Line::LinkLibrary(format!("static:+whole-archive={unique}")),
        ])
    }

    /// What the library's code needs in turn.
    fn link_lines(&self, world: &World) -> Result<Vec<Line>> {
        let mut lines = vec![Line::LinkSearch(as_text(&self.folder.path)?.into())];
        for library in &self.linking.libraries {
            lines.extend(self.lines_for(library)?);
        }
        if self.needs_device_runtime {
            lines.extend(self.static_lines("cudadevrt")?);
        }
        lines.extend(match self.linking.runtime {
            CudaRuntime::Static => self.static_lines("cudart_static")?,
            CudaRuntime::Shared => self.shared_runtime_lines()?.into(),
        });
        for library in self.platform.family.system_libraries(&world.env)? {
            lines.push(Line::LinkLibrary(library.into()));
        }
        Ok(lines)
    }

    fn static_lines(&self, name: &str) -> Result<Vec<Line>> {
        let file = self.platform.family.static_library_file(name);
        let folder = self.folder_of(&file)?;
        let mut lines = vec![
            Line::LinkSearch(as_text(&folder)?.into()),
            Line::LinkLibrary(format!("static={name}")),
        ];
        // rustc copies that archive into the crate, which it links before the whole archive that
        // needs it. GNU ld never looks back, so it gets the archive again, under a second name.
        if self.platform.family == Family::Gnu {
            link(&folder.join(file), &self.folder.path.join(format!("lib{name}_again.a")))?;
            lines.push(Line::LinkLibrary(format!("dylib={name}_again")));
        }
        Ok(lines)
    }

    fn shared_runtime_lines(&self) -> Result<[Line; 2]> {
        let file = self.platform.family.shared_runtime_file(self.toolkit.version());
        let folder = self.folder_of(&file)?;
        self.stage("cudart", &[folder.join(&file)])?;
        Ok([Line::LinkSearch(as_text(&folder)?.into()), Line::LinkLibrary("dylib=cudart".into())])
    }

    fn lines_for(&self, ToolkitLibrary { name, form }: &ToolkitLibrary) -> Result<[Line; 2]> {
        let folder = match form {
            LibraryForm::Shared(files) => self.stage(name, files).map(|()| &self.folder.path)?,
            LibraryForm::Plain(folder) => folder,
        };
        // The linker finds an archive so too. As `static`, rustc would copy its gigabyte into the crate.
        Ok([Line::LinkSearch(as_text(folder)?.into()), Line::LinkLibrary(format!("dylib={name}"))])
    }

    /// Puts links to a shared library and its needs into the build's folder, where `cargo run` and
    /// `cargo test` look. pip's wheels lack the name without a version that the linker wants, and
    /// rustc refuses a `+verbatim` library that two builds name.
    fn stage(&self, name: &str, files: &[PathBuf]) -> Result<()> {
        link(&files[0], &self.folder.path.join(format!("lib{name}.so")))?;
        for file in files {
            link(file, &self.folder.path.join(file.file_name().unwrap_or_default()))?;
        }
        Ok(())
    }

    fn folder_of(&self, file: &str) -> Result<PathBuf> {
        self.toolkit.library_folder(&self.platform, file).ok_or_else(|| {
            let message = format!("{} has no {file} for {}", self.toolkit, self.platform.triple);
            Error::new(ErrorKind::Toolkit, message).help(
                "install the toolkit's runtime libraries for that platform (conda: cuda-cudart-static)",
            )
        })
    }
}

#[cfg(unix)]
fn link(file: &Path, link: &Path) -> Result<()> {
    let _ = fs::remove_file(link);
    std::os::unix::fs::symlink(file, link).map_err(Error::io("create", link))
}

/// Windows has import libraries, and finds the rest on PATH.
#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> Result<()> {
    Ok(())
}
