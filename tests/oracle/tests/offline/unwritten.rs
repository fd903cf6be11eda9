//! Checks which bits of a result count as unwritten, by trying values for the sources' unwritten bits.

use crate::forms;
use oracle_tests::emulated::decode;
use oracle_tests::forms::Form;
use oracle_tests::operands::{self, CASES};
use oracle_tests::random::{Random, mask};
use oracle_tests::types::{Element, PREDICATE};
use rayon::prelude::*;
use std::array;
use warpsmith_emulator::operation::{Lanes, Operation, WARP};

/// One warp's sources, of which some bits are unwritten.
struct Trial<'a> {
    form: &'a Form,
    operation: Operation,
    values: Vec<Lanes>,
    unwritten: Vec<Lanes>,
}

impl<'a> Trial<'a> {
    /// Takes random cases of the oracle, with every bit written.
    fn new(form: &'a Form, random: &mut Random) -> Self {
        let cases: [usize; WARP] = array::from_fn(|_| random.below(CASES as u32) as usize);
        let columns = operands::standard(&form.inputs());
        let values: Vec<Lanes> =
            columns.iter().map(|column| cases.map(|case| column[case])).collect();
        Self {
            form,
            operation: decode(form).unwrap(),
            unwritten: vec![[0; WARP]; values.len()],
            values,
        }
    }

    /// Marks some bits in each lane, but none of a literal.
    fn forget(&mut self, random: &mut Random, bits: impl Fn(&mut Random, u32) -> u64) {
        let types = self.form.inputs();
        for lane in 0..WARP {
            let source = random.below(types.len() as u32) as usize;
            self.unwritten[source][lane] |= match types[source] {
                PREDICATE => 1,
                of if matches!(of.element, Element::Literal(_)) => 0,
                of => bits(random, of.bits()),
            };
        }
    }

    fn cut(&self, results: Vec<Lanes>) -> Vec<Lanes> {
        results
            .iter()
            .zip(self.form.outputs())
            .map(|(lanes, bits)| lanes.map(|value| value & mask(bits)))
            .collect()
    }

    /// The results' unwritten bits, as the emulator says. It must overwrite what was there.
    fn claimed(&self) -> Vec<Lanes> {
        let mut results = vec![[0x5555_5555_5555_5555; WARP]; self.form.outputs().len()];
        (self.operation.spread)(
            &Vec::from_iter(&self.values),
            &Vec::from_iter(&self.unwritten),
            &mut results,
        );
        self.cut(results)
    }

    /// The results' bits that change under any of these flips of the unwritten bits.
    fn observed(&self, tries: u64, mut flip: impl FnMut(u64, usize, usize) -> u64) -> Vec<Lanes> {
        let compute = |values: &[Lanes]| {
            let mut results = vec![[0; WARP]; self.form.outputs().len()];
            (self.operation.compute)(&Vec::from_iter(values), &mut results);
            results
        };
        let original = compute(&self.values);
        let mut changed = vec![[0; WARP]; original.len()];
        for attempt in 0..tries {
            let mut values = self.values.clone();
            for (source, lanes) in values.iter_mut().enumerate() {
                for (lane, value) in lanes.iter_mut().enumerate() {
                    *value ^= flip(attempt, source, lane) & self.unwritten[source][lane];
                }
            }
            let results = compute(&values);
            let pairs = results.as_flattened().iter().zip(original.as_flattened());
            for (changed, (new, old)) in changed.as_flattened_mut().iter_mut().zip(pairs) {
                *changed |= new ^ old;
            }
        }
        self.cut(changed)
    }

    #[track_caller]
    fn check(&self, observed: &[Lanes], is_right: impl Fn(u64, u64) -> bool) {
        for (claimed, observed) in self.claimed().iter().zip(observed) {
            for lane in 0..WARP {
                let of_lane =
                    |sources: &[Lanes]| Vec::from_iter(sources.iter().map(|lanes| lanes[lane]));
                assert!(
                    is_right(claimed[lane], observed[lane]),
                    "`{}` of {:x?} with {:x?} unwritten: {:x} can change, but the emulator says {:x}",
                    self.form,
                    of_lane(&self.values),
                    of_lane(&self.unwritten),
                    observed[lane],
                    claimed[lane]
                );
            }
        }
    }
}

#[test]
fn no_bit_that_counts_as_written_depends_on_an_unwritten_one() {
    forms(|form| !form.is_atomic()).into_par_iter().enumerate().for_each(|(seed, form)| {
        // These have thousands of forms that share a few rules.
        let warps = if form.name().starts_with('v') || form.name() == "set" { 1 } else { 4 };
        let mut random = Random(seed as u64);
        for warp in 0..warps {
            let mut trial = Trial::new(form, &mut random);
            for _ in 0..=warp % 3 {
                trial.forget(&mut random, |random, bits| match random.below(4) {
                    0 => 1 << random.below(bits),
                    1 => 0xff << (random.below(bits) & !7),
                    2 => u64::MAX << random.below(bits),
                    _ => random.bits() & random.bits(),
                });
            }
            let observed = trial
                .observed(6, |attempt, _, _| if attempt == 0 { u64::MAX } else { random.bits() });
            trial.check(&observed, |claimed, observed| observed & !claimed == 0);
        }
    });
}

