//! These cases cover graphs, and unified and pinned buffers.

use crate::cases::Case;

/// Each group has the cases that rustc refuses in one phase, since it stops after that.
pub const GROUPS: &[&[Case]] = &[];
