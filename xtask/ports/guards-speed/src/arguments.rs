//! Turns a case's arguments into a list for `launch!`, with the types that its kernel declares.

use crate::cases::{Argument, Case};
use crate::dfdx;
use crate::llama::{ggml_operations, ggml_products};
use warpsmith::cudarc::driver::{CudaSlice, DeviceRepr};
use warpsmith::float::{F8E4M3, bf16, f16};
use warpsmith::vector::Uint3;
use warpsmith::{Arguments, DynArg, Kernel, Null};

/// `buffers` has the memory of each of the case's buffers, in their order.
pub fn list<'a>(kernel: Kernel, case: &Case, buffers: &'a mut [CudaSlice<u8>]) -> Arguments<'a> {
    let parameters = kernel.signature().rsplit_once('(').unwrap().1.trim_end_matches(')');
    let (mut list, mut buffers) = (Arguments::new(), buffers.iter_mut());
    for (parameter, argument) in parameters.split(", ").zip(&case.arguments) {
        let declared = parameter.trim_start_matches("const ");
        let of = declared.rsplit_once(' ').map_or(declared, |(of, _name)| of).trim_end_matches('*');
        match argument {
            Argument::Null => list.push(Null),
            Argument::Number(number) => list.push(value(of, *number)),
            Argument::Struct(words) => push_struct(&mut list, of, words),
            Argument::Buffer(..) => list.push(buffer(of, buffers.next().unwrap())),
        };
    }
    list
}

fn value(of: &str, number: f64) -> DynArg<'static> {
    match of {
        "bool" => DynArg::value(number != 0.0),
        "float" => DynArg::value(number as f32),
        "double" => DynArg::value(number),
        "int" | "int32_t" => DynArg::value(number as i32),
        "unsigned int" | "uint32_t" => DynArg::value(number as u32),
        "long" | "int64_t" => DynArg::value(number as i64),
        "unsigned long" | "size_t" => DynArg::value(number as u64),
        other => panic!("no Rust type is known for {other}"),
    }
}

fn buffer<'a>(of: &str, bytes: &'a mut CudaSlice<u8>) -> DynArg<'a> {
    let bytes = DynArg::buffer_mut(bytes);
    match of {
        "float" | "float2" => bytes.of_elements::<f32>(),
        "half" | "__half" => bytes.of_elements::<f16>(),
        "__nv_bfloat16" => bytes.of_elements::<bf16>(),
        "__nv_fp8_e4m3" => bytes.of_elements::<F8E4M3>(),
        "unsigned short" | "uint16_t" => bytes.of_elements::<u16>(),
        "int" | "int32_t" => bytes.of_elements::<i32>(),
        "unsigned int" | "uint32_t" => bytes.of_elements::<u32>(),
        "long" | "int64_t" => bytes.of_elements::<i64>(),
        "unsigned long" | "size_t" => bytes.of_elements::<u64>(),
        _ => bytes,
    }
}

fn push_struct<'l, 'a>(
    list: &'l mut Arguments<'a>,
    of: &str,
    words: &[u64],
) -> &'l mut Arguments<'a> {
    match of {
        "ReLUKernelOp" => list.push(from_words::<dfdx::relu::ReLUKernelOp>(words)),
        "FastGeLUKernelOp" => list.push(from_words::<dfdx::fast_gelu::FastGeLUKernelOp>(words)),
        "BinaryMulKernalOp" => list.push(from_words::<dfdx::binary_mul::BinaryMulKernalOp>(words)),
        "AdamConfig" => list.push(from_words::<dfdx::adam::AdamConfig>(words)),
        "SgdConfig" => list.push(from_words::<dfdx::sgd::SgdConfig>(words)),
        "RollOp" => list.push(from_words::<dfdx::roll::RollOp>(words)),
        "AttentionReshapeOp" => {
            list.push(from_words::<dfdx::attention_reshape::AttentionReshapeOp>(words))
        }
        "Pool2dOp" => list.push(from_words::<dfdx::pool2d::Pool2dOp>(words)),
        "Conv2DOp" => list.push(from_words::<dfdx::conv2d::Conv2DOp>(words)),
        "Upscale2dOp" => list.push(from_words::<dfdx::upscale2d::Upscale2dOp>(words)),
        "uint3" => list.push(from_words::<Uint3>(words)),
        "soft_max_params" => list.push(from_words::<ggml_operations::soft_max_params>(words)),
        "rope_corr_dims" => list.push(from_words::<ggml_operations::rope_corr_dims>(words)),
        "ggml_cuda_mm_fusion_args_device" => {
            list.push(from_words::<ggml_products::ggml_cuda_mm_fusion_args_device>(words))
        }
        other => panic!("no Rust type is known for {other}"),
    }
}

fn from_words<T: DeviceRepr + warpsmith::AnyBits>(words: &[u64]) -> T {
    let (mut words, length) = (words.to_vec(), size_of::<T>().div_ceil(8));
    assert!(words.len() <= length, "{words:?} is too long for {}", std::any::type_name::<T>());
    words.resize(length, 0);
    // SAFETY: there are enough bytes, and any bits are a valid `T`.
    unsafe { words.as_ptr().cast::<T>().read_unaligned() }
}
