//! Adds an operation to candle, in a crate that forbids `unsafe`. Run it with `cargo xtask candle-op`.
//!
//! candle's tensors are cudarc's buffers, so `launch!` takes them as they are. `Device::new_cuda`
//! uses the per-thread stream, on which a safe launch stays safe when tensors move between threads.
#![forbid(unsafe_code)]

use candle_core::{
    CpuStorage, CudaStorage, CustomOp1, Device, Error, Layout, Result, Shape, Tensor, bail,
};
use std::ops::Range;
use warpsmith::launch;

warpsmith::include_kernels!(kernels);

/// Computes `cap * tanh(x / cap)`, as some language models do with their logits.
struct SoftCap {
    cap: f32,
}

/// Returns the part of its storage that a tensor covers.
fn elements(layout: &Layout) -> Result<Range<usize>> {
    let Some((start, end)) = layout.contiguous_offsets() else {
        bail!("soft-cap takes a contiguous tensor; call `contiguous()` first")
    };
    Ok(start..end)
}

impl CustomOp1 for SoftCap {
    fn name(&self) -> &'static str {
        "soft-cap"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let input = &storage.as_slice::<f32>()?[elements(layout)?];
        let output = input.iter().map(|x| self.cap * (x / self.cap).tanh()).collect();
        Ok((CpuStorage::F32(output), layout.shape().clone()))
    }

    fn cuda_fwd(&self, storage: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        let device = &storage.device;
        let input = storage.as_cuda_slice::<f32>()?.slice(elements(layout)?);
        let mut output = device.alloc_zeros::<f32>(input.len())?;
        launch!(
            kernels::ops::soft_cap(input.len(), self.cap, &input, &mut output),
            stream = device.cuda_stream(),
            total_threads = input.len(),
            block = 256,
        )
        .map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(output, device.clone()), layout.shape().clone()))
    }
}

/// Runs the operation on some rows of a tensor, between two of candle's own operations.
fn capped_rows(device: &Device) -> Result<Vec<f32>> {
    let logits = Tensor::arange(-500_f32, 500.0, device)?.reshape((4, 250))?.affine(0.2, 0.0)?;
    let capped = logits.narrow(0, 1, 3)?.apply_op1_no_bwd(&SoftCap { cap: 30.0 })?;
    capped.affine(1.0, 30.0)?.flatten_all()?.to_vec1()
}

fn main() -> Result<()> {
    let expected = capped_rows(&Device::Cpu)?;
    for (device, stream) in [
        (Device::new_cuda(0)?, "the per-thread stream"),
        (Device::new_cuda_with_stream(0)?, "a stream of its own"),
    ] {
        let found = capped_rows(&device)?;
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-4)
        );
        println!("on {stream}, {} values agree with the CPU's", found.len());
    }
    Ok(())
}
