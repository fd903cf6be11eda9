//! This module is the host's side of guarded kernels.
//!
//! The build gives a guarded kernel a *twin*: a copy that checks its accesses against the bounds of
//! its buffers. A check that fails leaves an *alarm* in host memory, which `alarms` reads and
//! `message` puts into words. `safety` decides which arguments a launch without `unsafe` may take.
//! The launch itself is in `launch::guarded`.

pub(crate) mod alarms;
pub(crate) mod message;
pub(crate) mod overrun;
pub(crate) mod safety;
mod trusted_buffers;
