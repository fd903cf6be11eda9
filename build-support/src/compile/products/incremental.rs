//! Making many small images of one file, so that an edit assembles only the kernels that it
//! changed.

use super::file_images::ImageMaker;
use crate::compile::device_code::{BackEndOutput, CodePtx, Compiled, Source, ToGuard, merge_codes};
use crate::compile::steps::CodeBytes;
use warpsmith_arch::Code;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_code::ptx::parts::{self, Divisible};
use warpsmith_util::lists::all_or_none;
use warpsmith_util::lists::sort;
use warpsmith_util::tabbed::{self, Writer};

/// The images of one file.
pub(crate) struct Parts {
    /// A fat binary with the PTX of the entire file. It is for users who load the image themselves,
    /// since the bindings load the parts.
    pub ptx: Vec<u8>,
    pub parts: Vec<PartImage>,
}

/// A fat binary with all of the file's codes, for some of its kernels and variables.
pub(crate) struct PartImage {
    pub symbols: Vec<String>,
    pub bytes: Vec<u8>,
}

/// A part's image, and the back end's output for each of the codes in it.
struct CompiledPart {
    image: PartImage,
    outputs: Vec<BackEndOutput>,
}

impl ImageMaker<'_> {
    pub fn parts(&self, source: Source) -> Result<Compiled<Parts>> {
        let unit = source.unit;
        let keys = source.keys(self.compiler.key("parts", &unit.flags));
        if let Some(Compiled { output, facts }) = Compiled::load(&keys, self.cache)
            && let Some(output) = Parts::decode(&output)
        {
            return Ok(Compiled { output, facts });
        }
        let inputs = match source.guarded {
            Some(file) => &file.inputs,
            None => &self.device.ptx_of_each(unit, source.texts)?,
        };
        let (compiled, ptx) = self
            .scheduler
            .both(&|| self.compile_parts(source, inputs), &|| self.pack_ptx(unit, inputs))?;
        let mut codes = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let outputs: Vec<_> = compiled.iter().map(|part| &part.outputs[index]).collect();
            codes.push(input.finish(&outputs));
        }
        let facts = merge_codes(unit, codes)?.facts;
        let mut output = Parts { ptx, parts: Vec::new() };
        for part in compiled {
            output.parts.push(part.image);
        }
        facts.store(&output.encode(), &keys, self.cache);
        Ok(Compiled { output, facts })
    }

    /// Packs the PTX of each target once, although a target may have two codes.
    fn pack_ptx(&self, unit: &Unit, inputs: &[CodePtx]) -> Result<Vec<u8>> {
        let mut codes = Vec::new();
        for CodePtx { code, ptx, .. } in inputs {
            codes.push(CodeBytes { code: Code::Ptx(code.target()), bytes: ptx.clone() });
        }
        sort(&mut codes, &|a, b| a.code.cmp(&b.code));
        codes.dedup_by_key(|each| each.code);
        self.packer.pack(&unit.flags, &unit.name, &codes)
    }

    fn compile_parts(&self, source: Source, inputs: &[CodePtx]) -> Result<Vec<CompiledPart>> {
        let unit = source.unit;
        let texts =
            all_or_none(self.scheduler.map(inputs, &|input| Ok(Divisible::parse(&input.ptx)))?);
        let mut parts = parts::divide(&texts);
        // A file that cannot be divided becomes a single part with an empty list of symbols. The
        // bindings search such a part for every name.
        if parts.is_empty() {
            parts.push(parts::Part::default());
        }
        self.scheduler.map_heaviest_first(&parts, &|_| 0, &|part| {
            let ptx_of = |index: usize| match texts.get(index) {
                Some(text) => text.text_of(part),
                None => inputs[index].ptx.clone(),
            };
            let mut outputs = Vec::new();
            if let Some(file) = source.guarded {
                let has_kernel = &|symbol: &str| texts.is_empty() || part.contains(symbol);
                let select = |index| ToGuard { ptx: ptx_of(index), has_kernel, beside_twins: None };
                for guarded in self.device.guard_each_code(unit, file, &select)? {
                    outputs.push(guarded.main);
                }
            } else {
                for (index, input) in inputs.iter().enumerate() {
                    outputs.push(self.device.back_end(unit, input.code, ptx_of(index))?);
                }
            }
            let mut codes = Vec::new();
            for (input, output) in inputs.iter().zip(&outputs) {
                codes.extend(output.clone().into_codes(input.code));
            }
            let symbols = part.symbols.iter().map(ToString::to_string).collect();
            let bytes = self.packer.pack(&unit.flags, &unit.name, &codes)?;
            Ok(CompiledPart { image: PartImage { symbols, bytes }, outputs })
        })
    }
}

impl Parts {
    /// Encodes the images for the cache. First comes a line for each part, with its size and
    /// symbols. A NUL follows, then the bytes of each part, and then the PTX.
    fn encode(&self) -> Vec<u8> {
        let (mut index, mut images) = (Writer::default(), Vec::new());
        for PartImage { symbols, bytes } in &self.parts {
            index.record("part").value(bytes.len()).texts(symbols);
            images.extend_from_slice(bytes);
        }
        [index.finish().as_bytes(), b"\0", &images, &self.ptx].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let index = std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
        let (mut parts, mut rest) = (Vec::new(), &bytes[index.len() + 1..]);
        for (_, _, mut fields) in tabbed::read(index) {
            let bytes = rest.split_off(..fields.value::<usize>()?)?.to_vec();
            parts.push(PartImage { symbols: fields.collect(), bytes });
        }
        Some(Self { ptx: rest.to_vec(), parts })
    }
}
