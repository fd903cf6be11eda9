//! The handles of cuBLAS, cuBLASLt and cuRAND. A program such as candle makes them at its start,
//! whether or not it will use them. `lacking_math` refuses all real work.

use super::entry::lock;
use super::pointers::Out;
use crate::driver::{SessionId, Table};
use std::ffi::c_char;
use std::sync::{LazyLock, Mutex};

/// The values of `cublasStatus_t` and `curandStatus_t`.
const BLAS_NO_HANDLE: u32 = 1;
const BLAS_INVALID_VALUE: u32 = 7;
pub const BLAS_NOT_SUPPORTED: u32 = 15;
const RAND_NO_HANDLE: u32 = 101;
/// cuRAND has no status for a missing feature, so this one says that the GPU lacks it.
pub const RAND_ARCH_MISMATCH: u32 = 204;
pub const NVRTC_INTERNAL_ERROR: u32 = 11;

/// What a program has set on a handle, and can read back.
#[derive(Default)]
struct Session {
    stream: usize,
    pointer_mode: u32,
    math_mode: u32,
    atomics_mode: u32,
}

static SESSIONS: LazyLock<Mutex<Table<SessionId, Session>>> = LazyLock::new(Mutex::default);

fn create(handle: Out<SessionId>, on_null: u32) -> u32 {
    let made = handle.checked().and_then(|_| handle.set(lock(&SESSIONS).add(Session::default())));
    made.map_or(on_null, |()| 0)
}

fn destroy(handle: SessionId, on_unknown: u32) -> u32 {
    lock(&SESSIONS).remove(handle).map_or(on_unknown, |_| 0)
}

/// Defines functions that only check their handle, since the setting would matter only to work.
macro_rules! ignored_settings {
    ($on_unknown:ident: $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(handle: SessionId) -> u32 {
            if lock(&SESSIONS).has(handle) { 0 } else { $on_unknown }
        }
    )*};
}

ignored_settings!(BLAS_NO_HANDLE: cublasSetWorkspace_v2);
ignored_settings! {
    RAND_NO_HANDLE: curandSetStream curandSetPseudoRandomGeneratorSeed curandSetGeneratorOffset
    curandSetGeneratorOrdering curandSetQuasiRandomGeneratorDimensions
}

macro_rules! blas_settings {
    ($($set:ident $get:ident $field:ident: $type:ty,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $set(handle: SessionId, value: $type) -> u32 {
            let mut sessions = lock(&SESSIONS);
            let Ok(session) = sessions.get_mut(handle) else { return BLAS_NO_HANDLE };
            session.$field = value;
            0
        }

        #[unsafe(no_mangle)]
        extern "C" fn $get(handle: SessionId, out: Out<$type>) -> u32 {
            let sessions = lock(&SESSIONS);
            let Ok(session) = sessions.get(handle) else { return BLAS_NO_HANDLE };
            out.set(session.$field).map_or(BLAS_INVALID_VALUE, |()| 0)
        }
    )*};
}

blas_settings! {
    cublasSetStream_v2 cublasGetStream_v2 stream: usize,
    cublasSetPointerMode_v2 cublasGetPointerMode_v2 pointer_mode: u32,
    cublasSetMathMode cublasGetMathMode math_mode: u32,
    cublasSetAtomicsMode cublasGetAtomicsMode atomics_mode: u32,
}

macro_rules! handles {
    ($($create:ident $destroy:ident: $on_null:ident $on_unknown:ident,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $create(handle: Out<SessionId>) -> u32 {
            create(handle, $on_null)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $destroy(handle: SessionId) -> u32 {
            destroy(handle, $on_unknown)
        }
    )*};
}

handles! {
    cublasCreate_v2 cublasDestroy_v2: BLAS_INVALID_VALUE BLAS_NO_HANDLE,
    cublasLtCreate cublasLtDestroy: BLAS_INVALID_VALUE BLAS_NO_HANDLE,
    curandCreateGenerator curandDestroyGenerator: RAND_NO_HANDLE RAND_NO_HANDLE,
}

macro_rules! status_texts {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(status: u32) -> *const c_char {
            if status == 0 { c"success" } else { c"refused by warpsmith's emulator" }.as_ptr()
        }
    )*};
}

status_texts! {
    cublasGetStatusName cublasGetStatusString cublasLtGetStatusName cublasLtGetStatusString
    nvrtcGetErrorString
}
