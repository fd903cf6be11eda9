//! Tells when a build has more device code than a program can hold.
//!
//! Host code reaches its data through signed offsets of 32 bits, and the device code lies between
//! the two. Past 2 GiB, the linker only prints pages of "relocation truncated to fit".

use super::image::Image;
use crate::util::error::{Error, Result};
use crate::world::console::Console;
use warpsmith_code::elf::loaded;
use warpsmith_model::{Metadata, Product};
use warpsmith_util::lists::listed;

const MOST_BYTES: u64 = 1 << 31;

/// Refuses a static library that is too large, since it is linked whole. Other products only get a
/// warning, because the linker drops the images that a program does not use.
pub(super) fn check(
    name: &str,
    metadata: &Metadata,
    images: &[Image],
    console: &Console,
) -> Result<()> {
    let (mut total, mut largest) = (0, (0, ""));
    for Image { name, bytes } in images {
        let size = loaded::size(bytes).unwrap_or(bytes.len() as u64);
        total += size;
        largest = largest.max((size, name));
    }
    if total < MOST_BYTES {
        return Ok(());
    }
    let message = format!(
        "`{name}` has {} MiB of code, and a program can link less than 2048; its largest file, {}, \
         has {} MiB",
        total >> 20,
        largest.1,
        largest.0 >> 20
    );
    let mut remedy =
        format!("build fewer targets than {} with WARPSMITH_ARCHS", listed(&metadata.codes));
    if metadata.product != Product::PtxTexts {
        remedy += "; compress the code with `.flag(\"-Xfatbin=-compress-all\")`, and from CUDA \
                   12.8 on `.flag(\"--compress-mode=size\")`";
    }
    remedy += "; or turn off `device_debug` and `line_info`";
    if metadata.product.is_library() {
        return Err(Error::input(message).help(remedy));
    }
    console.warn(format!("{message}; if the link fails, {remedy}"));
    Ok(())
}

#[cfg(target_pointer_width = "64")]
#[test]
fn two_gibibytes_are_refused_in_a_library_and_warned_of_otherwise() {
    let text = "warpsmith-metadata\t1\nbuild\tstatic-lib\t13.0\t13.0\tfalse\t".to_owned();
    let text = format!("{text}{}\tsm_80\tsm_90\nend", warpsmith_util::digest::Digest::of(""));
    let mut metadata = warpsmith_model::snapshot::decode(&text).unwrap();
    // Zeroed memory costs nothing while it is not touched.
    let image = |name: &str, size: usize| Image { name: name.into(), bytes: vec![0; size << 20] };
    let images = [image("a.o", 1000), image("b.o", 1047), image("c.o", 1)];
    let console = Console::Captured(Default::default());
    check("ops", &metadata, &images[..2], &console).unwrap();
    let error = check("ops", &metadata, &images, &console).unwrap_err().to_string();
    for part in ["`ops` has 2048 MiB", "b.o, has 1047", "than sm_80, sm_90", "-compress-all"] {
        assert!(error.contains(part), "{error}");
    }
    assert_eq!(console.take_lines(), []);
    metadata.product = Product::Fatbins;
    check("ops", &metadata, &images, &console).unwrap();
    assert_eq!(console.take_lines().len(), 1);
}
