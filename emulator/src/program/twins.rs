//! Gives the variables of a twin (the guarded copy of a kernel) the names that their author knows.
//!
//! A twin names each of its variables by its index, which is the same as in the original kernel.

use warpsmith_arch::guards::{SUFFIX, TwinSymbol};
use warpsmith_code::ptx::Module;
use warpsmith_code::ptx::syntax::{Space, Symbol};
use warpsmith_cpp::mangled::names::variable_title;

/// Replaces the titles of variables in `space`, if the kernel with this symbol is a twin.
pub(super) fn restore_titles<'t>(
    module: &Module,
    symbol: &str,
    space: Space,
    titles: impl Iterator<Item = &'t mut String>,
) {
    if !symbol.ends_with(SUFFIX) {
        return;
    }
    let mut kernels = module.items.iter().filter(|item| item.is_kernel());
    let original = kernels.find(|item| TwinSymbol(item.name).to_string() == symbol);
    let Some(Ok(body)) = original.map(|item| module.body(item)) else { return };
    for title in titles {
        for (index, variable) in body.variables.iter().enumerate() {
            if variable.space == space && *title == Symbol::Own(index).to_string() {
                *title = variable_title(variable.name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_twins_variables_get_the_names_in_its_original() {
        let module = Module::parse(
            b".version 8.0\n.target sm_80\n.address_size 64
.entry k(.param .u64 x) { .shared .b32 _ZZ1kE3sum; .shared .b32 _ZZ1kE4most; ret; }\n",
        );
        let mut titles = [Symbol::Own(2), Symbol::Own(1), Symbol::OfFile("tile")]
            .map(|symbol| symbol.to_string());
        restore_titles(&module, &TwinSymbol("k").to_string(), Space::Shared, titles.iter_mut());
        assert_eq!(titles, ["most", "sum", "tile"]);
    }
}
