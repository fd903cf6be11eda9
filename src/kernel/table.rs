//! This module reads the constant tables that the build writes into the bindings.
//!
//! The tables are string and byte-string literals, since rustc checks a literal as one expression,
//! however long it is.

use crate::arguments::exact::Exact;
use crate::loading::image::Image;
use crate::loading::loaded::Slot;
use std::hash::{Hash, Hasher};
use std::mem::MaybeUninit;
use std::sync::{PoisonError, RwLockReadGuard};
use warpsmith_arch::abi::{self, Column, LACKS_TWIN, PACKED_WORDS, Param};
use warpsmith_arch::guards::Reference;
use warpsmith_arch::{Code, CudaVersion, KernelLimits, Limits};

/// A sequence of little-endian `u32`s.
type Words = [u8];

#[inline]
const fn word(words: &Words, index: usize) -> u32 {
    let at = index * 4;
    u32::from_le_bytes([words[at], words[at + 1], words[at + 2], words[at + 3]])
}

/// The tables that describe one `.cu` file.
#[doc(hidden)]
pub struct File {
    pub source: &'static str,
    /// The machine code and PTX that the file was compiled to.
    pub codes: &'static [Code],
    /// For each of `codes`, the limits of a GPU with that code's capability.
    pub gpus: &'static [Limits],
    /// The limits of the file's kernels, without duplicates. The rows refer to them by number.
    pub limits: &'static [KernelLimits],
    /// The kernels' names and signatures, joined without separators. The rows hold offsets into
    /// this.
    pub text: &'static str,
    /// The kernels' parameters, each a packed [`Param`].
    pub params: &'static Words,
    /// The twins' references, each a packed [`Reference`].
    pub references: &'static Words,
    /// The Rust types of the structs, vectors and handles among the parameters.
    pub exact: &'static [Exact],
    /// For each of `params`, one more than the index of its type in `exact`, or 0 if it has none.
    pub exact_of: &'static Words,
    /// A row for each kernel and twin. A row has a word for each [`Column`], and then a word for
    /// each of `codes`. A code's word is 1 plus an index into `limits`, or 0 if the code lacks the
    /// kernel. In a twin's row, it may also have the bit [`LACKS_TWIN`].
    pub rows: &'static Words,
    /// The number from which [`Column::Reason`] counts, so that no two files share a reason.
    pub reasons: u64,
    /// The names of the variables and source files that an alarm refers to by number.
    pub places: &'static [(u32, &'static str)],
    /// Whether the file has variables, and its image has kernels that need no `unsafe`. Writes to
    /// the variables must then not overlap those kernels.
    pub guards_variables: bool,
    /// The toolkit that compiled the file.
    pub toolkit: CudaVersion,
    /// The oldest driver that loads the machine code.
    pub driver: CudaVersion,
    /// Returns the file's image, and for each row the slot that keeps the kernel once it is loaded.
    /// These change at run time, and a constant may not refer to anything that changes, so they are
    /// behind a function.
    pub state: fn() -> (&'static Image, &'static [Slot]),
}

impl File {
    #[inline]
    pub(crate) fn image(&self) -> &'static Image {
        (self.state)().0
    }

    /// Returns a lock that keeps [`Variable::write`](crate::Variable::write) from changing the
    /// file's variables while a launch is submitted, or `None` if the file needs no such lock.
    #[inline]
    pub(crate) fn lock_variables(&self) -> Option<RwLockReadGuard<'static, ()>> {
        if !self.guards_variables {
            return None;
        }
        Some(self.image().variables.read().unwrap_or_else(PoisonError::into_inner))
    }
}

/// One row of a file's table, which describes a kernel or its twin.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Entry {
    /// This is always initialized. `MaybeUninit` hides the reference from rustc, which would
    /// otherwise validate all the file's tables again for each kernel's constant.
    file: MaybeUninit<&'static File>,
    /// The index of the row, and of the kernel's slot.
    pub(crate) index: usize,
}

impl Entry {
    pub(crate) const fn new(file: &'static File, index: usize) -> Self {
        Self { file: MaybeUninit::new(file), index }
    }

