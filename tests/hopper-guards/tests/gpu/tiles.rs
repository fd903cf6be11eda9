//! Copies through tensor maps.

use crate::arena::Arena;
use crate::{CANARY, assert_faults, each_alone, on_hopper, overrun, rounds};
use fastrand::Rng;
use hopper_guard_tests::kernels::raw::{self, MapsRef};
use warpsmith::cudarc::driver::{CudaView, CudaViewMut};
use warpsmith::{Swizzle, TensorMapRef, launch};

/// A random tensor of `u32` with three axes, and a tile of it.
#[derive(Debug)]
struct Tiling {
    shape: [usize; 3],
    tile: [usize; 3],
    steps: [usize; 3],
    swizzle: Swizzle,
    /// The distance in bytes between a tile's rows in shared memory.
    pitch: usize,
    corner: [i32; 3],
    staged_at: usize,
}

impl Tiling {
    /// No coordinate of the tile's corner is below `lowest`.
    fn new(random: &mut Rng, lowest: i32) -> Self {
        let swizzles = [
            (Swizzle::None, 0),
            (Swizzle::Bytes32, 32),
            (Swizzle::Bytes64, 64),
            (Swizzle::Bytes128, 128),
        ];
        let (swizzle, span) = swizzles[random.usize(..4)];
        let row = 16 * random.usize(1..=if span == 0 { 9 } else { span / 16 });
        let far = [0, 0, 0, i32::MAX - 8][random.usize(..4)];
        Self {
            shape: [4 * random.usize(1..12), random.usize(1..7), random.usize(1..5)],
            tile: [row / 4, random.usize(1..7), random.usize(1..4)],
            steps: [1, random.usize(1..4), random.usize(1..3)],
            swizzle,
            pitch: row.max(span),
            corner: [4 * random.i32(lowest..4), random.i32(lowest..4), far + random.i32(lowest..3)],
            staged_at: 128 * random.usize(..8),
        }
    }

    fn values(&self) -> Vec<u32> {
        (0..self.shape.iter().product::<usize>() as u32).collect()
    }

    fn rows(&self) -> usize {
        self.tile[1].div_ceil(self.steps[1]) * self.tile[2].div_ceil(self.steps[2])
    }

    /// The dynamic shared memory that ends with the tile.
    fn shared(&self) -> usize {
        self.staged_at + self.rows() * self.pitch
    }

    fn reading<'a>(&self, tensor: &'a CudaView<u32>) -> TensorMapRef<'a> {
        let builder = TensorMapRef::tiled(tensor, self.shape, self.tile);
        builder.steps(self.steps).swizzle(self.swizzle).build().unwrap()
    }

    fn writing<'a>(&self, tensor: &'a mut CudaViewMut<u32>) -> TensorMapRef<'a> {
        let builder = TensorMapRef::tiled(tensor, self.shape, self.tile);
        builder.steps(self.steps).swizzle(self.swizzle).build().unwrap()
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_load_gives_the_same_tile_as_without_guards_unless_it_does_not_fit() {
    each_alone(2, &mut |case, stream, random| {
        for round in (0..rounds()).rev() {
            let tiling = Tiling::new(random, -1);
            let tensor = Arena::witnessed(stream, &tiling.values(), CANARY);
            let view = tensor.view();
            let (map, [x, y, z], shared) = (tiling.reading(&view), tiling.corner, tiling.shared());
            let (at, bytes) =
                (tiling.staged_at as i32, (4 * tiling.tile[0] * tiling.rows()) as u32);
            let [mut to, mut expected] =
                [0; 2].map(|_| stream.alloc_zeros::<u32>(shared / 4).unwrap());
            if round == 0 {
                let (at, message) =
                    [(at + 128, "but staged has"), (at + 64, "not aligned to 128 bytes")]
                        [case as usize];
                let launched = launch!(raw::tile_load<<<1, 32, shared, stream>>>(&map, &mut to, x, y, z, at, bytes));
                return assert_faults(stream, launched, message);
            }
            let launched = launch!(raw::tile_load<<<1, 32, shared, stream>>>(&map, &mut to, x, y, z, at, bytes));
            assert_eq!(overrun(stream, launched), None, "{tiling:?}");
            let original = raw::tile_load.unguarded();
            unsafe { launch!(original<<<1, 32, shared, stream>>>(&map, &mut expected, x, y, z, at, bytes)) }.unwrap();
            let loaded = stream.clone_dtoh(&to).unwrap();
            assert_eq!(loaded, stream.clone_dtoh(&expected).unwrap(), "{tiling:?}");
            assert!(!loaded.contains(&CANARY), "{tiling:?}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_store_stays_within_its_tensor_and_needs_its_whole_tile() {
    on_hopper(0, &mut |stream, random| {
        for _ in 0..2 * rounds() {
            let tiling = Tiling::new(random, 0);
            let (at, [x, y, z], adds) = (tiling.staged_at as i32, tiling.corner, random.bool());
            let (missing, map_at) = ([0, 0, 4, 16][random.usize(..4)], 128 * random.i32(0..2));
            let shared = (tiling.shared() - missing).max(4);
            let store = |is_guarded: bool| {
                let mut tensor = Arena::witnessed(stream, &tiling.values(), CANARY);
                let mut view = tensor.view_mut();
                let (mut first, mut second) = (tiling.writing(&mut view), TensorMapRef::default());
                if map_at != 0 {
                    std::mem::swap(&mut first, &mut second);
                }
                let (maps, original) = (MapsRef { first, second }, raw::tile_store.unguarded());
                let launched = match is_guarded {
                    true => {
                        launch!(raw::tile_store<<<1, 1, shared, stream>>>(maps, map_at, x, y, z, at, adds))
                    }
                    false => unsafe {
                        launch!(original<<<1, 1, shared, stream>>>(maps, map_at, x, y, z, at, adds))
                    },
                };
                (overrun(stream, launched).is_some(), tensor.read())
            };
            let expected = if missing == 0 { store(false) } else { (true, tiling.values()) };
            assert_eq!(store(true), expected, "{tiling:?}");
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_map_must_be_a_parameter_that_allows_the_copy() {
    on_hopper(0, &mut |stream, _| {
        let mut tensor = Arena::new(stream, &[7; 64], CANARY);
        let (cube, unknown) = ([4; 3], "used a tensor map that is not one of its");
        let stopped = |first: TensorMapRef, map_at: i32| {
            let maps = MapsRef { first, second: TensorMapRef::default() };
            let launched =
                launch!(raw::tile_store<<<1, 1, 256, stream>>>(maps, map_at, 0, 0, 0, 0, false));
            overrun(stream, launched).unwrap()
        };
        for (map_at, expected) in
            [(-128, unknown), (64, unknown), (256, unknown), (128, "which is null")]
        {
            let mut view = tensor.view_mut();
            let message =
                stopped(TensorMapRef::tiled(&mut view, cube, cube).build().unwrap(), map_at);
            assert!(message.contains(expected), "{message}");
        }
        let mut view = tensor.view_mut();
        let message = stopped(TensorMapRef::tiled(&mut view, [8; 2], [8; 2]).build().unwrap(), 0);
        assert!(message.contains("has another number of axes"), "{message}");
        let message = stopped(TensorMapRef::tiled(&tensor.view(), cube, cube).build().unwrap(), 0);
        assert!(message.contains("which is read-only"), "{message}");
        assert!(tensor.is_unchanged());
    });
}
