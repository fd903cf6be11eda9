use crate::{in_parts, kernels::safe};
use std::sync::Arc;
use std::time::Duration;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, ErrorKind, Guarded, Kernel, Overrun, Tuning, Unsafe, launch};

type Fill = (i32, f32, *mut f32);
const FILL: Kernel<Fill, Guarded> = safe::fill;
const ORIGINAL: Kernel<Fill, Unsafe> = FILL.unguarded();
const AGAIN: Option<Kernel<Fill, Guarded>> = ORIGINAL.guarded();
const _: Kernel<(*mut i32,)> = safe::recursive;
const _: () = assert!(FILL.is_guarded() && !ORIGINAL.is_guarded() && AGAIN.is_some());

pub fn guards(stream: &Arc<CudaStream>) -> Result<(), Error> {
    assert_eq!(Overrun::default(), Overrun::Fault);
    warpsmith::on_overrun(stream.context(), Overrun::Report)?;
    let mut y = stream.alloc_zeros::<f32>(4)?;
    launch!(safe::fill<<<1, 32, 0, stream>>>(5, 1.0, &mut y))?;
    assert_eq!(warpsmith::synchronize(stream).unwrap_err().kind(), ErrorKind::Overrun);
    launch!(FILL(3, 2.0, &mut y.slice_mut(1..)), stream = stream, total_threads = 3, block = 32)?;
    unsafe { launch!(in_parts::safe::fill<<<1, 32, 0, stream>>>(1, 7.0, &mut y)) }?;

    let mut pair = stream.alloc_zeros::<safe::Pair>(1)?;
    launch!(safe::span<<<1, 1, 0, stream>>>(&y, &mut pair))?;
    warpsmith::synchronize(stream)?;
    assert_eq!(stream.clone_dtoh(&pair)?, [safe::Pair { low: 7.0, high: 2.0 }]);
    Ok(())
}

pub fn tuning(stream: &Arc<CudaStream>) -> Result<(), Error> {
    let mut y = stream.alloc_zeros::<f32>(1 << 24)?;
    let tuning: Tuning<u32> = warpsmith::tune(stream, vec![1, 256, 512], |block: &u32| {
        launch!(
            FILL(1 << 24, 1.0, &mut y),
            stream = stream,
            total_threads = 1 << 24,
            block = *block
        )
    })?;
    let times: &[(u32, Duration)] = tuning.times();
    let refused: &[(u32, Error)] = tuning.refused();
    assert_eq!((times.len(), refused[0].0, *tuning.best()), (2, 512, 256));
    let table: String = tuning.table(|block| format!("by {block}"));
    assert!(table.contains("by 256") && format!("{tuning:?}").contains("256"));
    assert!(tuning.clone().with_bytes(4 << 24).to_string().contains("GB/s"));
    assert_eq!(tuning.into_best(), 256);
    Ok(())
}
