//! A graph takes a tensor map of a buffer that it holds, and no texture.
#![forbid(unsafe_code)]

use crate::support::assert_fails;
use crate::{Gpu, Tracking};
use stream_tests::kernels::resources;
use warpsmith::{ErrorKind, Graph, TensorMapRef, Texture, launch};

/// Returns the GPU, if it can run the kernels.
fn hopper() -> Option<Gpu> {
    let gpu = Gpu::new(Tracking::On);
    resources::load_tile.runs_on(warpsmith::capability(&gpu.context).unwrap()).then_some(gpu)
}

#[test]
#[ignore = "needs a GPU"]
fn a_tensor_map_is_recorded_only_of_a_held_buffer() {
    let Some(gpu) = hopper() else { return };
    let stream = gpu.stream();
    let [mut input, mut output, unheld] = [8, 4, 8].map(|n| stream.alloc_zeros::<u32>(n).unwrap());
    let mut graph = Graph::record(&stream, (&mut input, &mut output), |stream, (input, output)| {
        let map = TensorMapRef::tiled(&*input, [8], [4]).build()?;
        launch!(resources::load_tile<<<1, 1, 0, stream>>>(&map, output))
    })
    .unwrap();
    stream.memcpy_htod(&[0, 1, 2, 3, 4, 5, 6, 7], &mut graph.buffers().0).unwrap();
    graph.launch().unwrap();
    assert_eq!(stream.clone_dtoh(&output).unwrap(), [4, 5, 6, 7]);

    let map = TensorMapRef::tiled(&unheld, [8], [4]).build().unwrap();
    let recorded = Graph::record(
        &stream,
        &mut output,
        |stream, output| launch!(resources::load_tile<<<1, 1, 0, stream>>>(&map, output)),
    );
    assert_fails(
        recorded,
        ErrorKind::Arguments,
        &["argument 1 of load_tile is not one of the views"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_texture_is_refused_even_of_a_held_buffer() {
    let Some(gpu) = hopper() else { return };
    let stream = gpu.stream();
    let [input, mut output] = [(); 2].map(|()| stream.alloc_zeros::<u32>(1).unwrap());
    let texture = Texture::linear(&input).unwrap();
    let recorded = Graph::record(
        &stream,
        (&input, &mut output),
        |stream, (_, output)| launch!(resources::fetch<<<1, 1, 0, stream>>>(&texture, output)),
    );
    assert_fails(recorded, ErrorKind::Arguments, &["argument 1 of fetch has a texture or surface"]);
}
