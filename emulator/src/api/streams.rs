//! The entry points of streams, events, host functions and captures.

use super::pointers::Out;
use super::structs::{HostFunction, HostNode};
use crate::driver::*;
use std::ffi::c_void;

/// The modes in the order of `CUstreamCaptureMode`.
const CAPTURE_MODES: [CaptureMode; 3] =
    [CaptureMode::Global, CaptureMode::ThreadLocal, CaptureMode::Relaxed];

fn capture_mode(number: u32) -> Result<CaptureMode> {
    CAPTURE_MODES.get(number as usize).copied().ok_or(Error::InvalidValue)
}

/// Reads flags that have only one bit.
fn switch(flags: u32) -> Result<bool> {
    if flags < 2 { Ok(flags == 1) } else { Err(Error::InvalidValue) }
}

/// The results of `cuStreamGetCaptureInfo` that its second version added.
type CaptureDetails = (Out<GraphId>, Out<*const NodeId>, Out<usize>);

fn describe_capture(
    driver: &mut Driver,
    stream: StreamId,
    (status, id): (Out<u32>, Out<u64>),
    details: Option<CaptureDetails>,
) -> Result<()> {
    let (own_status, own_graph, tails) = driver.capture_status(stream)?;
    id.offer(own_graph.0 as u64);
    if let Some((graph, dependencies, count)) = details {
        graph.offer(own_graph);
        dependencies.offer(tails.as_ptr());
        count.offer(tails.len());
    }
    status.set(own_status)
}

