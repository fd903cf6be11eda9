//! Whatever a closure does, its graph cannot reach beyond the buffers that it holds, and the context
//! stays usable.

use crate::support::assert_fails;
use crate::{Gpu, Tracking};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use stream_tests::kernels::work::{self, EndsRef};
use warpsmith::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use warpsmith::{Error, ErrorKind, Graph, Null, launch};

const MODE: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
const FLAGS: CUgraphInstantiate_flags =
    CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

/// What a closure is given, and what it captures from outside.
struct Given<'a, 'v> {
    stream: &'a Arc<CudaStream>,
    input: &'a CudaView<'v, u32>,
    output: &'a mut CudaViewMut<'v, u32>,
    outer: &'a Arc<CudaStream>,
    unheld: &'a mut CudaSlice<u32>,
}

impl Given<'_, '_> {
    fn mix(&mut self, stream: &CudaStream) -> Result<(), Error> {
        launch!(work::mix<<<1, 1, 0, stream>>>(self.input, &mut *self.output, 0, 0))
    }
}

/// Asserts that a recording fails with all of `words`, with event tracking and without, and that it
/// leaves the buffers as they were and usable.
#[track_caller]
fn assert_refused(words: &[&str], misuse: impl Fn(Given) -> Result<(), Error>) {
    for tracking in [Tracking::On, Tracking::Off] {
        let gpu = Gpu::new(tracking);
        let outer = &gpu.stream();
        let [input, mut output, mut unheld] = [5, 1, 2].map(|n| outer.clone_htod(&[n]).unwrap());
        let recorded = catch_unwind(AssertUnwindSafe(|| {
            Graph::record(outer, (&input, &mut output), |stream, (input, output)| {
                misuse(Given { stream, input, output, outer, unheld: &mut unheld })
            })
            .map(drop)
        }));
        let message =
            recorded.map_or("panicked".to_owned(), |outcome| outcome.unwrap_err().to_string());
        assert!(words.iter().all(|word| message.contains(word)), "{tracking:?}: {message}");
        launch!(work::mix<<<1, 1, 0, outer>>>(&input, &mut output, 0, 0)).unwrap();
        assert_eq!([&output, &unheld].map(|buffer| outer.clone_dtoh(buffer).unwrap()), [[36], [2]]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_takes_only_the_closures_views() {
    assert_refused(
        &["argument 2 of mix is not one of the views"],
        |it| launch!(work::mix<<<1, 1, 0, it.stream>>>(it.input, it.unheld, 0, 0)),
    );
    assert_refused(&["argument 1 of copy is not one of the views"], |it| {
        let ends = EndsRef { from: (&*it.unheld).into(), to: it.output.into() };
        launch!(work::copy<<<1, 1, 0, it.stream>>>(ends, 0))
    });
    assert_refused(&["argument 2 of mix is not one of the views"], |mut it| {
        let for_ever = Box::leak(Box::new(it.outer.alloc_zeros::<u32>(1)?));
        *it.output = for_ever.as_view_mut();
        it.mix(it.stream)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn copies_and_memsets_stay_within_the_held_buffers() {
    // With event tracking, the use of a buffer from outside spoils the capture first, so the
    // two messages have only their start in common.
    assert_refused(&["a `Graph` c"], |it| Ok(it.stream.memcpy_dtod(it.input, it.unheld)?));
    assert_refused(&["a `Graph` c"], |it| Ok(it.stream.memcpy_dtod(it.unheld, it.output)?));
    assert_refused(&["a `Graph` c"], |it| Ok(it.stream.memset_zeros(it.unheld)?));
    assert_refused(&["a copy from or to memory that it does not hold"], |it| {
        Ok(it.stream.memcpy_htod(&[9], it.output)?)
    });
    assert_refused(&["a copy from or to memory that it does not hold"], |it| {
        Ok(it.stream.memcpy_dtoh(it.input, &mut [0])?)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn other_work_is_refused() {
    assert_refused(&["cannot record an allocation"], |it| {
        Ok(it.stream.alloc_zeros::<u32>(1).map(drop)?)
    });
    assert_refused(&["a kernel that no `launch!` without `unsafe` started"], |it| unsafe {
        launch!(work::mix.erase()<<<1, 1, 0, it.stream>>>(it.input, it.output, 0_u32, 0_i64))
    });
    assert_refused(&["could not be recorded", "do not wait for that stream"], |mut it| {
        it.mix(it.stream)?;
        Ok(it.stream.synchronize()?)
    });
    assert_refused(&["panicked"], |mut it| {
        it.mix(it.stream)?;
        std::panic::resume_unwind(Box::new(()))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_launch_on_any_other_stream_is_refused() {
    assert_refused(&["but not its stream"], |mut it| it.mix(it.outer));
    assert_refused(&["but not its stream"], |mut it| it.mix(&it.outer.context().default_stream()));
    assert_refused(&["on the stream that the closure is given"], |mut it| {
        it.mix(&*it.stream.fork()?)
    });
    assert_refused(&["on a stream that is being captured"], |it| {
        Graph::record(it.stream, (), |_, ()| Ok(())).map(drop)
    });
    assert_refused(&[], |it| {
        let held = (it.input, it.output);
        Graph::record(it.outer, held, |_, _| Ok(())).map(drop)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_closure_that_ends_the_capture_gets_no_kernel() {
    for restarts in [false, true] {
        assert_refused(&["the closure ended the capture"], |mut it| {
            it.mix(it.stream)?;
            it.stream.end_capture(FLAGS)?.unwrap().launch()?;
            if restarts {
                it.stream.begin_capture(MODE)?;
            }
            launch!(work::mix<<<1, 1, 0, it.stream>>>(Null, Null, 0, 0))
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_stream_that_outlives_its_closure_takes_no_safe_launch() {
    let gpu = Gpu::new(Tracking::Off);
    let outer = gpu.stream();
    let mut kept = None;
    let recorded = Graph::record(&outer, (), |stream, ()| {
        kept = Some(stream.alloc_zeros::<u32>(1)?);
        Ok(())
    });
    assert_fails(recorded, ErrorKind::Refused, &["cannot record an allocation"]);
    let mut without_memory = kept.unwrap();
    assert_fails(
        launch!(work::mix<<<1, 1, 0, &outer>>>(Null, &mut without_memory, 0, 0)),
        ErrorKind::Refused,
        &["a `Graph::record` that has ended"],
    );
    without_memory.leak();
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_cannot_be_captured_and_keeps_its_own_buffers() {
    let gpu = Gpu::new(Tracking::On);
    let stream = gpu.stream();
    let [input, mut output, mut other] = [5, 0, 0].map(|n| stream.clone_htod(&[n]).unwrap());
    let mut graph = Graph::record(
        &stream,
        (&input, &mut output),
        |stream, (input, output)| launch!(work::mix<<<1, 1, 0, stream>>>(input, output, 0, 0)),
    )
    .unwrap();
    stream.begin_capture(MODE).unwrap();
    assert_fails(graph.launch(), ErrorKind::Refused, &["a stream that is being captured"]);
    stream.end_capture(FLAGS).unwrap();

    let (mut held, mut replacement) = (graph.buffers().1, other.as_view_mut());
    std::mem::swap(&mut held, &mut replacement);
    graph.launch().unwrap();
    assert_eq!(stream.clone_dtoh(&graph.buffers().1).unwrap(), [5]);
    assert_eq!(stream.clone_dtoh(&other).unwrap(), [0]);
}
