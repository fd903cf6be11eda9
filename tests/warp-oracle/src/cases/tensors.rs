//! Tiled copies by the tensor memory accelerator, and the driver's rules for tensor maps.

use crate::case::{Case, Map, TILE, ptx, registers, vector};
use crate::values::bits;

/// Each `CUtensorMapDataType` of an H100, with the PTX type of its elements.
const TYPES: [(&str, &str); 13] = [
    ("UINT8", "u8"),
    ("UINT16", "u16"),
    ("UINT32", "u32"),
    ("INT32", "s32"),
    ("UINT64", "u64"),
    ("INT64", "s64"),
    ("FLOAT16", "f16"),
    ("FLOAT32", "f32"),
    ("FLOAT64", "f64"),
    ("BFLOAT16", "bf16"),
    ("FLOAT32_FTZ", "f32"),
    ("TFLOAT32", "f32"),
    ("TFLOAT32_FTZ", "f32"),
];

/// The reductions, each with the data types that it works on.
const REDUCTIONS: [(&str, &[u32]); 8] = [
    ("add", &[2, 3, 4, 6, 7, 8, 9, 10, 11, 12]),
    ("min", &[2, 3, 4, 5, 6, 9]),
    ("max", &[2, 3, 4, 5, 6, 9]),
    ("inc", &[2]),
    ("dec", &[2]),
    ("and", &[2, 3, 4]),
    ("or", &[2, 3, 4]),
    ("xor", &[2, 3, 4]),
];

/// A map, and where its box lies in the tile.
#[derive(Clone)]
pub struct Tiling {
    /// What sets it apart from the others.
    pub name: String,
    /// The map, without its place in a buffer.
    pub map: Map,
    /// The offset of the box in the tile.
    pub place: usize,
}

impl Tiling {
    /// A tensor that is a little larger than its box, and whose rows end within a chunk of 16
    /// bytes. The box has rows of `row_bytes`, and the other sizes of `outer`.
    pub fn new(data_type: u32, row_bytes: u32, outer: &[u32]) -> Self {
        let (name, kind) = TYPES[data_type as usize];
        let size = bits(kind) / 8;
        let mut map = Map { data_type, ..Map::default() };
        map.box_dimensions = [&[row_bytes / size], outer].concat();
        map.element_strides = vec![1; 1 + outer.len()];
        map.dimensions = vec![(2 * row_bytes / size + 1).into()];
        let mut stride = u64::from(2 * row_bytes + 32);
        for &count in outer {
            map.dimensions.push(u64::from(count) + 2);
            map.strides.push(stride);
            stride = stride * (u64::from(count) + 2) + 16;
        }
        Self { name: format!("{name} {:?}", map.box_dimensions), map, place: 0 }
    }

