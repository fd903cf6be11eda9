//! This module describes the tables that the build writes into the bindings and that the runtime
//! reads. It is not a public interface: warpsmith's crates pin each other's exact version.

use crate::kernel::KernelLimits;
use core::fmt;

macro_rules! scalars {
    ($($variant:ident $name:literal $size:literal,)*) => {
        /// A C++ number type that has exactly one Rust counterpart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar { $($variant),* }

        impl Scalar {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn rust_name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub const fn size(self) -> u32 {
                match self { $(Self::$variant => $size),* }
            }
        }
    };
}

scalars! {
    Bool "bool" 1,
    I8 "i8" 1, I16 "i16" 2, I32 "i32" 4, I64 "i64" 8, I128 "i128" 16,
    U8 "u8" 1, U16 "u16" 2, U32 "u32" 4, U64 "u64" 8, U128 "u128" 16,
    F32 "f32" 4, F64 "f64" 8,
    F16 "f16" 2, Bf16 "bf16" 2, F8E4M3 "F8E4M3" 1, F8E5M2 "F8E5M2" 1,
}

impl Scalar {
    /// Returns the stem of the name that `warpsmith::vector` has for a vector of this scalar, such
    /// as `Float` for `Float4`. Returns `None` if CUDA has no such vector.
    pub const fn vector_name(self, lanes: u32) -> Option<&'static str> {
        Some(match (self, lanes) {
            (Self::F16, 2) => "Half",
            (Self::Bf16, 2) => "Bfloat16",
            (_, 0 | 5..) => return None,
            (Self::I8, _) => "Char",
            (Self::U8, _) => "Uchar",
            (Self::I16, _) => "Short",
            (Self::U16, _) => "Ushort",
            (Self::I32, _) => "Int",
            (Self::U32, _) => "Uint",
            (Self::I64, _) => "Longlong",
            (Self::U64, _) => "Ulonglong",
            (Self::F32, _) => "Float",
            (Self::F64, _) => "Double",
            _ => return None,
        })
    }

    /// Returns the alignment, in bytes, of a vector with `lanes` of this scalar.
    pub const fn vector_align(self, lanes: u32) -> u32 {
        if lanes == 3 {
            return self.size();
        }
        match lanes * self.size() {
            16.. => 16,
            size => size,
        }
    }
}

/// The kind of value that a kernel parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    Value(Scalar),
    /// A struct or enum of this many bytes.
    Bytes(u32),
    /// A pointer to const. An element of `None` stands for any element type.
    Const(Option<Scalar>),
    /// A pointer through which the kernel may write.
    Mut(Option<Scalar>),
    /// Eight bytes whose type could not be read, which may be a pointer.
    Unknown,
}

impl Param {
    /// Packs the parameter into one word, with the variant in the low two bits and its field above
    /// them.
    pub fn pack(self) -> u32 {
        let element = |scalar: Option<Scalar>| scalar.map_or(u32::MAX, |scalar| scalar as u32);
        let (variant, field) = match self {
            Self::Value(scalar) => (0, scalar as u32),
            Self::Unknown => (0, element(None)),
            Self::Bytes(size) => (1, size),
            Self::Const(scalar) => (2, element(scalar)),
            Self::Mut(scalar) => (3, element(scalar)),
        };
        field << 2 | variant
    }

    /// The inverse of [`pack`](Self::pack).
    #[inline]
    pub const fn unpack(word: u32) -> Self {
        let field = word >> 2;
        let is_scalar = (field as usize) < Scalar::ALL.len();
        match (word & 3, if is_scalar { Some(Scalar::ALL[field as usize]) } else { None }) {
            (0, Some(scalar)) => Self::Value(scalar),
            (0, None) => Self::Unknown,
            (2, element) => Self::Const(element),
            (3, element) => Self::Mut(element),
            _ => Self::Bytes(field),
        }
    }

    /// Returns the pointer's *granule*, which is how many bytes a guarded kernel is expected to
    /// access through it at a time. That is the size of its element, or 1 if the element is not a
    /// known scalar.
    #[inline]
    pub const fn granule(self) -> u32 {
        match self {
            Self::Const(Some(scalar)) | Self::Mut(Some(scalar)) => scalar.size(),
            _ => 1,
        }
    }

    pub const fn size(self) -> u32 {
        match self {
            Self::Value(scalar) => scalar.size(),
            Self::Bytes(size) => size,
            Self::Const(_) | Self::Mut(_) | Self::Unknown => 8,
        }
    }
}

/// Prints the type that stands for the parameter in `Kernel<(..)>`.
impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = |scalar: &Option<Scalar>| scalar.map_or("c_void", Scalar::rust_name);
        match self {
            Self::Value(scalar) => f.write_str(scalar.rust_name()),
            Self::Bytes(size) => write!(f, "Bytes<{size}>"),
            Self::Const(scalar) => write!(f, "*const {}", element(scalar)),
            Self::Mut(scalar) => write!(f, "*mut {}", element(scalar)),
            Self::Unknown => f.write_str("Dynamic"),
        }
    }
}

