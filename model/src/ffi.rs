//! The types, constants and host functions that cross from C++ to Rust.

use std::collections::{BTreeMap, HashSet};
use warpsmith_arch::Target;
use warpsmith_arch::abi::Scalar;
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::sorted;

/// A C++ type, described in the detail that its Rust binding needs.
#[derive(Clone, Debug, PartialEq)]
pub enum FfiType {
    /// A number or `bool`.
    Scalar(Scalar),
    /// `size_t`, where a host function's declaration uses that name. Its binding has `usize`.
    Size,
    /// A CUDA vector type such as `float4`, with the type and the number of its lanes.
    Vector(Scalar, u32),
    /// One of the driver's objects, such as a texture or a stream.
    Handle(Handle),
    /// A struct, union or enum, by the name of its [`Definition`].
    Named(String),
    /// A pointer or reference.
    Pointer {
        /// The type that it points to.
        to: Box<FfiType>,
        /// Whether the type that it points to is `const`.
        is_const: bool,
    },
    /// An array, with its element type and its length.
    Array(Box<FfiType>, u64),
    /// `void`.
    Void,
    /// A type that Rust cannot name, such as a function or `long double`, or one that could not be
    /// read from the compiler's output.
    Unknown,
}

/// The kinds of driver object for which the bindings have a dedicated Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    /// `cudaTextureObject_t`.
    Texture,
    /// `cudaSurfaceObject_t`.
    Surface,
    /// `CUtensorMap`.
    TensorMap,
    /// `cudaStream_t`.
    Stream,
}

/// A struct, union or enum, as the compiler laid it out.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// The namespaces that contain the type, outermost first.
    pub namespaces: Vec<String>,
    /// The type's name without its namespaces, such as `Outer<float>::Inner`.
    pub title: String,
    /// The type's size in bytes, or 0 if that is not known.
    pub size: u64,
    /// The type's alignment in bytes.
    pub align: u64,
    /// Whether the type is trivial to copy. C++ then passes it to a function in the same way as C
    /// does.
    pub is_trivial: bool,
    /// The type's fields or enumerators.
    pub body: Body,
    /// Whether the type is opaque and not known to consist of numbers alone. Guards must then
    /// assume that it holds pointers.
    pub may_hide_pointers: bool,
    /// The bytes of the default value `T{}`, without trailing zeros. It is `None` if that value is
    /// not known at compile time.
    pub default: Option<Vec<u8>>,
}

/// What a [`Definition`] consists of.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// The fields of a struct, starting with those of its base classes.
    Fields(Vec<Field>),
    /// The underlying type of an enum, and the name and value of each enumerator.
    Enum(Scalar, Vec<(String, i128)>),
    /// Contents that Rust sees only as bytes. The text is a clause that gives the reason.
    Opaque(String),
}

/// A data member of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The field's name in C++.
    pub name: String,
    /// The field's type.
    pub ffi_type: FfiType,
    /// The field's distance in bytes from the start of the struct.
    pub offset: u64,
}

/// The definitions of types, by their C++ names with namespaces and template arguments.
pub type Definitions = BTreeMap<String, Definition>;

/// A C++ constant that the build script asked for with `constant` or `constant_as`.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// The constant's name in Rust.
    pub name: String,
    /// The C++ expression, as the build script wrote it.
    pub expression: String,
    /// The value that the compiler computed for the expression.
    pub value: Value,
}

/// A constant's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Any integer or enumerator.
    Integer(i128),
    /// A `bool`.
    Bool(bool),
    /// A `float`. It is held as its bits, so that a NaN equals itself.
    Float(u32),
    /// A `double`. It is held as its bits, so that a NaN equals itself.
    Double(u64),
}

/// An `extern "C"` host function that a file of a static library defines.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// The function's name without namespaces, which is also its symbol.
    pub name: String,
    /// The function's name with its namespaces.
    pub qualified: String,
    /// The function's C++ declaration, for the documentation of its binding.
    pub signature: String,
    /// The return type. It is [`FfiType::Unknown`] if the function's type could not be read.
    pub result: FfiType,
    /// The name and type of each parameter. A name is empty if the source gives none.
    pub parameters: Vec<(String, FfiType)>,
}

