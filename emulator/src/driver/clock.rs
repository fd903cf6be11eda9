//! Vector clocks, which tell whether one piece of work is ordered before another.
//!
//! A clock has an entry for each *lane*: a chain of work in which each piece is ordered after the
//! one before. Lanes do not belong to streams. Any work may extend a lane whose last piece it is
//! ordered after, so their number follows the work that can overlap, and not the streams that a
//! program has ever made.

/// With more unordered chains than this, the oldest counts as finished. Its races are then missed.
const MOST_LANES: usize = 128;

/// Identifies one piece of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub lane: usize,
    /// Counts all the work of the process.
    pub tick: u64,
}

/// For each lane, the tick of the last work that is ordered before some point.
#[derive(Clone, Default)]
pub struct Clock(Vec<u64>);

impl Clock {
    pub fn follows(&self, work: Stamp) -> bool {
        self.0.get(work.lane).is_some_and(|tick| *tick >= work.tick)
    }

    pub fn join(&mut self, other: &Self) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own = (*own).max(*other);
        }
    }

    fn set(&mut self, work: Stamp) {
        if self.0.len() <= work.lane {
            self.0.resize(work.lane + 1, 0);
        }
        self.0[work.lane] = work.tick;
    }
}

#[derive(Default)]
pub struct Timeline {
    /// The last work of each lane.
    ends: Vec<Stamp>,
    /// The work that some host thread has waited for. The emulator cannot see how host threads
    /// order each other, so one thread's wait counts for all.
    finished: Clock,
    ticks: u64,
}

impl Timeline {
    /// Stamps new work that starts at `clock`, and moves that clock past it.
    pub fn stamp(&mut self, clock: &mut Clock) -> Stamp {
        clock.join(&self.finished);
        // The newest lane is most likely the stream's own, and taking it leaves the others alone.
        let open = self.ends.iter().filter(|end| clock.follows(**end)).max_by_key(|end| end.tick);
        let oldest = self.ends.iter().min_by_key(|end| end.tick);
        let lane = match (open, oldest) {
            (Some(end), _) => end.lane,
            (None, Some(oldest)) if self.ends.len() == MOST_LANES => {
                self.finished.set(*oldest);
                oldest.lane
            }
            _ => self.ends.len(),
        };
        self.ticks += 1;
        let stamp = Stamp { lane, tick: self.ticks };
        match self.ends.get_mut(lane) {
            Some(end) => *end = stamp,
            None => self.ends.push(stamp),
        }
        clock.set(stamp);
        stamp
    }

    /// Records that the host has waited for all the work before `clock`.
    pub fn finish(&mut self, clock: &Clock) {
        self.finished.join(clock);
    }

    pub fn finished(&self) -> &Clock {
        &self.finished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_agree_with_the_graph_of_dependencies() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut timeline = Timeline::default();
        // Each piece of work has its stamp, its clock, and a bit for each piece before it.
        let mut work: Vec<(Stamp, Clock, u128)> = Vec::new();
        for index in 0..128 {
            let (mut clock, mut before) = (Clock::default(), 1 << index);
            for _ in 0..random.usize(..3).min(index) {
                let (_, other_clock, other_before) = &work[random.usize(..index)];
                clock.join(other_clock);
                before |= other_before;
            }
            let stamp = timeline.stamp(&mut clock);
            for (earlier, (stamp, ..)) in work.iter().enumerate() {
                assert_eq!(clock.follows(*stamp), before >> earlier & 1 == 1);
            }
            work.push((stamp, clock, before));
        }
    }

    #[test]
    fn lanes_do_not_grow_with_past_streams() {
        let (mut timeline, mut main) = (Timeline::default(), Clock::default());
        for _ in 0..1000 {
            let mut forked = main.clone();
            timeline.stamp(&mut forked);
            timeline.stamp(&mut main);
            main.join(&forked);
        }
        assert_eq!(timeline.ends.len(), 2);
        for _ in 0..1000 {
            timeline.stamp(&mut Clock::default());
        }
        assert_eq!(timeline.ends.len(), MOST_LANES);
    }
}
