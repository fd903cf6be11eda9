//! A buffer with canaries on both sides.

use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceRepr};

const MARGIN: usize = 256;

pub struct Arena<T> {
    all: CudaSlice<T>,
    before: Vec<T>,
    length: usize,
}

impl<T: DeviceRepr + Copy + PartialEq + std::fmt::Debug> Arena<T> {
    pub fn new(stream: &Arc<CudaStream>, values: &[T], canary: T) -> Self {
        let before = [&[canary; MARGIN], values, &[canary; MARGIN]].concat();
        Self { all: stream.clone_htod(&before).unwrap(), before, length: values.len() }
    }

    /// Makes canaries of all that follows these first elements.
    pub fn shortened(self, length: usize) -> Self {
        Self { length, ..self }
    }

    pub fn view(&self) -> CudaView<'_, T> {
        self.all.slice(MARGIN..MARGIN + self.length)
    }

    pub fn view_mut(&mut self) -> CudaViewMut<'_, T> {
        self.all.slice_mut(MARGIN..MARGIN + self.length)
    }

    /// Its elements. The canaries must be as they were.
    #[track_caller]
    pub fn read(&self) -> Vec<T> {
        self.try_read().expect("a canary has changed")
    }

    /// Its elements, unless a canary has changed.
    pub fn try_read(&self) -> Option<Vec<T>> {
        let (now, end) = (self.all.stream().clone_dtoh(&self.all).unwrap(), MARGIN + self.length);
        let are_canaries_kept =
            now[..MARGIN] == self.before[..MARGIN] && now[end..] == self.before[end..];
        are_canaries_kept.then(|| now[MARGIN..end].to_vec())
    }

    pub fn is_unchanged(&self) -> bool {
        self.all.stream().clone_dtoh(&self.all).unwrap() == self.before
    }
}
