//! The entry points of copies and memsets.

use super::pointers::{AnyMemory, In};
use super::structs::{Copy2D, Copy3D};
use crate::driver::{ContextId, Driver, Fill, Pointer, Result, StreamId, Transfer};

fn on_device(to: u64, from: u64, bytes: usize) -> Transfer {
    Transfer::linear(Pointer::known(to), Pointer::known(from), bytes)
}

fn check_peers(driver: &mut Driver, contexts: [ContextId; 2]) -> Result<()> {
    contexts.into_iter().try_for_each(|context| driver.usable(context).map(drop))
}

/// A memset of one row. The type of `value` gives the size of an element.
fn row<T: Into<u32>>(address: u64, value: T, elements: u64) -> Fill {
    let element_bytes = size_of::<T>() as u64;
    Fill { address, pitch: 0, value: value.into(), element_bytes, elements, rows: 1 }
}

entry_points! {
    fn cuMemcpy | cuMemcpy_ptds(driver, to: AnyMemory, from: AnyMemory, bytes: usize) {
        driver.copy(Transfer::linear(to.pointer(), from.pointer(), bytes), None)
    }

    fn cuMemcpyAsync | cuMemcpyAsync_ptsz(
        driver, to: AnyMemory, from: AnyMemory, bytes: usize, stream: StreamId,
    ) {
        driver.copy(Transfer::linear(to.pointer(), from.pointer(), bytes), Some(stream))
    }

    fn cuMemcpyHtoD_v2 | cuMemcpyHtoD_v2_ptds(driver, to: u64, from: AnyMemory, bytes: usize) {
        driver.copy(Transfer::linear(Pointer::known(to), from.pointer(), bytes), None)
    }

    fn cuMemcpyHtoDAsync_v2 | cuMemcpyHtoDAsync_v2_ptsz(
        driver, to: u64, from: AnyMemory, bytes: usize, stream: StreamId,
    ) {
        driver.copy(Transfer::linear(Pointer::known(to), from.pointer(), bytes), Some(stream))
    }

    fn cuMemcpyDtoH_v2 | cuMemcpyDtoH_v2_ptds(driver, to: AnyMemory, from: u64, bytes: usize) {
        driver.copy(Transfer::linear(to.pointer(), Pointer::known(from), bytes), None)
    }

    fn cuMemcpyDtoHAsync_v2 | cuMemcpyDtoHAsync_v2_ptsz(
        driver, to: AnyMemory, from: u64, bytes: usize, stream: StreamId,
    ) {
        driver.copy(Transfer::linear(to.pointer(), Pointer::known(from), bytes), Some(stream))
    }

    fn cuMemcpyDtoD_v2 | cuMemcpyDtoD_v2_ptds(driver, to: u64, from: u64, bytes: usize) {
        driver.copy(on_device(to, from, bytes), None)
    }

    fn cuMemcpyDtoDAsync_v2 | cuMemcpyDtoDAsync_v2_ptsz(
        driver, to: u64, from: u64, bytes: usize, stream: StreamId,
    ) {
        driver.copy(on_device(to, from, bytes), Some(stream))
    }

    fn cuMemcpyPeer | cuMemcpyPeer_ptds(
        driver, to: u64, to_context: ContextId, from: u64, from_context: ContextId, bytes: usize,
    ) {
        check_peers(driver, [to_context, from_context])?;
        driver.copy(on_device(to, from, bytes), None)
    }

    fn cuMemcpyPeerAsync | cuMemcpyPeerAsync_ptsz(
        driver, to: u64, to_context: ContextId, from: u64, from_context: ContextId, bytes: usize,
        stream: StreamId,
    ) {
        check_peers(driver, [to_context, from_context])?;
        driver.copy(on_device(to, from, bytes), Some(stream))
    }

    fn cuMemcpy2D_v2 | cuMemcpy2D_v2_ptds | cuMemcpy2DUnaligned_v2 | cuMemcpy2DUnaligned_v2_ptds(
        driver, copy: In<Copy2D>,
    ) {
        driver.copy(copy.get()?.transfer(driver)?, None)
    }

    fn cuMemcpy2DAsync_v2 | cuMemcpy2DAsync_v2_ptsz(driver, copy: In<Copy2D>, stream: StreamId) {
        driver.copy(copy.get()?.transfer(driver)?, Some(stream))
    }

    fn cuMemcpy3D_v2 | cuMemcpy3D_v2_ptds | cuMemcpy3DPeer | cuMemcpy3DPeer_ptds(
        driver, copy: In<Copy3D>,
    ) {
        driver.copy(copy.get()?.transfer()?, None)
    }

    fn cuMemcpy3DAsync_v2 | cuMemcpy3DAsync_v2_ptsz
        | cuMemcpy3DPeerAsync | cuMemcpy3DPeerAsync_ptsz(
        driver, copy: In<Copy3D>, stream: StreamId,
    ) {
        driver.copy(copy.get()?.transfer()?, Some(stream))
    }

    fn cuMemsetD8_v2 | cuMemsetD8_v2_ptds(driver, to: u64, value: u8, count: u64) {
        driver.set_memory(row(to, value, count), None)
    }

    fn cuMemsetD8Async | cuMemsetD8Async_ptsz(
        driver, to: u64, value: u8, count: u64, stream: StreamId,
    ) {
        driver.set_memory(row(to, value, count), Some(stream))
    }

    fn cuMemsetD16_v2 | cuMemsetD16_v2_ptds(driver, to: u64, value: u16, count: u64) {
        driver.set_memory(row(to, value, count), None)
    }

    fn cuMemsetD16Async | cuMemsetD16Async_ptsz(
        driver, to: u64, value: u16, count: u64, stream: StreamId,
    ) {
        driver.set_memory(row(to, value, count), Some(stream))
    }

    fn cuMemsetD32_v2 | cuMemsetD32_v2_ptds(driver, to: u64, value: u32, count: u64) {
        driver.set_memory(row(to, value, count), None)
    }

    fn cuMemsetD32Async | cuMemsetD32Async_ptsz(
        driver, to: u64, value: u32, count: u64, stream: StreamId,
    ) {
        driver.set_memory(row(to, value, count), Some(stream))
    }

    fn cuMemsetD2D8_v2 | cuMemsetD2D8_v2_ptds(
        driver, to: u64, pitch: u64, value: u8, count: u64, rows: u64,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, None)
    }

    fn cuMemsetD2D8Async | cuMemsetD2D8Async_ptsz(
        driver, to: u64, pitch: u64, value: u8, count: u64, rows: u64, stream: StreamId,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, Some(stream))
    }

    fn cuMemsetD2D16_v2 | cuMemsetD2D16_v2_ptds(
        driver, to: u64, pitch: u64, value: u16, count: u64, rows: u64,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, None)
    }

    fn cuMemsetD2D16Async | cuMemsetD2D16Async_ptsz(
        driver, to: u64, pitch: u64, value: u16, count: u64, rows: u64, stream: StreamId,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, Some(stream))
    }

    fn cuMemsetD2D32_v2 | cuMemsetD2D32_v2_ptds(
        driver, to: u64, pitch: u64, value: u32, count: u64, rows: u64,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, None)
    }

    fn cuMemsetD2D32Async | cuMemsetD2D32Async_ptsz(
        driver, to: u64, pitch: u64, value: u32, count: u64, rows: u64, stream: StreamId,
    ) {
        driver.set_memory(Fill { pitch, rows, ..row(to, value, count) }, Some(stream))
    }
}
