//! The system's source of random bytes, which every Rust program imports and Wine 8 lacks.
#![no_std]

#[link(name = "advapi32")]
unsafe extern "system" {
    /// The exported name of `RtlGenRandom`.
    fn SystemFunction036(buffer: *mut u8, length: u32) -> u8;
}

#[unsafe(no_mangle)]
unsafe extern "system" fn ProcessPrng(buffer: *mut u8, length: usize) -> i32 {
    // SAFETY: The caller passes a buffer of `length` bytes, and the cast cannot make that larger.
    unsafe { SystemFunction036(buffer, length as u32) as i32 }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
