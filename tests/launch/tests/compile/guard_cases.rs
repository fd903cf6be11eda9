//! These cases cover launches without `unsafe`.

use crate::cases::{Case, case, good};

const UNCERTAIN: &str = "this_argument_needs_unsafe_since::its_length_or_type_is_not_certain";
const NO_BORROW: &str = "it_does_not_borrow_what_it_points_to__pass_the_Ref_form";
const ANY_BITS: &str = "could_leave_any_bits_in_it__use_u8_for_bool";

#[rustfmt::skip]
pub const ARGUMENTS: &[Case] = &[
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(§, 0))", ["Null", "renamed::RawPtr(64)"], UNCERTAIN).safely(),
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(§, 0))", ["Some(&mut it.ints)", "Some(renamed::RawPtr(64))"], UNCERTAIN).safely(),
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(§, 0))", ["&mut it.ints", "renamed::DynArg::buffer_mut(&mut it.bools).of_elements::<i32>()"], UNCERTAIN).safely(),
    // A crate may implement `DevicePtrMut` for a view of its own type, with any address.
    case("launch!(buffers::poke_const<<<1, 1, 0, s>>>(§, 0))", ["&it.ints.as_view()", "&mut it.ints.as_view()"], UNCERTAIN).safely(),
    case("launch!(buffers::poke_byte<<<1, 1, 0, s>>>(§, 0))", ["&mut it.halves", "&mut it.bools"], ANY_BITS).safely(),
    case("launch!(buffers::poke_byte<<<1, 1, 0, s>>>(§, 0))", ["&mut s.context().default_stream().alloc_zeros::<types::Pair>(1)?", "&mut it.flagged"], ANY_BITS).safely(),
    case("let by_name = buffers::get(\"poke\")?.guarded().ok_or_else(|| buffers::get(\"\").unwrap_err())?; launch!(by_name<<<1, 1, 0, s>>>(§, 0))", ["&mut it.ints", "renamed::RawPtr(64)"], UNCERTAIN).safely(),
    case("launch!(types::of_bools<<<1, 1, 0, s>>>(§))", ["None", "Some(&mut it.bools)"], ANY_BITS).safely(),
    case("launch!(types::scale<<<1, 1, 0, s>>>(types::Pair::default(), Null, Null, §))", ["&it.bools", "&mut it.bools"], "the_kernel_only_reads_it__pass_a_shared_reference").safely(),
    case("launch!(types::of_bools<<<1, 1, 0, s>>>(§))", ["Null", "&mut it.bools"], ANY_BITS).safely(),
    case("launch!(types::in_a_struct<<<1, 1, 0, s>>>(§))", ["types::SpanRef { start: (&mut it.ints).into(), length: 1 }", "types::Span::default()"], NO_BORROW).safely(),
    case("launch!(types::in_a_struct<<<1, 1, 0, s>>>(§))", ["&mut types::SpanRef { start: (&mut it.ints).into(), length: 1 }", "&types::Span::default()"], NO_BORROW).safely(),
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(Null, 0), pdl = §)", ["false", "true"], "pdl_could_start_the_kernel_while").safely(),
];

const NO_GUARDS: &str = "this_launch_needs_unsafe_since::its_file_is_built_without_guards";
const NEEDS_UNSAFE: &str = "is unsafe and requires unsafe";

