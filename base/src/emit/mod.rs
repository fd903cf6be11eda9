//! Writes the results of a build: images, bindings, a static library, the build's record, its
//! snapshot, and the list of what Cargo must watch.

pub mod bindings;
mod cargo_folders;
pub mod failure;
mod image;
mod library;
pub mod out_dir;
pub mod recipes;
mod size;
pub mod snapshot;
mod snapshot_entries;
pub mod watch;

pub use image::Image;

use crate::plan::{Linking, hook_prefix};
use crate::toolkit::{Platform, Toolkit};
use crate::util::error::Result;
use crate::world::World;
use crate::world::console::Console;
use crate::world::files::write_if_changed;
use library::Library;
use out_dir::BuildFolder;
use warpsmith_model::{Metadata, Product};

/// Writes the images and the bindings into the build's folder, and links a static library.
pub fn deliver(
    metadata: &Metadata,
    images: &[Image],
    linking: &Linking,
    toolkit: &Toolkit,
    folder: &BuildFolder,
    world: &World,
) -> Result<()> {
    size::check(&folder.name, metadata, images, &world.console)?;
    let mut paths = Vec::new();
    for image in images {
        let path = folder.path.join(&image.name);
        write_if_changed(&path, &image.bytes)?;
        paths.push(path);
    }
    folder.remove_other_images(&paths);
    if metadata.product.is_library() {
        let hooks = hook_prefix(&folder.name, &world.env);
        folder.write_bindings(&bindings::of_library(metadata, Some(&hooks), &world.console))?;
        let needs_device_runtime = metadata.product == Product::LinkedLibrary;
        let platform = Platform::of(&world.env);
        let library = Library { folder, toolkit, platform, linking, needs_device_runtime };
        return library.archive_and_link(&paths, world);
    }
    warn_of_empty_files(metadata, &world.console);
    folder.write_bindings(&bindings::generate(metadata)?)
}

/// Writes bindings without compiled code, so that the crate type-checks.
pub fn deliver_from_snapshot(
    metadata: &Metadata,
    folder: &BuildFolder,
    console: &Console,
) -> Result<()> {
    folder.remove_other_images(&[]);
    if metadata.product.is_library() {
        return folder.write_bindings(&bindings::of_library(metadata, None, console));
    }
    folder.write_bindings(&bindings::generate(metadata)?)
}

fn warn_of_empty_files(metadata: &Metadata, console: &Console) {
    // With device linking, a file may exist only for the device functions that others call.
    let has_kernels = metadata.modules.iter().any(|module| !module.kernels.is_empty());
    if metadata.product == Product::LinkedFatbin && has_kernels {
        return;
    }
    for module in &metadata.modules {
        if module.kernels.is_empty() && module.absent.is_empty() {
            console.warn(format!(
                "{} has no kernels; a template needs `.instantiate(..)`, and a file that others include is best named .cuh",
                module.source
            ));
        }
    }
}
