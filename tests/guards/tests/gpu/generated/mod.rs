//! Runs random kernels with random arguments, on buffers between canaries.
//!
//! No canary may change. A correct kernel must be stopped exactly when its witness goes out of
//! bounds, and must otherwise give the results of its unguarded original.
//!
//! On the emulator, each buffer is an allocation of its own, and any access outside one is a
//! finding. So is any use of an unwritten value, which the twin of a faulty kernel must have zeroed.

mod case;
mod launchers;

use crate::random_kernels::{self, Category};
use crate::{fresh, gpu, in_own_process};
use case::{Case, LONGEST};
use fastrand::Rng;
use launchers::{Bindings, Launcher, Loaded, NAMES};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use warpsmith_build::Output;

/// How many launches there were of each kind.
#[derive(Debug, Default)]
struct Tally {
    fitting: AtomicUsize,
    one_short: AtomicUsize,
    negative_or_wild: AtomicUsize,
    faulty_and_stopped: AtomicUsize,
    faulty_and_finished: AtomicUsize,
}

impl Tally {
    /// Each kind of launch must be common, or the generator has stopped making it.
    fn assert_varied(&self, kernels: usize, rounds: usize) {
        println!("{kernels} kernels: {self:?}");
        for count in [
            &self.fitting,
            &self.one_short,
            &self.negative_or_wild,
            &self.faulty_and_stopped,
            &self.faulty_and_finished,
        ] {
            assert!(30 * count.load(Relaxed) > kernels * rounds);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_of_the_bindings_stay_between_their_canaries() {
    let (rounds, tally) = (fresh::setting("GUARD_ROUNDS", 40), Tally::default());
    try_kernels(&Bindings, 1, Bindings::count(), rounds, &tally);
    tally.assert_varied(Bindings::count(), rounds);
}

#[test]
#[ignore = "needs a GPU and nvcc"]
fn fresh_kernels_stay_between_their_canaries() {
    const BATCH: usize = 25;
    let batches = fresh::setting("FRESH_KERNELS", 200).div_ceil(BATCH);
    let (rounds, first_seed) =
        (fresh::setting("GUARD_ROUNDS", 8), fresh::setting("KERNELS_SEED", 2));
    let target = warpsmith::capability(gpu().context()).unwrap().number().to_string();
    let (next, tally) = (AtomicUsize::new(0), Tally::default());
    let work = || {
        while let batch = next.fetch_add(1, Relaxed)
            && batch < batches
        {
            let seed = (first_seed + batch) as u64;
            let images = fresh::compile(seed, BATCH, &target, &[Output::Ptx, Output::Fatbin]);
            try_kernels(&Loaded::new(&gpu(), &images[1], seed), seed, BATCH, rounds, &tally);
            ptx_definedness::assert_twins_are_defined(str::from_utf8(&images[0][1]).unwrap());
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    tally.assert_varied(batches * BATCH, rounds);
}

/// An unguarded kernel stands for a twin with a hole. It reads one element too many, which changes
/// no canary, so only the emulator can notice.
#[test]
#[ignore = "needs the emulator"]
fn emulated_buffers_show_a_read_that_a_guard_missed() {
    let findings = tempfile::NamedTempFile::new().unwrap();
    let variable = ("WARPSMITH_EMULATOR_FINDINGS", findings.path().to_str().unwrap());
    in_own_process(&[variable], |stream| {
        let mut random = Rng::with_seed(1);
        for (name, _) in (0..Bindings::count()).step_by(5).map(random_kernels::kernel) {
            let case = Case::new(&Bindings, stream, &mut random, false);
            let [Some(a @ 2..), Some(b), Some(c), Some(out)] = case.needs(&name) else { continue };
            case.unguarded(&name, [a, b, c, out]);
            let short = AssertUnwindSafe(|| case.unguarded(&name, [a - 1, b, c, out]));
            assert!(catch_unwind(short).is_err());
            let file = std::env::var(variable.0).unwrap();
            let said = std::fs::read_to_string(file).unwrap();
            return assert!(said.contains(&name) && said.contains("read"), "{said}");
        }
        panic!("no kernel reads `a`");
    });
}

fn try_kernels(launcher: &dyn Launcher, seed: u64, count: usize, rounds: usize, tally: &Tally) {
    let (stream, mut random) = (gpu(), Rng::with_seed(seed));
    for (name, category) in (0..count).map(random_kernels::kernel) {
        for _ in 0..rounds {
            let may_wrap = matches!(category, Category::Unsigned | Category::Faulty);
            let case = Case::new(launcher, &stream, &mut random, may_wrap);
            let about = format!("{name} of seed {seed}, with {case}");
            if category != Category::Faulty {
                try_correct(&case, &name, category, &about, tally);
                continue;
            }
            let lengths =
                [(); 4].map(|()| [LONGEST, LONGEST, random.usize(..2000)][random.usize(..3)]);
            match case.guarded(&name, lengths, &about).overrun {
                Some(_) => tally.faulty_and_stopped.fetch_add(1, Relaxed),
                None => tally.faulty_and_finished.fetch_add(1, Relaxed),
            };
        }
    }
}

fn try_correct(case: &Case, name: &str, category: Category, about: &str, tally: &Tally) {
    let needs = case.needs(name);
    let about = format!("{about}, needing {needs:?}");
    let lengths = needs.map(|length| length.unwrap_or(LONGEST));
    let guarded = case.guarded(name, lengths, &about);
    if needs.contains(&None) {
        assert!(guarded.overrun.is_some() || category == Category::Untraced, "{about}");
        tally.negative_or_wild.fetch_add(1, Relaxed);
        return;
    }
    assert_eq!(guarded.overrun, None, "{about}");
    assert!(guarded.results == case.unguarded(name, lengths).results, "{about}");
    tally.fitting.fetch_add(1, Relaxed);
    for which in (0..4).filter(|which| lengths[*which] > 0) {
        let mut less = lengths;
        less[which] -= 1;
        let message = case.guarded(name, less, &about).overrun.unwrap_or_default();
        let expected = format!(" {}[{}], but", NAMES[which], less[which]);
        assert!(message.contains(&expected), "{about}: `{message}` lacks `{expected}`");
        tally.one_short.fetch_add(1, Relaxed);
    }
}