    fn kind(&self) -> &'static str {
        TYPES[self.map.data_type as usize].1
    }

    /// The elements in 16 bytes.
    fn chunk(&self) -> i64 {
        (128 / bits(self.kind())).into()
    }

    fn tensor_bytes(&self) -> usize {
        let Map { dimensions, strides, .. } = &self.map;
        let row = dimensions[0] * u64::from(bits(self.kind()) / 8);
        let rows = strides.iter().zip(&dimensions[1..]).map(|(stride, count)| stride * count);
        (row + rows.sum::<u64>()).next_multiple_of(128) as usize
    }

    /// The bytes that a load counts on its barrier.
    pub fn box_bytes(&self) -> u32 {
        let Map { box_dimensions, element_strides, .. } = &self.map;
        let outer = box_dimensions.iter().zip(element_strides).skip(1);
        let rows: u32 = outer.map(|(size, step)| size.div_ceil(*step)).product();
        rows * box_dimensions[0] * bits(self.kind()) / 8
    }

    /// Corners of boxes, as the first coordinate and all the others. The first is inside the
    /// tensor, the second hangs over its far corner, and the two do not overlap.
    pub fn corners(&self) -> [[i64; 2]; 2] {
        [[0, 1], [i64::from(self.map.box_dimensions[0]) + self.chunk(), 3]]
    }

    /// Starts a case with a block for each corner. Returns it and the copy's tensor operand.
    fn start(&self, opcode: &str, corners: &[[i64; 2]], is_output: bool) -> (Case, String) {
        let mut case = Case::new(format!("{opcode} {}", self.name), corners.len() as u32, 32);
        let mut random = case.random();
        let tensor = random.elements(self.kind(), self.tensor_bytes());
        let offset = if is_output { case.add_output(&tensor) } else { case.add_input(&tensor) };
        case.map = Some(Map { is_output, offset, ..self.map.clone() });
        case.fill_tile(&random.elements(self.kind(), TILE * corners.len()));
        let coordinates = registers(32, 8..8 + self.map.dimensions.len());
        for (axis, register) in coordinates.iter().enumerate() {
            case.give(register, |thread| corners[thread / 32][axis.min(1)] as u64);
        }
        // A map may be in a parameter or in global memory.
        case.code(match coordinates.len() % 2 {
            0 => "mov.u64 %d0, bytes; cvta.param.u64 %d0, %d0;",
            _ => "ld.param.u64 %d0, [stored];",
        });
        case.code("prefetch.tensormap [%d0];");
        (case, format!("[%d0, {}]", vector(&coordinates)))
    }

    /// Loads the box at each corner.
    pub fn load_at(&self, space: &str, corners: &[[i64; 2]]) -> Case {
        let start = format!("cp.async.bulk.tensor.{}d.{space}.global", self.map.dimensions.len());
        let (mut case, tensor) = self.start(&start, corners, false);
        case.init_barrier(1);
        ptx!(
            case,
            "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], {};
            @%first {start}.tile.mbarrier::complete_tx::bytes [%tile+{}], {tensor}, [%barrier];",
            self.box_bytes(),
            self.place
        );
        case.wait();
        case.save_tile(TILE);
        case
    }

    /// Loads boxes inside the tensor, over its corners and outside it.
    pub fn load(&self, space: &str) -> Case {
        let [inside, over] = self.corners();
        let corners = [inside, over, [-self.chunk(), -1], [self.chunk(), -1000], [1 << 20, 0]];
        self.load_at(space, &corners)
    }

    /// Stores the box at each corner, or reduces it if there is an operation.
    pub fn store_at(&self, operation: Option<&str>, corners: &[[i64; 2]]) -> Case {
        let route = format!("async.bulk.tensor.{}d.global.shared::cta", self.map.dimensions.len());
        let start = match operation {
            Some(operation) => format!("cp.reduce.{route}.{operation}"),
            None => format!("cp.{route}"),
        };
        let (mut case, tensor) = self.start(&start, corners, true);
        ptx!(
            case,
            "fence.proxy.async; bar.sync 0;
            @%first {start}.bulk_group {tensor}, [%tile+{}];
            cp.async.bulk.commit_group;
            cp.async.bulk.wait_group 0;",
            self.place
        );
        case
    }

    /// Each block of a cluster loads one box into both blocks.
    fn multicast(&self) -> Case {
        let opcode = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster";
        let (mut case, tensor) = self.start(opcode, &self.corners(), false);
        case.cluster = Some([2, 1, 1]);
        case.init_barrier(1);
        ptx!(
            case,
            "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%barrier], {};
            @%first cp.async.bulk.prefetch.tensor.2d.L2.global {tensor};
            mad.lo.u32 %r0, %block, 2048, %tile; mov.b16 %h0, 3;
            createpolicy.fractional.L2::evict_first.b64 %d1, 1.0;
            @%first {opcode}.L2::cache_hint [%r0], {tensor}, [%barrier], %h0, %d1;",
            2 * self.box_bytes()
        );
        case.wait();
        case.synchronize();
        case.save_tile(TILE);
        case
    }
}

fn tilings() -> Vec<Tiling> {
    let mut all = Vec::new();
    for data_type in 0..TYPES.len() as u32 {
        all.push(Tiling::new(data_type, 48, &[5]));
    }
    for outer in [&[][..], &[3, 2], &[2, 3, 4], &[4, 2, 3, 2]] {
        all.push(Tiling::new(2, 32, outer));
    }
    for steps in [&[1, 2][..], &[1, 3, 2], &[1, 8, 1, 3], &[2, 1]] {
        let mut tiling = Tiling::new(1, 32, &[8, 5, 4][..steps.len() - 1]);
        tiling.map.element_strides = steps.to_vec();
        tiling.name += &format!(" in steps of {steps:?}");
        all.push(tiling);
    }
    for swizzle in 1..=3 {
        let span = 16 << swizzle;
        for (row_bytes, outer, place) in [
            (span, &[20][..], 0),
            (span, &[20], 384),
            (span, &[3, 7], 0),
            (span, &[], 128),
            (span / 2, &[20], 0),
            (span - 16, &[3, 5], 128),
        ] {
            let mut tiling = Tiling::new(6, row_bytes, outer);
            (tiling.map.swizzle, tiling.place) = (swizzle, place);
            tiling.name += &format!(" at {place} with a swizzle of {span}");
            all.push(tiling);
        }
    }
    all
}

