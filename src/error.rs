//! [`Error`] is the one error type of the runtime. This module also writes the messages for the
//! driver's failures.

use crate::driver::{faults, forks, sync_mode};
use crate::guards::alarms;
use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use std::fmt;
use std::panic::Location;
use warpsmith_arch::Violation;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason why something could not be loaded or launched.
///
/// Its text gives the cause and the remedy. To handle an error in code, match on its
/// [`kind`](Self::kind).
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    violation: Option<Violation>,
    driver: Option<DriverError>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No NVIDIA driver is installed, or none that works.
    NoDriver,
    /// The driver has no GPU with the index that was asked for.
    NoGpu,
    /// The program has no code of this kernel that this GPU and driver can run.
    NoImage,
    /// The GPU would refuse the launch; see [`Error::violation`].
    Refused,
    /// The arguments do not fit the kernel's parameters, or belong to another context. This is also
    /// the kind for data that does not fit a variable, a texture or a tensor map.
    Arguments,
    /// No kernel has the name that was looked up, or several kernels have it.
    NotFound,
    /// The driver gave an error; see [`Error::driver_error`].
    Driver,
    /// A guard stopped a kernel from reading or writing out of bounds.
    Overrun,
    /// An environment variable has an invalid value.
    Environment,
    /// A host function threw a C++ exception, as libcu++'s `cuda::launch` does for a refused
    /// launch.
    Exception,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, violation: None, driver: None }))
    }

    pub(crate) fn refused(violation: Violation, message: &str) -> Self {
        let mut error = Self::new(ErrorKind::Refused, message.to_owned());
        error.0.violation = Some(violation);
        error
    }

    /// Reports that argument `index` of the kernel or host function `callee` is not aligned.
    #[cold]
    pub(crate) fn misaligned(callee: &str, index: usize, address: u64, align: u64) -> Self {
        let message = format!(
            "argument {} of {callee} must be aligned to {align} bytes, and starts {} bytes past that; \
             slice the buffer at a whole number of its parameter's elements",
            index + 1,
            address % align
        );
        Self::new(ErrorKind::Arguments, message)
    }

    pub(crate) fn caused_by(mut self, cause: DriverError) -> Self {
        self.0.driver = Some(cause);
        self
    }

    /// Reports a failed driver call. `failure` says what could not be done, and the driver's reason
    /// follows it.
    #[cold]
    pub(crate) fn of_driver(failure: impl fmt::Display, cause: DriverError) -> Self {
        let error = match alarms::overrun_behind(cause) {
            Some(overrun) => {
                Self::new(ErrorKind::Overrun, format!("{failure}: earlier, {overrun}"))
            }
            None => Self::new(ErrorKind::Driver, format!("{failure}: {}", describe(cause))),
        };
        error.caused_by(cause)
    }

    /// Reports that the wait for a kernel failed under `WARPSMITH_SYNC`. If the kernel faulted, the
    /// launch is recorded, so that later errors of its context can name it too.
    #[cold]
    pub(crate) fn of_faulted_launch(kernel: &str, caller: &Location, cause: DriverError) -> Self {
        if alarms::overrun_behind(cause).is_some() || !faults::is_fault(cause) {
            return cause.into();
        }
        let description = format!(
            "{kernel} faulted, launched at {}:{}: {}",
            caller.file(),
            caller.line(),
            driver_text(cause)
        );
        let remedy = match cause.0 {
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS => {
                "to find the access, build with WARPSMITH_GUARDS=1 or run `cargo warpsmith sanitize`"
            }
            _ => "to find its line, run `cargo warpsmith sanitize`",
        };
        let message = format!("{description}; {remedy}");
        faults::record_launch(cause, description);
        Self::new(ErrorKind::Driver, message).caused_by(cause)
    }

    /// Puts `prefix` in front of the message.
    pub(crate) fn with_prefix(mut self, prefix: &str) -> Self {
        self.0.message.insert_str(0, prefix);
        self
    }

    /// Returns the broad cause of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the launch rule that was broken, if the error is about one.
    pub fn violation(&self) -> Option<Violation> {
        self.0.violation
    }

    /// Returns the driver's own error, if a call of the driver failed.
    pub fn driver_error(&self) -> Option<DriverError> {
        self.0.driver
    }
}

/// Returns whether `WARPSMITH_SYNC` is on, or an error if its value is invalid.
#[inline]
pub(crate) fn is_sync_mode_on() -> Result<bool> {
    sync_mode::is_on().map_err(|value| {
        Error::new(ErrorKind::Environment, format!("WARPSMITH_SYNC is `{value}`; set it to 1 or 0"))
    })
}

/// Returns the driver's reason for an error. A fault is described as that of an earlier kernel,
/// since the call that reports a fault never caused it.
pub(crate) fn describe(cause: DriverError) -> String {
    let reason = driver_text(cause);
    if faults::is_fault(cause) {
        return faults::explain(cause, &reason);
    }
    reason + &forks::advice(cause.0 as i64)
}

fn driver_text(cause: DriverError) -> String {
    let text = cause.error_string().map(|text| text.to_string_lossy().into_owned());
    format!("{} (error {})", text.as_deref().unwrap_or("the driver failed"), cause.0 as u32)
}

/// This conversion lets one function use `?` on both cudarc's calls and launches.
impl From<DriverError> for Error {
    fn from(cause: DriverError) -> Self {
        let error = match alarms::overrun_behind(cause) {
            Some(overrun) => Self::new(ErrorKind::Overrun, overrun),
            None => Self::new(ErrorKind::Driver, describe(cause)),
        };
        error.caused_by(cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// `Debug` prints the same text as `Display`, since `?` in `main` prints with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn comma_separated<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
