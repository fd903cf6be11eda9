//! Starting the driver, its errors' names, and what it says of the device.

use super::entry::{self, Export, guard};
use super::pointers::{Out, Text};
use super::structs::check_device;
use crate::driver::{Error, Gpu, describe_status, report};
use crate::finding::{Finding, Kind};
use std::ffi::{CStr, c_char};
use std::sync::Once;

/// The newest release of CUDA whose functions the library exports.
pub const VERSION: i32 = 13050;

/// The functions that work before `cuInit`.
pub const EARLY_EXPORTS: &[Export] = &[
    ("cuInit", cuInit as _),
    ("cuDriverGetVersion", cuDriverGetVersion as _),
    ("cuGetErrorName", cuGetErrorName as _),
    ("cuGetErrorString", cuGetErrorString as _),
    ("cuGetExportTable", cuGetExportTable as _),
];

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> u32 {
    guard("cuInit", &|| if flags == 0 { entry::initialize() } else { Err(Error::InvalidValue) })
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<i32>) -> u32 {
    guard("cuDriverGetVersion", &|| version.set(VERSION))
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: u32, out: Out<*const c_char>) -> u32 {
    give_text(describe_status(status).map(|(name, _)| name), out)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: u32, out: Out<*const c_char>) -> u32 {
    give_text(describe_status(status).map(|(_, text)| text), out)
}

fn give_text(text: Option<&'static CStr>, out: Out<*const c_char>) -> u32 {
    guard("cuGetErrorString", &|| {
        out.set(text.map_or(std::ptr::null(), CStr::as_ptr))?;
        text.map(drop).ok_or(Error::InvalidValue)
    })
}

/// The CUDA runtime starts by asking for tables of the driver's undocumented functions.
#[unsafe(no_mangle)]
extern "C" fn cuGetExportTable(table: Out<usize>, _id: usize) -> u32 {
    static REPORT: Once = Once::new();
    guard("cuGetExportTable", &|| {
        table.offer(0);
        REPORT.call_once(|| {
            let finding = Finding::new(Kind::Unsupported, "the emulator lacks the CUDA runtime")
                .detail("a static library's kernels, and functions such as cudaMalloc, need it")
                .help("build the kernels as a fat binary, and start them with `launch!`");
            report::of_call(&finding);
        });
        Err(Error::NotSupported)
    })
}

entry_points! {
    fn cuDeviceGetCount(_, count: Out<i32>) {
        count.set(1)
    }

    fn cuDeviceGet(_, device: Out<i32>, ordinal: i32) {
        device.checked()?;
        check_device(ordinal)?;
        device.set(ordinal)
    }

    fn cuDeviceGetName(driver, name: Out<u8>, room: i32, device: i32) {
        check_device(device)?;
        name.set_text(&driver.gpu.name, room.try_into().unwrap_or(0))
    }

    fn cuDeviceGetUuid | cuDeviceGetUuid_v2(_, uuid: Out<[u8; 16]>, device: i32) {
        check_device(device)?;
        uuid.set(Gpu::UUID)
    }

    fn cuDeviceGetPCIBusId(_, id: Out<u8>, room: i32, device: i32) {
        check_device(device)?;
        id.set_text(Gpu::BUS_ID, room.try_into().unwrap_or(0))
    }

    fn cuDeviceGetByPCIBusId(_, device: Out<i32>, id: Text) {
        if id.get()? == Gpu::BUS_ID { device.set(0) } else { Err(Error::InvalidDevice) }
    }

    fn cuDeviceTotalMem_v2(_, bytes: Out<u64>, device: i32) {
        check_device(device)?;
        bytes.set(Gpu::MEMORY)
    }

    fn cuDeviceGetAttribute(driver, value: Out<i32>, attribute: u32, device: i32) {
        check_device(device)?;
        value.set(driver.gpu.attribute(attribute)?)
    }

    fn cuDeviceComputeCapability(driver, major: Out<u32>, minor: Out<u32>, device: i32) {
        check_device(device)?;
        major.set(driver.gpu.limits.capability.major)?;
        minor.set(driver.gpu.limits.capability.minor)
    }

    fn cuDeviceCanAccessPeer(_, can: Out<i32>, device: i32, peer: i32) {
        check_device(device).and(check_device(peer))?;
        can.set(0)
    }

    // With no profiler attached, a real driver does nothing either.
    fn cuProfilerStart | cuProfilerStop(driver) {
        driver.current().map(drop)
    }
}
