//! [`RustType`] represents a Rust type as a value that a constant table can hold.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

/// The identity and name of a type. Both are kept as functions, because `const` code cannot call
/// `TypeId::of` or `type_name`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RustType {
    id: fn() -> TypeId,
    path: fn() -> &'static str,
}

impl RustType {
    pub(crate) const fn of<T: 'static>() -> &'static Self {
        const { &Self { id: TypeId::of::<T>, path: type_name::<T> } }
    }

    /// Returns the type's name without any module paths, since a generated type is defined in a
    /// private module that users never write.
    pub(crate) fn name(&self) -> String {
        let is_path = |c: char| c.is_alphanumeric() || "_:#".contains(c);
        let parts = (self.path)().split_inclusive(|c| !is_path(c));
        parts.map(|part| part.rsplit("::").next().unwrap_or(part)).collect()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.id)() == (other.id)()
    }
}

/// Returns the `TypeId` that `T` has when all its lifetimes are `'static`.
#[inline]
pub(super) fn id_without_lifetimes<T>() -> TypeId {
    trait Identified {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }
    impl<T> Identified for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }
    let marker: &dyn Identified = &PhantomData::<T>;
    // SAFETY: only a lifetime changes, and the marker has no data that could dangle.
    unsafe { std::mem::transmute::<&dyn Identified, &(dyn Identified + 'static)>(marker) }.id()
}
