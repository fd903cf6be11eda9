//! What a comparison with a GPU cannot show: damaged maps, and operands on which a GPU faults.

use super::{BYTES, TensorMap, Tiled};

/// A matrix of 100 by 100 `f32`, in boxes of 8 by 4.
const MATRIX: Tiled = Tiled {
    data_type: 7,
    rank: 2,
    address: 0x1000,
    dimensions: [100, 100, 0, 0, 0],
    strides: [400, 0, 0, 0],
    box_dimensions: [8, 4, 0, 0, 0],
    element_strides: [1; 5],
    interleave: 0,
    swizzle: 0,
    l2_promotion: 0,
    out_of_bounds_fill: 0,
};

fn map(description: Tiled) -> TensorMap {
    TensorMap::from_bytes(&TensorMap::encode_tiled(description).unwrap()).unwrap()
}

#[test]
fn a_new_address_moves_the_runs_unless_it_is_misaligned() {
    let mut bytes = TensorMap::encode_tiled(MATRIX).unwrap();
    TensorMap::replace_address(&mut bytes, 0x8000).unwrap();
    assert!(TensorMap::replace_address(&mut bytes, 0x9008).unwrap_err().contains("aligned"));
    let runs = TensorMap::from_bytes(&bytes).unwrap().runs(&[4, 1], 0).unwrap();
    assert_eq!(runs[0].global, Some(0x8000 + 416));
    assert!(TensorMap::replace_address(&mut [0; BYTES], 0x8000).is_err());
}

#[test]
fn operands_on_which_the_gpu_faults_are_errors() {
    let map = map(MATRIX);
    assert!(map.runs(&[0], 0).unwrap_err().contains("rank 2"));
    assert!(map.runs(&[0, 0], 64).unwrap_err().contains("aligned to 128 bytes"));
    assert!(map.runs(&[1, 0], 0).unwrap_err().contains("multiple of 16 bytes"));
    assert!(map.runs_of_store(&[0, -1], 0).unwrap_err().contains("negative"));
    assert!(map.reduction("min").unwrap_err().contains("f32"));
}

#[test]
fn what_the_emulator_lacks_is_named() {
    let error = TensorMap::encode_tiled(Tiled { interleave: 1, ..MATRIX }).unwrap_err();
    assert_eq!(error, "the emulator lacks interleaved tensor maps");
}

#[test]
fn a_box_that_no_block_could_hold_is_an_error() {
    // The driver counts this box as empty, since it rounds its last size down.
    let huge = map(Tiled {
        rank: 5,
        dimensions: [256; 5],
        box_dimensions: [256, 256, 256, 256, 1],
        element_strides: [1, 1, 1, 1, 2],
        ..MATRIX
    });
    assert!(huge.runs(&[0; 5], 0).unwrap_err().contains("no block"));
}

#[test]
fn a_damaged_map_is_refused_or_keeps_to_its_box() {
    let (whole, mut random) =
        (TensorMap::encode_tiled(MATRIX).unwrap(), fastrand::Rng::with_seed(1));
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = whole;
        bytes[random.usize(..BYTES)] = random.u8(..);
        let Some(map) = TensorMap::from_bytes(&bytes) else {
            refused += 1;
            continue;
        };
        let runs = map.runs(&[random.i32(..) & !15, random.i32(..)], 0).unwrap_or_default();
        assert!(runs.iter().all(|run| run.shared < 1 << 18 && (1..=16).contains(&run.bytes)));
    }
    assert!(refused > 0);
}
