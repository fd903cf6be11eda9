//! Checks the guarded flash attention against the CPU and against its original, and shortens each
//! of its buffers in turn. With the argument `time`, it also times the twins beside the originals.

use flash_attn::kernels::attention::{self, SHARED_64, SHARED_128};
use flash_attn::{Attention, Buffers, THREADS};
use std::sync::Arc;
use warpsmith::cudarc::driver::sys::CUevent_flags;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::float::{bf16, f16};
use warpsmith::{Error, ErrorKind, Overrun, launch};

const ROUNDS: usize = 31;
const FIELDS: [&str; 5] = ["q_ptr", "k_ptr", "v_ptr", "o_ptr", "softmax_lse_ptr"];

/// Converts between `f32` and the bits of one kind of 16-bit float.
struct Format {
    to_bits: fn(f32) -> u16,
    from_bits: fn(u16) -> f32,
}

const F16: Format = Format {
    to_bits: |value| f16::from_f32(value).to_bits(),
    from_bits: |bits| f16::from_bits(bits).to_f32(),
};
const BF16: Format = Format {
    to_bits: |value| bf16::from_f32(value).to_bits(),
    from_bits: |bits| bf16::from_bits(bits).to_f32(),
};

fn main() -> Result<(), Error> {
    let context = warpsmith::context(0)?;
    warpsmith::on_overrun(&context, Overrun::Report)?;
    let stream = context.default_stream();
    let narrow = Attention {
        kernel: attention::f16_64,
        shared: SHARED_64,
        is_causal: false,
        batch: 2,
        length: 256,
        heads: 2,
        width: 64,
    };
    let wide = Attention { shared: SHARED_128, width: 128, ..narrow };
    let causal = Attention { kernel: attention::bf16_128_causal, is_causal: true, ..wide };
    let ragged = Attention { kernel: attention::bf16_128_ragged, length: 200, ..wide };
    for (name, attention, format) in
        [("f16, 64", narrow, F16), ("bf16, 128, causal", causal, BF16), ("bf16, 128", ragged, BF16)]
    {
        check(&stream, attention, &format)?;
        println!(
            "{name}: equal to the original, close to the CPU, and each short buffer is caught"
        );
        if std::env::args().any(|argument| argument == "time") {
            let length = attention.length + 3840;
            time(&stream, Attention { batch: 4, length, heads: 16, ..attention }, &format)?;
        }
    }
    Ok(())
}

/// The tensors of one pass, on the host and on the GPU.
struct Tensors {
    inputs: [Vec<u16>; 3],
    on_gpu: [CudaSlice<u16>; 3],
    output: CudaSlice<u16>,
    log_sums: CudaSlice<f32>,
}

impl Tensors {
    fn new(stream: &Arc<CudaStream>, sizes: Attention, format: &Format) -> Result<Self, Error> {
        let rows = sizes.batch * sizes.length * sizes.heads;
        let inputs = [37, 53, 71].map(|step| {
            let number = |at: usize| (format.to_bits)((at * step % 251) as f32 / 125.0 - 1.0);
            Vec::from_iter((0..rows * sizes.width).map(number))
        });
        let [queries, keys, values] = inputs.each_ref().map(|input| stream.clone_htod(input));
        let on_gpu = [queries?, keys?, values?];
        let output = stream.alloc_zeros(rows * sizes.width)?;
        Ok(Self { inputs, on_gpu, output, log_sums: stream.alloc_zeros(rows)? })
    }

    /// Borrows the buffers. The one for the field `short`, if any, lacks its last element.
    fn buffers(&mut self, short: &str) -> Buffers<'_> {
        let (elements, rows) = (self.output.len(), self.log_sums.len());
        let [q, k, v, o, sums] = FIELDS.map(|field| usize::from(field == short));
        Buffers {
            queries: self.on_gpu[0].slice(..elements - q),
            keys: self.on_gpu[1].slice(..elements - k),
            values: self.on_gpu[2].slice(..elements - v),
            output: self.output.slice_mut(..elements - o),
            log_sums: self.log_sums.slice_mut(..rows - sums),
        }
    }

    /// Launches the original kernel. Its twin must have run on these tensors without an overrun.
    fn run_original(&mut self, stream: &CudaStream, attention: Attention) -> Result<(), Error> {
        let (kernel, mut buffers) = (attention.kernel.unguarded(), self.buffers(""));
        let params = attention.params(&mut buffers);
        // SAFETY: the kernel's twin has run with the same arguments, and stayed within them.
        unsafe { launch!(kernel<<<attention.grid(), THREADS, attention.shared, stream>>>(params)) }
    }
}

