//! The part of MSVC's C runtime that is linked into every program and library, as far as Rust's
//! standard library needs it. The rest of the runtime is in Wine's DLLs.
#![no_std]

// The linker sorts sections by the letters after `$`, so each pair of labels below encloses what
// other objects put between them. `_tls_used` is the directory of thread-local storage:
// https://learn.microsoft.com/en-us/windows/win32/debug/pe-format#the-tls-section
core::arch::global_asm!(
    r#"
    .section .tls, "dw"
    .p2align 6
tls_start: .byte 0
    .section .tls$ZZZ, "dw"
tls_end: .byte 0
    .section .CRT$XLA, "dr"
    .p2align 3
tls_callbacks: .quad 0
    .section .CRT$XLZ, "dr"
    .p2align 3
    .quad 0
    .section .CRT$XCA, "dr"
    .p2align 3
constructors_start: .quad 0
    .section .CRT$XCZ, "dr"
    .p2align 3
constructors_end: .quad 0

    .section .rdata, "dr"
    .p2align 3
    .globl _tls_used
_tls_used: .quad tls_start, tls_end, _tls_index, tls_callbacks + 8, 0
    // A panic is a C++ exception, whose type refers to this table but never calls through it.
    .globl "??_7type_info@@6B@"
"??_7type_info@@6B@": .quad 0

    .data
    .globl _tls_index, _fltused
_tls_index: .long 0
_fltused: .long 0

    .text
    .globl run_constructors
run_constructors:
    lea rcx, [rip + constructors_start]
    lea rdx, [rip + constructors_end]
    jmp _initterm
    .globl atexit
atexit:
    jmp _crt_atexit

    // The emulator calls `snprintf`, which MSVC's headers define by way of this export. Its
    // arguments are options (2 for standard behavior), the first three, a locale and a `va_list`.
    .globl snprintf
snprintf:
    mov [rsp + 32], r9
    sub rsp, 56
    lea rax, [rsp + 88]
    mov [rsp + 40], rax
    mov qword ptr [rsp + 32], 0
    mov r9, r8
    mov r8, rdx
    mov rdx, rcx
    mov ecx, 2
    call __stdio_common_vsprintf
    add rsp, 56
    ret
    "#
);

const DLL_PROCESS_ATTACH: u32 = 1;

unsafe extern "C" {
    safe fn run_constructors();
}

#[unsafe(no_mangle)]
extern "system" fn _DllMainCRTStartup(_module: usize, reason: u32, _reserved: usize) -> i32 {
    if reason == DLL_PROCESS_ATTACH {
        run_constructors();
    }
    1
}
