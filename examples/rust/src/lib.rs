//! An FFT and an AES generator on any GPU, through Tandem's static library.

mod ffi;

use std::ffi::{CStr, CString};
use std::mem::{size_of, size_of_val};
use std::ptr::null_mut;

/// The real and the imaginary part.
pub type Complex = [f32; 2];
pub type Block = [u8; 16];

/// A type with no padding, of which any bytes are a value.
trait Plain {}
impl Plain for Complex {}
impl Plain for Block {}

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

    fn stream(&self) -> ffi::Handle {
        // SAFETY: the device is open, and owns its stream.
        unsafe { ffi::gpu_device_stream(self.0 .0) }
    }

    fn allocate(&self, size: usize) -> Result<Owned, String> {
        // SAFETY: the device is open.
        let allocate = |out| unsafe { ffi::gpu_buffer_alloc(self.0 .0, size, out) };
        Owned::new(allocate, ffi::gpu_buffer_destroy)
    }

    fn upload<T: Plain>(&self, values: &[T]) -> Result<Owned, String> {
        let (source, size) = (values.as_ptr().cast(), size_of_val(values));
        let buffer = self.allocate(size)?;
        // SAFETY: the slice holds `size` bytes, which are copied before the call returns.
        check(unsafe { ffi::gpu_buffer_write(self.stream(), buffer.0, 0, source, size) })?;
        Ok(buffer)
    }

    fn download<T: Plain>(&self, buffer: &Owned, values: &mut [T]) -> Result<(), String> {
        let (size, target) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: the slice holds `size` bytes, and any bytes are a `Plain` value.
        check(unsafe { ffi::gpu_buffer_read(self.stream(), buffer.0, 0, target, size) })
    }

    pub fn fft(&self, signal: &[Complex]) -> Result<Vec<Complex>, String> {
        let params = ffi::FftParams {
            struct_size: size_of::<ffi::FftParams>(),
            rank: 1,
            shape: [signal.len() as i64, 0, 0, 0, 0, 0, 0, 0],
        };
        // SAFETY: the device is open, and the struct outlives the call.
        let create = |out| unsafe { ffi::fft_plan_create(self.0 .0, &params, out) };
        let plan = Owned::new(create, ffi::fft_plan_destroy)?;
        let (input, output) = (self.upload(signal)?, self.allocate(size_of_val(signal))?);
        let buffers = ffi::FftBuffers {
            struct_size: size_of::<ffi::FftBuffers>(),
            input: input.0,
            output: output.0,
        };
        // SAFETY: the handles are live.
        check(unsafe { ffi::fft_execute(self.stream(), plan.0, ffi::FFT_FORWARD, &buffers) })?;
        let mut spectrum = vec![[0.0; 2]; signal.len()];
        self.download(&output, &mut spectrum)?;
        Ok(spectrum)
    }

    /// Replaces each block by its AES-128 encryption XOR itself, under one key or one for each.
    pub fn aes128_mmo(&self, blocks: &mut [Block], keys: &[Block]) -> Result<(), String> {
        let (size, key_size) = (size_of_val(blocks), size_of_val(keys));
        let buffers = [self.upload(blocks)?, self.upload(keys)?];
        let [data, key] =
            [buffers[0].0, buffers[1].0].map(|buffer| ffi::Location { buffer, offset: 0 });
        // SAFETY: the handles are live, and the library checks the sizes against the buffers.
        check(unsafe { ffi::gpu_aes128_mmo(self.stream(), data, data, size, key, key_size) })?;
        self.download(&buffers[0], blocks)
    }

    /// Stretches a seed to one block for each key.
    pub fn stretch(&self, seed: Block, keys: &[Block]) -> Result<Vec<Block>, String> {
        let mut blocks = vec![seed; keys.len()];
        self.aes128_mmo(&mut blocks, keys)?;
        Ok(blocks)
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
    fn aes_gives_the_vectors_of_fips_197() -> Result<(), String> {
        // Appendices C.1 and B: a key, a block and its encryption.
        let vectors: [[u128; 3]; 2] = [
            [
                0x000102030405060708090a0b0c0d0e0f,
                0x00112233445566778899aabbccddeeff,
                0x69c4e0d86a7b0430d8cdb78070b4c55a,
            ],
            [
                0x2b7e151628aed2a6abf7158809cf4f3c,
                0x3243f6a8885a308d313198a2e0370734,
                0x3925841d02dc09fbdc118597196a0b32,
            ],
        ];
        let keys = vectors.map(|[key, ..]| key.to_be_bytes());
        let seeds = vectors.map(|[_, block, _]| block.to_be_bytes());
        let wanted = vectors.map(|[_, block, cipher]| (block ^ cipher).to_be_bytes());
        let device = Device::open("")?;

        let mut blocks = seeds;
        device.aes128_mmo(&mut blocks, &keys)?;
        assert_eq!(blocks, wanted);
        let mut copies = [seeds[0]; 3];
        device.aes128_mmo(&mut copies, &keys[..1])?;
        assert_eq!(copies, [wanted[0]; 3]);
        assert_eq!(device.stretch(seeds[1], &keys)?[1], wanted[1]);
        let refusal = device.aes128_mmo(&mut copies, &keys).unwrap_err();
        assert!(refusal.contains("the key has 32 bytes"));
        Ok(())
    }

    #[test]
    fn an_error_brings_its_message() {
        let message = Device::open("metal").err().unwrap_or_default();
        assert!(message.contains("not a backend"));
    }
}
