//! The compiled bytes that a build delivers.

use warpsmith_model::ImageFile;

/// A fat binary, PTX text or object file.
pub struct Image {
    /// Its name in the build's folder.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn file(&self) -> ImageFile {
        ImageFile { name: self.name.clone(), bytes: self.bytes.len() as u64 }
    }
}
