//! The parts of the driver's API that cudarc has only from CUDA 12.0 on.
//!
//! cudarc picks its version before this crate is built, and does not tell which. With all these
//! names in one `use`, an older one gives one error, in which rustc shows the remedy's line.

#[rustfmt::skip]
pub(crate) use cudarc::driver::sys::{
    CUkernel, // Not found? cudarc took an nvcc before 12.0 from PATH. Put a newer one first, or set CUDARC_CUDA_VERSION, such as 13000 for 13.0.
    CUlaunchAttribute, CUlaunchAttributeID, CUlaunchAttributeValue, CUlaunchConfig, CUlibrary,
    CUlibraryOption, cuCtxGetId, cuKernelGetAttribute, cuKernelGetFunction, cuKernelSetAttribute,
    cuLaunchKernelEx, cuLibraryGetGlobal, cuLibraryGetKernel, cuLibraryGetManaged,
    cuLibraryLoadData, cuOccupancyMaxActiveClusters,
};
