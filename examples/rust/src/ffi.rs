//! The few declarations that this crate needs from Tandem's headers.
//!
//! A struct may stop after any field: `struct_size` tells the library how much of it there is, and
//! the rest takes its defaults.

use std::os::raw::{c_char, c_int, c_void};

pub type Handle = *mut c_void;
pub type Status = c_int;

pub const FFT_FORWARD: c_int = 1;

#[repr(C)]
pub struct FftParams {
    pub struct_size: usize,
    pub rank: c_int,
    pub shape: [i64; 8],
}

#[repr(C)]
pub struct FftBuffers {
    pub struct_size: usize,
    pub input: Handle,
    pub output: Handle,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location {
    pub buffer: Handle,
    pub offset: usize,
}

extern "C" {
    pub fn gpu_last_error() -> *const c_char;
    pub fn gpu_device_open(selector: *const c_char, out: *mut Handle) -> Status;
    pub fn gpu_device_close(device: Handle);
    pub fn gpu_device_stream(device: Handle) -> Handle;
    pub fn gpu_buffer_alloc(device: Handle, size: usize, out: *mut Handle) -> Status;
    pub fn gpu_buffer_destroy(buffer: Handle);
    pub fn gpu_buffer_write(
        stream: Handle,
        buffer: Handle,
        offset: usize,
        source: *const c_void,
        size: usize,
    ) -> Status;
    pub fn gpu_buffer_read(
        stream: Handle,
        buffer: Handle,
        offset: usize,
        target: *mut c_void,
        size: usize,
    ) -> Status;
    pub fn gpu_aes128_mmo(
        stream: Handle,
        out: Location,
        data: Location,
        size: usize,
        key: Location,
        key_size: usize,
    ) -> Status;
    pub fn fft_plan_create(device: Handle, params: *const FftParams, out: *mut Handle) -> Status;
    pub fn fft_plan_destroy(plan: Handle);
    pub fn fft_execute(
        stream: Handle,
        plan: Handle,
        direction: c_int,
        buffers: *const FftBuffers,
    ) -> Status;
}
