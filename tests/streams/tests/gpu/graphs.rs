//! A graph does what its launches would, and orders its buffers as they would.
#![forbid(unsafe_code)]

use crate::support::assert_fails;
use crate::{Gpu, SLOW, Tracking};
use std::sync::Arc;
use stream_tests::kernels::work::{self, EndsRef};
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use warpsmith::{Error, ErrorKind, Graph, launch, synchronize};

/// Has each kind of step, on whole buffers and on parts of them.
fn steps(
    stream: &Arc<CudaStream>,
    weights: &CudaView<u32>,
    input: &CudaView<u32>,
    output: &mut CudaViewMut<u32>,
) -> Result<(), Error> {
    stream.memset_zeros(output)?;
    let (mut low, mut high) = output.split_at_mut(2);
    launch!(work::mix<<<1, 2, 0, stream>>>(input, &mut low, 1, 0))?;
    stream.memcpy_dtod(&low, &mut high)?;
    launch!(work::mix<<<1, 2, 0, stream>>>(&weights.slice(1..), &mut high, 2, 0))?;
    let ends = EndsRef { from: (&high).into(), to: (&mut low).into() };
    launch!(work::copy<<<1, 1, 0, stream>>>(ends, 0))
}

#[test]
#[ignore = "needs a GPU"]
fn replays_equal_plain_launches_on_each_kind_of_stream() {
    for tracking in [Tracking::On, Tracking::Off] {
        let gpu = Gpu::new(tracking);
        let kinds: [fn(&Gpu) -> _; 3] = [
            |gpu| gpu.context.default_stream(),
            |gpu| gpu.context.per_thread_stream(),
            Gpu::stream,
        ];
        for kind in kinds {
            let stream = kind(&gpu);
            let weights = stream.clone_htod(&[10, 20, 30]).unwrap();
            let [mut input, mut output, mut plain] =
                [2, 4, 4].map(|n| stream.clone_htod(&vec![7; n]).unwrap());
            let held = (&weights, &mut input, &mut output);
            let mut graph = Graph::record(&stream, held, |stream, (weights, input, output)| {
                steps(stream, weights, &input.as_view(), output)
            })
            .unwrap();
            assert_eq!(stream.clone_dtoh(&graph.buffers().2).unwrap(), [7; 4], "nothing ran yet");
            for values in [[1, 2], [3, 4]] {
                stream.memcpy_htod(&values, &mut graph.buffers().1).unwrap();
                graph.launch().unwrap();
                let (weights, input, output) = graph.buffers();
                steps(&stream, &weights, &input.as_view(), &mut plain.as_view_mut()).unwrap();
                let replayed = stream.clone_dtoh(&output).unwrap();
                assert_eq!(replayed, stream.clone_dtoh(&plain).unwrap());
                assert_eq!(replayed[2], 31 * (values[0] + 1) + 22);
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_that_owns_its_buffers_moves_to_another_thread() {
    let gpu = Gpu::new(Tracking::On);
    let stream = gpu.context.per_thread_stream();
    let input = Arc::new(stream.clone_htod(&[5]).unwrap());
    let outputs: Vec<CudaSlice<u32>> =
        [1, 1, 0].map(|n| stream.alloc_zeros::<u32>(n).unwrap()).into();
    let mut graph = Graph::record(&stream, (input, outputs), |stream, (input, outputs)| {
        for (salt, output) in (0..2).zip(outputs) {
            launch!(work::mix<<<1, 1, 0, stream>>>(input, output, salt, SLOW))?;
        }
        Ok(())
    })
    .unwrap();
    gpu.elsewhere(|| graph.launch()).unwrap();
    let (_, outputs) = graph.into_buffers();
    assert_eq!([0, 1].map(|index| stream.clone_dtoh(&outputs[index]).unwrap()), [[5], [6]]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_orders_the_buffers_of_other_streams_even_if_the_graph_is_forgotten() {
    let gpu = Gpu::new(Tracking::On);
    let (owner, stream) = (gpu.stream(), gpu.stream());
    let five = owner.clone_htod(&[5]).unwrap();
    let [mut input, mut output] = [(); 2].map(|()| owner.alloc_zeros::<u32>(1).unwrap());
    let mut graph = Graph::record(
        &stream,
        (&mut input, &mut output),
        |stream, (input, output)| launch!(work::mix<<<1, 1, 0, stream>>>(input, output, 1, SLOW)),
    )
    .unwrap();
    launch!(work::mix<<<1, 1, 0, &owner>>>(&five, &mut graph.buffers().0, 0, 2 * SLOW)).unwrap();
    graph.launch().unwrap();
    std::mem::forget(graph);
    drop(input);
    let _successors = [(); 8].map(|()| owner.clone_htod(&[9]).unwrap());
    assert_eq!(owner.clone_dtoh(&output).unwrap(), [6]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_overrun_names_its_launch_and_is_told_on_the_graphs_stream() {
    let gpu = Gpu::new(Tracking::On);
    let (stream, other) = (gpu.stream(), gpu.stream());
    let (input, mut short) =
        (stream.clone_htod(&[1, 2]).unwrap(), stream.alloc_zeros::<u32>(2).unwrap());
    let place = format!("graphs.rs:{}", line!() + 2);
    let mut graph = Graph::record(&stream, (&input, &mut short), |stream, (input, short)| {
        launch!(work::mix<<<1, 2, 0, stream>>>(input, &mut short.slice_mut(..1), 0, 0))
    })
    .unwrap();
    for _ in 0..2 {
        graph.launch().unwrap();
        stream.synchronize().unwrap();
        synchronize(&other).unwrap();
        let expected = ["mix ", "to[1], but to has 1 element", &place];
        assert_fails(synchronize(&stream), ErrorKind::Overrun, &expected);
    }
    assert_eq!(stream.clone_dtoh(&short).unwrap()[1], 0);
}

#[test]
#[ignore = "needs a GPU"]
fn the_closure_may_record_from_another_thread_or_nothing_at_all() {
    let gpu = Gpu::new(Tracking::On);
    let stream = gpu.context.default_stream();
    Graph::record(&stream, (), |_, ()| Ok(())).unwrap().launch().unwrap();
    let (input, mut output) =
        (stream.clone_htod(&[5]).unwrap(), stream.alloc_zeros::<u32>(1).unwrap());
    let mut graph = Graph::record(&stream, (&input, &mut output), |stream, (input, output)| {
        gpu.elsewhere(|| launch!(work::mix<<<1, 1, 0, stream>>>(input, output, 0, 0)))
    })
    .unwrap();
    graph.launch().unwrap();
    assert_eq!(stream.clone_dtoh(&output).unwrap(), [5]);
    assert!(!gpu.context.is_in_multi_stream_mode(), "the program's other launches stay cheap");
}
