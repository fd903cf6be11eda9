//! Flash attention's forward pass, in a crate that forbids `unsafe`.
#![forbid(unsafe_code)]

use warpsmith::cudarc::driver::{CudaStream, CudaView, CudaViewMut};
use warpsmith::{Error, Guarded, Kernel, launch, read_only};

warpsmith::include_kernels!(pub kernels);
use kernels::attention::{Flash_fwd_params, Flash_fwd_paramsRef};

/// How many queries a block handles.
const QUERIES_IN_A_BLOCK: usize = 128;
pub const THREADS: usize = 128;

/// One instance of the kernel, and the sizes of its tensors. Each tensor is laid out as
/// `[batch][length][heads][width]`.
#[derive(Clone, Copy)]
pub struct Attention {
    pub kernel: Kernel<(Flash_fwd_params,), Guarded>,
    pub shared: usize,
    pub is_causal: bool,
    pub batch: usize,
    pub length: usize,
    pub heads: usize,
    pub width: usize,
}

/// The buffers of one pass. The elements of the tensors are the bits of 16-bit floats.
pub struct Buffers<'a> {
    pub queries: CudaView<'a, u16>,
    pub keys: CudaView<'a, u16>,
    pub values: CudaView<'a, u16>,
    pub output: CudaViewMut<'a, u16>,
    /// The logarithm of the softmax's sum, for each query and head.
    pub log_sums: CudaViewMut<'a, f32>,
}

impl Attention {
    pub fn run(&self, stream: &CudaStream, buffers: &mut Buffers) -> Result<(), Error> {
        let (kernel, params) = (self.kernel, self.params(buffers));
        launch!(kernel<<<self.grid(), THREADS, self.shared, stream>>>(params))
    }

    pub fn grid(&self) -> (usize, usize, usize) {
        (self.length.div_ceil(QUERIES_IN_A_BLOCK), self.batch, self.heads)
    }

    pub fn params<'a>(&self, buffers: &'a mut Buffers) -> Flash_fwd_paramsRef<'a> {
        let head = self.width as i64;
        let row = head * self.heads as i64;
        let batch = row * self.length as i64;
        let (length, scale) = (self.length as i32, (self.width as f32).sqrt().recip());
        let rounded = self.length.next_multiple_of(QUERIES_IN_A_BLOCK) as i32;
        Flash_fwd_paramsRef {
            q_ptr: read_only(&buffers.queries).into(),
            k_ptr: read_only(&buffers.keys).into(),
            v_ptr: read_only(&buffers.values).into(),
            o_ptr: (&mut buffers.output).into(),
            softmax_lse_ptr: (&mut buffers.log_sums).into(),
            q_batch_stride: batch,
            k_batch_stride: batch,
            v_batch_stride: batch,
            o_batch_stride: batch,
            q_row_stride: row,
            k_row_stride: row,
            v_row_stride: row,
            o_row_stride: row,
            q_head_stride: head,
            k_head_stride: head,
            v_head_stride: head,
            o_head_stride: head,
            b: self.batch as i32,
            h: self.heads as i32,
            h_k: self.heads as i32,
            h_h_k_ratio: 1,
            seqlen_q: length,
            seqlen_k: length,
            seqlen_q_rounded: rounded,
            seqlen_k_rounded: rounded,
            d: self.width as i32,
            d_rounded: self.width as i32,
            scale_softmax: scale,
            scale_softmax_log2: scale * std::f32::consts::LOG2_E,
            // This is the probability of keeping a value, so there is no dropout.
            p_dropout: 1.0,
            p_dropout_in_uint8_t: u8::MAX,
            rp_dropout: 1.0,
            scale_softmax_rp_dropout: scale,
            window_size_left: -1,
            window_size_right: if self.is_causal { 0 } else { -1 },
            is_causal: self.is_causal,
            is_seqlens_k_cumulative: true,
            num_splits: 1,
            ..Default::default()
        }
    }
}