fn check(stream: &Arc<CudaStream>, attention: Attention, format: &Format) -> Result<(), Error> {
    let mut tensors = Tensors::new(stream, attention, format)?;
    attention.run(stream, &mut tensors.buffers(""))?;
    warpsmith::synchronize(stream)?;
    let guarded = stream.clone_dtoh(&tensors.output)?;
    let guarded_sums = stream.clone_dtoh(&tensors.log_sums)?;
    for (at, expected) in on_the_cpu(attention, &tensors.inputs, format).iter().enumerate() {
        let found = (format.from_bits)(guarded[at]);
        assert!((found - expected).abs() < 0.01, "element {at} is {found}, not {expected}");
    }

    stream.memset_zeros(&mut tensors.output)?;
    stream.memset_zeros(&mut tensors.log_sums)?;
    tensors.run_original(stream, attention)?;
    assert!(guarded == stream.clone_dtoh(&tensors.output)?, "the outputs differ");
    assert!(guarded_sums == stream.clone_dtoh(&tensors.log_sums)?, "the sums differ");

    for field in FIELDS {
        attention.run(stream, &mut tensors.buffers(field))?;
        let error = warpsmith::synchronize(stream).expect_err("a short buffer was not caught");
        assert_eq!(error.kind(), ErrorKind::Overrun);
        assert!(error.to_string().contains(&format!("params.{field}")), "{error}");
        println!("  {error}");
    }
    Ok(())
}

fn on_the_cpu(sizes: Attention, inputs: &[Vec<u16>; 3], format: &Format) -> Vec<f32> {
    let Attention { length, heads, width, .. } = sizes;
    let [queries, keys, values] =
        inputs.each_ref().map(|input| Vec::from_iter(input.iter().copied().map(format.from_bits)));
    let mut output = Vec::new();
    for (row, query) in queries.chunks(width).enumerate() {
        let (batch, position, head) = (row / heads / length, row / heads % length, row % heads);
        let (mut total, mut sums) = (0.0, vec![0.0; width]);
        for other in 0..if sizes.is_causal { position + 1 } else { length } {
            let start = ((batch * length + other) * heads + head) * width;
            let score: f32 = query.iter().zip(&keys[start..]).map(|(a, b)| a * b).sum();
            let weight = (score / (width as f32).sqrt()).exp();
            total += weight;
            for (sum, value) in sums.iter_mut().zip(&values[start..]) {
                *sum += weight * value;
            }
        }
        output.extend(sums.iter().map(|sum| sum / total));
    }
    output
}

fn time(stream: &Arc<CudaStream>, attention: Attention, format: &Format) -> Result<(), Error> {
    let mut tensors = Tensors::new(stream, attention, format)?;
    let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        // The first launch is not timed. It keeps the GPU busy while the host submits the others.
        attention.run(stream, &mut tensors.buffers(""))?;
        let start = mark()?;
        attention.run(stream, &mut tensors.buffers(""))?;
        let between = mark()?;
        tensors.run_original(stream, attention)?;
        times[1].push(between.elapsed_ms(&mark()?)?);
        times[0].push(start.elapsed_ms(&between)?);
        warpsmith::synchronize(stream)?;
    }
    let [ours, theirs] =
        times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1);
    let Attention { batch, length, heads, .. } = attention;
    println!(
        "  {batch} x {length} x {heads}: {ours:.3} ms; unguarded: {theirs:.3} ms; ratio {:.3}",
        ours / theirs
    );
    Ok(())
}
