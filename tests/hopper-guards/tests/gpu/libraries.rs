//! Barriers, pipelines, clusters and grids as CUDA's libraries make them, textures, and `printf`.

use crate::arena::Arena;
use crate::{assert_faults, each_alone, on_hopper, overrun, rounds};
use hopper_guard_tests::kernels::libraries;
use std::env;
use std::process::Command;
use warpsmith::{Sampling, Surface, Texture, launch};

#[test]
#[ignore = "needs a GPU"]
fn a_barrier_and_a_pipeline_copy_no_more_than_the_buffer_has() {
    each_alone(3, &mut |case, stream, _| {
        let values: Vec<i32> = (0..96).collect();
        let from = stream.clone_htod(&values).unwrap();
        let mut to = stream.alloc_zeros::<i32>(32).unwrap();
        let (length, expected): (usize, Vec<i32>) = match case {
            2 => (96, (0..32).map(|thread| 3 * (63 - thread)).collect()),
            _ => (32, (0..32).rev().collect()),
        };
        for length in [length, length - 1] {
            let from = from.slice(..length);
            let launched = match case {
                2 => launch!(libraries::with_pipeline<<<1, 32, 0, stream>>>(&from, &mut to, 3)),
                _ => {
                    launch!(libraries::with_barrier<<<1, 32, 0, stream>>>(&from, &mut to, 32, case == 0))
                }
            };
            if length % 2 == 1 {
                return assert_faults(stream, launched, &format!("read from[{length}]"));
            }
            assert_eq!(overrun(stream, launched), None);
            assert_eq!(stream.clone_dtoh(&to).unwrap(), expected);
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_histogram_in_a_cluster_has_only_the_bins_of_its_blocks() {
    each_alone(1, &mut |_, stream, random| {
        let mut values: Vec<i32> = (0..128).map(|_| random.i32(0..32)).collect();
        let mut counts = stream.alloc_zeros::<i32>(32).unwrap();
        let on_gpu = stream.clone_htod(&values).unwrap();
        launch!(libraries::histogram<<<2, 64, 0, stream>>>(&on_gpu, &mut counts)).unwrap();
        for (bin, count) in (0..).zip(stream.clone_dtoh(&counts).unwrap()) {
            assert_eq!(count as usize, values.iter().filter(|value| **value == bin).count());
        }
        values[70] = 32;
        let on_gpu = stream.clone_htod(&values).unwrap();
        let launched = launch!(libraries::histogram<<<2, 64, 0, stream>>>(&on_gpu, &mut counts));
        assert_faults(
            stream,
            launched,
            "a block that its cluster does not have (block 1, thread 6",
        );
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_grid_reaches_its_barrier_and_no_other_word_of_the_workspace() {
    let cases = [(255, -1, "wrote scratch[255]"), (256, 0, "wrote "), (256, 2, "wrote ")];
    each_alone(cases.len() as u64 + 1, &mut |case, stream, _| {
        let [mut scratch, mut to] = [0; 2].map(|_| stream.alloc_zeros::<i32>(256).unwrap());
        let kernel = libraries::reverse_in_grid;
        launch!(kernel<<<4, 64, 0, stream>>>(&mut scratch, &mut to, -1), cooperative).unwrap();
        assert_eq!(stream.clone_dtoh(&to).unwrap(), Vec::from_iter((0..256).rev()));

        if case == cases.len() as u64 {
            launch!(kernel<<<4, 64, 0, stream>>>(&mut scratch, &mut to, -1)).unwrap();
            let error = warpsmith::synchronize(stream).unwrap_err().to_string();
            // A GPU leaves the last workspace in the registers. The emulator leaves none, so there
            // the kernel traps by itself.
            let is_emulated = stream.context().name().unwrap().ends_with("(emulated)");
            return assert!(is_emulated || error.contains("is not `cooperative`"), "{error}");
        }
        let (length, stray, expected) = cases[case as usize];
        let launched = launch!(kernel<<<4, 64, 0, stream>>>(&mut scratch.slice_mut(..length), &mut to, stray), cooperative);
        assert_faults(stream, launched, expected);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_texture_is_read_only_through_its_own_handle() {
    on_hopper(0, &mut |stream, random| {
        let texels: Vec<f32> = (1..=40).map(|texel| texel as f32).collect();
        let buffer = stream.clone_htod(&[&texels[..], &[-1.0; 64]].concat()).unwrap();
        let view = buffer.slice(..texels.len());
        let line = Texture::linear(&view).unwrap();
        let plane = Texture::from_rows(stream, &texels, texels.len(), Sampling::new()).unwrap();
        for _ in 0..rounds() {
            let at = random.i32(-20..60);
            let shift = [0, 0, 0, 1, -1, 1 << 32, random.i64(..)][random.usize(..7)];
            let mut to = Arena::new(stream, &[0.0; 2], -2.0);
            let launched = launch!(libraries::fetch<<<1, 1, 0, stream>>>(&line, &plane, &mut to.view_mut(), at, shift));
            let message = overrun(stream, launched);
            if shift == 0 {
                let fetched = texels.get(at as usize).copied().unwrap_or(0.0);
                assert_eq!(
                    (message, to.read()),
                    (None, vec![fetched, texels[at.clamp(0, 39) as usize]])
                );
            } else {
                assert!(message.unwrap().contains("read a texture that the launch did not pass"));
                assert!(to.is_unchanged());
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn an_index_from_a_texture_is_checked() {
    on_hopper(0, &mut |stream, random| {
        let mut indices = Vec::from_iter(0..40);
        random.shuffle(&mut indices);
        let on_gpu = stream.clone_htod(&indices).unwrap();
        let from = stream.clone_htod(&Vec::from_iter(0..40)).unwrap();
        let (texture, mut to) =
            (Texture::linear(&on_gpu).unwrap(), stream.alloc_zeros::<i32>(40).unwrap());
        launch!(libraries::gather<<<1, 40, 0, stream>>>(&texture, &from, &mut to)).unwrap();
        assert_eq!(stream.clone_dtoh(&to).unwrap(), indices);
        let launched =
            launch!(libraries::gather<<<1, 40, 0, stream>>>(&texture, &from.slice(..39), &mut to));
        assert!(overrun(stream, launched).unwrap().contains("read from[39], but from has 39"));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_surface_is_used_only_through_its_own_handle() {
    on_hopper(0, &mut |stream, _| {
        let mut surfaces = [0; 3].map(|_| Surface::<i32>::new_2d(stream, 4, 1).unwrap());
        for surface in &mut surfaces {
            surface.write(stream, &[1, 2, 3, 4]).unwrap();
        }
        for (read, write) in [(0_i64, 0_i64), (1, 0), (0, 1), (0, -1)] {
            let launched =
                launch!(libraries::increment<<<1, 4, 0, stream>>>(&surfaces[1], read, write));
            let message = overrun(stream, launched).unwrap_or_default();
            assert_eq!(message.contains("a surface that the launch did not pass"), read != write);
        }
        let texels = surfaces.each_ref().map(|surface| surface.read(stream).unwrap());
        assert_eq!(texels, [[1, 2, 3, 4], [2, 3, 4, 5], [1, 2, 3, 4]]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn printf_takes_any_place_in_a_literal_and_no_other() {
    // The driver prints past the test harness, so only another process can see the text.
    const MARK: &str = "HOPPER_PRINTS";
    on_hopper(0, &mut |stream, _| {
        if env::var_os(MARK).is_none() {
            let mut child = Command::new(env::current_exe().unwrap());
            let output = child.args(["--ignored", "printf_takes"]).env(MARK, "1").output().unwrap();
            let said = String::from_utf8_lossy(&output.stdout);
            let lines =
                ["<print 2 even two letters>", "<print 3 odd three ers>", "<print 0 even zero >"];
            assert!(
                output.status.success() && lines.iter().all(|line| said.contains(line)),
                "{said}"
            );
            return assert_eq!(said.matches("<print").count(), lines.len(), "{said}");
        }
        for (choice, shift) in [(2, 0_i64), (3, 4), (0, 7), (1, 8), (1, -1), (1, 1 << 40)] {
            let launched = launch!(libraries::print<<<1, 1, 0, stream>>>(choice, shift));
            let message = overrun(stream, launched).unwrap_or_default();
            assert_eq!(
                message.contains("`%s` that is not a string literal"),
                choice == 1,
                "{message}"
            );
        }
    });
}
