//! Mbarriers, which count arrivals and the bytes of copies in a word of shared memory.

use super::locations::{Location, Span};
use super::state::{Result, Step};
use crate::machine::lanes::{self, Mask};
use crate::machine::races::clocks::{Knowledge, view_of_lanes};
use crate::machine::word::Value;
use crate::program::addresses::Space;
use crate::program::instruction::{Address, Groups, Mbarrier, PENDING_SHIFT, Scope};

/// The largest count of arrivals or bytes that PTX allows.
const MOST: i64 = (1 << 20) - 1;
const BYTES_SHIFT: u32 = 21;
const IS_VALID: u64 = 1 << 43;

/// The fields of an mbarrier. NVIDIA does not document how they are packed.
#[derive(Clone, Copy)]
struct Fields {
    phase: u64,
    expected: i64,
    pending: i64,
    /// The bytes that are awaited. It is negative if bytes came before they were announced.
    bytes: i64,
}

impl Fields {
    fn pack(self) -> u64 {
        let bytes = (self.bytes + MOST) as u64;
        self.phase
            | (self.expected as u64) << 1
            | bytes << BYTES_SHIFT
            | IS_VALID
            | (self.pending as u64) << PENDING_SHIFT
    }

    fn unpack(word: u64) -> Self {
        Self {
            phase: word & 1,
            expected: (word >> 1) as i64 & MOST,
            pending: (word >> PENDING_SHIFT) as i64,
            bytes: ((word & (IS_VALID - 1)) >> BYTES_SHIFT) as i64 - MOST,
        }
    }
}

/// What an instruction or a copy does to an mbarrier.
#[derive(Clone, Copy, Default)]
pub struct Signal {
    pub arrivals: u32,
    /// Whether those arrivals are also taken off every later phase.
    pub drops: bool,
    /// The bytes that are announced, less those that have come.
    pub bytes: i64,
}

/// An mbarrier's place in the shared memory of the cluster.
#[derive(Clone, Copy)]
pub struct Place {
    location: Location,
    pub key: (u32, u32),
}

