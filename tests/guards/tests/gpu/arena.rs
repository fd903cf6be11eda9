//! A device buffer with *canaries* on both sides: known values that change only if a kernel
//! overruns.

use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr};

/// The number of canaries on each side.
const MARGIN: usize = 256;

pub struct Arena<T> {
    all: CudaSlice<T>,
    /// What `all` held at first.
    initial: Vec<T>,
    /// The index in `all` at which the buffer starts.
    start: usize,
    length: usize,
}

impl<T: DeviceRepr + Copy + PartialEq + std::fmt::Debug> Arena<T> {
    pub fn new(stream: &Arc<CudaStream>, values: &[T], canary: T) -> Self {
        let initial = [&[canary; MARGIN], values, &[canary; MARGIN]].concat();
        Self {
            all: stream.clone_htod(&initial).unwrap(),
            initial,
            start: MARGIN,
            length: values.len(),
        }
    }

    /// On the emulator, this makes an allocation that has only the `values`. The emulator then
    /// reports every access outside them, even a read, which no canary shows. A GPU would not, so
    /// there it is the same as [`new`](Self::new).
    pub fn witnessed(stream: &Arc<CudaStream>, values: &[T], canary: T) -> Self {
        if !stream.context().name().unwrap().ends_with("(emulated)") {
            return Self::new(stream, values, canary);
        }
        let all = stream.clone_htod(values).unwrap();
        Self { all, initial: values.to_vec(), start: 0, length: values.len() }
    }

    /// Keeps only the first `length` elements in the buffer, and treats the rest as canaries.
    pub fn shortened(self, length: usize) -> Self {
        Self { length, ..self }
    }

    pub fn view(&self) -> CudaView<'_, T> {
        self.all.slice(self.start..self.start + self.length)
    }

    pub fn view_mut(&mut self) -> CudaViewMut<'_, T> {
        self.all.slice_mut(self.start..self.start + self.length)
    }

    /// Returns the buffer's elements, and panics if a canary has changed.
    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        self.try_read().expect("a canary has changed")
    }

    /// Returns the buffer's elements, or `None` if a canary has changed.
    pub fn try_read(&self) -> Option<Vec<T>> {
        let now = self.all.stream().clone_dtoh(&self.all).unwrap();
        let (start, end) = (self.start, self.start + self.length);
        let are_canaries_kept =
            now[..start] == self.initial[..start] && now[end..] == self.initial[end..];
        are_canaries_kept.then(|| now[start..end].to_vec())
    }

    pub fn is_unchanged(&self) -> bool {
        self.all.stream().clone_dtoh(&self.all).unwrap() == self.initial
    }
}
