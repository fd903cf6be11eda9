//! The bytes of one allocation, and which of them have been written.

use std::ops::Range;
use std::ptr::NonNull;

/// The bytes of a page. A page whose bytes are all alike takes no memory.
const PAGE: usize = 1 << 16;

pub(super) enum Storage {
    Device {
        pages: Vec<Page>,
        bytes: usize,
    },
    /// Memory that the program also reaches directly. Its writes there cannot be seen, so every
    /// byte counts as written.
    Host(HostBytes),
}

pub(super) struct HostBytes(pub NonNull<u8>);

// SAFETY: the pointer is to plain bytes, which `Storage` writes only through `&mut self`.
unsafe impl Send for HostBytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBytes {}

#[derive(Clone)]
pub(super) enum Page {
    Unwritten,
    Filled(u8),
    Mixed(Box<Mixed>),
}

#[derive(Clone)]
pub(super) struct Mixed {
    bytes: Vec<u8>,
    is_written: Vec<bool>,
}

impl Storage {
    pub fn unwritten(bytes: usize) -> Self {
        Self::Device { pages: vec![Page::Unwritten; bytes.div_ceil(PAGE)], bytes }
    }

    /// Copies bytes out, and tells for each whether it was written, if `is_written` is given.
    ///
    /// # Safety
    ///
    /// The range must lie within the allocation.
    pub unsafe fn read(&self, offset: usize, to: &mut [u8], mut is_written: Option<&mut [bool]>) {
        let pages = match self {
            Self::Device { pages, .. } => pages,
            Self::Host(HostBytes(start)) => {
                // SAFETY: the range is within the allocation, which is live while it is registered.
                unsafe { start.add(offset).as_ptr().copy_to(to.as_mut_ptr(), to.len()) };
                return is_written.unwrap_or_default().fill(true);
            }
        };
        for (page, in_page, in_slice) in pieces(offset, to.len()) {
            let flags = is_written.as_deref_mut().map(|flags| &mut flags[in_slice.clone()]);
            match &pages[page] {
                Page::Mixed(mixed) => {
                    to[in_slice].copy_from_slice(&mixed.bytes[in_page.clone()]);
                    if let Some(flags) = flags {
                        flags.copy_from_slice(&mixed.is_written[in_page]);
                    }
                }
                uniform => {
                    let (byte, is_written) = uniform.content();
                    to[in_slice].fill(byte);
                    flags.unwrap_or_default().fill(is_written);
                }
            }
        }
    }

    /// Copies bytes in. They count as written, unless `is_written` says otherwise.
    ///
    /// # Safety
    ///
    /// The range must lie within the allocation.
    pub unsafe fn write(&mut self, offset: usize, from: &[u8], is_written: Option<&[bool]>) {
        let (pages, bytes) = match self {
            Self::Device { pages, bytes } => (pages, *bytes),
            Self::Host(HostBytes(start)) => {
                // SAFETY: the range is within the allocation, which is live while it is registered.
                return unsafe { start.add(offset).as_ptr().copy_from(from.as_ptr(), from.len()) };
            }
        };
        for (page, in_page, in_slice) in pieces(offset, from.len()) {
            let mixed = pages[page].mixed(PAGE.min(bytes - page * PAGE));
            mixed.bytes[in_page.clone()].copy_from_slice(&from[in_slice.clone()]);
            match is_written {
                Some(flags) => mixed.is_written[in_page].copy_from_slice(&flags[in_slice]),
                None => mixed.is_written[in_page].fill(true),
            }
        }
    }

    /// # Safety
    ///
    /// The range must lie within the allocation.
    pub unsafe fn fill(&mut self, offset: usize, length: usize, byte: u8) {
        let (pages, bytes) = match self {
            Self::Device { pages, bytes } => (pages, *bytes),
            Self::Host(HostBytes(start)) => {
                // SAFETY: the range is within the allocation, which is live while it is registered.
                return unsafe { start.add(offset).write_bytes(byte, length) };
            }
        };
        for (page, in_page, _) in pieces(offset, length) {
            let page_bytes = PAGE.min(bytes - page * PAGE);
            if in_page.len() == page_bytes {
                pages[page] = Page::Filled(byte);
            } else {
                let mixed = pages[page].mixed(page_bytes);
                mixed.bytes[in_page.clone()].fill(byte);
                mixed.is_written[in_page].fill(true);
            }
        }
    }
}

impl Page {
    /// The byte of a page that is not mixed, and whether it was written.
    fn content(&self) -> (u8, bool) {
        if let Self::Filled(byte) = self { (*byte, true) } else { (0, false) }
    }

    fn mixed(&mut self, length: usize) -> &mut Mixed {
        if !matches!(self, Self::Mixed(_)) {
            let (byte, is_written) = self.content();
            let mixed = Mixed { bytes: vec![byte; length], is_written: vec![is_written; length] };
            *self = Self::Mixed(Box::new(mixed));
        }
        let Self::Mixed(mixed) = self else { unreachable!("the page was just made mixed") };
        mixed
    }
}

/// Cuts a range at the edges of pages. Each piece has its page, its range in that page, and its
/// range counted from `offset`.
fn pieces(
    offset: usize,
    length: usize,
) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
    let end = offset + length;
    let pages = if length == 0 { 0..0 } else { offset / PAGE..end.div_ceil(PAGE) };
    pages.map(move |page| {
        let base = page * PAGE;
        let (from, to) = (offset.max(base), end.min(base + PAGE));
        (page, from - base..to - base, from - offset..to - offset)
    })
}
