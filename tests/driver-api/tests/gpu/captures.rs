//! Capturing streams, and the calls that spoil a capture.

use crate::support::*;
use CUresult::*;
use CUstreamCaptureMode::{
    CU_STREAM_CAPTURE_MODE_GLOBAL as GLOBAL, CU_STREAM_CAPTURE_MODE_RELAXED as RELAXED,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL as THREAD_LOCAL,
};

const INVALIDATED: CUresult = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
const UNSUPPORTED: (CUresult, CUresult) = (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, INVALIDATED);
const HARMLESS: (CUresult, CUresult) = (SUCCESS, SUCCESS);

/// Makes a call during the capture of a blocking stream. Returns its status, and that of the end.
fn during(
    mode: CUstreamCaptureMode,
    call: impl FnOnce(CUstream) -> CUresult,
) -> (CUresult, CUresult) {
    let stream = blocking_stream();
    ok!(cuStreamBeginCapture_v2(stream, mode));
    (call(stream), call!(cuStreamEndCapture(stream, unused())))
}

#[test]
#[ignore = "needs a GPU"]
fn captured_work_runs_only_when_its_graph_does() {
    let gpu = Gpu::new();
    let (main, side, [left, right, sum]) = (stream(), stream(), [(); 3].map(|()| zeros()));
    begin_capture(main);
    follow(side, main);
    gpu.launch("add", main, &[left, left, 1]);
    gpu.launch("add", side, &[right, right, 10]);
    follow(main, side);
    ok!(cuMemcpyDtoDAsync_v2(sum, right, BYTES, main));
    let graph = end_capture(main);

    let (mut nodes, mut roots, mut edges) = (0, 0, 0);
    ok!(cuGraphGetNodes(graph, null_mut(), &raw mut nodes));
    ok!(cuGraphGetRootNodes(graph, null_mut(), &raw mut roots));
    ok!(cuGraphGetEdges(graph, null_mut(), null_mut(), &raw mut edges));
    assert_eq!((nodes, roots, edges), (3, 2, 2));
    let executable = made!(cuGraphInstantiateWithFlags(graph, 0));
    ok!(cuGraphDestroy(graph));
    ok!(cuGraphUpload(executable, main));
    assert_eq!(read(left), [0; LENGTH]);
    // Launches of one executable never overlap, whichever streams they are on.
    for stream in [main, side, main] {
        ok!(cuGraphLaunch(executable, stream));
    }
    assert_eq!([read(left), read(sum)], [[3; LENGTH], [30; LENGTH]]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_mode_decides_which_threads_may_allocate_or_wait() {
    let gpu = Gpu::new();
    let other = stream();
    let allocate = || call!(cuMemAlloc_v2(unused(), 4));
    let wait = || call!(cuStreamSynchronize(other));
    for risky in [&allocate as &dyn Fn() -> CUresult, &wait] {
        assert_eq!(during(GLOBAL, |_| risky()), UNSUPPORTED);
        assert_eq!(during(THREAD_LOCAL, |_| risky()), UNSUPPORTED);
        assert_eq!(during(RELAXED, |_| risky()), HARMLESS);
        assert_eq!(during(GLOBAL, |_| gpu.elsewhere(risky)), UNSUPPORTED);
        assert_eq!(during(THREAD_LOCAL, |_| gpu.elsewhere(risky)), HARMLESS);
    }
    let mut mode = RELAXED;
    ok!(cuThreadExchangeStreamCaptureMode(&raw mut mode));
    assert_eq!((mode, during(GLOBAL, |_| allocate())), (GLOBAL, HARMLESS));
    ok!(cuThreadExchangeStreamCaptureMode(&raw mut mode));
}

#[test]
#[ignore = "needs a GPU"]
fn calls_that_cannot_be_recorded_spoil_the_capture() {
    let gpu = Gpu::new();
    let (other, earlier) = (stream(), recorded(stream()));
    let launch = |stream| gpu.try_launch("nothing", 1, stream, &[]);
    assert_eq!(during(RELAXED, |own| call!(cuStreamQuery(own))), UNSUPPORTED);
    assert_eq!(during(RELAXED, |_| call!(cuCtxSynchronize())), UNSUPPORTED);
    assert_eq!(during(GLOBAL, |own| call!(cuStreamGetId(own, unused()))), UNSUPPORTED);
    assert_eq!(during(GLOBAL, |_| launch(other)), HARMLESS);
    let cases: [(&dyn Fn(CUstream) -> CUresult, _); 6] = [
        (&|_| launch(LEGACY), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
        (&|own| call!(cuStreamWaitEvent(own, earlier, 0)), CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
        (&|own| call!(cuEventQuery(recorded(own))), CUDA_ERROR_CAPTURED_EVENT),
        (&|own| gpu.try_launch("nothing", 2000, own, &[]), CUDA_ERROR_INVALID_VALUE),
        (
            &|own| {
                call!(cuStreamQuery(own));
                launch(own)
            },
            INVALIDATED,
        ),
        (
            &|own| {
                follow(other, own);
                call!(cuStreamEndCapture(other, unused()))
            },
            CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
        ),
    ];
    for (call, error) in cases {
        assert_eq!(during(GLOBAL, call), (error, INVALIDATED));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_capture_begins_once_and_ends_joined_on_its_own_thread() {
    let gpu = Gpu::new();
    let other = stream();
    fails!(STREAM_CAPTURE_UNSUPPORTED, cuStreamBeginCapture_v2(LEGACY, GLOBAL));
    fails!(ILLEGAL_STATE, cuStreamEndCapture(other, unused()));
    let again = during(GLOBAL, |own| call!(cuStreamBeginCapture_v2(own, GLOBAL)));
    assert_eq!(again, (CUDA_ERROR_ILLEGAL_STATE, SUCCESS));
    let unjoined = during(GLOBAL, |own| {
        follow(other, own);
        gpu.try_launch("nothing", 1, other, &[])
    });
    assert_eq!(unjoined, (SUCCESS, CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
    let moved = during(GLOBAL, |own| gpu.elsewhere(|| call!(cuStreamEndCapture(own, unused()))));
    assert_eq!(moved, (CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, CUDA_ERROR_ILLEGAL_STATE));

    ok!(cuStreamBeginCapture_v2(other, RELAXED));
    let merged = during(RELAXED, |own| call!(cuStreamWaitEvent(own, recorded(other), 0)));
    assert_eq!(merged, (CUDA_ERROR_STREAM_CAPTURE_MERGE, INVALIDATED));
    assert_eq!(call!(cuStreamEndCapture(other, unused())), INVALIDATED);
}