entry_points! {
    fn cuStreamCreate(driver, stream: Out<StreamId>, flags: u32) {
        stream.checked()?.set(driver.create_stream(flags, 0)?)
    }

    fn cuStreamCreateWithPriority(driver, stream: Out<StreamId>, flags: u32, priority: i32) {
        stream.checked()?.set(driver.create_stream(flags, priority)?)
    }

    fn cuStreamDestroy | cuStreamDestroy_v2(driver, stream: StreamId) {
        driver.destroy_stream(stream)
    }

    fn cuStreamGetId | cuStreamGetId_ptsz(driver, stream: StreamId, id: Out<u64>) {
        id.set(driver.stream_facts(stream)?.0)
    }

    fn cuStreamGetFlags | cuStreamGetFlags_ptsz(driver, stream: StreamId, flags: Out<u32>) {
        flags.set(driver.stream_facts(stream)?.1)
    }

    fn cuStreamGetPriority | cuStreamGetPriority_ptsz(driver, stream: StreamId, out: Out<i32>) {
        out.set(driver.stream_facts(stream)?.2)
    }

    fn cuStreamGetDevice | cuStreamGetDevice_ptsz(driver, stream: StreamId, device: Out<i32>) {
        driver.resolve(stream)?;
        device.set(0)
    }

    fn cuStreamGetCtx | cuStreamGetCtx_ptsz(driver, stream: StreamId, context: Out<ContextId>) {
        context.set(driver.stream_context(stream)?)
    }

    fn cuStreamGetCtx_v2 | cuStreamGetCtx_v2_ptsz(
        driver, stream: StreamId, context: Out<ContextId>, green_context: Out<usize>,
    ) {
        green_context.offer(0);
        context.set(driver.stream_context(stream)?)
    }

    fn cuStreamSynchronize | cuStreamSynchronize_ptsz | cuStreamQuery | cuStreamQuery_ptsz(
        driver, stream: StreamId,
    ) {
        driver.wait_for_stream(stream)
    }

    fn cuStreamWaitEvent | cuStreamWaitEvent_ptsz(
        driver, stream: StreamId, event: EventId, flags: u32,
    ) {
        driver.make_stream_wait(stream, event, switch(flags)?)
    }

    fn cuStreamWriteValue64_v2 | cuStreamWriteValue64_v2_ptsz(
        driver, stream: StreamId, address: u64, value: u64, flags: u32,
    ) {
        if flags != 0 {
            return Err(Error::InvalidValue);
        }
        driver.write_word(stream, address, value)
    }

    fn cuStreamWaitValue64_v2 | cuStreamWaitValue64_v2_ptsz(
        driver, stream: StreamId, address: u64, value: u64, condition: u32,
    ) {
        driver.wait_for_word(stream, address, value, condition)
    }

    // The second version adds a choice of how the driver's thread waits, which changes nothing.
    fn cuLaunchHostFunc | cuLaunchHostFunc_ptsz | cuLaunchHostFunc_v2 | cuLaunchHostFunc_v2_ptsz(
        driver, stream: StreamId, function: HostFunction, data: *mut c_void,
    ) {
        driver.submit(stream, HostNode { function, data }.work()?)
    }

    fn cuStreamAddCallback | cuStreamAddCallback_ptsz(
        driver,
        stream: StreamId,
        function: Option<extern "C" fn(StreamId, u32, *mut c_void)>,
        data: *mut c_void,
        flags: u32,
    ) {
        let (Some(function), 0) = (function, flags) else { return Err(Error::InvalidValue) };
        let status = driver.status_for_callback(stream)?;
        let mut callback = Callback::new(data, move |data| function(stream, status, data));
        callback.runs_after_fault = true;
        driver.submit(stream, Work::Call(callback))
    }

    fn cuEventCreate(driver, event: Out<EventId>, flags: u32) {
        event.checked()?.set(driver.create_event(flags)?)
    }

    fn cuEventDestroy | cuEventDestroy_v2(driver, event: EventId) {
        driver.destroy_event(event)
    }

    fn cuEventRecord | cuEventRecord_ptsz(driver, event: EventId, stream: StreamId) {
        driver.record_event(event, stream, false)
    }

    fn cuEventRecordWithFlags | cuEventRecordWithFlags_ptsz(
        driver, event: EventId, stream: StreamId, flags: u32,
    ) {
        driver.record_event(event, stream, switch(flags)?)
    }

    fn cuEventSynchronize | cuEventQuery(driver, event: EventId) {
        driver.wait_for_event(event)
    }

    fn cuEventElapsedTime | cuEventElapsedTime_v2(
        driver, milliseconds: Out<f32>, start: EventId, end: EventId,
    ) {
        milliseconds.checked()?.set(driver.time_between([start, end])?)
    }

    fn cuStreamBeginCapture_v2 | cuStreamBeginCapture_v2_ptsz(driver, stream: StreamId, mode: u32) {
        driver.begin_capture(stream, capture_mode(mode)?)
    }

    fn cuStreamEndCapture | cuStreamEndCapture_ptsz(driver, stream: StreamId, graph: Out<GraphId>) {
        graph.set(GraphId::NULL)?;
        graph.set(driver.end_capture(stream)?)
    }

    fn cuStreamIsCapturing | cuStreamIsCapturing_ptsz(driver, stream: StreamId, status: Out<u32>) {
        status.set(driver.capture_status(stream)?.0)
    }

    fn cuStreamGetCaptureInfo | cuStreamGetCaptureInfo_ptsz(
        driver, stream: StreamId, status: Out<u32>, id: Out<u64>,
    ) {
        describe_capture(driver, stream, (status, id), None)
    }

    fn cuStreamGetCaptureInfo_v2 | cuStreamGetCaptureInfo_v2_ptsz(
        driver, stream: StreamId, status: Out<u32>, id: Out<u64>, graph: Out<GraphId>,
        dependencies: Out<*const NodeId>, count: Out<usize>,
    ) {
        describe_capture(driver, stream, (status, id), Some((graph, dependencies, count)))
    }

    fn cuStreamGetCaptureInfo_v3 | cuStreamGetCaptureInfo_v3_ptsz(
        driver, stream: StreamId, status: Out<u32>, id: Out<u64>, graph: Out<GraphId>,
        dependencies: Out<*const NodeId>, edge_data: Out<usize>, count: Out<usize>,
    ) {
        if !edge_data.is_null() {
            return Err(report::lacks("data on a graph's edges", "pass null for it"));
        }
        describe_capture(driver, stream, (status, id), Some((graph, dependencies, count)))
    }

    fn cuThreadExchangeStreamCaptureMode(driver, mode: Out<u32>) {
        mode.set(driver.exchange_capture_mode(capture_mode(mode.get()?)?) as u32)
    }
}
