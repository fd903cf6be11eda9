//! Making the image of one file: its PTX text, or a fat binary with its code for all targets.

use crate::compile::device_code::{Compiled, DeviceCompiler, ImageCodes, Source};
use crate::compile::steps::Packer;
use warpsmith_base::cache::Cache;
use warpsmith_base::tools::{Compiler, Scheduler};
use warpsmith_base::util::error::Result;

/// Makes and caches the images of single files. The module `incremental` adds the method that
/// splits a file's image into parts.
pub(crate) struct ImageMaker<'a> {
    pub compiler: &'a Compiler<'a>,
    pub cache: &'a Cache,
    pub scheduler: &'a Scheduler,
    pub device: &'a DeviceCompiler<'a>,
    pub packer: &'a Packer<'a>,
}

/// The image of one file, and that of its twins.
pub(crate) struct FileImages {
    pub main: Vec<u8>,
    /// It is empty if the file has no twins, or if they are in `main`.
    pub twins: Vec<u8>,
}

impl ImageMaker<'_> {
    pub fn fatbin(&self, source: Source) -> Result<Compiled<FileImages>> {
        self.cached("fatbin", source, &|| {
            let Compiled { output: ImageCodes { main, twins }, facts } =
                self.device.compile_apart(source)?;
            let pack = |codes| self.packer.pack(&source.unit.flags, &source.unit.name, codes);
            let twins = if twins.is_empty() { Vec::new() } else { pack(&twins)? };
            Ok(Compiled { output: FileImages { main: pack(&main)?, twins }, facts })
        })
    }

    /// Makes an image that is a PTX text. The plan gives such a file exactly one code.
    pub fn ptx(&self, source: Source) -> Result<Compiled<FileImages>> {
        self.cached("ptx", source, &|| {
            let Compiled { mut output, facts } = self.device.compile(source)?;
            let main = output.swap_remove(0).bytes;
            Ok(Compiled { output: FileImages { main, twins: Vec::new() }, facts })
        })
    }

    /// The cache holds the size of the main image in 8 bytes, and then both images.
    fn cached(
        &self,
        purpose: &str,
        source: Source,
        compile: &dyn Fn() -> Result<Compiled<FileImages>>,
    ) -> Result<Compiled<FileImages>> {
        let keys = source.keys(self.compiler.key(purpose, &source.unit.flags));
        if let Some(Compiled { output, facts }) = Compiled::load(&keys, self.cache)
            && let Some((size, images)) = output.split_first_chunk()
            && let Some((main, twins)) = images.split_at_checked(u64::from_le_bytes(*size) as usize)
        {
            let output = FileImages { main: main.to_vec(), twins: twins.to_vec() };
            return Ok(Compiled { output, facts });
        }
        let compiled = compile()?;
        let FileImages { main, twins } = &compiled.output;
        let stored = [&(main.len() as u64).to_le_bytes()[..], main, twins].concat();
        compiled.facts.store(&stored, &keys, self.cache);
        Ok(compiled)
    }
}
