//! The driver's error codes, with the names and texts that a real driver gives them.

use std::ffi::CStr;

pub type Result<T> = std::result::Result<T, Error>;

/// Turns literals into the text of a C string.
macro_rules! c_text {
    ($($part:expr),*) => {
        const {
            match CStr::from_bytes_with_nul(concat!($($part,)* "\0").as_bytes()) {
                Ok(text) => text,
                Err(_) => panic!("the text has a NUL"),
            }
        }
    };
}

macro_rules! errors {
    (
        given { $($code:literal $name:ident $variant:ident $text:literal)* }
        others { $($other_code:literal $other_name:ident)* }
    ) => {
        /// The values of `CUresult` that the emulator fails with.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error {
            $($variant = $code,)*
        }

        /// The name and the text of any `CUresult`. One that the emulator never gives has its name
        /// for a text.
        pub fn describe_status(status: u32) -> Option<(&'static CStr, &'static CStr)> {
            Some(match status {
                0 => (c"CUDA_SUCCESS", c"no error"),
                $($code => (c_text!("CUDA_ERROR_", stringify!($name)), c_text!($text)),)*
                $($other_code => {
                    let name = c_text!("CUDA_ERROR_", stringify!($other_name));
                    (name, name)
                })*
                _ => return None,
            })
        }
    };
}

