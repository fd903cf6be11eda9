//! `cuGetProcAddress`, which finds the version of a function that a release of CUDA declares.

use super::entry::{Export, guard};
use super::pointers::{Out, Text};
use super::{
    contexts, copies, devices, graphs, lacking, launches, memory, modules, streams, textures,
};
use crate::driver::{Error, Result};
use std::ptr::null;

const ALL_EXPORTS: [&[Export]; 12] = [
    &[
        ("cuGetProcAddress", cuGetProcAddress as _),
        ("cuGetProcAddress_v2", cuGetProcAddress_v2 as _),
    ],
    devices::EARLY_EXPORTS,
    devices::EXPORTS,
    contexts::EXPORTS,
    streams::EXPORTS,
    memory::EXPORTS,
    copies::EXPORTS,
    modules::EXPORTS,
    launches::EXPORTS,
    graphs::EXPORTS,
    textures::EXPORTS,
    lacking::EXPORTS,
];

/// The release that brought each later version of a function, from `cudaTypedefs.h`. Those that
/// came before `cuGetProcAddress` itself, and those that the emulator lacks, are left out.
#[rustfmt::skip]
const RELEASES: [(&str, i32); 21] = [
    ("cuCtxCreate_v3", 11040), ("cuCtxCreate_v4", 12050), ("cuCtxGetDevice_v2", 13000),
    ("cuCtxSynchronize_v2", 13000), ("cuDeviceGetUuid_v2", 11040), ("cuEventElapsedTime_v2", 12080),
    ("cuGetProcAddress_v2", 12000), ("cuGraphAddDependencies_v2", 12030),
    ("cuGraphAddKernelNode_v2", 12000), ("cuGraphExecKernelNodeSetParams_v2", 12000),
    ("cuGraphGetEdges_v2", 12030), ("cuGraphKernelNodeSetParams_v2", 12000),
    ("cuGraphNodeGetDependencies_v2", 12030), ("cuLaunchHostFunc_v2", 13010),
    ("cuMemAdvise_v2", 12020), ("cuMemPrefetchAsync_v2", 12020), ("cuStreamBeginCapture_v2", 10010),
    ("cuStreamGetCaptureInfo_v2", 11030), ("cuStreamGetCaptureInfo_v3", 12030),
    ("cuStreamGetCtx_v2", 12050), ("cuGraphInstantiate_v2", 11000),
];

/// `CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM`.
const PER_THREAD: u64 = 2;

fn exported(name: &str) -> Option<*const ()> {
    let mut exports = ALL_EXPORTS.into_iter().flatten();
    exports.find(|(exported, _)| *exported == name).map(|(_, address)| *address)
}

/// `None` if there is no such function. A name with a suffix such as `_v2` has none.
fn find(base: &str, release: i32, flags: u64) -> Result<Option<*const ()>> {
    if release > devices::VERSION || flags > PER_THREAD {
        return Err(Error::InvalidValue);
    }
    if base.contains('_') {
        return Ok(None);
    }
    let streams: &[&str] = if flags == PER_THREAD { &["_ptsz", "_ptds", ""] } else { &[""] };
    for version in ["_v4", "_v3", "_v2", ""] {
        let name = format!("{base}{version}");
        if RELEASES.iter().any(|(newer, since)| *newer == name && release < *since) {
            continue;
        }
        let address = streams.iter().find_map(|stream| exported(&format!("{name}{stream}")));
        if address.is_some() {
            return Ok(address);
        }
    }
    Ok(None)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetProcAddress(name: Text, out: Out<*const ()>, release: i32, flags: u64) -> u32 {
    guard("cuGetProcAddress", &|| {
        out.set(null())?;
        out.set(find(&name.get()?, release, flags)?.ok_or(Error::NotFound)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetProcAddress_v2(
    name: Text,
    out: Out<*const ()>,
    release: i32,
    flags: u64,
    is_missing: Out<u32>,
) -> u32 {
    guard("cuGetProcAddress_v2", &|| {
        let address = find(&name.get()?, release, flags)?;
        is_missing.offer(address.is_none().into());
        out.set(address.unwrap_or(null()))
    })
}
