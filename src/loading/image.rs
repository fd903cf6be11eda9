//! An [`Image`] is a compiled file that is embedded in the program. This module hands it to the
//! driver.

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUresult};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError, RwLock};

// cudarc has `CUlibraryOption` only for CUDA 12.0 and later, and does not tell which version it
// chose. After a failed glob import, rustc reports no other missing path. So a user with an older
// version gets a single error, which shows the advice on the line below. For that to work, no other
// `use` in this crate may name anything that is new in CUDA 12.0.
use sys::CUlibraryOption::*; // Old nvcc on PATH? Set CUDARC_CUDA_VERSION, such as 13000 for 13.0

/// Aligns the bytes of a fat binary, whose headers the driver reads in place.
#[doc(hidden)]
#[repr(C, align(16))]
pub struct Aligned<Bytes>(pub Bytes);

/// The compiled code of a file, and the driver's handle for it once it is loaded.
#[doc(hidden)]
pub struct Image {
    contents: Contents,
    library: Mutex<Option<Library>>,
    /// The image with the twins of this one's kernels, unless they are in this one too.
    twins: Option<&'static Image>,
    /// Keeps the image's variables from changing under a guarded kernel. A launch without `unsafe`
    /// holds this lock for reading while it is submitted, and `Variable::write` holds it for
    /// writing.
    pub(crate) variables: RwLock<()>,
}

enum Contents {
    Fatbin(&'static [u8]),
    Ptx(&'static [u8]),
    /// The parts of an incremental build. Each has a list of its symbols, separated by spaces.
    Parts(&'static [(&'static str, Image)]),
    /// The crate was built from a snapshot.
    Missing,
}

/// The driver's handle of an image, which is loaded once for all contexts and never unloaded.
#[derive(Clone, Copy)]
struct Library(sys::CUlibrary);

// SAFETY: the handle is opaque, and the driver accepts it from any thread.
unsafe impl Send for Library {}

impl Image {
    /// # Safety
    ///
    /// `bytes` must be a complete fat binary, aligned as by [`Aligned`]. The driver is not told its
    /// length, and follows the offsets that it finds in it.
    pub const unsafe fn fatbin(bytes: &'static [u8]) -> Self {
        Self::of(Contents::Fatbin(bytes))
    }

    /// # Safety
    ///
    /// `text` must be PTX. The driver recognizes a format by its content, and would trust the
    /// offsets in anything that looks like a binary one.
    pub const unsafe fn ptx(text: &'static [u8]) -> Self {
        Self::of(Contents::Ptx(text))
    }

    pub const fn in_parts(parts: &'static [(&'static str, Self)]) -> Self {
        Self::of(Contents::Parts(parts))
    }

    pub const fn missing() -> Self {
        Self::of(Contents::Missing)
    }

    pub const fn with_twins(mut self, twins: &'static Self) -> Self {
        self.twins = Some(twins);
        self
    }

    const fn of(contents: Contents) -> Self {
        Self { contents, library: Mutex::new(None), twins: None, variables: RwLock::new(()) }
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self.contents, Contents::Missing)
    }

    /// Like [`load`](Self::load), but for the twin of the kernel `symbol`.
    pub(crate) fn load_twin_of(&self, symbol: &str) -> Result<sys::CUlibrary, DriverError> {
        self.twins.unwrap_or(self).load(symbol)
    }

    /// Loads the image if need be, and returns the library in which to look for the kernel or
    /// variable `symbol`. Of an image in parts, only the part with that symbol is loaded.
    pub(crate) fn load(&self, symbol: &str) -> Result<sys::CUlibrary, DriverError> {
        let mut loaded = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Library(library)) = *loaded {
            return Ok(library);
        }
        let data: &'static [u8] = match self.contents {
            Contents::Fatbin(bytes) => bytes,
            // The copy with a NUL is leaked, because the driver may read it again for each new
            // context.
            Contents::Ptx(text) => [text, b"\0"].concat().leak(),
            Contents::Parts(parts @ [(_, first), ..]) => {
                for (symbols, part) in parts {
                    if symbols.split(' ').any(|own| own == symbol) {
                        return part.load(symbol);
                    }
                }
                // No part lists the symbol, so it is looked up in the first. The driver reports it
                // if it is not there either.
                return first.load(symbol);
            }
            Contents::Parts([]) | Contents::Missing => {
                return Err(DriverError(CUresult::CUDA_ERROR_INVALID_IMAGE));
            }
        };
        let mut library = null_mut();
        // Without this option, the driver keeps its own copy of the image.
        let mut option = CU_LIBRARY_BINARY_IS_PRESERVED;
        let mut is_on = std::ptr::without_provenance_mut(1);
        // SAFETY: `data` is a fat binary or NUL-terminated PTX, by the constructors' contracts, and
        // lives for ever, as the option promises.
        unsafe {
            sys::cuLibraryLoadData(
                &raw mut library,
                data.as_ptr().cast(),
                null_mut(),
                null_mut(),
                0,
                &raw mut option,
                &raw mut is_on,
                1,
            )
        }
        .result()?;
        *loaded = Some(Library(library));
        Ok(library)
    }
}
