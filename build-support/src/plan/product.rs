//! Choosing what a build makes, and what that asks of each file.

use crate::metadata::Product;
use crate::settings::{Output, Settings};
use crate::util::shell::harmless_name;

impl Product {
    pub(super) fn of(settings: &Settings) -> Self {
        match (settings.output, settings.device_link) {
            (Output::Fatbin, false) => Self::Fatbins,
            (Output::Fatbin, true) => Self::LinkedFatbin,
            // `check_settings` refuses to link these.
            (Output::Ptx, _) => Self::PtxTexts,
            (Output::StaticLib, false) => Self::Library,
            (Output::StaticLib, true) => Self::LinkedLibrary,
        }
    }

    pub(super) fn links_device_code(self) -> bool {
        matches!(self, Self::LinkedFatbin | Self::LinkedLibrary)
    }

    /// Whether a linker sees its symbols beside those of other files, builds and crates.
    pub(super) fn meets_a_linker(self) -> bool {
        !matches!(self, Self::Fatbins | Self::PtxTexts)
    }

    /// The macros that every file gets.
    pub(super) fn defines(self) -> &'static [&'static str] {
        match self {
            // They keep the target out of CUB's and Thrust's namespaces, so that a kernel which
            // takes one of their types has one name in every image.
            Self::Fatbins | Self::LinkedFatbin | Self::PtxTexts => &[
                "CUB_DISABLE_NAMESPACE_MAGIC",
                "CUB_IGNORE_NAMESPACE_MAGIC_ERROR",
                "THRUST_DISABLE_ABI_NAMESPACE",
                "THRUST_IGNORE_ABI_NAMESPACE_ERROR",
            ],
            Self::Library | Self::LinkedLibrary => &[],
        }
    }

    /// The file for the code of a build's source with this index.
    pub(super) fn image_file(self, index: usize, source: &str) -> String {
        match self {
            Self::Fatbins => format!("{index}.fatbin"),
            Self::LinkedFatbin => "linked.fatbin".into(),
            Self::PtxTexts => format!("{index}.ptx"),
            // Linkers show an object's name in their errors.
            Self::Library | Self::LinkedLibrary => format!("{}.o", harmless_name(index, source)),
        }
    }
}