/// Loads `f32` values that lie halfway between two of `tf32`.
fn ties() -> Case {
    let tiling = Tiling::new(11, 64, &[8]);
    let mut case = tiling.load("shared::cluster");
    case.name += " of ties";
    for word in case.input[..tiling.tensor_bytes()].as_chunks_mut().0 {
        *word = (u32::from_le_bytes(*word) & !0x1fff | 0x1000).to_le_bytes();
    }
    case
}

/// Stores the end of a tensor whose allocation ends with it, in the middle of a chunk of 16 bytes.
fn overrun() -> Case {
    let tiling = Tiling::new(4, 64, &[]);
    let mut case = tiling.store_at(None, &tiling.corners());
    case.name += " at the end of its allocation";
    case.output.truncate(8 * tiling.map.dimensions[0] as usize);
    case
}

/// A case that only encodes a map, which is a valid one after a change.
fn rule(name: &str, change: fn(&mut Map)) -> Case {
    let mut case = Case::new(format!("cuTensorMapEncodeTiled with {name}"), 1, 1);
    let mut map = Tiling::new(2, 32, &[4, 4]).map;
    change(&mut map);
    case.map = Some(map);
    case.save("%thread");
    case
}

fn rules() -> Vec<Case> {
    vec![
        rule("an address at 8", |map| map.offset = 8),
        rule("an address at 16", |map| map.offset = 16),
        rule("a dimension of 0", |map| map.dimensions[1] = 0),
        rule("a dimension of 2^32", |map| map.dimensions[2] = 1 << 32),
        rule("a dimension over 2^32", |map| map.dimensions[2] = (1 << 32) + 1),
        rule("a box larger than the tensor", |map| map.dimensions = vec![1, 1, 1]),
        rule("a stride of 0", |map| map.strides[0] = 0),
        rule("a stride of 104", |map| map.strides[0] = 104),
        rule("falling strides", |map| map.strides.reverse()),
        rule("a stride under 2^40", |map| map.strides[1] = (1 << 40) - 16),
        rule("a stride of 2^40", |map| map.strides[1] = 1 << 40),
        rule("a box of 0", |map| map.box_dimensions[1] = 0),
        rule("a box of 256", |map| map.box_dimensions[1] = 256),
        rule("a box of 257", |map| map.box_dimensions[1] = 257),
        rule("a row of 24 bytes", |map| map.box_dimensions[0] = 6),
        rule("a box of 228 KiB", |map| map.box_dimensions = vec![256, 228, 1]),
        rule("a box of 229 KiB", |map| map.box_dimensions = vec![256, 229, 1]),
        rule("a box of 228 KiB, rounded down", |map| {
            (map.box_dimensions, map.element_strides) = (vec![256, 228, 3], vec![1, 1, 2]);
        }),
        rule("a step of 0", |map| map.element_strides[1] = 0),
        rule("a first step of 0", |map| map.element_strides[0] = 0),
        rule("a step of 8", |map| map.element_strides[1] = 8),
        rule("a step of 9", |map| map.element_strides[1] = 9),
        rule("a row as wide as its swizzle", |map| map.swizzle = 1),
        rule("a row wider than its swizzle", |map| (map.swizzle, map.box_dimensions[0]) = (1, 12)),
        rule("NaN for integers", |map| map.fills_with_nan = true),
        rule("rank 6", |map| *map = Tiling::new(2, 32, &[1; 5]).map),
    ]
}

/// The cases of `cp.async.bulk.tensor`, `cp.reduce.async.bulk.tensor` and `cuTensorMapEncodeTiled`.
pub fn cases() -> Vec<Case> {
    let mut cases = rules();
    for tiling in tilings() {
        cases.push(tiling.load("shared::cluster"));
        cases.push(tiling.store_at(None, &tiling.corners()));
    }
    for data_type in 6..TYPES.len() as u32 {
        let mut tiling = Tiling::new(data_type, 48, &[5]);
        tiling.map.fills_with_nan = true;
        tiling.name += " with NaN";
        cases.push(tiling.load("shared::cta"));
    }
    for (operation, data_types) in REDUCTIONS {
        for &data_type in data_types {
            let tiling = Tiling::new(data_type, 128, &[16]);
            cases.push(tiling.store_at(Some(operation), &tiling.corners()));
        }
    }
    cases.push(Tiling::new(2, 64, &[8]).multicast());
    cases.extend([ties(), overrun()]);
    cases
}
