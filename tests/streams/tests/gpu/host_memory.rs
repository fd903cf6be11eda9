//! The host cannot reach unified or pinned memory while a safe launch uses it.

use crate::support::assert_fails;
use crate::{Gpu, SLOW, Tracking};
use stream_tests::kernels::work::{self, EndsRef};
use warpsmith::{ErrorKind, launch, synchronize};

/// Runs the same test on two buffers that `$allocate` makes in `$context`.
macro_rules! test_of {
    ($name:ident, |$context:ident| $allocate:expr) => {
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            for tracking in [Tracking::On, Tracking::Off] {
                let gpu = Gpu::new(tracking);
                let $context = &gpu.context;
                // The first round has only the default stream, where cudarc records no events.
                for make_stream in [|gpu: &Gpu| gpu.context.default_stream(), Gpu::stream] {
                    let stream = make_stream(&gpu);
                    let [mut from, mut to] = [(); 2].map(|()| unsafe { $allocate }.unwrap());
                    from.as_mut_slice().unwrap().fill(5);
                    to.as_mut_slice().unwrap().fill(0);

                    launch!(work::mix<<<1, 2, 0, &stream>>>(&from, &mut to, 1, SLOW)).unwrap();
                    from.as_mut_slice().unwrap().fill(9);
                    assert_eq!(to.as_slice().unwrap(), [6, 6]);

                    let by_name = work::get("mix").unwrap().guarded().unwrap();
                    launch!(by_name<<<1, 2, 0, &stream>>>(&from, &mut to, 0, SLOW)).unwrap();
                    assert_eq!(to.as_slice().unwrap(), [31 * 6 + 9; 2]);

                    let ends = EndsRef { from: (&from).into(), to: (&mut to).into() };
                    launch!(work::copy<<<1, 2, 0, &stream>>>(ends, SLOW)).unwrap();
                    assert_eq!(to.as_slice().unwrap(), [9, 9]);

                    launch!(work::mix<<<1, 3, 0, &stream>>>(&mut from, Some(&mut to), 0, 0)).unwrap();
                    drop((from, to));
                    assert_fails(synchronize(&stream), ErrorKind::Overrun, &["has 2 elements"]);
                }
            }
        }
    };
}

test_of!(unified_memory_is_kept_from_the_host, |context| context.alloc_unified::<u32>(2, true));
test_of!(pinned_memory_is_kept_from_the_host, |context| context.alloc_pinned::<u32>(2));

#[test]
#[ignore = "needs a GPU"]
fn a_view_of_unified_memory_has_its_own_bounds() {
    let gpu = Gpu::new(Tracking::On);
    let stream = gpu.stream();
    let mut all = unsafe { gpu.context.alloc_unified::<u32>(4, true) }.unwrap();
    all.as_mut_slice().unwrap().copy_from_slice(&[0, 1, 2, 3]);
    let (mut first, rest) = all.split_at_mut(1);
    launch!(work::mix<<<1, 2, 0, &stream>>>(&rest.slice(1..), &mut first, 0, SLOW)).unwrap();
    assert_eq!(all.as_slice().unwrap(), [2, 1, 2, 3]);
    assert_fails(synchronize(&stream), ErrorKind::Overrun, &["to[1], but to has 1 element"]);
}
