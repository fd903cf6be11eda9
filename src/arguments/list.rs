//! [`Arguments`] is a list of kernel arguments that is built at run time.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::DynArg;
use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Null, RawPtr, via};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr};
use std::fmt;
use std::mem::MaybeUninit;

/// A list of kernel arguments, for a launch whose number of arguments is known only at run time.
///
/// `launch!(kernel(..list), ..)` passes the whole list, and checks it against the kernel's
/// parameters at run time.
///
/// ```no_run
/// # use warpsmith::{Kernel, cudarc::driver::{CudaSlice, CudaStream}, launch};
/// # fn run(kernel: Kernel, inputs: &[CudaSlice<f32>], y: &mut CudaSlice<f32>, stream: &CudaStream)
/// # -> Result<(), warpsmith::Error> {
/// let mut list = warpsmith::Arguments::new();
/// list.push(1000_i32);
/// for input in inputs {
///     list.push(input);
/// }
/// list.push(y);
/// unsafe { launch!(kernel(..list), stream = stream, grid = 4, block = 256) }?;
/// # Ok(()) }
/// ```
///
/// A list can be launched any number of times. Its buffers stay borrowed until its last use.
#[derive(Default)]
pub struct Arguments<'a>(Vec<Item<'a>>);

/// One of the [`Arguments`].
#[doc(hidden)]
pub struct Item<'a>(Held<'a>);

enum Held<'a> {
    Copied(Box<[MaybeUninit<u8>]>, ArgumentType),
    Dynamic(DynArg<'a>),
}

impl<'a> Arguments<'a> {
    /// Makes an empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends anything that `launch!` takes as an argument.
    ///
    /// The list does not know the kernel's parameters, so a literal must state its type: write
    /// `2.0_f32`. A `NameRef` struct or a `TensorMapRef` must be passed by reference.
    pub fn push<Via>(&mut self, argument: impl Listed<'a, Via>) -> &mut Self {
        self.0.push(argument.into_item());
        self
    }

    /// Returns the number of arguments in the list.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns whether the list has no arguments.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes all arguments from the list.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[doc(hidden)]
    pub fn __warpsmith_prepare<'s>(&'s mut self, stream: &'s CudaStream) -> Vec<Prepared<'s>> {
        let mut prepared = Vec::with_capacity(self.0.len());
        for Item(held) in &mut self.0 {
            prepared.push(match held {
                Held::Copied(bytes, argument_type) => {
                    Prepared::borrowed(&**bytes).checked_as(*argument_type)
                }
                Held::Dynamic(argument) => argument.prepared(stream),
            });
        }
        prepared
    }
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |Item(held): &Item| match held {
            Held::Copied(_, argument_type) => argument_type.to_string(),
            Held::Dynamic(argument) => format!("{argument:?}"),
        };
        write!(f, "Arguments({})", crate::error::comma_separated(self.0.iter().map(describe)))
    }
}

impl Item<'_> {
    /// Copies the bytes of `value`, which must have the layout that `argument_type` describes.
    pub(crate) fn copy_of<T>(value: &T, argument_type: ArgumentType) -> Self {
        // SAFETY: any bytes of a live value, padding too, are valid as `MaybeUninit<u8>`.
        let bytes =
            unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) };
        Self(Held::Copied(bytes.into(), argument_type))
    }
}

/// A value that [`Arguments::push`] takes. The compiler infers `Via`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be a kernel's argument")]
pub trait Listed<'a, Via> {
    fn into_item(self) -> Item<'a>;
}

/// Implements [`Listed`] once for each line of the shape
/// `[generics] Type, Via => |argument| item;`. The generics must include the list's lifetime, `'a`.
macro_rules! listed {
    ($([$($generics:tt)*] $type:ty, $via:ty => |$argument:pat_param| $item:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Listed<'a, $via> for $type {
            fn into_item(self) -> Item<'a> {
                let $argument = self;
                $item
            }
        }
    )*};
}
pub(crate) use listed;

listed! {
    ['a, T: DeviceRepr + 'static] T, via::Same => |value| Item::copy_of(&value, ArgumentType::value::<T>());
    ['a, T: DeviceRepr + 'static] &T, via::Reference => |value| Item::copy_of(value, ArgumentType::value::<T>());
    ['a, T: 'static, B: DevicePtr<T> + Sync] &'a B, via::Buffer<T, via::RunTime> =>
        |buffer| Item(Held::Dynamic(DynArg::buffer(buffer)));
    ['a, T: 'static, B: DevicePtrMut<T> + Send] &'a mut B, via::Buffer<T, via::RunTime> =>
        |buffer| Item(Held::Dynamic(DynArg::buffer_mut(buffer)));
    ['a] DynArg<'a>, via::RunTime => |argument| Item(Held::Dynamic(argument));
    ['a] Null, via::Address => |_| RawPtr(0).into_item();
    ['a] RawPtr, via::Address => |pointer| DynArg::address(pointer.0).into_item();
    ['a, Via: via::Nullable, A: Listed<'a, Via>] Option<A>, via::Optional<Via> =>
        |option| option.map_or_else(|| Null.into_item(), A::into_item);
}
