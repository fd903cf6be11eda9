//! Holds the search for races against random programs, whose order a plain vector clock works out.
//!
//! A program is one list of events, of which each thread runs its own. So it cannot deadlock.
//! `RACE_COUNT` says how many programs to try.

use crate::run::{CHECKED, Loaded};
use emulator_tests::Case;
use std::ops::Range;
use warpsmith_emulator::finding::Kind;
use warpsmith_emulator::machine::Options;

const BLOCKS: usize = 3;
const THREADS: usize = 36;
/// The threads of each block that access memory. They lie in two warps.
const BUSY: [usize; 4] = [0, 1, 2, 33];
const ACTORS: usize = BLOCKS * BUSY.len();
const EVENTS: u32 = 60;
/// The bytes of data in each space. The flags follow them.
const BYTES: usize = 12;

const HEAD: &str = "
.version 8.0
.target sm_90
.address_size 64
.visible .entry random(.param .u64 out, .param .u64 fresh) {
.reg .pred %p, %q;
.reg .b32 %id, %block, %value;
.reg .b64 %out;
.shared .align 4 .b8 s[12];
ld.param.u64 %out, [out];
mov.u32 %block, %ctaid.x;
mov.u32 %id, %tid.x;
mad.lo.u32 %id, %block, 64, %id;
";

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Write,
    Add,
}

struct Access {
    actor: usize,
    time: u32,
    kind: Use,
    is_shared: bool,
    bytes: Range<usize>,
}

struct Program {
    random: fastrand::Rng,
    text: String,
    /// For each actor, the last event of every actor that happens before its next one.
    clocks: [[u32; ACTORS]; ACTORS],
    accesses: Vec<Access>,
    has_race: bool,
}

fn block_of(actor: usize) -> usize {
    actor / BUSY.len()
}

fn id_of(actor: usize) -> usize {
    64 * block_of(actor) + BUSY[actor % BUSY.len()]
}

impl Program {
    /// A program in which at most one access races with earlier ones, and none unless `may_race`.
    fn new(seed: u64, may_race: bool) -> Self {
        let mut program = Self {
            random: fastrand::Rng::with_seed(seed),
            text: HEAD.to_owned(),
            clocks: Default::default(),
            accesses: Vec::new(),
            has_race: false,
        };
        for time in 1..=EVENTS {
            let actor = program.random.usize(..ACTORS);
            match program.random.u8(..12) {
                0 => program.block_barrier(actor),
                1 => program.warp_barrier(actor),
                2..6 => program.message(actor, time),
                _ => {
                    program.access(actor, time, may_race && !program.has_race && time > EVENTS / 2)
                }
            }
        }
        program.text += "}\n";
        program
    }

    fn run_by(&mut self, ids: Range<usize>, code: &str) {
        let (Range { start, end }, label) = (ids, self.text.len());
        self.text += &format!(
            "setp.lt.u32 %p, %id, {start}; setp.ge.or.u32 %p, %id, {end}, %p; @%p bra S{label};\n\
             {code}\nS{label}:\n"
        );
    }

    fn barrier(&mut self, ids: Range<usize>, code: &str) {
        let members: Vec<_> = (0..ACTORS).filter(|actor| ids.contains(&id_of(*actor))).collect();
        for (from, to) in members.iter().flat_map(|a| members.iter().map(move |b| (*a, *b))) {
            self.order(from, to);
        }
        self.run_by(ids, code);
    }

    fn order(&mut self, from: usize, to: usize) {
        for actor in 0..ACTORS {
            self.clocks[to][actor] = self.clocks[to][actor].max(self.clocks[from][actor]);
        }
    }

    fn block_barrier(&mut self, actor: usize) {
        let first = 64 * block_of(actor);
        let code = if self.random.bool() { "bar.sync 0;" } else { "bar.sync 1, 64;" };
        self.barrier(first..first + THREADS, code);
    }

    fn warp_barrier(&mut self, actor: usize) {
        let first = 64 * block_of(actor);
        let (start, end) = self.random.choice([(0, 32), (0, 2), (1, 3)]).unwrap();
        let mask = (1_u64 << end) - (1 << start);
        self.barrier(first + start..first + end, &format!("bar.warp.sync {mask};"));
    }

