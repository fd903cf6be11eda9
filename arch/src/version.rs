//! CUDA releases, and the drivers that go with them.

use core::fmt;

/// A CUDA release, such as 12.9: a toolkit's version, or the newest that a driver supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CudaVersion {
    /// The 12 of 12.9.
    pub major: u32,
    /// The 9 of 12.9.
    pub minor: u32,
}

/// The first driver branch of each release, oldest first.
const DRIVER_BRANCHES: [(u32, u32, u32); 24] = [
    (11, 0, 450),
    (11, 1, 455),
    (11, 2, 460),
    (11, 3, 465),
    (11, 4, 470),
    (11, 5, 495),
    (11, 6, 510),
    (11, 7, 515),
    (11, 8, 520),
    (12, 0, 525),
    (12, 1, 530),
    (12, 2, 535),
    (12, 3, 545),
    (12, 4, 550),
    (12, 5, 555),
    (12, 6, 560),
    (12, 7, 565),
    (12, 8, 570),
    (12, 9, 575),
    (13, 0, 580),
    (13, 1, 590),
    (13, 2, 595),
    (13, 3, 610),
    (13, 4, 615),
];

impl CudaVersion {
    /// The release `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads the driver API's form, in which 12090 is 12.9.
    pub const fn from_number(number: u32) -> Self {
        Self::new(number / 1000, number % 1000 / 10)
    }

    /// The first driver branch that supports this release in full, such as 575 for 12.9.
    pub fn driver_branch(self) -> Option<u32> {
        let row = DRIVER_BRANCHES.iter().find(|row| Self::new(row.0, row.1) == self)?;
        Some(row.2)
    }

    /// The newest release that a driver branch supports; `None` for a branch outside the table.
    pub fn of_driver_branch(branch: u32) -> Option<Self> {
        if branch > DRIVER_BRANCHES[DRIVER_BRANCHES.len() - 1].2 {
            return None;
        }
        let row = DRIVER_BRANCHES.iter().rfind(|row| row.2 <= branch)?;
        Some(Self::new(row.0, row.1))
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
