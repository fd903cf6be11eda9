//! A kernel with its input, which is built a line of PTX at a time.
//!
//! Each kernel has these registers ready:
//!
//! | Register | Holds |
//! |---|---|
//! | `%input`, `%output` | The addresses of the two buffers |
//! | `%thread`, `%block` | The thread's linear index in its block, and the block's in the grid |
//! | `%first` | Whether the thread is the first of its block |
//! | `%tile`, `%barrier` | The shared addresses of the array `tile`, and of room for an mbarrier |
//! | `%p`, `%h`, `%r`, `%d`, `%q` with a number | Scratch of 1, 16, 32, 64 and 128 bits |

use crate::image::Image;
use crate::values::Random;
use std::ops::Range;

/// The usual size of the shared array `tile`.
pub const TILE: usize = 4096;

/// One kernel and its launch. Its answer is the content of the output buffer afterwards.
#[derive(Clone)]
pub struct Case {
    /// The key of the stored digest.
    pub name: String,
    /// The size of the grid, in blocks.
    pub grid: [u32; 3],
    /// The size of a block, in threads.
    pub block: [u32; 3],
    /// The size of a cluster, in blocks.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory.
    pub dynamic_shared: u32,
    /// The size of the shared array `tile`.
    pub tile_bytes: usize,
    /// Declarations outside the kernel.
    pub variables: String,
    /// The kernel's instructions.
    pub body: String,
    /// The content of the input buffer. Its first 128 bytes are also the parameter `bytes`, unless
    /// there is a tensor map or an image.
    pub input: Vec<u8>,
    /// The content of the output buffer before the launch.
    pub output: Vec<u8>,
    /// The kernel gets this map as the parameter `bytes`, and in global memory at `stored`.
    pub map: Option<Map>,
    /// The kernel gets this object's handle as the parameter `bytes`. Its texels come with it, and
    /// those of a surface are part of the answer.
    pub image: Option<(Image, Vec<u8>)>,
}

/// The arguments of `cuTensorMapEncodeTiled`, with the numbers of `cuda.h` for its enums.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Map {
    pub data_type: u32,
    /// Whether the tensor is in the output buffer, and not in the input buffer.
    pub is_output: bool,
    /// Where the tensor starts in its buffer.
    pub offset: usize,
    pub dimensions: Vec<u64>,
    pub strides: Vec<u64>,
    pub box_dimensions: Vec<u32>,
    pub element_strides: Vec<u32>,
    pub swizzle: u32,
    pub fills_with_nan: bool,
}

/// Appends formatted PTX to a case.
macro_rules! ptx {
    ($case:expr, $($text:tt)*) => {{
        let text = format!($($text)*);
        $case.code(&text)
    }};
}
pub(crate) use ptx;

impl Case {
    /// Starts a case with a launch of one dimension.
    pub fn new(name: impl Into<String>, blocks: u32, threads: u32) -> Self {
        Self {
            name: name.into(),
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            cluster: None,
            dynamic_shared: 0,
            tile_bytes: TILE,
            variables: String::new(),
            body: String::new(),
            input: Vec::new(),
            output: Vec::new(),
            map: None,
            image: None,
        }
    }

    /// Starts a case whose grid is one cluster.
    pub fn cluster(name: impl Into<String>, blocks: u32, threads: u32) -> Self {
        Self { cluster: Some([blocks, 1, 1]), ..Self::new(name, blocks, threads) }
    }

    /// A generator whose values depend only on the case's name.
    pub fn random(&self) -> Random {
        Random::named(&self.name)
    }

    /// The threads of the whole grid.
    pub fn threads(&self) -> usize {
        self.grid.iter().chain(&self.block).product::<u32>() as usize
    }

    /// Appends instructions.
    pub fn code(&mut self, text: &str) {
        for line in text.lines() {
            self.body += line.trim();
            self.body.push('\n');
        }
    }

    /// Appends bytes to the input, and returns their offset.
    pub fn add_input(&mut self, bytes: &[u8]) -> usize {
        append(&mut self.input, bytes)
    }

    /// Appends bytes to the output, and returns their offset.
    pub fn add_output(&mut self, bytes: &[u8]) -> usize {
        append(&mut self.output, bytes)
    }

    /// Loads a register with a value for each thread of the grid.
    pub fn give(&mut self, register: &str, mut value: impl FnMut(usize) -> u64) {
        let mut bytes = Vec::new();
        for thread in 0..self.threads() {
            bytes.extend_from_slice(&value(thread).to_le_bytes());
        }
        let offset = self.add_input(&bytes);
        if register.starts_with("%p") {
            ptx!(self, "ld.global.b32 %spare, [%in+{offset}]; setp.ne.u32 {register}, %spare, 0;");
        } else {
            ptx!(self, "ld.global.b{} {register}, [%in+{offset}];", width(register));
        }
    }

    /// Makes each thread's value of a register part of the answer.
    pub fn save(&mut self, register: &str) {
        let offset = self.add_output(&vec![0; 8 * self.threads()]);
        if register.starts_with("%p") {
            ptx!(self, "selp.u32 %spare, 1, 0, {register}; st.global.b32 [%out+{offset}], %spare;");
        } else {
            ptx!(self, "st.global.b{} [%out+{offset}], {register};", width(register));
        }
    }

    /// Fills the start of each block's tile with that block's equal share of the bytes.
    pub fn fill_tile(&mut self, bytes: &[u8]) {
        let share = bytes.len() / self.grid[0] as usize;
        let offset = self.add_input(bytes);
        let copy = format!("ld.global.b32 %spare, [%far+{offset}]; st.shared.b32 [%near], %spare;");
        self.for_words_of_tile(share, "%input", &copy);
    }

