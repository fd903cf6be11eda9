//! The handles that a program holds. Each is a number in a table and never a pointer, so a wrong
//! one gets an error. No number is used twice, even for objects of different kinds.

use super::error::{Error, Result};
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};

pub trait Handle: Copy + Eq + Hash {
    /// What the driver says of a handle that stands for nothing.
    const UNKNOWN: Error;

    fn unused() -> Self;
}

fn unused_number() -> usize {
    // Small numbers have meanings of their own, such as 2 for the per-thread stream.
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident => $unknown:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub usize);

        impl $name {
            #[allow(dead_code, reason = "null has a meaning for only some kinds of handle")]
            pub const NULL: Self = Self(0);
        }

        impl Handle for $name {
            const UNKNOWN: Error = Error::$unknown;

            fn unused() -> Self {
                Self(unused_number())
            }
        }
    )*};
}

handles! {
    ContextId => InvalidContext,
    StreamId => InvalidHandle,
    EventId => InvalidHandle,
    ModuleId => InvalidHandle,
    LibraryId => InvalidHandle,
    /// A `CUfunction` or a `CUkernel`, since a launch takes either.
    FunctionId => InvalidHandle,
    PoolId => InvalidValue,
    GraphId => InvalidValue,
    NodeId => InvalidValue,
    ExecutableId => InvalidValue,
    /// A handle of cuBLAS or cuRAND.
    SessionId => InvalidHandle,
}

pub struct Table<H, T>(FxHashMap<H, T>);

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<H: Handle, T> Table<H, T> {
    pub fn add(&mut self, object: T) -> H {
        let handle = H::unused();
        self.put(handle, object);
        handle
    }

    pub fn put(&mut self, handle: H, object: T) {
        self.0.insert(handle, object);
    }

    pub fn has(&self, handle: H) -> bool {
        self.0.contains_key(&handle)
    }

    pub fn get(&self, handle: H) -> Result<&T> {
        self.0.get(&handle).ok_or(H::UNKNOWN)
    }

    pub fn get_mut(&mut self, handle: H) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(H::UNKNOWN)
    }

    pub fn remove(&mut self, handle: H) -> Result<T> {
        self.0.remove(&handle).ok_or(H::UNKNOWN)
    }

    /// The handles of the objects that pass a test, in no particular order.
    pub fn select(&self, test: &dyn Fn(&T) -> bool) -> Vec<H> {
        let mut handles = Vec::new();
        for (handle, object) in &self.0 {
            if test(object) {
                handles.push(*handle);
            }
        }
        handles
    }
}