impl Step<'_, '_, '_> {
    pub fn locate_mbarrier(&self, lane: usize, space: Space, address: u64) -> Result<Place> {
        match self.locate(lane, space, address, Span::of(8, 1, true))? {
            location @ Location::Shared { rank, offset, .. } => {
                Ok(Place { location, key: (rank, offset) })
            }
            _ => Err(self.undefined(lane, "used an mbarrier that is not in shared memory")),
        }
    }

    pub fn mbarrier(&mut self, address: Address, action: Mbarrier, active: Mask) -> Result<()> {
        let addresses = self.addresses(address, active)?;
        for (at, group) in lanes::groups(active, |lane| addresses[lane]) {
            let place = self.locate_mbarrier(lanes::first(group), address.space, at)?;
            let knowledge = match action {
                Mbarrier::Arrive { .. } | Mbarrier::CompleteBytes(_) => self.release(group),
                Mbarrier::ArriveAfterCopies { .. } => {
                    let copies = self.grid.actors.copies_of(self.thread(0), Groups::Plain);
                    Knowledge::of(view_of_lanes(
                        copies,
                        group,
                        self.cluster.tick(),
                        self.grid.actors,
                    ))
                }
                _ => Knowledge::default(),
            };
            let mut passed = 0;
            for lane in lanes::each(group) {
                // The first lane passes on the knowledge of all, which saves joining it again.
                let news = (lane == lanes::first(group)).then_some(&knowledge);
                passed |= Mask::from(self.use_mbarrier(lane, place, action, news)?) << lane;
            }
            if passed != 0
                && self.grid.options.checks
                && let Some(phases) = self.cluster.mbarriers.get(&place.key)
            {
                self.warp.clock.learn(passed, &phases.completed);
            }
        }
        Ok(())
    }

    /// Returns whether the lane has seen a phase complete.
    fn use_mbarrier(
        &mut self,
        lane: usize,
        place: Place,
        action: Mbarrier,
        news: Option<&Knowledge>,
    ) -> Result<bool> {
        let mut signal = Signal::default();
        match action {
            Mbarrier::Init(count) => {
                let count = i64::from(self.number(count, lane)?);
                if !(1..=MOST).contains(&count) {
                    return Err(self.undefined(
                        lane,
                        &format!("initialized an mbarrier with a count of {count}"),
                    ));
                }
                self.cluster.mbarriers.remove(&place.key);
                let word = Fields { phase: 0, expected: count, pending: count, bytes: 0 }.pack();
                self.store(self.accessor(lane, Scope::None), place.location, 8, Value::of(word))?;
                return Ok(false);
            }
            Mbarrier::Invalidate => {
                // The last thread to leave a `cuda::pipeline` does this, and only a `match` orders it
                // after the rest of each warp. A later use is found anyway, as not initialized.
                let by = self.accessor(lane, Scope::Cluster);
                self.store(by, place.location, 8, Value::UNWRITTEN)?;
                return Ok(false);
            }
            Mbarrier::Test { result, phase } => {
                let is_over =
                    self.fields(lane, place)?.phase != u64::from(self.number(phase, lane)? & 1);
                self.set_lane(result, lane, Value::of(is_over.into()));
                self.warp.iteration.has_polled |= !is_over;
                return Ok(is_over);
            }
            Mbarrier::ExpectBytes(bytes) => signal.bytes = self.number(bytes, lane)?.into(),
            Mbarrier::CompleteBytes(bytes) => signal.bytes = -i64::from(self.number(bytes, lane)?),
            Mbarrier::ArriveAfterCopies { counts } => signal.arrivals = counts.into(),
            Mbarrier::Arrive { count, expected_bytes, drops, .. } => {
                let bytes = self.number(expected_bytes, lane)?.into();
                signal = Signal { arrivals: self.number(count, lane)?, drops, bytes };
            }
        }
        let before = self.signal(lane, place, signal, news)?;
        if let Mbarrier::Arrive { state, .. } = action {
            self.set_lane(state, lane, Value::of(before));
        }
        Ok(false)
    }

    fn fields(&mut self, lane: usize, place: Place) -> Result<Fields> {
        let word = self.load(self.accessor(lane, Scope::Cluster), place.location, 8)?;
        if word.unwritten != 0 || word.bits & IS_VALID == 0 {
            let name = self.describe(place.location, 8);
            return Err(self.undefined(
                lane,
                &format!("used {name} as an mbarrier, which is not initialized,"),
            ));
        }
        Ok(Fields::unpack(word.bits))
    }

    /// Applies a signal, and returns the mbarrier's word from before.
    pub fn signal(
        &mut self,
        lane: usize,
        place: Place,
        signal: Signal,
        news: Option<&Knowledge>,
    ) -> Result<u64> {
        let before = self.fields(lane, place)?;
        let arrivals = i64::from(signal.arrivals);
        let mut fields = Fields {
            expected: before.expected - if signal.drops { arrivals } else { 0 },
            pending: before.pending - arrivals,
            bytes: before.bytes + signal.bytes,
            ..before
        };
        if fields.pending < 0 || fields.expected < 0 || fields.bytes.abs() > MOST {
            return Err(
                self.undefined(lane, "gave an mbarrier more arrivals or bytes than it can take")
            );
        }
        let phases = self.cluster.mbarriers.entry(place.key).or_default();
        if let Some(news) = news {
            phases.current.join(news);
        }
        if fields.pending == 0 && fields.bytes == 0 {
            fields.phase ^= 1;
            fields.pending = fields.expected;
            phases.complete();
        }
        self.store(
            self.accessor(lane, Scope::Cluster),
            place.location,
            8,
            Value::of(fields.pack()),
        )?;
        Ok(before.pack())
    }
}