/// A struct, union or enum as it appears in the C that nvcc's front end generates.
///
/// That C names the members, but gives neither their offsets nor their exact types. It says enough
/// to write a *probe*, which is an extra run of the front end that asks for the type's
/// [`Definition`].
#[derive(Clone, Debug, PartialEq)]
pub struct DeclaredType {
    /// The type's C++ name, with namespaces and template arguments.
    pub name: String,
    /// For a type without a name of its own, the member that has this type. C++ code can name the
    /// type only through that member.
    pub through: Option<MemberOf>,
    /// The target for which the front end generated the C.
    pub target: Target,
    /// A digest of the C definitions of the type and of its members' types. Targets with equal
    /// digests share one probe.
    pub digest: Digest,
    /// The members that a probe can ask about.
    pub members: Members,
    /// Whether the type consists of numbers alone, counting those in unions and bit-fields.
    pub is_numbers: bool,
}

/// A member of a struct.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberOf {
    /// The struct's C++ name.
    pub parent: String,
    /// The member's name.
    pub member: String,
}

/// What the front end's C says about the members of a [`DeclaredType`].
#[derive(Clone, Debug, PartialEq)]
pub enum Members {
    /// The C defines no struct of this name.
    Unseen,
    /// The name of each member, and its kind of handle if the source declares it as one.
    Named(Vec<(String, Option<Handle>)>),
    /// Rust cannot mirror the members. The text is a clause that gives the reason.
    Unspellable(String),
}

impl FfiType {
    /// The type that remains when all pointers and arrays are removed: `T` for `T* [4]`.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array(inner, _) => inner.innermost(),
            _ => self,
        }
    }

    /// The name of the [`Definition`] that this type is, holds or points to, if there is one.
    pub fn named(&self) -> Option<&str> {
        if let Self::Named(name) = self.innermost() { Some(name) } else { None }
    }

    /// Whether Rust can name this type and all that it points to.
    pub fn is_known(&self) -> bool {
        *self.innermost() != Self::Unknown
    }

    /// Whether this is a pointer to, or an array of, a type that the C from nvcc's front end does
    /// not identify. A probe must then ask the compiler for that type.
    pub fn is_ambiguous(&self) -> bool {
        !self.is_known() && *self != Self::Unknown
    }

    /// Replaces the innermost type, and keeps the pointers and arrays around it.
    pub fn around(self, innermost: Self) -> Self {
        match self {
            Self::Pointer { to, is_const } => {
                Self::Pointer { to: Box::new(to.around(innermost)), is_const }
            }
            Self::Array(element, length) => {
                Self::Array(Box::new(element.around(innermost)), length)
            }
            _ => innermost,
        }
    }

    /// Replaces an innermost `u64` with `handle`, if one is given. Texture and surface handles are
    /// typedefs of that integer, so the compiler's output shows them as plain `u64`s.
    pub fn with_handle(self, handle: Option<Handle>) -> Self {
        match handle {
            Some(handle) => self.with_u64_as(Self::Handle(handle)),
            None => self,
        }
    }

    /// Replaces an innermost `u64` with `size_t`.
    pub fn with_size(self) -> Self {
        self.with_u64_as(Self::Size)
    }

    fn with_u64_as(self, exact: Self) -> Self {
        if *self.innermost() == Self::Scalar(Scalar::U64) { self.around(exact) } else { self }
    }
}

impl Definition {
    /// The fields of a struct. An enum or an opaque type has none.
    pub fn fields(&self) -> &[Field] {
        if let Body::Fields(fields) = &self.body { fields } else { &[] }
    }
}

impl Function {
    /// The function's return type, and then the types of its parameters.
    pub fn ffi_types(&self) -> impl Iterator<Item = &FfiType> {
        std::iter::once(&self.result).chain(self.parameters.iter().map(|(_, ffi_type)| ffi_type))
    }
}

/// Returns `names`, and the names of all types that their fields hold or point to, at any depth.
pub fn reachable<'a>(types: &'a Definitions, names: Vec<&'a str>) -> Vec<&'a str> {
    let (mut found, mut pending) = (HashSet::new(), names);
    while let Some(name) = pending.pop() {
        if found.insert(name)
            && let Some(definition) = types.get(name)
        {
            for field in definition.fields() {
                pending.extend(field.ffi_type.named());
            }
        }
    }
    sorted(found)
}

impl std::fmt::Display for Value {
    /// Writes the value as a literal of both C++ and Rust, unless it is infinite or NaN.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Integer(number) => write!(f, "{number}"),
            Self::Bool(truth) => write!(f, "{truth}"),
            Self::Float(bits) => write!(f, "{:?}", f32::from_bits(bits)),
            Self::Double(bits) => write!(f, "{:?}", f64::from_bits(bits)),
        }
    }
}