    /// One actor sets a flag of its own, and another waits for that.
    fn message(&mut self, from: usize, time: u32) {
        let (to, flag) = (self.random.usize(..ACTORS), BYTES as u32 + 4 * time);
        let scope = if self.random.u8(..4) == 0 { "cta" } else { "gpu" };
        let (send, releases) = match self.random.u8(..5) {
            0 => (format!("st.relaxed.gpu.u32 [%out+{flag}], 1;"), false),
            1 => (format!("st.release.gpu.u32 [%out+{flag}], 1;"), true),
            _ => (
                format!("fence.acq_rel.{scope}; red.add.u32 [%out+{flag}], 1;"),
                scope == "gpu" || block_of(from) == block_of(to),
            ),
        };
        let (load, after) = match self.random.bool() {
            true => ("ld.acquire.gpu", ""),
            false => ("ld.volatile", "membar.gl;"),
        };
        let wait = format!(
            "W{time}: {load}.u32 %value, [%out+{flag}]; setp.eq.u32 %q, %value, 0; @%q bra W{time}; {after}"
        );
        self.run_by(id_of(from)..id_of(from) + 1, &send);
        self.run_by(id_of(to)..id_of(to) + 1, &wait);
        if releases {
            self.order(from, to);
        }
    }

    fn access(&mut self, actor: usize, time: u32, may_race: bool) {
        let kind = self.random.choice([Use::Read, Use::Read, Use::Write, Use::Add]).unwrap();
        let width = if kind == Use::Add { 4 } else { 1 << self.random.u8(..3) };
        let (start, is_shared) = (width * self.random.usize(..BYTES / width), self.random.bool());
        let new = Access { actor, time, kind, is_shared, bytes: start..start + width };
        let races = |old: &Access| {
            old.is_shared == is_shared
                && (!is_shared || block_of(old.actor) == block_of(actor))
                && old.bytes.start < new.bytes.end
                && new.bytes.start < old.bytes.end
                && (old.kind != kind || kind == Use::Write)
                && self.clocks[actor][old.actor] < old.time
        };
        if self.accesses.iter().any(races) {
            if !may_race {
                return;
            }
            self.has_race = true;
        }
        self.clocks[actor][actor] = time;
        self.accesses.push(new);
        let (space, base) = if is_shared { ("shared", "s") } else { ("global", "%out") };
        // Each event stores a value of its own, since stores of the same value do not race.
        let (bits, value) = (8 * width, (4 * time) * 0x0101_0101);
        let code = match kind {
            Use::Read => format!("ld.{space}.u{bits} %value, [{base}+{start}];"),
            Use::Write => format!("st.{space}.u{bits} [{base}+{start}], {value};"),
            Use::Add => format!("red.{space}.add.u32 [{base}+{start}], 0x01010101;"),
        };
        self.run_by(id_of(actor)..id_of(actor) + 1, &code);
    }
}

#[test]
fn random_programs_raise_no_false_alarm_and_most_of_their_races_are_found() {
    let count = std::env::var("RACE_COUNT").map_or(200, |text| text.parse().unwrap());
    let (blocks, threads) = (BLOCKS as u32, THREADS as u32);
    let case = Case { kernel: "random".into(), blocks, threads, ..Case::default() };
    let (mut racy, mut found) = (0, 0);
    for seed in 0..count {
        let Program { text, has_race, .. } = Program::new(seed, seed % 2 == 1);
        let run = Loaded::new(text.as_bytes()).unwrap().run(&case, Options { seed, ..CHECKED });
        racy += u32::from(has_race);
        if let Some(finding) = run.unwrap().outcome.finding {
            assert!(has_race && finding.kind == Kind::Race, "seed {seed}: {finding:#?}\n{text}");
            found += 1;
        }
    }
    println!("{found} of {racy} races were found, in {count} programs");
    assert!(found * 10 > racy * 9, "only {found} of {racy} races were found");
}
