//! These tests run `tune` against a clock that the test controls.

use crate::support::assert_fails;
use crate::{Stream, on_two_gpus, set_sync};
use launch_tests::kernels::{basics, limits};
use warpsmith::{Error, ErrorKind, Null, launch, tune};

fn saxpy(stream: &Stream, block: u32) -> Result<(), Error> {
    unsafe { launch!(basics::saxpy<<<1, block, 0, stream>>>(0, 0.0, Null, Null)) }
}

#[test]
fn the_table_has_times_bandwidth_and_each_refusal() {
    on_two_gpus(|driver, [stream, _]| {
        driver
            .takes("saxpy", 32, 2_500_000)
            .takes("saxpy", 64, 125_000)
            .takes("saxpy", 128, 250_000);
        let tuning =
            tune(&stream, [32, 512, 64, 128, 256], |&block| saxpy(&stream, block)).unwrap();
        assert_eq!((*tuning.best(), tuning.times().len()), (64, 3));
        assert_eq!(tuning.refused()[0].1.kind(), ErrorKind::Refused);

        let tuning = tuning.with_bytes(50_000_000);
        let table = tuning.to_string();
        let lines: Vec<_> = table.lines().collect();
        assert_eq!(
            lines[..4],
            [
                "candidate         time  vs best     GB/s  of peak",
                "64           125.00 us     1.00    400.0      80%",
                "128          250.00 us     2.00    200.0      40%",
                "32             2.50 ms    20.00     20.0       4%",
            ]
        );
        assert!(lines[4].starts_with("512        refused: block of 512 threads is over the 256"));
        assert!(lines[5].starts_with("256        refused: it put no work on the stream"));
        assert_eq!(lines[6], "the peak of this GPU's memory is 500 GB/s");
        let cached = tuning.clone().with_bytes(100_000_000).to_string();
        assert!(cached.contains("160%") && cached.ends_with("a cache serves some of the bytes"));
        assert!(tuning.table(|block| format!("{block} threads")).contains("\n64 threads  "));
        assert_eq!(tuning.into_best(), 64);
    });
}

#[test]
fn a_driver_that_names_no_peak_gives_no_share() {
    on_two_gpus(|driver, [stream, _]| {
        driver.takes("saxpy", 64, 125_000);
        saxpy(&stream, 64).unwrap();
        driver.fail("cuDeviceGetAttribute", 1);
        let tuning = tune(&stream, [64], |&block| saxpy(&stream, block)).unwrap();
        assert!(tuning.with_bytes(50_000_000).to_string().ends_with("1.00    400.0"));
    });
}

#[test]
fn candidates_alternate_and_some_slow_samples_decide_nothing() {
    on_two_gpus(|driver, [stream, _]| {
        driver.takes("saxpy", 64, 1_100_000).takes("saxpy", 128, 9_000_000);
        let mut order = Vec::new();
        let tuning = tune(&stream, [32, 64, 128], |&block| {
            order.push(block);
            let runs = order.iter().filter(|earlier| **earlier == 32).count();
            driver.takes("saxpy", 32, if runs % 4 == 1 { 50_000_000 } else { 1_000_000 });
            saxpy(&stream, block)
        });
        assert_eq!(*tuning.unwrap().best(), 32);
        assert_eq!(order[..6], [32, 64, 128, 128, 64, 32]);
        let runs = |block| order.iter().filter(|run| **run == block).count();
        assert!(runs(64) > runs(128), "only contenders get further rounds");
    });
}

#[test]
fn nothing_to_choose_from_is_an_error() {
    on_two_gpus(|driver, [stream, _]| {
        let run = |block: &u32| saxpy(&stream, *block);
        assert_fails(tune(&stream, [], run), ErrorKind::Arguments, &["no candidate"]);
        let message = "every candidate was refused. The first: block of 512 threads";
        assert_fails(tune(&stream, [512, 1024], run), ErrorKind::Refused, &[message]);
        assert_fails(tune(&stream, [32], run), ErrorKind::Arguments, &["no work on the stream"]);
        driver.capture();
        assert_fails(tune(&stream, [32], run), ErrorKind::Arguments, &["being captured"]);
    });
}

#[test]
fn a_fault_ends_the_tuning_and_names_its_candidate() {
    on_two_gpus(|driver, [stream, _]| {
        driver.takes("saxpy", 32, 1000).faults("plain", 700);
        let tuning = tune(&stream, [false, true, false], |&is_faulty| {
            if is_faulty {
                unsafe { launch!(limits::plain<<<1, 1, 0, &stream>>>(Null)) }
            } else {
                saxpy(&stream, 32)
            }
        });
        assert_fails(tuning, ErrorKind::Driver, &["tuning ended at candidate 2: ", "(error 700)"]);
    });
}

#[test]
fn the_table_warns_of_waits() {
    on_two_gpus(|driver, [stream, _]| {
        set_sync("1");
        driver.takes("saxpy", 32, 1_000_000);
        let tuning = tune(&stream, [32], |&block| saxpy(&stream, block)).unwrap();
        assert!(tuning.to_string().ends_with("each time includes a wait for the host"));
    });
}