#[rustfmt::skip]
pub const SAFETY: &[Case] = &[
    case("launch!(§<<<1, 1, 0, s>>>(Null, 0))", ["buffers::poke", "plain::poke"], NO_GUARDS).at("launch!").safely(),
    case("launch!(§<<<1, 1, 0, s>>>(Null, 0))", ["buffers::poke", "guard_tests::by_variable::buffers::poke"], NO_GUARDS).at("launch!").safely(),
    case("launch!(buffers::poke§<<<1, 1, 0, s>>>(Null, 0))", ["", ".unguarded()"], "the_kernel_is_the_original__leave_out_unguarded").at("launch!").safely(),
    case("launch!(buffers::poke§<<<1, 1, 0, s>>>(Null, 0))", ["", ".erase()"], "call_guarded_if_it_is_erased").at("launch!").safely(),
    case("{ const ERASED: Kernel = buffers::poke.erase(); let _ = ERASED; launch!(§<<<1, 1, 0, s>>>(Null, 0)) }", ["buffers::poke", "ERASED"], "the_kernel_is_erased__call_guarded_on_it").at("launch!").safely(),
    case("launch!(partly_guarded::§<<<1, 1, 0, s>>>(Null, 0))", ["guarded_from_hopper", "never_guarded"],
        "partly_guarded::this_launch_needs_unsafe_since::the_kernel_has_a_recursive_call_whose_stack_could_overflow::launch` is unsafe").at("launch!").safely(),
    case("launch!(§, stream = s, grid = 1, block = 1)", ["buffers::poke(Null, 0)", "refused::discarding(Null)"], "the_kernel_uses_discard_global_L2_which_guards_do_not_cover").at("launch!").safely(),
    case("launch!(§, stream = s, grid = 1, block = 1)", ["buffers::poke(Null, 0)", "types::behind_a_pointer(Null)"], "needs_unsafe_since::its_parameter_rows_").at("launch!").safely(),
    case("let kernel = partly_guarded::§; launch!(kernel<<<1, 1, 0, s>>>(Null, 0))", ["guarded_from_hopper", "never_guarded"], "else_its_docs_say_why").at("launch!").safely(),
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(§))", ["Null, 0", "..renamed::Arguments::new()"], "the_arguments_of_a_list_have_no_certain_length").at("renamed::Arguments::new()").safely(),
    case("{ fn run(from: &§, s: &CudaStream) -> Result<(), renamed::Error> { launch!(buffers::poke_const<<<1, 1, 0, s>>>(from, 0)) } run(&it.ints, s) }",
        ["CudaSlice<i32>", "impl renamed::cudarc::driver::DevicePtr<i32>"], UNCERTAIN).at("from").safely(),
    // The macro hides no `unsafe` of an argument's.
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(Null, §))", ["1_i64.wrapping_add(1)", "1_i64.unchecked_add(1)"], NEEDS_UNSAFE).safely(),
];

#[rustfmt::skip]
pub const LIMITS: &[Case] = &[
    case("launch!(buffers::poke<<<1, §, 0, s>>>(Null, 0))", ["1024", "1025"], "is over the 1024 that poke allows").safely(),
    case("launch!(partly_guarded::guarded_before_hopper<<<1, §, 0, s>>>(Null, 0), min_arch = 90)", ["1024", "1025"], "is over the 1024 that guarded_before_hopper allows").safely(),
    case("launch!(buffers::poke.unguarded()<<<1, §, 0, s>>>(Null, 0))", ["1024", "1025"], "is over the 1024 that poke allows"),
];

#[rustfmt::skip]
pub const ONLY_GOOD: &[Case] = &[
    good("launch!(buffers::poke.unguarded()(renamed::RawPtr(64), 0), stream = s, grid = 1, block = 1, pdl)"),
    good("let (from, flagged) = (it.bools.slice(1..), &it.flagged); launch!(types::scale<<<1, 1, 0, s>>>(&types::Pair::default(), None, flagged, &from))").safely(),
    // No path that may lead through a generic parameter reaches a const generic argument.
    good("{ trait Pick { const K: Kernel<(*mut i32, i32)>; fn run(s: &CudaStream) -> Result<(), renamed::Error> { unsafe { launch!(Self::K<<<1, 1, 0, s>>>(Null, 0)) } } } \
          impl Pick for u8 { const K: Kernel<(*mut i32, i32)> = partly_guarded::never_guarded; } u8::run(s)?; launch!(u8::K<<<1, 1, 0, s>>>(Null, 0)) }"),
    good("#[warn(unused_unsafe)] { fn run(s: &CudaStream) -> Result<(), renamed::Error> { unsafe { launch!(partly_guarded::never_guarded<<<1, 1, 0, s>>>(Null, 0)) } } run(s) }"),
    // The kernel's type is still open where its launch is checked.
    good("let run = |kernel| launch!(kernel<<<1, 1, 0, s>>>()); run(it.kernel)"),
];
