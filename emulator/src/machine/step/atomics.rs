//! Atomic updates and fences, and the order that they make between threads.

use super::accesses::as_guess;
use super::locations::{Location, Span};
use super::ports::Accessor;
use super::state::{Flow, Result, Step};
use crate::machine::lanes::{self, Mask};
use crate::machine::races::clocks::{Knowledge, level};
use crate::machine::races::view::View;
use crate::machine::word::Value;
use crate::program::instruction::{Atomic, Scope, Update};

/// The most elements that one atomic has.
const MOST_ELEMENTS: usize = 16;
/// The nodes of views that a cluster's atomic reads may visit, at first and for each of its steps.
const FIRST_WORK: u64 = 8192;
const WORK_PER_STEP: u64 = 32;

impl Step<'_, '_, '_> {
    pub fn atomic(&mut self, atomic: &Atomic, active: Mask) -> Result<Flow> {
        let access = &atomic.access;
        let addresses = self.addresses(access.address, active)?;
        if let Some(flow) = self.await_turn_for(access, &addresses, active) {
            return Ok(flow);
        }
        if !atomic.results.is_empty() {
            self.warp.iteration.poll(addresses[lanes::first(active)]);
        }
        let released = access.releases.then(|| self.release(active).seen);
        let span = Span::of(access.bytes, atomic.operands.len(), true);
        for lane in lanes::each(active) {
            let location = self.locate(lane, access.address.space, addresses[lane], span)?;
            let has_stored = self.update(atomic, self.accessor(lane, access.scope), location)?;
            // `red` reads nothing that its thread could act on, so it does not acquire.
            if !atomic.results.is_empty() {
                self.observe(lane, location, access.acquires);
            }
            if has_stored {
                self.publish(lane, location, access.scope, released.as_ref());
            }
        }
        Ok(Flow::Next)
    }

    /// Does one lane's update, and tells whether it stored anything.
    pub fn update(&mut self, atomic: &Atomic, by: Accessor, location: Location) -> Result<bool> {
        let (bytes, lane) = (atomic.access.bytes, by.lane);
        let element = |index: usize| location.plus(index as u32 * bytes);
        let mut olds = [Value::default(); MOST_ELEMENTS];
        let olds = &mut olds[..atomic.operands.len()];
        for (index, old) in olds.iter_mut().enumerate() {
            *old = self.load(by, element(index), bytes)?;
        }
        let mut stores = true;
        if let Update::CompareAndSwap(expected) = &atomic.update {
            for (old, expected) in olds.iter_mut().zip(expected) {
                *old = as_guess(*old, bytes);
                let wanted = self.value(*expected, lane).cut(bytes);
                if old.unwritten | wanted.unwritten != 0 {
                    let origin = if old.unwritten != 0 {
                        Some(self.path.pc)
                    } else {
                        self.frame().origin(*expected)
                    };
                    return Err(self.unwritten(lane, origin, "decides a compare-and-swap"));
                }
                stores &= old.bits == wanted.bits;
            }
        }
        for (index, (old, source)) in olds.iter().zip(&atomic.operands).enumerate() {
            let operand = self.value(*source, lane).cut(bytes);
            let new =
                updated(&atomic.update, *old, operand, matches!(location, Location::Global(_)));
            let origin = if operand.unwritten != 0 {
                self.frame().origin(*source)
            } else {
                Some(self.path.pc)
            };
            if stores {
                self.store_value(by, element(index), bytes, new, origin)?;
            }
        }
        for (result, old) in atomic.results.iter().zip(olds) {
            self.set_lane(*result, lane, *old);
        }
        Ok(stores)
    }

    /// A fence acquires what earlier atomic reads found, and releases what the threads have done
    /// to later atomic writes.
    pub fn fence(&mut self, scope: Scope, active: Mask) {
        if !self.grid.options.checks {
            return;
        }
        let Knowledge { mut seen, observed, .. } = self.release(active);
        seen.join(&observed);
        let mut news = Knowledge::of(observed);
        news.fenced[..=level(scope)].fill(seen);
        self.warp.clock.learn(active, &news);
    }

    /// Lets an atomic write pass on what its thread has released: `released` if the instruction
    /// itself releases, and whatever a fence has.
    pub fn publish(
        &mut self,
        lane: usize,
        location: Location,
        scope: Scope,
        released: Option<&View>,
    ) {
        let Some(key) = key(location) else { return };
        let rank = self.warp.rank;
        let of_lane = self.warp.clock.lanes.as_ref().map(|lanes| &lanes[lane]);
        // Only the threads of this cluster can read its shared memory.
        let widest =
            if matches!(location, Location::Global(_)) { scope } else { scope.min(Scope::Cluster) };
        for known in [Some(&self.cluster.clocks[rank].knowledge), of_lane].into_iter().flatten() {
            let mut wider = View::EMPTY;
            for audience in [Scope::Device, Scope::Cluster, Scope::Block] {
                let view = released.unwrap_or(&known.fenced[level(audience)]);
                if audience > widest || view.is_empty() || view.is(wider) {
                    continue;
                }
                wider = view;
                let published = match (audience, self.reach.exclusive()) {
                    (Scope::Device, Some(global)) => global.published.entry(key).or_default(),
                    (Scope::Block, _) => {
                        self.cluster.published.entry((key, Some(rank))).or_default()
                    }
                    _ => self.cluster.published.entry((key, None)).or_default(),
                };
                published.join(view);
            }
        }
    }

    /// Gives an atomic read what writes have published at its location.
    pub fn observe(&mut self, lane: usize, location: Location, acquires: bool) {
        let Some(key) = key(location) else { return };
        let (cluster, rank) = (&mut *self.cluster, self.warp.rank);
        let from_afar = self.reach.get().published.get(&key);
        let mut join = |own: &mut View, other: &View| {
            let earned =
                (FIRST_WORK + WORK_PER_STEP * cluster.steps).saturating_sub(cluster.join_work);
            cluster.join_work += own.join_within(other, earned.max(WORK_PER_STEP));
        };
        if let Some(view) = from_afar {
            join(&mut cluster.heard, view);
        }
        let near = [None, Some(rank)].map(|audience| cluster.published.get(&(key, audience)));
        for view in near.into_iter().chain([from_afar]).flatten() {
            let known = self.warp.clock.lane_mut(lane);
            // NVIDIA's last-block reduction has its only fence before the atomic that tells a block
            // that it is the last. So a thread that has fenced counts as acquiring.
            let has_fenced =
                !known.fenced[0].is_empty() || !cluster.clocks[rank].knowledge.fenced[0].is_empty();
            join(if acquires || has_fenced { &mut known.seen } else { &mut known.observed }, view);
        }
    }
}

