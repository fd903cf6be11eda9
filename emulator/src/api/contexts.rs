//! The entry points of contexts.

use super::pointers::{In, Out};
use super::structs::{check_cache_config, check_device};
use crate::driver::report::{self, USE_A_GPU};
use crate::driver::{ContextId, Driver, Result};

/// `CUctxCreateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Creation {
    affinities: usize,
    affinity_count: i32,
    graphics: usize,
}

fn create(driver: &mut Driver, is_plain: bool, flags: u32, device: i32) -> Result<ContextId> {
    check_device(device)?;
    if !is_plain {
        return Err(report::lacks("contexts with an affinity, or for graphics", USE_A_GPU));
    }
    driver.create_context(flags)
}

entry_points! {
    fn cuDevicePrimaryCtxRetain(driver, context: Out<ContextId>, device: i32) {
        check_device(device)?;
        context.checked()?.set(driver.retain_primary()?)
    }

    fn cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(driver, device: i32) {
        check_device(device)?;
        driver.release_primary()
    }

    fn cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(driver, device: i32) {
        check_device(device)?;
        driver.reset_primary()
    }

    fn cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2(driver, device: i32, flags: u32) {
        check_device(device)?;
        driver.set_primary_flags(flags)
    }

    fn cuDevicePrimaryCtxGetState(driver, device: i32, flags: Out<u32>, active: Out<i32>) {
        check_device(device)?;
        let (own_flags, is_active) = driver.primary_state();
        flags.set(own_flags)?;
        active.set(is_active.into())
    }

    fn cuCtxCreate_v2(driver, context: Out<ContextId>, flags: u32, device: i32) {
        context.checked()?.set(create(driver, true, flags, device)?)
    }

    fn cuCtxCreate_v3(
        driver, context: Out<ContextId>, _affinities: usize, count: i32, flags: u32, device: i32,
    ) {
        context.checked()?.set(create(driver, count == 0, flags, device)?)
    }

    fn cuCtxCreate_v4(driver, context: Out<ContextId>, how: In<Creation>, flags: u32, device: i32) {
        let is_plain = how.is_null() || how.get()?.affinity_count == 0 && how.get()?.graphics == 0;
        context.checked()?.set(create(driver, is_plain, flags, device)?)
    }

    fn cuCtxDestroy | cuCtxDestroy_v2(driver, context: ContextId) {
        driver.destroy_context(context)
    }

    fn cuCtxPushCurrent | cuCtxPushCurrent_v2(driver, context: ContextId) {
        driver.push_context(context)
    }

    fn cuCtxPopCurrent | cuCtxPopCurrent_v2(driver, context: Out<ContextId>) {
        driver.pop_context().map(|popped| context.offer(popped))
    }

    fn cuCtxSetCurrent(driver, context: ContextId) {
        driver.set_current(context)
    }

    fn cuCtxGetCurrent(driver, context: Out<ContextId>) {
        context.set(driver.top_context())
    }

    fn cuCtxGetDevice(driver, device: Out<i32>) {
        driver.existing(ContextId::NULL)?;
        device.set(0)
    }

    fn cuCtxGetDevice_v2(driver, device: Out<i32>, context: ContextId) {
        driver.existing(context)?;
        device.set(0)
    }

    fn cuCtxGetId(driver, context: ContextId, id: Out<u64>) {
        id.set(driver.context_id(context)?)
    }

    fn cuCtxGetApiVersion(driver, context: ContextId, version: Out<u32>) {
        driver.existing(context)?;
        // Contexts have not changed since CUDA 3.2.
        version.set(3020)
    }

    fn cuCtxGetFlags(driver, flags: Out<u32>) {
        flags.set(driver.context_flags()?)
    }

    fn cuCtxSetFlags(driver, flags: u32) {
        driver.set_context_flags(flags)
    }

    fn cuCtxSynchronize(driver) {
        driver.wait_for_context(ContextId::NULL)
    }

    fn cuCtxSynchronize_v2(driver, context: ContextId) {
        driver.wait_for_context(context)
    }

    fn cuCtxGetLimit(driver, value: Out<usize>, limit: u32) {
        value.set(driver.limit(limit)?)
    }

    fn cuCtxSetLimit(driver, limit: u32, value: usize) {
        driver.set_limit(limit, value)
    }

    fn cuCtxGetCacheConfig(driver, config: Out<u32>) {
        config.set(*driver.cache_config()?)
    }

    fn cuCtxSetCacheConfig(driver, config: u32) {
        check_cache_config(config)?;
        *driver.cache_config()? = config;
        Ok(())
    }

    fn cuCtxGetStreamPriorityRange(driver, least: Out<i32>, most: Out<i32>) {
        driver.current()?;
        least.offer(Driver::PRIORITIES[0]);
        most.offer(Driver::PRIORITIES[1]);
        Ok(())
    }
}