    /// Makes the start of each block's tile part of the answer.
    pub fn save_tile(&mut self, bytes: usize) {
        let offset = self.add_output(&vec![0; bytes * self.grid[0] as usize]);
        let copy = format!("ld.shared.b32 %spare, [%near]; st.global.b32 [%far+{offset}], %spare;");
        self.for_words_of_tile(bytes, "%output", &copy);
    }

    fn for_words_of_tile(&mut self, bytes: usize, buffer: &str, copy: &str) {
        assert!(bytes <= self.tile_bytes, "{} overflows the tile", self.name);
        let (label, step) = (self.label(), 4 * self.block[0]);
        ptx!(
            self,
            "bar.sync 0;
            shl.b32 %at, %thread, 2;
            {label}:
            setp.ge.u32 %done, %at, {bytes};
            @%done bra {label}_END;
            add.u32 %near, %tile, %at;
            mad.lo.u32 %spare, %block, {bytes}, %at;
            mad.wide.u32 %far, %spare, 1, {buffer};
            {copy}
            add.u32 %at, %at, {step};
            bra {label};
            {label}_END:
            bar.sync 0;"
        );
    }

    /// Sets up `%barrier` for this many arrivals. After it, every block of a cluster has started,
    /// and asynchronous copies see the barrier and the tile.
    pub fn init_barrier(&mut self, arrivals: u32) {
        ptx!(self, "@%first mbarrier.init.shared.b64 [%barrier], {arrivals};");
        self.code("fence.mbarrier_init.release.cluster; fence.proxy.async;");
        self.synchronize();
    }

    /// Waits for the first phase of `%barrier`.
    pub fn wait(&mut self) {
        let label = self.label();
        ptx!(
            self,
            "{label}:
            mbarrier.try_wait.parity.acquire.cluster.shared.b64 %done, [%barrier], 0;
            @!%done bra {label};"
        );
    }

    /// Waits for all threads of the cluster, or of the block if there is no cluster.
    pub fn synchronize(&mut self) {
        self.code(match self.cluster {
            Some(_) => "barrier.cluster.arrive; barrier.cluster.wait;",
            None => "bar.sync 0;",
        });
    }

    /// A label that the kernel does not have yet, if the last one has been used.
    pub fn label(&self) -> String {
        format!("L{}", self.body.len())
    }

    /// The whole PTX text, whose kernel is `run`.
    pub fn text(&self) -> String {
        let Self { variables, body, tile_bytes, .. } = self;
        let cluster = match self.cluster {
            Some([x, y, z]) => format!(".explicitcluster .reqnctapercluster {x}, {y}, {z}"),
            None => String::new(),
        };
        let ([width, height, depth], [columns, rows, _]) = (self.block, self.grid);
        let threads = width * height * depth;
        format!(
            ".version 8.7
.target sm_90a
.address_size 64
{variables}
.visible .entry run(.param .align 64 .b8 bytes[128], .param .u64 input, .param .u64 output, .param .u64 stored)
{cluster}
{{
.reg .pred %p<8>, %first, %done;
.reg .b16 %h<32>;
.reg .b32 %r<40>, %thread, %block, %tile, %barrier, %spare, %at, %near;
.reg .b64 %d<40>, %input, %output, %in, %out, %far;
.reg .b128 %q<4>;
.shared .align 1024 .b8 tile[{tile_bytes}];
.shared .align 8 .b64 barrier;
ld.param.u64 %input, [input];
ld.param.u64 %output, [output];
mov.u32 %r0, %tid.x; mov.u32 %r1, %tid.y; mov.u32 %r2, %tid.z;
mad.lo.u32 %r1, %r2, {height}, %r1;
mad.lo.u32 %thread, %r1, {width}, %r0;
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ctaid.y; mov.u32 %r2, %ctaid.z;
mad.lo.u32 %r1, %r2, {rows}, %r1;
mad.lo.u32 %block, %r1, {columns}, %r0;
mad.lo.u32 %r0, %block, {threads}, %thread;
mad.wide.u32 %in, %r0, 8, %input;
mad.wide.u32 %out, %r0, 8, %output;
setp.eq.u32 %first, %thread, 0;
mov.u32 %tile, tile;
mov.u32 %barrier, barrier;
{body}ret;
}}
"
        )
    }
}

/// Starts each part of a buffer at a multiple of 128 bytes, which suits every instruction.
fn append(buffer: &mut Vec<u8>, bytes: &[u8]) -> usize {
    let offset = buffer.len().next_multiple_of(128);
    buffer.resize(offset, 0);
    buffer.extend_from_slice(bytes);
    offset
}

fn width(register: &str) -> u32 {
    match &register[..2] {
        "%h" => 16,
        "%d" => 64,
        _ => 32,
    }
}

/// The names of scratch registers of this many bits. A byte gets a register of 16.
pub fn registers(bits: u32, numbers: Range<usize>) -> Vec<String> {
    let prefix = match bits {
        8 | 16 => "%h",
        32 => "%r",
        64 => "%d",
        _ => "%q",
    };
    numbers.map(|number| format!("{prefix}{number}")).collect()
}

/// The registers in braces.
pub fn vector(registers: &[String]) -> String {
    format!("{{{}}}", registers.join(", "))
}

/// The registers as the operand of a load, a store or an atomic, where one stands without braces.
pub fn operand(registers: &[String]) -> String {
    if let [register] = registers { register.clone() } else { vector(registers) }
}
