//! These cases cover structs of pointers, `SameAs`, `read_only`, textures and tensor maps.

use crate::cases::Case;

/// Each group has the cases that rustc refuses in one phase, since it stops after that.
pub const GROUPS: &[&[Case]] = &[];
