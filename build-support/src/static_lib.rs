//! Archiving objects, and telling Cargo what to link.

use crate::builder::{Build, CudaRuntime};
use crate::console::Line;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Platform;
use crate::out_dir::write_if_changed;
use crate::roots::as_text;
use crate::toolkit::Toolkit;
use std::path::{Path, PathBuf};

/// The folder of one of the toolkit's libraries, in a system, distribution, conda or pip layout.
pub(crate) fn library_folder(
    toolkit: &Toolkit,
    platform: &Platform,
    file: &str,
) -> Option<PathBuf> {
    let root = toolkit.include_dir().parent()?;
    let (multiarch, targets): (_, &[&str]) = if platform.is_aarch64 {
        ("lib/aarch64-linux-gnu", &["sbsa-linux", "aarch64-linux"])
    } else {
        ("lib/x86_64-linux-gnu", &["x86_64-linux"])
    };
    let per_target = targets.iter().flat_map(|target| {
        [root.with_file_name(target).join("lib"), root.join("targets").join(target).join("lib")]
    });
    // The other folders hold the build machine's libraries.
    let native = ["lib64", "lib", "lib/x64"]
        .iter()
        .filter(|_| !platform.is_cross)
        .map(|folder| root.join(folder));
    per_target
        .chain([root.join(multiarch)])
        .chain(native)
        .find(|folder| folder.join(file).is_file())
}

pub(crate) struct Library<'a> {
    pub build: &'a Build,
    pub name: &'a str,
    pub toolkit: &'a Toolkit,
    pub platform: &'a Platform,
    pub folder: &'a Path,
}

impl Library<'_> {
    pub fn archive_and_link(&self, objects: &[&[u8]], context: &Context) -> Result<()> {
        let links = self.link_lines(context)?;
        let mut archiver = cc::Build::new();
        for (index, object) in objects.iter().enumerate() {
            let path = self.folder.join(format!("{index}.o"));
            write_if_changed(&path, object)?;
            archiver.object(path);
        }
        if let Some(host) = context.env.cargo("HOST") {
            archiver.host(host).target(&self.platform.triple);
        }
        // The `lib` and `.a` keep cc from taking such parts off the user's name.
        let archived = archiver
            .out_dir(self.folder)
            .opt_level(0)
            .debug(false)
            .cargo_metadata(false)
            .try_compile(&format!("lib{}.a", self.name));
        archived.map_err(|cause| {
            Error::new(
                ErrorKind::Toolkit,
                format!("cannot archive the library {}: {cause}", self.name),
            )
        })?;
        links.into_iter().for_each(|line| context.console.say(line));
        Ok(())
    }

    fn link_lines(&self, context: &Context) -> Result<Vec<Line>> {
        let mut lines = vec![
            Line::LinkSearch(as_text(self.folder)?.into()),
            Line::LinkLibrary(format!("static={}", self.name)),
        ];
        let archive = |name: &str| {
            (
                if self.platform.is_msvc { format!("{name}.lib") } else { format!("lib{name}.a") },
                format!("static={name}"),
            )
        };
        if self.build.device_link {
            lines.extend(self.first_found(&[archive("cudadevrt")])?);
        }
        let versioned = format!("libcudart.so.{}", self.toolkit.version().major);
        lines.extend(match self.build.cuda_runtime.unwrap_or_default() {
            CudaRuntime::Static => self.first_found(&[archive("cudart_static")])?,
            CudaRuntime::Shared => self.first_found(&[
                (
                    if self.platform.is_msvc { "cudart.lib" } else { "libcudart.so" }.into(),
                    "dylib=cudart".into(),
                ),
                // pip's wheel has no unversioned name.
                (versioned.clone(), format!("dylib:+verbatim={versioned}")),
            ])?,
        });
        if !self.platform.is_msvc {
            let cpp = context.env.text("CXXSTDLIB")?.unwrap_or("stdc++");
            lines.extend(
                [cpp, "dl", "rt", "pthread"].map(|library| Line::LinkLibrary(library.into())),
            );
        }
        Ok(lines)
    }

    /// The lines for the first of these files, each with its link argument, that the toolkit has.
    fn first_found(&self, choices: &[(String, String)]) -> Result<[Line; 2]> {
        let found = choices.iter().find_map(|(file, link)| {
            Some((library_folder(self.toolkit, self.platform, file)?, link))
        });
        let (folder, link) = found.ok_or_else(|| {
            Error::new(ErrorKind::Toolkit, format!("{} has no {} for {}", self.toolkit, choices[0].0, self.platform.triple))
                .help("install the toolkit's runtime libraries for that platform (conda: cuda-cudart-static)")
        })?;
        Ok([Line::LinkSearch(as_text(&folder)?.into()), Line::LinkLibrary(link.clone())])
    }
}
