//! What all entry points share: the one driver, its lock, and a guard against panics.

use crate::driver::{Caller, Driver, Error, Result, report};
use crate::finding::{Finding, Kind};
use crate::settings::Settings;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// A function's name and address, for `cuGetProcAddress`.
pub type Export = (&'static str, *const ());

/// Defines entry points that run with the driver locked, and lists them in `EXPORTS`. One body may
/// have several names, and gets the driver as its first parameter.
macro_rules! entry_points {
    ($(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(entry_points!(@each [$($name)+] ($($parameters)*) $body);)*

        pub const EXPORTS: &[$crate::api::entry::Export] =
            &[$($((stringify!($name), $name as *const ()),)+)*];
    };
    (@each [$($name:ident)+] $parameters:tt $body:block) => {
        $(entry_points!(@one $name $parameters $body);)+
    };
    (@one $name:ident ($driver:pat $(, $parameter:ident: $type:ty)* $(,)?) $body:block) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $type),*) -> u32 {
            $crate::api::entry::enter(stringify!($name), &|$driver| $body)
        }
    };
}

/// `None` until `cuInit` has succeeded. A launch holds the lock while its kernel runs.
static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);
/// The process in which `cuInit` succeeded. A forked child inherits the value.
static STARTED_IN: OnceLock<u32> = OnceLock::new();
/// The threads that have ended since the last call.
static ENDED: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// Tells the driver that its thread has ended, without waiting for a kernel to finish.
struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        lock(&ENDED).push(THREAD.get());
    }
}

thread_local! {
    /// This has no destructor, so the program's own thread-local values can still call the driver
    /// from theirs.
    static THREAD: Cell<u64> = const { Cell::new(0) };
    static FAREWELL: Farewell = const { Farewell };
}

fn this_thread() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    if THREAD.get() == 0 {
        THREAD.set(THREADS.fetch_add(1, Ordering::Relaxed) + 1);
        let _ = FAREWELL.try_with(|_| ());
    }
    THREAD.get()
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the body of the entry point `name`, and returns its `CUresult`.
pub fn guard(name: &str, body: &dyn Fn() -> Result<()>) -> u32 {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        let finding = Finding::new(Kind::Unsupported, format!("the emulator panicked in {name}"))
            .help("this is a bug in warpsmith; please report it with the message above");
        report::finding(&finding, "");
        Err(Error::Unknown)
    });
    outcome.map_or_else(|error| error as u32, |()| 0)
}

/// Like [`guard`], for a body that needs the driver.
pub fn enter(name: &str, body: &dyn Fn(&mut Driver) -> Result<()>) -> u32 {
    guard(name, &|| {
        let mut locked = lock_driver()?;
        let driver = locked.as_mut().ok_or(Error::NotInitialized)?;
        for thread in std::mem::take(&mut *lock(&ENDED)) {
            driver.forget_thread(thread);
        }
        let is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
        driver.caller = Caller { thread: this_thread(), is_per_thread };
        body(driver)
    })
}

fn lock_driver() -> Result<MutexGuard<'static, Option<Driver>>> {
    // A real driver refuses every call in a forked child. Here the child would wait for ever for
    // worker threads that only its parent has.
    if STARTED_IN.get().is_some_and(|process| *process != std::process::id()) {
        return Err(Error::NotInitialized);
    }
    if Driver::is_in_callback() { Err(Error::NotPermitted) } else { Ok(lock(&DRIVER)) }
}

/// Starts the driver, unless it has started.
pub fn initialize() -> Result<()> {
    let mut driver = lock_driver()?;
    if driver.is_none() {
        let settings = Settings::of_process().map_err(|why| {
            let help = "run the program with `cargo warpsmith emulate`, which sets it";
            report::finding(&Finding::new(Kind::Unsupported, why).help(help), "");
            Error::InvalidValue
        })?;
        *driver = Some(Driver::new(settings)?);
        STARTED_IN.get_or_init(std::process::id);
    }
    Ok(())
}
