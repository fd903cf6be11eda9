//! The pointers that a program passes to an entry point.
//!
//! Rust code cannot make one of these from an address. Each comes from a C caller, who promises
//! that it is null or as valid as `cuda.h` demands, and so their methods are safe.

use crate::driver::{Error, Pointer, Result};
use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::ops::Range;
use warpsmith_code::fatbin;

/// Where a result goes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses null up front, for a call that would otherwise make something in vain.
    pub fn checked(self) -> Result<Self> {
        if self.is_null() { Err(Error::InvalidValue) } else { Ok(self) }
    }

    pub fn set(self, value: T) -> Result<()> {
        self.set_all(&[value])
    }

    /// Sets a result that the caller may leave out.
    pub fn offer(self, value: T) {
        let _ = self.set(value);
    }

    /// Fills an array, which the contract makes long enough.
    pub fn set_all(self, values: &[T]) -> Result<()> {
        let to = self.checked()?.0.cast::<u8>();
        // SAFETY: the caller gave room for the values.
        unsafe { to.copy_from(values.as_ptr().cast(), size_of_val(values)) };
        Ok(())
    }

    /// Reads a value that is an argument as well as a result.
    pub fn get(self) -> Result<T> {
        In(self.0).get()
    }

    /// An element of an array, whose length another argument gives.
    pub fn element(self, index: usize) -> Result<Self> {
        Ok(Self(self.checked()?.0.wrapping_add(index)))
    }

    /// For a pointer whose type depends on another argument.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    pub fn is_aligned_to(self, bytes: usize) -> bool {
        self.0.addr().is_multiple_of(bytes)
    }

    pub fn raw(self) -> *mut T {
        self.0
    }
}

impl Out<u8> {
    /// Writes as much of a text as fits in `room` bytes, with a NUL.
    pub fn set_text(self, text: &str, room: usize) -> Result<()> {
        let length = room.checked_sub(1).ok_or(Error::InvalidValue)?.min(text.len());
        self.set_all(&[&text.as_bytes()[..length], b"\0"].concat())
    }
}

/// A value or an array that the call reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Result<T> {
        self.at(0)
    }

    /// An element of an array, whose length another argument gives.
    pub fn at(self, index: usize) -> Result<T> {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller gave that many values.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// An empty array may be null.
    pub fn list(self, length: usize) -> Result<Vec<T>> {
        (0..length).map(|index| self.at(index)).collect()
    }

    /// For a pointer whose type depends on another argument.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Result<Cow<'_, str>> {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the caller gave a string that ends in a NUL.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }
}

/// The source or destination of a copy, which may be ordinary host memory.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct AnyMemory(u64);

impl AnyMemory {
    pub const NULL: Self = Self(0);

    pub fn of(pointer: Pointer) -> Self {
        Self(pointer.address())
    }

    pub fn pointer(self) -> Pointer {
        // SAFETY: the caller keeps the memory of a copy valid until the copy has run.
        unsafe { Pointer::any(self.0) }
    }
}

/// A PTX text, a fat binary or a cubin, whose length only its content gives.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ImageData(*const u8);

impl ImageData {
    /// Starts the record by which a compiled object file points to its fat binary.
    const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();

    /// All of a fat binary, and of anything else the bytes before the first NUL.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let data = In(self.0);
        let mut magic = Vec::new();
        while magic.len() < 4 && magic.last() != Some(&0) {
            magic.push(data.at(magic.len())?);
        }
        if magic == Self::WRAPPER_MAGIC {
            let wrapped = data.cast::<Self>().at(1)?;
            let is_fatbin = In(wrapped.0).cast::<[u8; 4]>().get()? == fatbin::MAGIC;
            return if is_fatbin { wrapped.bytes() } else { Err(Error::InvalidImage) };
        }
        if magic != fatbin::MAGIC {
            // SAFETY: the caller gave a text with a NUL, or a cubin, which has one in its header.
            return Ok(unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes().to_vec());
        }
        let length = fatbin::length(&data.list(fatbin::HEADER_BYTES)?);
        let length = length.filter(|length| *length <= u32::MAX as usize);
        // SAFETY: the caller gave a fat binary that is as long as its header says.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length.ok_or(Error::InvalidImage)?) }.into())
    }
}

/// A kernel's arguments, in either of the forms that a launch takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelArguments {
    /// A pointer to each argument.
    pub separate: In<In<u8>>,
    /// Pairs of a key and a value, which give all the arguments in one buffer.
    pub extra: In<usize>,
}

impl KernelArguments {
    /// The keys in `extra`.
    const END: usize = 0;
    const BUFFER: usize = 1;
    const BUFFER_SIZE: usize = 2;

    pub fn copy(self, parameters: &[Range<usize>]) -> Result<Vec<u8>> {
        let mut bytes = vec![0; parameters.last().map_or(0, |last| last.end)];
        if self.extra.is_null() {
            for (index, range) in parameters.iter().enumerate() {
                bytes[range.clone()].copy_from_slice(&self.separate.at(index)?.list(range.len())?);
            }
            return Ok(bytes);
        }
        if !self.separate.is_null() {
            return Err(Error::InvalidValue);
        }
        let (mut buffer, mut size) = (In::NULL, 0);
        for index in (0..).step_by(2) {
            match self.extra.at(index)? {
                Self::END => break,
                Self::BUFFER => buffer = self.extra.cast().at(index + 1)?,
                Self::BUFFER_SIZE => size = self.extra.cast::<In<usize>>().at(index + 1)?.get()?,
                _ => return Err(Error::InvalidValue),
            }
        }
        // A real driver takes a buffer that is too short, unless it is empty.
        if size > bytes.len() {
            return Err(Error::LaunchOutOfResources);
        }
        if size == 0 && !bytes.is_empty() {
            return Err(Error::InvalidValue);
        }
        bytes[..size].copy_from_slice(&buffer.list(size)?);
        Ok(bytes)
    }
}