    #[inline]
    pub(crate) const fn file(self) -> &'static File {
        // SAFETY: every `Entry` gets its `file` from `new`, which initializes it.
        unsafe { self.file.assume_init() }
    }

    #[inline]
    const fn cell(self, column: usize) -> u32 {
        let file = self.file();
        word(file.rows, self.index * (Column::COUNT + file.codes.len()) + column)
    }

    #[inline]
    pub(crate) const fn get(self, column: Column) -> u32 {
        self.cell(column as usize)
    }

    /// Returns the string of a text column, which ends where that of the next column starts.
    const fn text(self, column: Column) -> &'static str {
        let start = self.get(column);
        let end = self.cell(column as usize + 1);
        self.file().text.split_at(end as usize).0.split_at(start as usize).1
    }

    pub(crate) const fn name(self) -> &'static str {
        self.text(Column::Name)
    }

    pub(crate) const fn rust_name(self) -> &'static str {
        self.text(Column::RustName)
    }

    pub(crate) const fn symbol(self) -> &'static str {
        self.text(Column::Symbol)
    }

    /// Returns the name by which messages call the kernel.
    pub(crate) const fn title(self) -> &'static str {
        let title = self.text(Column::Title);
        if title.is_empty() { self.name() } else { title }
    }

    /// Returns the signature for a message, with the name from `instantiate_as` if there is one.
    #[cold]
    pub(crate) fn titled_signature(self) -> String {
        if self.text(Column::Title).is_empty() {
            return self.signature().to_owned();
        }
        format!("{} as {}", self.signature(), self.rust_name())
    }

    /// Returns the C++ names of the parameters, with a comma after each.
    pub(crate) const fn labels(self) -> &'static str {
        self.text(Column::Labels)
    }

    /// Returns why some codes lack the kernel's twin, as a clause. It is empty if none does.
    pub(crate) const fn refusal(self) -> &'static str {
        self.text(Column::Refusal)
    }

    /// Returns whether some codes have the kernel but not its twin.
    #[inline]
    pub(crate) const fn is_partial(self) -> bool {
        self.get(Column::Refusal) != self.cell(Column::Refusal as usize + 1)
    }

    pub(crate) const fn signature(self) -> &'static str {
        self.text(Column::Signature)
    }

    /// Returns the names of a twin's references, with a comma after each.
    pub(crate) const fn buffers(self) -> &'static str {
        self.text(Column::Buffers)
    }

    /// Returns the row of the unguarded kernel, which is `self` unless that is a twin.
    pub(crate) const fn original(self) -> Self {
        Self { index: self.get(Column::Original) as usize, ..self }
    }

    pub(crate) const fn is_twin(self) -> bool {
        self.get(Column::Original) as usize != self.index
    }

    /// Returns the twin that a launch of this row runs, if it runs one.
    #[inline]
    pub(crate) const fn launched_twin(self) -> Option<Self> {
        self.twin(Column::LaunchedTwin)
    }

    /// Returns the twin that can be launched without `unsafe`, if there is one.
    pub(crate) const fn safe_twin(self) -> Option<Self> {
        self.twin(Column::SafeTwin)
    }

    #[inline]
    const fn twin(self, column: Column) -> Option<Self> {
        match self.get(column) {
            0 => None,
            index => Some(Self { index: index as usize, ..self }),
        }
    }

    /// Returns the kernel's limits in the code with this index, if that code has the kernel. If the
    /// code lacks only the twin, these are the limits of the original.
    pub(crate) const fn limits_in(self, code: usize) -> Option<&'static KernelLimits> {
        match self.cell(Column::COUNT + code) & !LACKS_TWIN {
            0 => None,
            number => Some(&self.file().limits[number as usize - 1]),
        }
    }

    /// Returns whether this is a twin, and the code with this index has only its original.
    pub(crate) const fn lacks_twin_in(self, code: usize) -> bool {
        self.cell(Column::COUNT + code) & LACKS_TWIN != 0
    }

    /// Returns the limits in the code with this index, if a launch can use that code. With
    /// `needs_guards`, it cannot use one that lacks the twin.
    pub(crate) const fn usable_in(
        self,
        code: usize,
        needs_guards: bool,
    ) -> Option<&'static KernelLimits> {
        if needs_guards && self.lacks_twin_in(code) { None } else { self.limits_in(code) }
    }

    /// Returns each code that the kernel is [usable in](Self::usable_in), with its limits there.
    pub(crate) fn variants(self, needs_guards: bool) -> impl Iterator<Item = (Code, KernelLimits)> {
        let codes = self.file().codes.iter().enumerate();
        codes.filter_map(move |(index, code)| Some((*code, *self.usable_in(index, needs_guards)?)))
    }

    #[inline]
    pub(crate) const fn param_count(self) -> usize {
        self.get(Column::ParamCount) as usize
    }

    #[inline]
    pub(crate) const fn param(self, index: usize) -> Option<Param> {
        let first = self.get(Column::FirstParam) as usize;
        if index >= self.param_count() {
            return None;
        }
        Some(Param::unpack(word(self.file().params, first + index)))
    }

    /// Returns a twin's references, in the order in which it takes their bounds.
    #[inline]
    pub(crate) fn references(self) -> impl Iterator<Item = Reference> {
        let first = self.get(Column::FirstReference) as usize;
        let end = first + self.get(Column::ReferenceCount) as usize;
        (first..end).map(move |index| Reference::unpack(word(self.file().references, index)))
    }

    /// Returns the Rust type of a struct, vector or handle parameter. `index` must be that of a
    /// parameter.
    #[inline]
    pub(crate) fn exact(self, index: usize) -> Option<&'static Exact> {
        let file = self.file();
        if file.exact.is_empty() {
            return None;
        }
        let number = word(file.exact_of, self.get(Column::FirstParam) as usize + index);
        file.exact.get((number as usize).checked_sub(1)?)
    }

    /// Returns whether a launch is refused if it lacks the `cooperative` or `shared` that the
    /// kernel needs. This is false if the kernel needs neither, or its file was built with
    /// `strict(false)`.
    #[inline]
    pub(crate) const fn demands_options(self) -> bool {
        self.get(Column::DemandsOptions) != 0
    }

    /// Returns whether a launch must check the options that the kernel needs, or the alignment of
    /// its buffers.
    #[inline]
    pub(crate) const fn has_demands(self) -> bool {
        self.get(Column::HasDemands) != 0
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.file(), other.file()) && self.index == other.index
    }
}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.file()), self.index).hash(state);
    }
}

/// Computes [`File::gpus`] from a file's codes.
#[doc(hidden)]
pub const fn gpus<const N: usize>(codes: [Code; N]) -> [Limits; N] {
    let mut gpus = [*Limits::WIDEST; N];
    let mut index = 0;
    while index < N {
        gpus[index] = Limits::or_guess(codes[index].target().capability);
        index += 1;
    }
    gpus
}

/// Computes [`File::limits`] from the words that the build wrote.
#[doc(hidden)]
pub const fn unpack_all<const N: usize>(packed: [[u32; PACKED_WORDS]; N]) -> [KernelLimits; N] {
    let mut limits = [KernelLimits::NONE; N];
    let mut index = 0;
    while index < N {
        limits[index] = abi::unpack(packed[index]);
        index += 1;
    }
    limits
}
