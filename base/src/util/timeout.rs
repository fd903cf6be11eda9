//! Runs work that may hang, such as a call into a broken GPU driver, under a time limit.

use super::memo::lock;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;
use std::{io, thread};

/// Runs `work` on a thread of its own. Returns its result, or `None` if it takes longer than
/// `limit`. The thread is not joined, since it may never end.
pub(crate) fn run_within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Option<T>> {
    let result = Arc::new(Mutex::new(None));
    let slot = Arc::clone(&result);
    start_and_wait(
        limit,
        Box::new(move || {
            let value = work();
            *lock(&slot) = Some(value);
        }),
    )?;
    Ok(lock(&result).take())
}

/// Runs `work` on a new thread, and waits for it for at most `limit`. It is not generic and uses no
/// channel, since rustc is slow to compile the standard library's threads and channels for each
/// type.
fn start_and_wait(limit: Duration, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let signal = Arc::new((Mutex::new(false), Condvar::new()));
    let of_thread = Arc::clone(&signal);
    thread::Builder::new().spawn(move || {
        work();
        let (is_done, changed) = &*of_thread;
        *lock(is_done) = true;
        changed.notify_one();
    })?;
    let (is_done, changed) = &*signal;
    drop(changed.wait_timeout_while(lock(is_done), limit, |is_done| !*is_done));
    Ok(())
}

#[test]
fn only_work_that_ends_in_time_has_a_result() {
    assert_eq!(run_within(Duration::from_secs(60), || 7).unwrap(), Some(7));
    let hang = || thread::sleep(Duration::from_secs(60));
    assert_eq!(run_within(Duration::from_millis(10), hang).unwrap(), None);
}
