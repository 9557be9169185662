//! An FFT on any GPU, through Tandem's static library.

mod ffi;

use std::ffi::{CStr, CString};
use std::mem::{size_of, size_of_val};
use std::ptr::null_mut;

/// The real and the imaginary part.
pub type Complex = [f32; 2];

fn check(status: ffi::Status) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: the message is this thread's own, and lasts until its next call.
    Err(unsafe { CStr::from_ptr(ffi::gpu_last_error()) }
        .to_string_lossy()
        .into_owned())
}

/// A handle, and the function that destroys it. Tandem allows that in any order.
struct Owned(ffi::Handle, unsafe extern "C" fn(ffi::Handle));

impl Owned {
    fn new(
        create: impl FnOnce(*mut ffi::Handle) -> ffi::Status,
        destroy: unsafe extern "C" fn(ffi::Handle),
    ) -> Result<Self, String> {
        let mut handle = null_mut();
        check(create(&mut handle))?;
        Ok(Self(handle, destroy))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: nothing else has the handle.
        unsafe { (self.1)(self.0) }
    }
}

pub struct Device(Owned);

impl Device {
    /// Takes a selector such as "cuda" or "vulkan"; "" is $TANDEM_DEVICE, else the best device.
    pub fn open(selector: &str) -> Result<Self, String> {
        let selector = CString::new(selector).map_err(|error| error.to_string())?;
        // SAFETY: both pointers are valid for the call.
        let open = |out| unsafe { ffi::gpu_device_open(selector.as_ptr(), out) };
        Owned::new(open, ffi::gpu_device_close).map(Self)
    }

    pub fn fft(&self, signal: &[Complex]) -> Result<Vec<Complex>, String> {
        let (device, size) = (self.0 .0, size_of_val(signal));
        let params = ffi::FftParams {
            struct_size: size_of::<ffi::FftParams>(),
            rank: 1,
            shape: [signal.len() as i64, 0, 0, 0, 0, 0, 0, 0],
        };
        let mut spectrum = vec![[0.0; 2]; signal.len()];
        // SAFETY: the handles are live, and both slices hold `size` bytes.
        unsafe {
            let plan = Owned::new(
                |out| ffi::fft_plan_create(device, &params, out),
                ffi::fft_plan_destroy,
            )?;
            let allocate = || {
                Owned::new(
                    |out| ffi::gpu_buffer_alloc(device, size, out),
                    ffi::gpu_buffer_destroy,
                )
            };
            let (input, output) = (allocate()?, allocate()?);
            let buffers = ffi::FftBuffers {
                struct_size: size_of::<ffi::FftBuffers>(),
                input: input.0,
                output: output.0,
            };
            let stream = ffi::gpu_device_stream(device);
            check(ffi::gpu_buffer_write(
                stream,
                input.0,
                0,
                signal.as_ptr().cast(),
                size,
            ))?;
            check(ffi::fft_execute(stream, plan.0, ffi::FFT_FORWARD, &buffers))?;
            check(ffi::gpu_buffer_read(
                stream,
                output.0,
                0,
                spectrum.as_mut_ptr().cast(),
                size,
            ))?;
        }
        Ok(spectrum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f32::consts::TAU;

    #[test]
    fn a_tone_falls_into_its_bin() -> Result<(), String> {
        let angles = (0..60).map(|n| TAU * (7 * n % 60) as f32 / 60.0);
        let tone: Vec<Complex> = angles.map(|angle| [angle.cos(), angle.sin()]).collect();
        let spectrum = Device::open("")?.fft(&tone)?;
        assert_eq!(spectrum.len(), 60);
        for (bin, [real, imag]) in spectrum.into_iter().enumerate() {
            let wanted = if bin == 7 { 60.0 } else { 0.0 };
            assert!(
                (real - wanted).hypot(imag) < 1e-4,
                "bin {bin} holds {real} + {imag}i"
            );
        }
        Ok(())
    }

    #[test]
    fn an_error_brings_its_message() {
        let message = Device::open("metal").err().unwrap_or_default();
        assert!(message.contains("not a backend"));
    }
}
