//! [`TextureRef`] and [`SurfaceRef`] are the fields of a generated `NameRef` struct that borrow a
//! texture or a surface.
//!
//! # Why this is sound
//!
//! The twin may use only the handle that was passed, and the GPU keeps each access within that
//! object's memory. A handle means something else in another context, so such a launch is refused.
//! An object and its array are destroyed only after the context's work has ended, and are leaked if
//! that wait fails or the object is forgotten. A forgotten texture does release its buffer, so each
//! launch also orders that buffer like an argument.

use super::surface::Surface;
use super::texel::Texel;
use super::texture::Texture;
use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::Dynamic;
use crate::arguments::fields::{Lowering, RefForm, Room};
use crate::arguments::list::{Item, Listed, listed};
use crate::arguments::prepared::{Grant, Prepared};
use crate::arguments::typed::{Argument, Null, fits, via};
use crate::types::handle::{SurfaceHandle, TextureHandle};
use cudarc::driver::CudaStream;
use std::fmt;

/// A texture or a surface.
pub(super) trait Object: Sync {
    fn prepared<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s>;
}

impl Object for Texture<'_> {
    fn prepared<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s> {
        self.prepare_for(stream)
    }
}

impl<T: Texel> Object for Surface<T> {
    fn prepared<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s> {
        self.prepare_for(stream)
    }
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Null,
    Raw(u64),
    Object(&'a dyn Object),
}

macro_rules! object_refs {
    ($($(#[$doc:meta])* $name:ident $handle:ident)*) => {$(
        $(#[$doc])*
        ///
        /// The field also converts from [`Null`], which is its default, from an `Option`, and from
        /// a plain handle. A launch without `unsafe` refuses a plain handle.
        pub struct $name<'a> {
            target: Target<'a>,
            room: Room,
        }

        impl<'a> $name<'a> {
            fn to(target: Target<'a>) -> Self {
                Self { target, room: Room::EMPTY }
            }
        }

        impl Default for $name<'_> {
            fn default() -> Self {
                Self::to(Target::Null)
            }
        }

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.target {
                    Target::Null => f.write_str("Null"),
                    Target::Raw(handle) => $handle(handle).fmt(f),
                    Target::Object(_) => f.write_str(stringify!($name)),
                }
            }
        }

        impl From<Null> for $name<'_> {
            fn from(_: Null) -> Self {
                Self::default()
            }
        }

        impl<A: Into<Self>> From<Option<A>> for $name<'_> {
            fn from(option: Option<A>) -> Self {
                option.map_or_else(Self::default, A::into)
            }
        }

        impl From<$handle> for $name<'_> {
            fn from(handle: $handle) -> Self {
                Self::to(Target::Raw(handle.0))
            }
        }

        impl RefForm for $name<'_> {
            type Plain = $handle;

            fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>) {
                let prepared = match self.target {
                    Target::Null => Prepared::address(0).granting(Grant::Null),
                    Target::Raw(handle) => Prepared::address(handle).granting(Grant::Raw),
                    Target::Object(object) => object.prepared(to.stream),
                };
                to.reference(&prepared.as_address(), prepared, &mut self.room);
            }

            fn without_references(_: $handle) -> Self {
                Self::default()
            }
        }

        impl crate::arguments::passing::PassOther for $name<'_> {}
    )*};
}

object_refs! {
    /// A `cudaTextureObject_t` field of a generated `NameRef` struct. It borrows a [`Texture`]:
    /// write `(&texture).into()`.
    TextureRef TextureHandle
    /// A `cudaSurfaceObject_t` field of a generated `NameRef` struct. It borrows a [`Surface`]:
    /// write `(&surface).into()`.
    SurfaceRef SurfaceHandle
}

impl<'a> From<&'a Texture<'_>> for TextureRef<'a> {
    fn from(texture: &'a Texture<'_>) -> Self {
        Self::to(Target::Object(texture))
    }
}

impl<'a, T: Texel> From<&'a Surface<T>> for SurfaceRef<'a> {
    fn from(surface: &'a Surface<T>) -> Self {
        Self::to(Target::Object(surface))
    }
}

impl<'a, T: Texel> From<&'a mut Surface<T>> for SurfaceRef<'a> {
    fn from(surface: &'a mut Surface<T>) -> Self {
        Self::from(&*surface)
    }
}

/// Lets a reference to a texture or surface be passed in place of its handle: for a typed
/// parameter, and for one that is checked at run time.
macro_rules! passes_as {
    ($($handle:ty: [$($generics:tt)*] $object:ty;)*) => {$(
        fits! {
            [$($generics)*] $object as $handle, via::Lent => |object, stream| object.prepared(stream);
            [$($generics)*] $object as u64, via::Lent => |object, stream| object.prepared(stream);
            [$($generics)*] $object as Dynamic, via::Lent =>
                |object, stream| object.prepared(stream).checked_as(ArgumentType::value::<$handle>());
        }
    )*};
}

passes_as! {
    TextureHandle: [] &Texture<'_>;
    SurfaceHandle: [T: Texel] &Surface<T>;
    SurfaceHandle: [T: Texel] &mut Surface<T>;
}

fits! {
    [] TextureHandle as u64, via::Handle => |handle, _| Prepared::inline(*handle);
    [] SurfaceHandle as u64, via::Handle => |handle, _| Prepared::inline(*handle);
}

// A list is only for `unsafe` launches, so it keeps just the handle.
listed! {
    ['a] &Texture<'_>, via::Lent => |texture| texture.handle().into_item();
    ['a, T: Texel] &Surface<T>, via::Lent => |surface| surface.handle().into_item();
    ['a, T: Texel] &mut Surface<T>, via::Lent => |surface| surface.handle().into_item();
}
