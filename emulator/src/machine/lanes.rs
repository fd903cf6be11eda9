//! Sets of a warp's threads, as one bit for each lane.

pub type Mask = u32;

pub const ALL: Mask = Mask::MAX;

/// The lanes of a mask, from the lowest up.
#[inline]
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of a mask that is not empty.
#[inline]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize
}

/// The lanes of a mask for which something holds.
#[inline]
pub fn select(mask: Mask, holds: impl Fn(usize) -> bool) -> Mask {
    (0..32).fold(0, |selected, lane| selected | Mask::from(holds(lane)) << lane) & mask
}

/// Divides a mask into the groups of lanes that have the same key.
pub fn groups<K: PartialEq>(
    mut mask: Mask,
    key: impl Fn(usize) -> K,
) -> impl Iterator<Item = (K, Mask)> {
    std::iter::from_fn(move || {
        let wanted = key((mask != 0).then(|| first(mask))?);
        let group = select(mask, |lane| key(lane) == wanted);
        mask &= !group;
        Some((wanted, group))
    })
}
