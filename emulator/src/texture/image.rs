//! The texels that a texture or surface shows.

/// The type of each channel of a texel.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Unsigned(u32),
    Signed(u32),
    Half,
    Float,
}

impl Channel {
    /// `None` for a `CUarray_format` that is not one of these plain ones.
    pub fn of_format(format: u32) -> Option<Self> {
        Some(match format {
            1..=3 => Self::Unsigned(1 << (format - 1)),
            8..=10 => Self::Signed(1 << (format - 8)),
            0x10 => Self::Half,
            0x20 => Self::Float,
            _ => return None,
        })
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Unsigned(bytes) | Self::Signed(bytes) => bytes,
            Self::Half => 2,
            Self::Float => 4,
        }
    }
}

/// Rows of texels in global memory. The emulator keeps an array in that way too.
#[derive(Clone, Copy)]
pub struct Image {
    pub address: u64,
    pub channel: Channel,
    /// 1, 2 or 4.
    pub channels: u32,
    pub width: u32,
    /// It is 0 if there is only one axis.
    pub height: u32,
    /// The bytes from one row to the next.
    pub pitch: u64,
}

impl Image {
    pub fn texel_bytes(&self) -> u32 {
        self.channel.bytes() * self.channels
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.width) * u64::from(self.texel_bytes())
    }

    pub fn rows(&self) -> u32 {
        self.height.max(1)
    }

    /// The address of a byte of a row.
    pub fn address_of(&self, byte: u64, row: u32) -> u64 {
        self.address.wrapping_add(u64::from(row) * self.pitch + byte)
    }
}