/// The columns of a file's table. The table has a row of `u32`s for each kernel, and one for each
/// twin (the guarded copy of a kernel).
///
/// The columns from `Name` to `TextEnd` are offsets into the file's text. Each string ends where
/// that of the next column starts.
#[derive(Clone, Copy)]
pub enum Column {
    Name,
    RustName,
    Symbol,
    /// The name for messages, if the build script gave the kernel one with `instantiate_as`.
    /// Otherwise the string is empty.
    Title,
    Signature,
    /// The C++ names of the parameters, with a comma after each. An unnamed one is empty.
    Labels,
    /// Why some codes have the kernel but not its twin, as a clause. The string is empty if the
    /// kernel has its twin in all its codes, or has no twin's row.
    Refusal,
    /// The names of the twin's references, with a comma after each. The string is empty for a
    /// kernel without a twin.
    Buffers,
    TextEnd,
    /// The index of the kernel's first parameter in the file's list of parameters.
    FirstParam,
    ParamCount,
    /// The index of the twin's first reference in the file's list of references.
    FirstReference,
    ReferenceCount,
    /// The largest block that suits every code of the kernel, for the fast path of the compile-time
    /// checks. It is 0, which turns that path off, unless each code has [plain
    /// bounds](KernelLimits::has_plain_bounds) and allows the axes of [`Limits::WIDEST`].
    ///
    /// [`Limits::WIDEST`]: crate::Limits::WIDEST
    PlainThreads,
    /// The most dynamic shared memory that suits every code of the kernel.
    PlainShared,
    /// The row of the original, unguarded kernel. The rows of twins follow those of all originals,
    /// so no twin has row 0.
    Original,
    /// The row of the twin that the kernel's launches run, or 0 if they run the original.
    LaunchedTwin,
    /// The row of the twin that can be launched without `unsafe`, or 0 if there is none.
    SafeTwin,
    /// The number, within the file, of the reason why the kernel needs `unsafe` although its file
    /// has guards. The numbers start at 1, and 0 means that there is no such reason.
    Reason,
    /// 1 if a launch must be refused when it lacks the `cooperative` or `shared` that the kernel
    /// needs.
    DemandsOptions,
    /// 1 if `DemandsOptions` is 1, or if a launch must check the alignment of the kernel's buffers.
    /// If it is 0, a launch skips both checks.
    HasDemands,
}

impl Column {
    pub const COUNT: usize = Self::HasDemands as usize + 1;
}

/// Marks a code's word in the row of a twin if that code lacks the twin. The rest of the word then
/// refers to the limits of the original kernel.
pub const LACKS_TWIN: u32 = 1 << 31;

/// The number of words in one packed [`KernelLimits`].
pub const PACKED_WORDS: usize = 13;

/// Flattens a kernel's limits into words for the bindings. An absent limit becomes 0.
pub fn pack(limits: &KernelLimits) -> [u32; PACKED_WORDS] {
    let [block_x, block_y, block_z] = limits.required_block.unwrap_or_default();
    let [cluster_x, cluster_y, cluster_z] = limits.required_cluster.unwrap_or_default();
    [
        limits.registers,
        limits.static_shared,
        limits.barriers,
        limits.max_threads.unwrap_or(0),
        block_x,
        block_y,
        block_z,
        cluster_x,
        cluster_y,
        cluster_z,
        limits.max_cluster_blocks.unwrap_or(0),
        u32::from(limits.needs_cluster)
            | u32::from(limits.grid_counts_clusters) << 1
            | u32::from(limits.launches_kernels) << 2
            | u32::from(limits.syncs_grid) << 3
            | u32::from(limits.uses_dynamic_shared) << 4,
        limits.stack,
    ]
}

/// The inverse of [`pack`].
pub const fn unpack(words: [u32; PACKED_WORDS]) -> KernelLimits {
    const fn bound(word: u32) -> Option<u32> {
        if word == 0 { None } else { Some(word) }
    }
    const fn shape(x: u32, y: u32, z: u32) -> Option<[u32; 3]> {
        if x == 0 { None } else { Some([x, y, z]) }
    }
    KernelLimits {
        registers: words[0],
        static_shared: words[1],
        barriers: words[2],
        max_threads: bound(words[3]),
        required_block: shape(words[4], words[5], words[6]),
        required_cluster: shape(words[7], words[8], words[9]),
        max_cluster_blocks: bound(words[10]),
        needs_cluster: words[11] & 1 != 0,
        grid_counts_clusters: words[11] & 2 != 0,
        launches_kernels: words[11] & 4 != 0,
        syncs_grid: words[11] & 8 != 0,
        uses_dynamic_shared: words[11] & 16 != 0,
        stack: words[12],
    }
}
