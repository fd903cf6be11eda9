//! Which texels the coordinates of a texture lead to, and with which weights.

use super::image::{Channel, Image};

/// What lies outside a texture.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Wrap,
    Clamp,
    Mirror,
    /// Zeros.
    Border,
}

impl Edge {
    /// The index that stands for `index` along an axis of this size. `None` at a border.
    pub fn apply(self, index: i64, size: u32) -> Option<u32> {
        let size = i64::from(size);
        let inside = match self {
            Self::Wrap => index.rem_euclid(size),
            Self::Clamp => index.min(size - 1).max(0),
            Self::Mirror => {
                let in_pair = index.rem_euclid(2 * size);
                in_pair.min(2 * size - 1 - in_pair)
            }
            Self::Border => index,
        };
        (0..size).contains(&inside).then_some(inside as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub edges: [Edge; 2],
    pub is_filtered: bool,
    /// Whether coordinates run from 0 to 1, and do not count texels.
    pub is_normalized: bool,
    /// Whether integers of 8 and 16 bits stay integers, and do not become fractions of 1.
    pub reads_integers: bool,
}

#[derive(Clone, Copy)]
pub struct Texture {
    pub image: Image,
    pub sampler: Sampler,
    /// Whether it is over a plain buffer with one axis, which only `tex1Dfetch` can read.
    pub is_linear: bool,
}

/// One of the texels that go into a result.
#[derive(Clone, Copy)]
pub struct Tap {
    /// Its column and row. `None` at a border.
    pub texel: Option<[u32; 2]>,
    /// Its share of the result, out of 256. An infinity or a NaN counts even if this rounds to 0.
    pub weight: u32,
}

impl Texture {
    /// `None` if integers would be filtered, which the CUDA runtime does not allow.
    pub fn new(image: Image, mut sampler: Sampler, is_linear: bool) -> Option<Self> {
        sampler.is_filtered &= !is_linear;
        sampler.reads_integers = match image.channel {
            Channel::Half | Channel::Float => false,
            integer => sampler.reads_integers || integer.bytes() == 4,
        };
        for edge in &mut sampler.edges {
            if !sampler.is_normalized && *edge != Edge::Border {
                *edge = Edge::Clamp;
            }
        }
        let filters_integers = sampler.is_filtered && sampler.reads_integers;
        (!filters_integers).then_some(Self { image, sampler, is_linear })
    }

    /// The texel at integer coordinates, to which the sampler's edges do not apply.
    pub fn texel_at(&self, indices: [i64; 2]) -> Option<[u32; 2]> {
        self.texel(indices, [Edge::Border; 2])
    }

    /// The texel that a point lies in, after it has moved by `offsets` texels.
    pub fn nearest(&self, point: [f32; 2], offsets: [i64; 2]) -> Option<[u32; 2]> {
        self.texel(self.position(point, offsets).map(|fixed| fixed >> 9), self.sampler.edges)
    }

    /// The four texels whose centres surround a point, row by row. The flag of each tells whether
    /// filtering uses it, which it does not if the point is level with the opposite ones.
    pub fn around(&self, point: [f32; 2], offsets: [i64; 2]) -> [(Tap, bool); 4] {
        // The distance from the first texel's centre is rounded to 8 bits, and so is each weight.
        let [x, y] = self.position(point, offsets).map(|fixed| ((fixed + 1) >> 1) - 128);
        let (right, below) = (x as u32 % 256, y as u32 % 256);
        let corner = (right * below + 128) / 256;
        let weights = [256 + corner - right - below, right - corner, below - corner, corner];
        [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[column, row]| {
            let texel = self.texel([(x >> 8) + column, (y >> 8) + row], self.sampler.edges);
            let is_used = (column == 0 || right != 0) && (row == 0 || below != 0);
            (Tap { texel, weight: weights[(2 * row + column) as usize] }, is_used)
        })
    }

    fn texel(&self, [x, y]: [i64; 2], edges: [Edge; 2]) -> Option<[u32; 2]> {
        Some([edges[0].apply(x, self.image.width)?, edges[1].apply(y, self.image.rows())?])
    }

    /// A point in units of a 512th of a texel, rounded down.
    fn position(&self, point: [f32; 2], offsets: [i64; 2]) -> [i64; 2] {
        /// Floats of this size are even integers, so the limit does not change where they wrap to.
        const FAR: f64 = (1_u64 << 32) as f64;
        let sizes = [self.image.width, self.image.rows()];
        [0, 1].map(|axis| {
            let value = if point[axis].is_subnormal() { 0.0 } else { f64::from(point[axis]) };
            // The conversion makes 0 of a NaN, as the hardware does.
            let fixed = |bits: u32| (value.clamp(-FAR, FAR) * f64::from(1 << bits)).floor() as i128;
            let position = if self.sampler.is_normalized {
                let bits = fraction_bits(sizes[0].max(sizes[1]));
                (fixed(bits) * i128::from(sizes[axis])) >> (bits - 9)
            } else {
                fixed(9)
            };
            position as i64 + (offsets[axis] << 9)
        })
    }
}

/// The bits after the point that a normalized coordinate keeps, given the size of the longer axis.
fn fraction_bits(size: u32) -> u32 {
    match size {
        0..=8192 => 21,
        8193..=65536 => 22,
        _ => 23,
    }
}