/// With four unwritten bits, sixteen tries show exactly which bits depend on them.
#[test]
fn the_instructions_that_handle_half_written_values_are_followed_exactly() {
    let is_exact = |form: &Form| {
        let has_floats = form.inputs().iter().any(|of| matches!(of.element, Element::Float(_)));
        let is_on_integers = !has_floats && !form.has("sat") && !form.opcode.contains("x2");
        match form.name() {
            "mov" | "and" | "or" | "xor" | "not" | "cnot" | "selp" | "brev" => true,
            "add" | "sub" | "addc" | "subc" | "neg" | "setp" | "slct" => is_on_integers,
            "cvt" => {
                is_on_integers && matches!(form.results[0].of.element, Element::Integer { .. })
            }
            _ => false,
        }
    };
    let mut random = Random(0);
    for form in forms(is_exact) {
        let mut trial = Trial::new(form, &mut random);
        let mut steps = Vec::new();
        for _ in 0..4 {
            let before = trial.unwritten.clone();
            trial.forget(&mut random, |random, bits| 1 << random.below(bits));
            steps.push((before, trial.unwritten.clone()));
        }
        let observed = trial.observed(16, |attempt, source, lane| {
            let chosen = steps.iter().enumerate().filter(|(step, _)| attempt >> step & 1 == 1);
            chosen.map(|(_, (before, after))| before[source][lane] ^ after[source][lane]).sum()
        });
        trial.check(&observed, |claimed, observed| claimed == observed);
    }
}

#[test]
fn the_idioms_of_compilers_keep_their_written_bits() {
    const ALL: u64 = u64::MAX;
    /// The value and the unwritten bits of each source.
    type Sources = &'static [(u64, u64)];
    let idioms: &[(&str, Sources, u64)] = &[
        ("shl.b32 %0, %0, %count", &[(1, 0xffff_0000), (16, 0)], 0),
        ("shr.u32 %0, %0, %count", &[(1, 0x8000_00ff), (8, 0)], 0x0080_0000),
        ("shr.s32 %0, %0, %count", &[(1, 0x8000_00ff), (8, 0)], 0xff80_0000),
        ("shf.r.wrap.b32 %0, %0, %0, %count", &[(1, 0), (0, ALL), (8, 0xffff_ff00)], 0xff00_0000),
        (
            "prmt.b32 %0, %0, %0, %0",
            &[(1, 0xffff_ff00), (0, ALL), (0x0480, 0xffff_0000)],
            0x00ff_0000,
        ),
        ("bfe.u32 %0, %0, %count, %count", &[(0, 0xffff_00ff), (8, 0), (9, 0)], 0x100),
        (
            "bfi.b32 %0, %0, %0, %count, %count",
            &[(1, !0xff), (0, ALL), (8, 0), (8, 0)],
            0xffff_00ff,
        ),
        ("lop3.b32 %0, %0, %0, %0, 0xea", &[(0, ALL), (0xff, 0), (0xf, 0), (0xea, 0)], 0xf0),
        ("lop3.b32 %0, %0, %0, %0, 0xc0", &[(1, 0), (1, 0), (0, ALL), (0xc0, 0)], 0),
        ("mul.lo.s32 %0, %0, %0", &[(0, ALL), (0, 0)], 0),
        ("mul.hi.u64 %0, %0, %0", &[(0, 0), (0, ALL)], 0),
        ("mul.lo.s32 %0, %0, %0", &[(7, 0xffff_ff00), (3, 0)], 0xffff_ff00),
        ("mul.wide.u16 %wide, %0, %0", &[(1, 0x00ff), (256, 0)], 0xff00),
        ("mad.lo.s32 %0, %0, %0, %0", &[(0, ALL), (65536, 0), (5, 0)], 0xffff_0000),
        ("dp4a.s32.s32 %0, %0, %1, %0", &[(1, 0xff00_0000), (0x0001_0101, 0), (0, 0)], 0),
        ("add.u16x2 %0, %0, %0", &[(0, 1), (0, 0)], 0xffff),
        ("fma.rn.f16x2 %0, %0, %0, %0", &[(0, 0), (0, 1 << 16), (0, 0)], 0xffff_0000),
        ("set.eq.u32.bf16x2 %0, %1, %1", &[(0, 1), (0, 0)], 0xffff),
        ("cvt.rn.f16x2.f32 %0, %1, %1", &[(0, ALL), (0, 0)], 0xffff_0000),
        ("cvt.rn.f16x2.e4m3x2 %0, %1", &[(0, 0xff00)], 0xffff_0000),
        ("cvt.rn.f32.s8 %0, %1", &[(1, 0xff00)], 0),
        ("vsub4.s32.s32.s32.sat %0, %b32, %b32, %b32", &[(0, 0x100), (0, 0), (0, ALL)], 0xff00),
        ("mul.f32 %0, %0, %0", &[(0, 1), (0, 0)], 0xffff_ffff),
    ];
    for (text, sources, expected) in idioms {
        let form = Form::parse(text);
        let (values, unwritten) =
            sources.iter().map(|(value, bits)| ([*value; WARP], [*bits; WARP])).unzip();
        let trial = Trial { form: &form, operation: decode(&form).unwrap(), values, unwritten };
        assert_eq!(trial.claimed()[0], [*expected; WARP], "{text}");
    }
}
