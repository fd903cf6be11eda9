//! Holds the emulator's arithmetic to the stored answers of a GPU, and to the manual's bounds.

use crate::forms;
use oracle_tests::bounds;
use oracle_tests::digests::{assert_none, differences};
use oracle_tests::emulated::answers;
use oracle_tests::forms::{ANSWERS, Form};
use oracle_tests::operands::{self, show};
use rayon::prelude::*;
use warpsmith_emulator::{arithmetic, operation};

#[test]
fn exact_forms_give_the_gpus_answers_bit_for_bit() {
    let forms = forms(|form| !form.is_for_blackwell() && !form.is_approximate());
    let run = |form: &Form| answers(form, &operands::standard(&form.inputs()));
    let mut entries: Vec<_> = forms.par_iter().map(|form| form.digest(&run(form))).collect();
    assert_none(&differences(ANSWERS, &entries));

    // One wrong bit in one case must be noticed, and lead to its form.
    let (form, mut wrong) = (forms[500], run(forms[500]));
    wrong[0][1000] ^= 1;
    entries[500] = form.digest(&wrong);
    assert!(
        matches!(&differences(ANSWERS, &entries)[..], [only] if only.contains(&form.to_string()))
    );
}

#[test]
fn approximate_forms_stay_within_the_manuals_bounds() {
    let forms = forms(Form::is_approximate);
    assert!(forms.len() > 20);
    for form in forms {
        let inputs = operands::standard(&form.inputs());
        let mut answers = answers(form, &inputs);
        if let Some(case) = bounds::first_violation(form, &inputs, &answers) {
            let widths = form.inputs().into_iter().map(|of| of.bits());
            panic!("`{form}` of {} gives {:#x}", show(&inputs, widths, case), answers[0][case]);
        }
        // The bounds must be tight enough to notice an error of a few per cent.
        let bit = match form.outputs()[0] {
            64 => 46,
            _ if form.has("f32") => 17,
            _ => 3,
        };
        answers[0].iter_mut().for_each(|answer| *answer ^= 1 << bit);
        assert!(bounds::first_violation(form, &inputs, &answers).is_some(), "{form}");
    }
}

/// No GPU has run these. The values follow from the PTX manual and the formats' definitions.
#[test]
fn forms_for_blackwell_give_the_manuals_answers() {
    let float = |value: f32| u64::from(value.to_bits());
    for (form, sources, expected) in [
        ("cvt.rn.satfinite.e2m1x2.f32 %0, %1, %1", vec![float(2.5), float(-100.0)], 0x4f),
        ("cvt.rn.satfinite.e2m1x2.f32 %0, %1, %1", vec![float(f32::NAN), float(0.3)], 0x71),
        ("cvt.rn.relu.satfinite.e2m3x2.f32 %0, %1, %1", vec![float(7.4), float(-1.0)], 0x1f00),
        ("cvt.rn.satfinite.e3m2x2.f32 %0, %1, %1", vec![float(-28.0), float(0.0625)], 0x3f01),
        ("cvt.rn.f16x2.e2m1x2 %0, %1", vec![0x79], 0x4600_b800),
        ("cvt.rn.f16x2.e3m2x2 %0, %1", vec![0x1f0c], 0x4f00_3c00),
        ("cvt.rp.ue8m0x2.f32 %0, %1, %1", vec![float(1.5), float(f32::MAX)], 0x80ff),
        ("cvt.rz.satfinite.ue8m0x2.f32 %0, %1, %1", vec![float(1.5), float(f32::INFINITY)], 0x7ffe),
        ("cvt.rn.bf16x2.ue8m0x2 %0, %1", vec![0x7f00], 0x3f80_0040),
        ("cvt.rn.satfinite.tf32.f32 %0, %1", vec![float(f32::MAX)], 0x7f7f_e000),
        (
            "add.rp.f32x2 %0, %0, %0",
            vec![float(1.0) << 32 | float(2.0), 1 << 32],
            0x3f80_0001_4000_0000,
        ),
        ("fma.rn.f32.f16 %0, %1, %1, %0", vec![0x4000, 0x4200, float(0.5)], float(6.5)),
        ("sub.f32.bf16 %0, %1, %0", vec![0x4000, float(0.5)], float(1.5)),
        ("max.abs.f32 %0, %0, %0, %0", vec![float(1.0), float(f32::NAN), float(-3.0)], float(3.0)),
    ] {
        let inputs = sources.into_iter().map(|source| vec![source; operation::WARP]).collect();
        assert_eq!(answers(&Form::parse(form), &inputs)[0][0], expected, "{form}");
    }
}

#[test]
fn a_damaged_instruction_is_refused() {
    let decode = |opcode: &str, results: &[&str], sources: &[&str]| {
        arithmetic::decode(operation::Form { opcode, results, sources })
    };
    for form in forms(|form| !form.is_atomic()).into_iter().step_by(7) {
        let (results, sources) = (vec![""; form.results.len()], vec![""; form.sources.len()]);
        assert!(decode(&format!("{}.new", form.opcode), &results, &sources).is_none(), "{form}");
        assert!(decode(&format!("{}.u32", form.opcode), &results, &sources).is_none(), "{form}");
        for (results, sources) in
            [(&[][..], &sources[..]), (&results, &[]), (&results, &[""; 9]), (&[""; 9], &sources)]
        {
            assert!(decode(&form.opcode, results, sources).is_none(), "{form}");
        }
    }
    for opcode in [
        "",
        ".",
        "v",
        "vé.u32",
        "add",
        "add.é",
        "add.u",
        "add.u32x2",
        "add.sat.sat.s32",
        "add.rn.rz.f32",
    ] {
        assert!(decode(opcode, &[""], &["", ""]).is_none(), "{opcode}");
    }
    for selector in [".b", ".b8888", ".b32100", ".h10", "-", ".bé"] {
        assert!(decode("vadd4.u32.u32.u32", &[""], &[selector, "", ""]).is_none(), "{selector}");
        assert!(decode("vadd4.u32.u32.u32", &[selector], &["", "", ""]).is_none(), "{selector}");
        assert!(decode("add.u32", &[""], &[selector, ""]).is_none(), "{selector}");
    }
}
