//! Turns a function of one thread's registers into a loop over a warp.

use super::opcode::{Type, mask};
use crate::operation::{Compute, Lanes, WARP};
use std::array;

/// The most sources, and the most results, that an instruction has.
pub const MAX_OPERANDS: usize = 6;

/// Computes a thread's only result from its `N` sources.
pub trait Scalar<const N: usize>: Fn([u64; N]) -> u64 + Send + Sync + 'static {}

impl<const N: usize, F: Fn([u64; N]) -> u64 + Send + Sync + 'static> Scalar<N> for F {}

#[inline(always)]
fn run<const N: usize>(scalar: &impl Scalar<N>, sources: &[&Lanes], result: &mut Lanes) {
    let sources: [&Lanes; N] = array::from_fn(|index| sources[index]);
    for (lane, result) in result.iter_mut().enumerate() {
        // The compiler does not always inline `array::map`, and then the loop is not vectorized.
        let mut operands = [0; N];
        for index in 0..N {
            operands[index] = sources[index][lane];
        }
        *result = scalar(operands);
    }
}

pub fn each<const N: usize>(scalar: impl Scalar<N>) -> Compute {
    Box::new(move |sources, results| run(&scalar, sources, &mut results[0]))
}

/// Whether `mul_add` is one instruction inside [`fast`], and not a call of the host's C library.
pub fn has_fused_multiply_add() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// Like [`each`], for the commonest instructions. The loop is compiled a second time for AVX2,
/// because the vectors that every x86-64 has cannot compare or shift 64-bit lanes.
pub fn fast<const N: usize>(scalar: impl Scalar<N>) -> Compute {
    #[cfg(target_arch = "x86_64")]
    if has_fused_multiply_add() {
        #[target_feature(enable = "avx2,fma")]
        fn wide<const N: usize>(scalar: &impl Scalar<N>, sources: &[&Lanes], result: &mut Lanes) {
            run(scalar, sources, result);
        }
        // SAFETY: The processor has both features, as was checked above.
        return Box::new(move |sources, results| unsafe {
            wide(&scalar, sources, &mut results[0])
        });
    }
    each(scalar)
}

/// Applies a function to each element of a type that may be a pair. The function gets its sources
/// without the bits above the element.
pub fn elementwise<const N: usize>(of: Type, scalar: impl Scalar<N>) -> Compute {
    let (elements, bits) = (of.elements(), of.element_bits());
    each(move |sources: [u64; N]| {
        let mut result = 0;
        for shift in (0..elements).map(|element| element * bits) {
            result |=
                (scalar(sources.map(|source| source >> shift & mask(bits))) & mask(bits)) << shift;
        }
        result
    })
}

/// For instructions with several results, or a varying number of sources.
pub fn several(scalar: impl Fn(&[u64], &mut [u64]) + Send + Sync + 'static) -> Compute {
    Box::new(move |sources, results| {
        for lane in 0..WARP {
            let (mut inputs, mut outputs) = ([0; MAX_OPERANDS], [0; MAX_OPERANDS]);
            for (input, source) in inputs.iter_mut().zip(sources) {
                *input = source[lane];
            }
            scalar(&inputs, &mut outputs);
            for (result, output) in results.iter_mut().zip(outputs) {
                result[lane] = output;
            }
        }
    })
}
