//! What each thread knows to have happened before it.
//!
//! Most kernels synchronize only whole blocks and whole warps. One number, a *floor*, describes
//! each of those. Views are made only for the other kinds of synchronization.

use super::actors::Actors;
use super::view::View;
use crate::machine::lanes::{self, Mask};
use crate::operation::WARP;
use crate::program::instruction::Scope;

/// What a barrier passes from the threads that arrive to those that wait.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// The accesses that happen before the thread's next one.
    pub seen: View,
    /// What a fence has released to the block, the cluster and the device. An atomic write
    /// publishes that.
    pub fenced: [View; 3],
    /// What atomic reads have found published. The next fence acquires it.
    pub observed: View,
}

impl Knowledge {
    pub fn of(seen: View) -> Self {
        Self { seen, ..Self::default() }
    }

    pub fn join(&mut self, other: &Self) {
        self.seen.join(&other.seen);
        self.observed.join(&other.observed);
        for (own, other) in self.fenced.iter_mut().zip(&other.fenced) {
            own.join(other);
        }
    }

    fn is(&self, other: &Self) -> bool {
        let mut fenced = self.fenced.iter().zip(&other.fenced);
        self.seen.is(&other.seen)
            && self.observed.is(&other.observed)
            && fenced.all(|(a, b)| a.is(b))
    }
}

/// The index in [`Knowledge::fenced`] of a scope other than [`Scope::None`].
pub fn level(scope: Scope) -> usize {
    scope as usize - 1
}

#[derive(Default)]
pub struct BlockClock {
    pub first_thread: u32,
    /// The time of the last barrier of the whole block.
    pub floor: u32,
    /// What every thread of the block knows.
    pub knowledge: Knowledge,
}

#[derive(Default)]
pub struct WarpClock {
    pub first_thread: u32,
    /// The time of the last `__syncwarp()` of the whole warp.
    pub floor: u32,
    /// What each lane knows beyond its block, once any does.
    pub lanes: Option<Box<[Knowledge; WARP]>>,
}

impl WarpClock {
    pub fn lane_mut(&mut self, lane: usize) -> &mut Knowledge {
        &mut self.lanes.get_or_insert_default()[lane]
    }

    /// What any of these lanes knows beyond its block.
    pub fn gather(&self, mask: Mask) -> Knowledge {
        let mut all = Knowledge::default();
        let Some(known) = &self.lanes else { return all };
        let mut previous: Option<&Knowledge> = None;
        for lane in lanes::each(mask) {
            if !previous.replace(&known[lane]).is_some_and(|previous| previous.is(&known[lane])) {
                all.join(&known[lane]);
            }
        }
        all
    }

    pub fn learn(&mut self, mask: Mask, news: &Knowledge) {
        // Neighbours mostly know the same, and then share one result.
        let mut previous: Option<(Knowledge, usize)> = None;
        let known = self.lanes.get_or_insert_default();
        for lane in lanes::each(mask) {
            match &previous {
                Some((before, other)) if before.is(&known[lane]) => {
                    known[lane] = known[*other].clone()
                }
                _ => {
                    previous = Some((known[lane].clone(), lane));
                    known[lane].join(news);
                }
            }
        }
    }

    /// Gives each of these lanes what any of them knows, without ordering their own accesses.
    pub fn share(&mut self, mask: Mask) {
        let Some(known) = &self.lanes else { return };
        if lanes::each(mask).any(|lane| !known[lane].is(&known[lanes::first(mask)])) {
            let all = self.gather(mask);
            lanes::each(mask).for_each(|lane| *self.lane_mut(lane) = all.clone());
        }
    }

    /// All that these lanes know and have done until `now`. `existing` are the warp's lanes.
    pub fn release(
        &self,
        mask: Mask,
        existing: Mask,
        block: &BlockClock,
        now: u32,
        actors: Actors,
    ) -> Knowledge {
        let mut all = self.gather(mask);
        all.join(&block.knowledge);
        let threads = block.first_thread..block.first_thread + actors.threads;
        let mut own = View::of(threads, block.floor, actors.bits);
        if self.floor > block.floor {
            own.join(&view_of_lanes(self.first_thread, existing, self.floor, actors));
        }
        own.join(&view_of_lanes(self.first_thread, mask, now, actors));
        all.seen.join(&own);
        all
    }
}

/// The view that has `time` for the actors of these lanes, where lane 0 is the actor `first`.
pub fn view_of_lanes(first: u32, mut mask: Mask, time: u32, actors: Actors) -> View {
    let mut view = View::default();
    while mask != 0 {
        let start = mask.trailing_zeros();
        let end = start + (mask >> start).trailing_ones();
        view.join(&View::of(first + start..first + end, time, actors.bits));
        mask &= Mask::MAX.unbounded_shl(end);
    }
    view
}

/// One thread, at the moment of an access.
pub struct Observer<'a> {
    pub thread: u32,
    pub actors: &'a Actors,
    pub block: &'a BlockClock,
    pub warp: &'a WarpClock,
}

impl Observer<'_> {
    /// Whether what an actor did at this time happens before the thread's access.
    #[inline]
    pub fn follows(&self, actor: u32, time: u32) -> bool {
        let Self { block, warp, .. } = self;
        if actor.wrapping_sub(block.first_thread) < self.actors.threads {
            let is_in_warp = actor.wrapping_sub(warp.first_thread) < WARP as u32;
            if actor == self.thread || time <= block.floor || is_in_warp && time <= warp.floor {
                return true;
            }
        }
        let lane = (self.thread - warp.first_thread) as usize;
        let own = warp.lanes.as_ref().map_or(View::EMPTY, |lanes| &lanes[lane].seen);
        block.knowledge.seen.covers(actor, time) || own.covers(actor, time)
    }
}
