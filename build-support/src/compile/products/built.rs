//! The result of compiling, which is gathered from the finished files.

use super::file_images::FileImages;
use super::incremental::Parts;
use super::source_file::File;
use crate::compile::probes::constants::Failures;
use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use warpsmith_base::cache::Inputs;
use warpsmith_base::emit::Image;
use warpsmith_model::{Module, Part, Step};

#[derive(Default)]
pub(crate) struct Built {
    /// One module for each of the plan's units, in their order. Each names the image with its code.
    pub modules: Vec<Module>,
    pub images: Vec<Image>,
    /// The sources and headers that the images depend on.
    pub inputs: Vec<Arc<Inputs>>,
    /// The files that host assembly embeds in the images.
    pub embedded: Vec<PathBuf>,
    /// The programs that the images depend on.
    pub tools: Vec<PathBuf>,
    pub steps: Vec<Step>,
    pub failed_constants: Failures,
}

impl Built {
    /// Gathers files that each have an image of their own.
    pub fn of_files(files: Vec<File>) -> Self {
        let mut built = Self::default();
        for mut file in files {
            let image = Image { name: file.unit.image_file.clone(), bytes: take(&mut file.output) };
            built.add(image, vec![file]);
        }
        built
    }

    /// Gathers files that each have an image, and may have another for their twins.
    pub fn with_twins(files: Vec<File<FileImages>>) -> Self {
        let mut built = Self::default();
        for mut file in files {
            let name = file.unit.image_file.clone();
            let twins =
                Image { name: format!("twins-of-{name}"), bytes: take(&mut file.output.twins) };
            if !twins.bytes.is_empty() {
                file.module.twin_image = Some(twins.file());
                built.images.push(twins);
            }
            built.add(Image { name, bytes: take(&mut file.output.main) }, vec![file]);
        }
        built
    }

    /// Gathers the files of an incremental build, which each have an image of PTX and one for each
    /// part.
    pub fn in_parts(files: Vec<File<Parts>>) -> Self {
        let mut built = Self::default();
        for mut file in files {
            let name = file.unit.image_file.clone();
            for (index, part) in take(&mut file.output.parts).into_iter().enumerate() {
                let image = Image { name: format!("part{index}-of-{name}"), bytes: part.bytes };
                file.module.parts.push(Part { image: image.file(), symbols: part.symbols });
                built.images.push(image);
            }
            built.add(Image { name, bytes: take(&mut file.output.ptx) }, vec![file]);
        }
        built
    }

    /// Adds an image, and the files whose code it has.
    pub(super) fn add<C>(&mut self, image: Image, files: Vec<File<C>>) {
        for File { module, fingerprints, failed_constants, embedded, .. } in files {
            self.modules.push(Module { image: Some(image.file()), ..module });
            self.embedded.extend(embedded);
            self.failed_constants.extend(failed_constants);
            for fingerprint in fingerprints {
                self.inputs.push(fingerprint.own_inputs);
                self.inputs.push(fingerprint.system_inputs);
            }
        }
        self.images.push(image);
    }
}
