//! A vector clock: a time for each actor of a launch.
//!
//! A launch may have millions of actors, and each of them may have a view. So a view is a binary
//! tree over the actors' numbers, whose nodes are shared between views. Joining two views takes
//! time only for the parts in which they differ.

use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct View(Option<Arc<Node>>);

struct Node {
    /// The node covers `1 << bits` actors.
    bits: u32,
    /// The least time of all of them. The halves may raise it.
    time: u32,
    /// The greatest time of any of them.
    latest: u32,
    halves: [View; 2],
}

impl View {
    pub const EMPTY: &Self = &Self(None);

    /// The view that has `time` for these actors, whose numbers have at most `bits` bits.
    pub fn of(actors: Range<u32>, time: u32, bits: u32) -> Self {
        Self::within(0, bits, &(actors.start.into()..actors.end.into()), time)
    }

    fn within(start: u64, bits: u32, actors: &Range<u64>, time: u32) -> Self {
        let end = start + (1 << bits);
        if time == 0 || actors.end <= start || end <= actors.start {
            return Self(None);
        }
        let node = if actors.start <= start && end <= actors.end {
            Node { bits, time, latest: time, halves: Default::default() }
        } else {
            let half = |start| Self::within(start, bits - 1, actors, time);
            Node {
                bits,
                time: 0,
                latest: time,
                halves: [half(start), half(start + (1 << (bits - 1)))],
            }
        };
        Self(Some(Arc::new(node)))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two share their whole tree. Views that are equal need not.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Whether the view's time for an actor is at least `time`, which is not 0.
    #[inline]
    pub fn covers(&self, actor: u32, time: u32) -> bool {
        let mut view = self;
        while let Some(node) = &view.0 {
            if node.time >= time || node.latest < time {
                return node.time >= time;
            }
            view = &node.halves[(actor >> (node.bits - 1) & 1) as usize];
        }
        false
    }

    /// Raises each actor's time to that in `other`.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() && !self.is(other) {
            *self = self.joined(other);
        }
    }

    fn joined(&self, other: &Self) -> Self {
        let (Some(a), Some(b)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if self.is(other) || a.time >= b.latest {
            return self.clone();
        }
        if b.time >= a.latest {
            return other.clone();
        }
        let time = a.time.max(b.time);
        let halves = [0, 1].map(|half| a.halves[half].joined(&b.halves[half]));
        for (view, node) in [(other, b), (self, a)] {
            if node.time == time && node.halves[0].is(&halves[0]) && node.halves[1].is(&halves[1]) {
                return view.clone();
            }
        }
        Self(Some(Arc::new(Node { bits: a.bits, time, latest: a.latest.max(b.latest), halves })))
    }
}

#[cfg(test)]
mod tests {
    use super::View;

    #[test]
    fn joins_as_a_plain_vector_does() {
        const ACTORS: u32 = 100;
        let mut random = fastrand::Rng::with_seed(1);
        let mut views = vec![(View::default(), [0; ACTORS as usize]); 4];
        for _ in 0..2000 {
            let (start, time) = (random.u32(..ACTORS), random.u32(..40));
            let range = start..random.u32(start..=ACTORS);
            let plain =
                std::array::from_fn(|actor| if range.contains(&(actor as u32)) { time } else { 0 });
            views[random.usize(..4)] = (View::of(range, time, 7), plain);
            for _ in 0..4 {
                let (other, other_plain) = views[random.usize(..4)].clone();
                let (view, plain) = &mut views[random.usize(..4)];
                view.join(&other);
                for (actor, time) in plain.iter_mut().enumerate() {
                    *time = other_plain[actor].max(*time);
                    assert!(*time == 0 || view.covers(actor as u32, *time));
                    assert!(!view.covers(actor as u32, *time + 1));
                }
            }
        }
    }
}
