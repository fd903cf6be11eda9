//! The entry points of launches, occupancy and tensor maps.

use super::pointers::{In, KernelArguments, Out};
use super::structs::LaunchConfig;
use crate::driver::*;
use crate::tensor_map::{BYTES, TensorMap, Tiled};
use warpsmith_arch::Feature;

/// Gives a block's dynamic shared memory from its number of threads.
type SharedFor = Option<extern "C" fn(i32) -> usize>;

fn suggest(
    driver: &mut Driver,
    (blocks, threads): (Out<u32>, Out<u32>),
    function: FunctionId,
    (shared_for, shared): (SharedFor, usize),
    limit: i32,
) -> Result<()> {
    let shared_for = |threads: u32| shared_for.map_or(shared, |call| call(threads.cast_signed()));
    let suggested = driver.suggested_launch(function, &shared_for, limit)?;
    blocks.set(suggested.0)?;
    threads.set(suggested.1)
}

/// Checks `CUoccupancy_flags`, whose one bit concerns only the caches of Maxwell GPUs.
fn check_flags(flags: u32) -> Result<()> {
    if flags < 2 { Ok(()) } else { Err(Error::InvalidValue) }
}

fn check_map(driver: &mut Driver, map: Out<[u8; BYTES]>) -> Result<()> {
    driver.current()?;
    if !driver.gpu.limits.capability.supports(Feature::TensorMemoryAccelerator) {
        return Err(Error::NotSupported);
    }
    if map.checked()?.is_aligned_to(64) { Ok(()) } else { Err(Error::InvalidValue) }
}

/// Reads an array of `length` values into a longer one.
fn padded<T: Copy + Default, const N: usize>(values: In<T>, length: usize) -> Result<[T; N]> {
    let mut array = [T::default(); N];
    array.get_mut(..length).ok_or(Error::InvalidValue)?.copy_from_slice(&values.list(length)?);
    Ok(array)
}

entry_points! {
    fn cuLaunchKernel | cuLaunchKernel_ptsz(
        driver, function: FunctionId, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        dynamic_shared: u32, stream: StreamId, separate: In<In<u8>>, extra: In<usize>,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [x, y, z]);
        let shapes = Shapes { grid, block, dynamic_shared, ..Shapes::default() };
        let arguments = KernelArguments { separate, extra };
        driver.launch(function, shapes, &|parameters| arguments.copy(parameters), stream)
    }

    fn cuLaunchCooperativeKernel | cuLaunchCooperativeKernel_ptsz(
        driver, function: FunctionId, grid_x: u32, grid_y: u32, grid_z: u32, x: u32, y: u32, z: u32,
        dynamic_shared: u32, stream: StreamId, separate: In<In<u8>>,
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [x, y, z]);
        let shapes = Shapes { grid, block, dynamic_shared, cluster: None, is_cooperative: true };
        let arguments = KernelArguments { separate, extra: In::NULL };
        driver.launch(function, shapes, &|parameters| arguments.copy(parameters), stream)
    }

    fn cuLaunchKernelEx | cuLaunchKernelEx_ptsz(
        driver, config: In<LaunchConfig>, function: FunctionId,
        separate: In<In<u8>>, extra: In<usize>,
    ) {
        let (config, arguments) = (config.get()?, KernelArguments { separate, extra });
        let (shapes, events) = config.read()?;
        driver.launch(function, shapes, &|parameters| arguments.copy(parameters), config.stream)?;
        events.into_iter().try_for_each(|event| driver.record_event(event, config.stream, false))
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        driver, blocks: Out<u32>, function: FunctionId, threads: i32, shared: usize,
    ) {
        blocks.set(driver.active_blocks(function, threads, shared)?)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        driver, blocks: Out<u32>, function: FunctionId, threads: i32, shared: usize, flags: u32,
    ) {
        check_flags(flags)?;
        blocks.set(driver.active_blocks(function, threads, shared)?)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        driver, blocks: Out<u32>, threads: Out<u32>, function: FunctionId, shared_for: SharedFor,
        shared: usize, limit: i32,
    ) {
        suggest(driver, (blocks, threads), function, (shared_for, shared), limit)
    }

    fn cuOccupancyMaxPotentialBlockSizeWithFlags(
        driver, blocks: Out<u32>, threads: Out<u32>, function: FunctionId, shared_for: SharedFor,
        shared: usize, limit: i32, flags: u32,
    ) {
        check_flags(flags)?;
        suggest(driver, (blocks, threads), function, (shared_for, shared), limit)
    }

    fn cuOccupancyAvailableDynamicSMemPerBlock(
        driver, bytes: Out<u64>, function: FunctionId, blocks: i32, threads: i32,
    ) {
        bytes.set(driver.available_shared(function, blocks, threads)?.into())
    }

    fn cuOccupancyMaxActiveClusters(
        driver, clusters: Out<u32>, function: FunctionId, config: In<LaunchConfig>,
    ) {
        clusters.set(driver.cluster_occupancy(function, config.get()?.read()?.0)?.0)
    }

    fn cuOccupancyMaxPotentialClusterSize(
        driver, blocks: Out<u32>, function: FunctionId, config: In<LaunchConfig>,
    ) {
        blocks.set(driver.cluster_occupancy(function, config.get()?.read()?.0)?.1)
    }

    fn cuTensorMapEncodeTiled(
        driver, map: Out<[u8; BYTES]>, data_type: u32, rank: u32, address: u64,
        dimensions: In<u64>, strides: In<u64>, box_dimensions: In<u32>, element_strides: In<u32>,
        interleave: u32, swizzle: u32, l2_promotion: u32, out_of_bounds_fill: u32,
    ) {
        check_map(driver, map)?;
        let length = rank as usize;
        let tiled = Tiled {
            data_type,
            rank,
            address,
            dimensions: padded(dimensions, length)?,
            strides: padded(strides, length.saturating_sub(1))?,
            box_dimensions: padded(box_dimensions, length)?,
            element_strides: padded(element_strides, length)?,
            interleave,
            swizzle,
            l2_promotion,
            out_of_bounds_fill,
        };
        if let Some(what) = tiled.lacks() {
            return Err(report::lacks(what, report::USE_A_GPU));
        }
        map.set(TensorMap::encode_tiled(tiled).map_err(|_| Error::InvalidValue)?)
    }

    fn cuTensorMapReplaceAddress(driver, map: Out<[u8; BYTES]>, address: u64) {
        check_map(driver, map)?;
        let mut bytes = map.get()?;
        TensorMap::replace_address(&mut bytes, address).map_err(|_| Error::InvalidValue)?;
        map.set(bytes)
    }
}
