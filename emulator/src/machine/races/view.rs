//! A vector clock: a time for each actor of a launch.
//!
//! A launch may have millions of actors, and each of them may have a view. So a view is a binary
//! tree over the actors' numbers, whose nodes are shared between views. Joining two views takes
//! time only for the parts in which they differ.
//!
//! Where thousands of threads fence and then meet at scattered atomics, views differ everywhere, and
//! the time would grow with the square of the launch. A join that takes too long therefore gives
//! every actor the latest time of any. That can hide a race, and never makes one up.

use std::ops::Range;
use std::sync::Arc;

/// The most nodes that one join visits.
const MOST_WORK: u64 = 8192;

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
            self.join_within(other, MOST_WORK);
        }
    }

    /// Joins by visiting no more than `work` nodes, and returns how many it did visit.
    pub fn join_within(&mut self, other: &Self, work: u64) -> u64 {
        let work = work.min(MOST_WORK);
        let mut left = work;
        if let Some(joined) = self.joined(other, &mut left) {
            *self = joined;
        } else if let (Some(a), Some(b)) = (&self.0, &other.0) {
            let time = a.latest.max(b.latest);
            let node = Node { bits: a.bits, time, latest: time, halves: Default::default() };
            *self = Self(Some(Arc::new(node)));
        }
        work - left
    }

    /// `None` if there is too little work left.
    fn joined(&self, other: &Self, work: &mut u64) -> Option<Self> {
        let (Some(a), Some(b)) = (&self.0, &other.0) else {
            return Some(if self.is_empty() { other } else { self }.clone());
        };
        if self.is(other) || a.time >= b.latest {
            return Some(self.clone());
        }
        if b.time >= a.latest {
            return Some(other.clone());
        }
        *work = work.checked_sub(1)?;
        let time = a.time.max(b.time);
        let low = a.halves[0].joined(&b.halves[0], work)?;
        let halves = [low, a.halves[1].joined(&b.halves[1], work)?];
        for (view, node) in [(other, b), (self, a)] {
            if node.time == time && node.halves[0].is(&halves[0]) && node.halves[1].is(&halves[1]) {
                return Some(view.clone());
            }
        }
        let node = Node { bits: a.bits, time, latest: a.latest.max(b.latest), halves };
        Some(Self(Some(Arc::new(node))))
    }
}

#[cfg(test)]
mod tests {
    use super::View;

    #[test]
    fn a_join_that_runs_out_of_work_forgets_nothing() {
        let [mut even, mut odd] = [(); 2].map(|()| View::default());
        for actor in 0..64 {
            let view = if actor % 2 == 0 { &mut even } else { &mut odd };
            view.join(&View::of(actor..actor + 1, actor + 1, 6));
        }
        assert_eq!(even.join_within(&odd, 10), 10);
        assert!((0..64).all(|actor| even.covers(actor, actor + 1) && !even.covers(actor, 65)));
    }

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
