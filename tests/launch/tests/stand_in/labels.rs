//! These tests check labelled arguments, and the names by which messages call a kernel.

use crate::on_two_gpus;
use crate::support::assert_fails;
use launch_tests::kernels::arguments as k;
use warpsmith::{ErrorKind, Null, launch};

#[test]
fn labels_change_nothing_that_the_driver_receives() {
    on_two_gpus(|driver, [_, stream]| {
        driver.parameters("labelled", &[4, 4, 4, 4, 8]);
        let (variable, erased) = (k::labelled, k::labelled.erase());
        unsafe {
            launch!(k::labelled<<<1, 1, 0, &stream>>>(1, 2, 3, 4, Null)).unwrap();
            launch!(k::labelled<<<1, 1, 0, &stream>>>(rows = 1, type = 2, 3, self = 4, in = Null))
                .unwrap();
            launch!(variable(1, r#type = 2, 3, 4, in = Null), stream = &stream, grid = 1, block = 1).unwrap();
            launch!(erased<<<1, 1, 0, &stream>>>(rows = 1, 2, 3, self = 4, Null)).unwrap();
        }
        let launches = driver.calls_of("cuLaunchKernel");
        assert_eq!(launches.len(), 4);
        assert!(launches.iter().all(|launch| launch.arguments() == launches[0].arguments()));
    });
}

#[test]
fn the_labels_of_a_kernel_that_is_no_constant_are_checked_by_the_launch() {
    on_two_gpus(|driver, [_, s]| {
        let (variable, erased) = (k::labelled, k::labelled.erase());
        let refused = |launched, mistake| {
            let order = "; the order is (rows, type, _, self, in)";
            assert_fails(launched, ErrorKind::Arguments, &[mistake, order]);
        };
        unsafe {
            refused(
                launch!(variable<<<1, 1, 0, &s>>>(type = 1, rows = 2, 3, 4, Null)),
                "argument 1 of labelled is labelled `type`, but that parameter is `rows`",
            );
            refused(launch!(erased<<<1, 1, 0, &s>>>(row = 1, 2, 3, 4, Null)), "labelled `row`");
            refused(launch!(erased<<<1, 1, 0, &s>>>(1, 2, x = 3, 4, Null)), "has no name in C++");
            refused(launch!(erased<<<1, 1, 0, &s>>>(1, 2, 3, 4, Null, x = 5)), "no such parameter");
        }
        assert!(driver.calls_of("cuLaunchKernel").is_empty());
    });
}

#[test]
fn messages_have_the_name_that_instantiate_as_gave() {
    on_two_gpus(|_, [_, s]| {
        let (fill, name) = (k::math::fill_half.erase(), "fill_half (math::fill<__half, 3>)");
        let one = warpsmith::float::f16::ONE;
        unsafe {
            assert_fails(
                launch!(fill<<<1, { 2000 }, 0, &s>>>(one, Null)),
                ErrorKind::Refused,
                &[name],
            );
            assert_fails(
                launch!(fill<<<1, 1, 0, &s>>>(one)),
                ErrorKind::Arguments,
                &["as math::fill_half"],
            );
        }
    });
}
