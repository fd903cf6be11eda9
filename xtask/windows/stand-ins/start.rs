//! The entry point of a program. It is apart from `runtime.rs`, since a library has no `main`.
#![no_std]

unsafe extern "C" {
    safe fn run_constructors();
    /// Rust's `main` ignores these arguments on Windows, and asks the system for the command line.
    safe fn main(count: i32, arguments: usize) -> i32;
    safe fn exit(code: i32) -> !;
}

#[unsafe(no_mangle)]
extern "C" fn mainCRTStartup() -> ! {
    run_constructors();
    exit(main(0, 0))
}
