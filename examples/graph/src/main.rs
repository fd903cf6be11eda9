//! Records a small neural network into a graph, and replays it with new inputs. No `unsafe` is
//! needed, since the kernels have guards and the graph holds their buffers.
//!
//! Each replay is compared with plain launches. At the end, a buffer that is too short is caught.
#![forbid(unsafe_code)]

use warpsmith::cudarc::driver::{CudaStream, CudaView, CudaViewMut};
use warpsmith::{Error, ErrorKind, Graph, Overrun, launch, synchronize};

warpsmith::include_kernels!(kernels);
use kernels::layers;

const INPUTS: usize = 8;
const HIDDEN: usize = 16;
const OUTPUTS: usize = 4;

/// Runs the network. The same function serves for plain launches and for recording.
fn forward(
    stream: &CudaStream,
    weights: &CudaView<f32>,
    input: &CudaView<f32>,
    hidden: &mut CudaViewMut<f32>,
    output: &mut CudaViewMut<f32>,
) -> Result<(), Error> {
    let (first, second) = weights.split_at(HIDDEN * INPUTS);
    launch!(layers::linear<<<1, HIDDEN, 0, stream>>>(&first, input, hidden, INPUTS as _))?;
    launch!(layers::relu<<<1, HIDDEN, 0, stream>>>(hidden))?;
    launch!(layers::linear<<<1, OUTPUTS, 0, stream>>>(&second, hidden, output, HIDDEN as _))
}

fn wave(length: usize, frequency: f32) -> Vec<f32> {
    (0..length).map(|index| (frequency * index as f32).sin()).collect()
}

fn main() -> Result<(), Error> {
    let context = warpsmith::context(0)?;
    // By default an overrun ends the context. This program wants to go on after one.
    warpsmith::on_overrun(&context, Overrun::Report)?;
    let stream = context.default_stream();
    let weights = stream.clone_htod(&wave(HIDDEN * (INPUTS + OUTPUTS), 0.7))?;
    let mut input = stream.alloc_zeros::<f32>(INPUTS)?;
    let mut hidden = stream.alloc_zeros::<f32>(HIDDEN)?;
    let mut output = stream.alloc_zeros::<f32>(OUTPUTS)?;
    let mut expected = stream.alloc_zeros::<f32>(OUTPUTS)?;

    // The input is held as `&mut`, so that it can be changed between launches.
    let held = (&weights, &mut input, &mut hidden, &mut output);
    let mut graph = Graph::record(&stream, held, |stream, (weights, input, hidden, output)| {
        forward(stream, weights, &input.as_view(), hidden, output)
    })?;
    for frequency in [1.0, 2.0, 3.0] {
        stream.memcpy_htod(&wave(INPUTS, frequency), &mut graph.buffers().1)?;
        graph.launch()?;
        let (weights, input, mut hidden, output) = graph.buffers();
        forward(&stream, &weights, &input.as_view(), &mut hidden, &mut expected.as_view_mut())?;
        synchronize(&stream)?;
        let replayed = stream.clone_dtoh(&output)?;
        assert_eq!(replayed, stream.clone_dtoh(&expected)?);
        println!("replayed: {replayed:?}");
    }

    let held = (&weights, &input, &mut hidden, output.slice_mut(..OUTPUTS - 1));
    Graph::record(&stream, held, |stream, (weights, input, hidden, short)| {
        forward(stream, weights, input, hidden, short)
    })?
    .launch()?;
    let overrun = synchronize(&stream).expect_err("the last output has no room");
    assert_eq!(overrun.kind(), ErrorKind::Overrun);
    println!("stopped: {overrun}");
    Ok(())
}