/// A number for a location that other threads can reach. No allocation lies as high as the number of
/// a shared location.
fn key(location: Location) -> Option<u64> {
    match location {
        Location::Global(address) => Some(address),
        Location::Shared { rank, offset, .. } => {
            Some(u64::MAX - (u64::from(rank) << 32 | u64::from(offset)))
        }
        Location::Local { .. } | Location::Argument(_) => None,
    }
}

/// The new value of memory. A bit that `and` or `or` decides by one side alone is written.
pub fn updated(update: &Update, old: Value, operand: Value, is_global: bool) -> Value {
    let either = old.unwritten | operand.unwritten;
    let is_computed = old.is_computed || operand.is_computed;
    let known = |value: Value, bits: u64| bits & !value.unwritten;
    match update {
        Update::Arithmetic { global, shared } => {
            let combine = if is_global { global } else { shared };
            Value::computed(combine(old.bits, operand.bits), either != 0)
        }
        Update::And => {
            let zeros = known(old, !old.bits) | known(operand, !operand.bits);
            Value { bits: old.bits & operand.bits, unwritten: either & !zeros, is_computed }
        }
        Update::Or => {
            let ones = known(old, old.bits) | known(operand, operand.bits);
            Value { bits: old.bits | operand.bits, unwritten: either & !ones, is_computed }
        }
        Update::Exchange | Update::CompareAndSwap(_) => operand,
    }
}
