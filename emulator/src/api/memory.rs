//! The entry points that allocate, free and describe memory.

use super::pointers::{In, Out};
use super::structs::{MemoryLocation, PoolProperties, check_device};
use crate::driver::*;

fn give(out: Out<u8>, value: PointerValue) -> Result<()> {
    match value {
        PointerValue::Small(value) => out.cast().set(value),
        PointerValue::Large(value) => out.cast().set(value),
    }
}

/// Checks the `CUdevice` of a hint, where -1 stands for the host.
fn check_processor(device: i32) -> Result<()> {
    if device == -1 { Ok(()) } else { check_device(device) }
}

fn advise(driver: &mut Driver, address: u64, bytes: u64, advice: u32) -> Result<()> {
    driver.current()?;
    if !(1..=6).contains(&advice) {
        return Err(Error::InvalidValue);
    }
    driver.check_managed(address, bytes)
}

entry_points! {
    fn cuMemGetInfo_v2(driver, free: Out<u64>, total: Out<u64>) {
        free.offer(driver.free_memory()?);
        total.offer(Gpu::MEMORY);
        Ok(())
    }

    fn cuMemAlloc_v2(driver, address: Out<u64>, bytes: u64) {
        address.checked()?.set(driver.allocate(bytes)?)
    }

    fn cuMemAllocPitch_v2(
        driver, address: Out<u64>, pitch: Out<u64>, bytes: u64, rows: u64, element: u32,
    ) {
        address.checked().and(pitch.checked())?;
        let allocated = driver.allocate_rows(bytes, rows, element)?;
        address.set(allocated.0)?;
        pitch.set(allocated.1)
    }

    fn cuMemFree_v2(driver, address: u64) {
        driver.free(address)
    }

    fn cuMemGetAddressRange_v2(driver, start: Out<u64>, bytes: Out<u64>, address: u64) {
        let range = driver.range_of(address)?;
        start.offer(range.0);
        bytes.offer(range.1);
        Ok(())
    }

    fn cuMemAllocHost_v2(driver, address: Out<u64>, bytes: u64) {
        address.checked()?.set(driver.allocate_pinned(bytes, 0)?)
    }

    fn cuMemHostAlloc(driver, address: Out<u64>, bytes: u64, flags: u32) {
        address.checked()?.set(driver.allocate_pinned(bytes, flags)?)
    }

    fn cuMemFreeHost(driver, address: u64) {
        driver.free_pinned(address)
    }

    fn cuMemHostRegister | cuMemHostRegister_v2(driver, start: Out<u8>, bytes: u64, flags: u32) {
        // SAFETY: the caller keeps registered memory valid until it is unregistered.
        unsafe { driver.register(start.raw(), bytes, flags) }
    }

    fn cuMemHostUnregister(driver, address: u64) {
        driver.unregister(address)
    }

    fn cuMemHostGetDevicePointer_v2(driver, on_device: Out<u64>, address: u64, flags: u32) {
        driver.host_flags(address)?;
        if flags == 0 { on_device.set(address) } else { Err(Error::InvalidValue) }
    }

    fn cuMemHostGetFlags(driver, flags: Out<u32>, address: u64) {
        flags.set(driver.host_flags(address)?)
    }

    fn cuMemAllocManaged(driver, address: Out<u64>, bytes: u64, flags: u32) {
        address.checked()?.set(driver.allocate_managed(bytes, flags)?)
    }

    fn cuMemAdvise(driver, address: u64, bytes: u64, advice: u32, device: i32) {
        // The advice that memory is mostly read, or no longer so, names no processor.
        if advice > 2 {
            check_processor(device)?;
        }
        advise(driver, address, bytes, advice)
    }

    fn cuMemAdvise_v2(driver, address: u64, bytes: u64, advice: u32, location: MemoryLocation) {
        if advice > 2 {
            location.check()?;
        }
        advise(driver, address, bytes, advice)
    }

    fn cuMemPrefetchAsync | cuMemPrefetchAsync_ptsz(
        driver, address: u64, bytes: u64, device: i32, stream: StreamId,
    ) {
        driver.resolve(stream)?;
        check_processor(device)?;
        driver.check_managed(address, bytes)
    }

    fn cuMemPrefetchAsync_v2 | cuMemPrefetchAsync_v2_ptsz(
        driver, address: u64, bytes: u64, location: MemoryLocation, flags: u32, stream: StreamId,
    ) {
        driver.resolve(stream)?;
        location.check()?;
        if flags == 0 { driver.check_managed(address, bytes) } else { Err(Error::InvalidValue) }
    }

    fn cuStreamAttachMemAsync | cuStreamAttachMemAsync_ptsz(
        driver, stream: StreamId, address: u64, bytes: u64, flags: u32,
    ) {
        driver.resolve(stream)?;
        driver.check_managed(address, bytes)?;
        if matches!(flags, 1 | 2 | 4) { Ok(()) } else { Err(Error::InvalidValue) }
    }

    fn cuPointerGetAttribute(driver, out: Out<u8>, attribute: u32, address: u64) {
        match driver.pointer_attribute(attribute, address)? {
            (value, true) => give(out, value),
            (_, false) => Err(Error::InvalidValue),
        }
    }

    fn cuPointerGetAttributes(
        driver, count: u32, attributes: In<u32>, outs: In<Out<u8>>, address: u64,
    ) {
        for index in 0..count as usize {
            give(outs.at(index)?, driver.pointer_attribute(attributes.at(index)?, address)?.0)?;
        }
        Ok(())
    }

    fn cuMemAllocAsync | cuMemAllocAsync_ptsz(
        driver, address: Out<u64>, bytes: u64, stream: StreamId,
    ) {
        address.checked()?.set(driver.allocate_async(bytes, None, stream)?)
    }

    fn cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz(
        driver, address: Out<u64>, bytes: u64, pool: PoolId, stream: StreamId,
    ) {
        address.checked()?.set(driver.allocate_async(bytes, Some(pool), stream)?)
    }

    fn cuMemFreeAsync | cuMemFreeAsync_ptsz(driver, address: u64, stream: StreamId) {
        driver.free_async(address, stream)
    }

    fn cuDeviceGetDefaultMemPool(driver, pool: Out<PoolId>, device: i32) {
        check_device(device)?;
        pool.set(driver.default_pool())
    }

    fn cuDeviceGetMemPool(driver, pool: Out<PoolId>, device: i32) {
        check_device(device)?;
        pool.set(driver.current_pool())
    }

    fn cuDeviceSetMemPool(driver, device: i32, pool: PoolId) {
        check_device(device)?;
        driver.set_current_pool(pool)
    }

    fn cuMemPoolCreate(driver, pool: Out<PoolId>, properties: In<PoolProperties>) {
        pool.checked()?.set(driver.create_pool(properties.get()?.checked()?.limit))
    }

    fn cuMemPoolDestroy(driver, pool: PoolId) {
        driver.destroy_pool(pool)
    }

    // Neither a pool nor a graph keeps memory that is not in use, so there is none to trim.
    fn cuMemPoolTrimTo(driver, pool: PoolId, _bytes: u64) {
        driver.check_pool(pool)
    }

    fn cuDeviceGraphMemTrim(_, device: i32) {
        check_device(device)
    }

    fn cuMemPoolGetAttribute(driver, pool: PoolId, attribute: u32, out: Out<u64>) {
        let value = driver.pool_attribute(pool, attribute)?;
        let is_switch = Driver::is_pool_switch(attribute);
        if is_switch { out.cast().set(value as u32) } else { out.set(value) }
    }

    fn cuMemPoolSetAttribute(driver, pool: PoolId, attribute: u32, value: In<u64>) {
        let is_switch = Driver::is_pool_switch(attribute);
        let value = if is_switch { value.cast::<u32>().get()?.into() } else { value.get()? };
        driver.set_pool_attribute(pool, attribute, value)
    }
}
