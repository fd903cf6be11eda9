//! Runs every form as a kernel. This needs an H100, an H200 or the emulator. Other GPUs may differ
//! where PTX leaves a result open.

use oracle_tests::bounds;
use oracle_tests::digests::{self, RECORD, assert_none};
use oracle_tests::emulated::{self, hopper_forms};
use oracle_tests::forms::{ANSWERS, Form};
use oracle_tests::kernel::{self, BLOCK};
use oracle_tests::operands::{self, CASES, Columns, show};
use rayon::prelude::*;
use std::ffi::CString;
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, result};

/// The forms in one module. Modules are compiled side by side.
const BATCH: usize = 128;

/// Loads a module for the forms, and passes each form's inputs and answers to `visit`.
fn run(
    context: &Arc<CudaContext>,
    forms: &[Form],
    mut visit: impl FnMut(&Form, &Columns, &Columns),
) {
    let stream = context.new_stream().unwrap();
    let text = CString::new(kernel::module(forms, CASES)).unwrap();
    // SAFETY: The text ends in a zero byte, and making the stream made the context current.
    let module = unsafe { result::module::load_data(text.as_ptr().cast()) }
        .unwrap_or_else(|error| panic!("the module that starts with `{}`: {error}", forms[0]));
    for (index, form) in forms.iter().enumerate() {
        let inputs = operands::standard(&form.inputs());
        let on_device = stream.clone_htod(&inputs.concat()).unwrap();
        let mut outputs = stream.alloc_zeros::<u64>(form.outputs().len() * CASES).unwrap();
        let mut addresses = [on_device.device_ptr(&stream).0, outputs.device_ptr_mut(&stream).0];
        let mut arguments = addresses.each_mut().map(|address| std::ptr::from_mut(address).cast());
        let (grid, block) = (((CASES / BLOCK) as u32, 1, 1), (BLOCK as u32, 1, 1));
        // SAFETY: The kernel takes these two arrays, each with a column for each of its values.
        unsafe {
            let name = CString::new(format!("k{index}")).unwrap();
            let function = result::module::get_function(module, name).unwrap();
            result::launch_kernel(function, grid, block, 0, stream.cu_stream(), &mut arguments)
        }
        .unwrap_or_else(|error| panic!("`{form}`: {error}"));
        let answers =
            stream.clone_dtoh(&outputs).unwrap_or_else(|error| panic!("`{form}`: {error}"));
        stream.synchronize().unwrap();
        visit(form, &inputs, &answers.chunks(CASES).map(<[u64]>::to_vec).collect());
    }
    // SAFETY: Its kernels have ended, and none is used again.
    unsafe { result::module::unload(module) }.unwrap();
}

/// Names the first operands for which the device's answer is wrong, or is not the emulator's.
fn fault(form: &Form, inputs: &Columns, answers: &Columns) -> Option<String> {
    let ours = emulated::answers(form, inputs);
    let (case, verdict) = if form.is_approximate() {
        (
            bounds::first_violation(form, inputs, answers)?,
            "which is out of bounds; the emulator gives",
        )
    } else {
        let differs = |case: &usize| {
            answers.iter().zip(&ours).any(|(theirs, ours)| theirs[*case] != ours[*case])
        };
        ((0..CASES).find(differs)?, "but the emulator's arithmetic gives")
    };
    let operands = show(inputs, form.inputs().iter().map(|of| of.bits()), case);
    let (theirs, ours) = (show(answers, form.outputs(), case), show(&ours, form.outputs(), case));
    Some(format!("`{form}` of {operands} gives {theirs}, {verdict} {ours}"))
}

#[test]
#[ignore = "needs a GPU"]
fn h100_answers_every_form_as_the_emulator_and_the_stored_digests_do() {
    let (context, forms) = (warpsmith::context(0).unwrap(), hopper_forms());
    let check = |batch| {
        let mut outcomes = Vec::new();
        run(&context, batch, |form, inputs, answers| {
            outcomes.push((form.digest(answers), fault(form, inputs, answers)))
        });
        outcomes
    };
    let outcomes: Vec<_> = forms.par_chunks(BATCH).flat_map_iter(check).collect();

    let (mut exact, mut faults) = (Vec::new(), Vec::new());
    for (form, (digest, fault)) in forms.iter().zip(outcomes) {
        faults.extend(fault);
        if !form.is_approximate() {
            exact.push(digest);
        }
    }
    let origin = digests::origin(&context);
    match std::env::var_os(RECORD) {
        Some(path) => std::fs::write(path, digests::write(&origin, &exact)).unwrap(),
        None => faults.extend(digests::differences(ANSWERS, &exact)),
    }
    assert_none(&faults);
    println!(
        "{} exact and {} approximate forms ran on {origin}.",
        exact.len(),
        forms.len() - exact.len()
    );
}
