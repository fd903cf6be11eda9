//! Chooses the build's [`Product`], and says what each product requires of the files.

use crate::settings::{Output, Settings};
use crate::world::environment::Environment;
use warpsmith_model::Product;

pub(super) fn of(settings: &Settings) -> Product {
    match (settings.output, settings.device_link) {
        (Output::Fatbin, false) => Product::Fatbins,
        (Output::Fatbin, true) => Product::LinkedFatbin,
        // `check_settings` refuses `device_link` with PTX output.
        (Output::Ptx, _) => Product::PtxTexts,
        (Output::StaticLib, false) => Product::Library,
        (Output::StaticLib, true) => Product::LinkedLibrary,
    }
}

/// Whether a linker sees the product's symbols beside those of other files, builds or crates.
pub(super) fn meets_a_linker(product: Product) -> bool {
    !matches!(product, Product::Fatbins | Product::PtxTexts)
}

/// The macros that every file of this product is compiled with.
pub(super) fn defines(product: Product) -> &'static [&'static str] {
    match product {
        // These macros keep the target out of CUB's and Thrust's namespaces. A kernel that takes
        // one of their types then has the same symbol on every target.
        Product::Fatbins | Product::LinkedFatbin | Product::PtxTexts => &[
            "CUB_DISABLE_NAMESPACE_MAGIC",
            "CUB_IGNORE_NAMESPACE_MAGIC_ERROR",
            "THRUST_DISABLE_ABI_NAMESPACE",
            "THRUST_IGNORE_ABI_NAMESPACE_ERROR",
        ],
        Product::Library | Product::LinkedLibrary => &[],
    }
}

/// The package's version up to its first number that is not 0, such as `1.` or `0.3.`.
///
/// Cargo puts two versions of a crate into one program only if they differ in that part. Leaving
/// the rest out of a tag spares a recompile after a compatible release.
pub(super) fn compatible_version(env: &Environment) -> &str {
    let version = env.cargo("CARGO_PKG_VERSION").unwrap_or_default();
    let mut end = 0;
    for number in version.split_inclusive('.') {
        end += number.len();
        if number != "0." {
            break;
        }
    }
    &version[..end]
}
