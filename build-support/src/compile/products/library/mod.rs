//! Making the objects of a static library: one for each file, one with the linked device code if
//! there is device linking, and one with the launch hooks.

mod embedded;
mod files;
mod hooks;
mod host_steps;
mod objects;

pub(crate) use objects::ObjectMaker;

use super::built::Built;
use super::device_link;
use super::source_file::Describer;
use crate::compile::steps::Linker;
use warpsmith_base::emit::Image;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_base::util::shell::harmless_name;
use warpsmith_code::elf::inline_code;

pub(crate) fn build(
    units: &[Unit],
    objects: &ObjectMaker,
    describer: &Describer,
    linker: Option<&Linker>,
) -> Result<Built> {
    let ObjectMaker { compiler, runner, cache, .. } = *objects;
    let compile = |unit| files::compile(unit, objects, describer);
    let compile_all = || runner.scheduler.map_heaviest_first(units, &|unit| unit.size, &compile);
    let hooks_for = |files: &[_]| hooks::object(compiler, runner, cache, &units[0], files);
    // The hooks need the list of empty kernels, which is known only after the files are compiled.
    // That list is usually empty, so the hooks are compiled with an empty list in parallel with the
    // files, and again if that was wrong.
    let (mut files, mut hooks) = runner.scheduler.both(&compile_all, &|| hooks_for(&[]))?;
    if files.iter().any(|file| !file.empty_kernels.is_empty()) {
        hooks = hooks_for(&files)?;
    }

    let image = |index, name, bytes| Image { name: harmless_name(index, name) + ".o", bytes };
    let mut extra = Vec::new();
    if let Some(linker) = linker {
        extra.push(image(units.len(), "device-link", device_link::object(&mut files, linker)?));
    }
    extra.push(image(units.len() + 1, "launch-hooks", hooks));

    // Inline functions get a suffix that is unique to this library, so that the linker cannot take
    // another crate's function of the same name. The suffix starts with a dot, since debuggers read
    // that as the mark of a compiler's clone, and still demangle the rest.
    let suffix = format!(".{}", units[0].hooks.as_deref().unwrap_or_default());
    let mut objects: Vec<_> = files.iter_mut().map(|file| &mut file.output).collect();
    inline_code::make_private(&mut objects, suffix.trim_end_matches('_'));
    let mut built = Built::of_files(files);
    built.images.append(&mut extra);
    Ok(built)
}
