//! Archiving objects, and telling Cargo what to link.

use crate::builder::{Build, CudaRuntime};
use crate::console::Line;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Platform;
use crate::out_dir::{harmless_name, write_if_changed};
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

/// An object for the archive. Linkers show its name in their errors.
pub(crate) struct Member<'a> {
    pub source: &'a str,
    pub bytes: &'a [u8],
}

impl Library<'_> {
    pub fn archive_and_link(&self, members: &[Member], context: &Context) -> Result<()> {
        let links = self.link_lines(context)?;
        let mut archiver = cc::Build::new();
        for (index, member) in members.iter().enumerate() {
            let path = self.folder.join(format!("{}.o", harmless_name(index, member.source)));
            write_if_changed(&path, member.bytes)?;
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
        if self.build.device_link {
            lines.extend(self.static_lines("cudadevrt")?);
        }
        lines.extend(match self.build.cuda_runtime.unwrap_or_default() {
            CudaRuntime::Static => self.static_lines("cudart_static")?,
            CudaRuntime::Shared => self.shared_runtime_lines()?,
        });
        if !self.platform.is_msvc {
            let cpp = context.env.text("CXXSTDLIB")?.unwrap_or("stdc++");
            lines.extend(
                [cpp, "dl", "rt", "pthread"].map(|library| Line::LinkLibrary(library.into())),
            );
        }
        Ok(lines)
    }

    fn static_lines(&self, name: &str) -> Result<[Line; 2]> {
        let file =
            if self.platform.is_msvc { format!("{name}.lib") } else { format!("lib{name}.a") };
        let folder = self.folder_of(&file)?;
        Ok([
            Line::LinkSearch(as_text(&folder)?.into()),
            Line::LinkLibrary(format!("static={name}")),
        ])
    }

    fn shared_runtime_lines(&self) -> Result<[Line; 2]> {
        let file = if self.platform.is_msvc {
            "cudart.lib".to_owned()
        } else {
            format!("libcudart.so.{}", self.toolkit.version().major)
        };
        let folder = self.folder_of(&file)?;
        // pip's wheel lacks the unversioned name, and rustc refuses a `+verbatim` library that two
        // builds name. The versioned link lets `cargo run` and `cargo test` find the library.
        #[cfg(unix)]
        for name in ["libcudart.so", &file] {
            let link = self.folder.join(name);
            let _ = std::fs::remove_file(&link);
            std::os::unix::fs::symlink(folder.join(&file), &link)
                .map_err(Error::io("create", &link))?;
        }
        Ok([Line::LinkSearch(as_text(&folder)?.into()), Line::LinkLibrary("dylib=cudart".into())])
    }

    fn folder_of(&self, file: &str) -> Result<PathBuf> {
        library_folder(self.toolkit, self.platform, file).ok_or_else(|| {
            let message = format!("{} has no {file} for {}", self.toolkit, self.platform.triple);
            Error::new(ErrorKind::Toolkit, message).help(
                "install the toolkit's runtime libraries for that platform (conda: cuda-cudart-static)",
            )
        })
    }
}
