//! An instruction that only computes registers from registers, decoded for a whole warp.

/// The threads of a warp.
pub const WARP: usize = 32;

/// One register of each thread of a warp. A predicate is 0 or 1.
pub type Lanes = [u64; WARP];

/// The type of a source, which decides the bits of a literal that stands in its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// An integer, a predicate, or a floating-point type that has no literals, such as `f16`.
    Bits,
    F32,
    F64,
}

/// Computes the results from the sources.
///
/// All lanes are computed, and the machine keeps those that are active. So this must not panic on
/// any input. A source may have other bits above the width of its type. A signed result is extended
/// to 64 bits, and the machine cuts each result to the width of its register.
pub type Compute = Box<dyn Fn(&[&Lanes], &mut [Lanes]) + Send + Sync>;

/// Works out which bits of the results depend on bits that nothing has written. It gets the
/// sources' values, then the sources' unwritten bits, and sets the results' unwritten bits.
///
/// It runs only if some source has an unwritten bit, so it need not be fast.
pub type Spread = Box<dyn Fn(&[&Lanes], &[&Lanes], &mut [Lanes]) + Send + Sync>;

pub struct Operation {
    /// One entry for each source operand, without the carry flag.
    pub sources: Vec<Literal>,
    /// Whether the carry flag follows the sources.
    pub reads_carry: bool,
    /// Whether the carry flag follows the results.
    pub writes_carry: bool,
    /// Whether it only moves, masks or selects bits, as code that copies a struct with padding
    /// does. Any other operation counts as arithmetic on the unwritten bits that it is given.
    pub only_moves_bits: bool,
    pub compute: Compute,
    pub spread: Spread,
}

/// What a decoder knows of an instruction. Vectors such as `{a, b}` and pairs such as `p|q` are
/// flattened, and a 128-bit register counts as its two halves, the low one first.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    /// The opcode with its modifiers, such as `add.rn.f32`.
    pub opcode: &'a str,
    /// For each result, the selector of a video instruction, such as `.b0`. It is usually empty.
    pub results: &'a [&'a str],
    /// The same for each source. The selector of a negated source starts with `-`.
    pub sources: &'a [&'a str],
}
