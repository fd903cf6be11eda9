//! Static libraries, declared by hand, in a crate that does not depend on `warpsmith`.

use std::ffi::c_void;

extern "C" {
    pub fn scale(x: *mut f32, n: i32, stream: *mut c_void) -> i32;
    pub fn call(x: *mut i32) -> i32;
}

#[test]
fn both_libraries_link() {
    use std::ptr::null_mut;
    assert_eq!(unsafe { (scale(null_mut(), 1, null_mut()), call(null_mut())) }, (2, 7));
}