errors! {
    given {
        1 INVALID_VALUE InvalidValue "invalid argument"
        2 OUT_OF_MEMORY OutOfMemory "out of memory"
        3 NOT_INITIALIZED NotInitialized "initialization error"
        100 NO_DEVICE NoDevice "no CUDA-capable device is detected"
        101 INVALID_DEVICE InvalidDevice "invalid device ordinal"
        200 INVALID_IMAGE InvalidImage "device kernel image is invalid"
        201 INVALID_CONTEXT InvalidContext "invalid device context"
        209 NO_BINARY_FOR_GPU NoBinaryForGpu
            "no kernel image is available for execution on the device"
        215 UNSUPPORTED_LIMIT UnsupportedLimit "limit is not supported on this architecture"
        218 INVALID_PTX InvalidPtx "a PTX JIT compilation failed"
        301 FILE_NOT_FOUND FileNotFound "file not found"
        400 INVALID_HANDLE InvalidHandle "invalid resource handle"
        401 ILLEGAL_STATE IllegalState "the operation cannot be performed in the present state"
        500 NOT_FOUND NotFound "named symbol not found"
        700 ILLEGAL_ADDRESS IllegalAddress "an illegal memory access was encountered"
        701 LAUNCH_OUT_OF_RESOURCES LaunchOutOfResources "too many resources requested for launch"
        702 LAUNCH_TIMEOUT LaunchTimeout "the launch timed out and was terminated"
        709 CONTEXT_IS_DESTROYED ContextIsDestroyed "context is destroyed"
        710 ASSERT Assert "device-side assert triggered"
        712 HOST_MEMORY_ALREADY_REGISTERED HostMemoryAlreadyRegistered
            "part or all of the requested memory range is already mapped"
        713 HOST_MEMORY_NOT_REGISTERED HostMemoryNotRegistered
            "pointer does not correspond to a registered memory region"
        716 MISALIGNED_ADDRESS MisalignedAddress "misaligned address"
        719 LAUNCH_FAILED LaunchFailed "unspecified launch failure"
        720 COOPERATIVE_LAUNCH_TOO_LARGE CooperativeLaunchTooLarge
            "too many blocks in cooperative launch"
        800 NOT_PERMITTED NotPermitted "operation not permitted"
        801 NOT_SUPPORTED NotSupported "operation not supported"
        900 STREAM_CAPTURE_UNSUPPORTED CaptureUnsupported
            "operation not permitted when stream is capturing"
        901 STREAM_CAPTURE_INVALIDATED CaptureInvalidated
            "operation failed due to a previous error during capture"
        902 STREAM_CAPTURE_MERGE CaptureMerge
            "operation would result in a merge of separate capture sequences"
        903 STREAM_CAPTURE_UNMATCHED CaptureUnmatched
            "capture was not ended in the same stream as it began"
        904 STREAM_CAPTURE_UNJOINED CaptureUnjoined "capturing stream has unjoined work"
        905 STREAM_CAPTURE_ISOLATION CaptureIsolation
            "dependency created on uncaptured work in another stream"
        906 STREAM_CAPTURE_IMPLICIT CaptureImplicit
            "operation would make the legacy stream depend on a capturing blocking stream"
        907 CAPTURED_EVENT CapturedEvent
            "operation not permitted on an event last recorded in a capturing stream"
        908 STREAM_CAPTURE_WRONG_THREAD CaptureWrongThread
            "attempt to terminate a thread-local capture sequence from another thread"
        912 INVALID_CLUSTER_SIZE InvalidClusterSize
            "a kernel launch error has occurred due to cluster misconfiguration"
        999 UNKNOWN Unknown "unknown error"
    }
    others {
        4 DEINITIALIZED 5 PROFILER_DISABLED 6 PROFILER_NOT_INITIALIZED 7 PROFILER_ALREADY_STARTED
        8 PROFILER_ALREADY_STOPPED 34 STUB_LIBRARY 36 CALL_REQUIRES_NEWER_DRIVER
        46 DEVICE_UNAVAILABLE 47 MULTICAST_RESOURCE_FULL 102 DEVICE_NOT_LICENSED
        202 CONTEXT_ALREADY_CURRENT 205 MAP_FAILED 206 UNMAP_FAILED 207 ARRAY_IS_MAPPED
        208 ALREADY_MAPPED 210 ALREADY_ACQUIRED 211 NOT_MAPPED 212 NOT_MAPPED_AS_ARRAY
        213 NOT_MAPPED_AS_POINTER 214 ECC_UNCORRECTABLE 216 CONTEXT_ALREADY_IN_USE
        217 PEER_ACCESS_UNSUPPORTED 219 INVALID_GRAPHICS_CONTEXT 220 NVLINK_UNCORRECTABLE
        221 JIT_COMPILER_NOT_FOUND 222 UNSUPPORTED_PTX_VERSION 223 JIT_COMPILATION_DISABLED
        224 UNSUPPORTED_EXEC_AFFINITY 225 UNSUPPORTED_DEVSIDE_SYNC 226 CONTAINED
        227 INSUFFICIENT_LOADER_VERSION 300 INVALID_SOURCE 302 SHARED_OBJECT_SYMBOL_NOT_FOUND
        303 SHARED_OBJECT_INIT_FAILED 304 OPERATING_SYSTEM 402 LOSSY_QUERY 600 NOT_READY
        703 LAUNCH_INCOMPATIBLE_TEXTURING 704 PEER_ACCESS_ALREADY_ENABLED
        705 PEER_ACCESS_NOT_ENABLED 708 PRIMARY_CONTEXT_ACTIVE 711 TOO_MANY_PEERS
        714 HARDWARE_STACK_ERROR 715 ILLEGAL_INSTRUCTION 717 INVALID_ADDRESS_SPACE 718 INVALID_PC
        721 TENSOR_MEMORY_LEAK 802 SYSTEM_NOT_READY 803 SYSTEM_DRIVER_MISMATCH
        804 COMPAT_NOT_SUPPORTED_ON_DEVICE 805 MPS_CONNECTION_FAILED 806 MPS_RPC_FAILURE
        807 MPS_SERVER_NOT_READY 808 MPS_MAX_CLIENTS_REACHED 809 MPS_MAX_CONNECTIONS_REACHED
        810 MPS_CLIENT_TERMINATED 811 CDP_NOT_SUPPORTED 812 CDP_VERSION_MISMATCH 909 TIMEOUT
        910 GRAPH_EXEC_UPDATE_FAILURE 911 EXTERNAL_DEVICE 913 FUNCTION_NOT_LOADED
        914 INVALID_RESOURCE_TYPE 915 INVALID_RESOURCE_CONFIGURATION 916 KEY_ROTATION
        917 STREAM_DETACHED 918 GRAPH_RECAPTURE_FAILURE 919 FABRIC_NOT_READY
    }
}
