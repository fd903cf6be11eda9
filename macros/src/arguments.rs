//! This module writes the code that matches each argument with its parameter's type, and prepares
//! it for the driver.

use crate::classify::{self, Number, ungrouped, untyped_number};
use crate::emit::{Ends, call_at, constant_kernel, ends, local, optional, parenthesized};
use crate::parse::Launch;
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

/// The runtime implements `Signature` for tuples of up to this many parameters.
const MOST_TYPED_ARGUMENTS: usize = 64;

/// Writes the statements that prepare each argument and launch the kernel with `options`. They
/// leave the outcome in the local variable `result`.
pub fn prepare_and_run(launch: &Launch, options: &TokenStream) -> TokenStream {
    let [kernel, slots, result] = ["kernel", "slots", "result"].map(local);
    let count = launch.arguments.len();
    let fits_a_tuple = count <= MOST_TYPED_ARGUMENTS;

    // With this span, a wrong number of arguments is reported at their parentheses.
    let call_span = Span::mixed_site().located_at(launch.call_span);
    let kernel_at_call = Ident::new(&kernel.to_string(), call_span);
    let make_slots = if fits_a_tuple {
        quote_spanned!(call_span=> __warpsmith::slots::<#count, _, _>(#kernel_at_call))
    } else {
        quote_spanned!(call_span=> __warpsmith::many_slots::<#count, _>(#kernel_at_call))
    };

    let mut size_checks = Vec::new();
    let mut arguments = Vec::new();
    for (index, value) in launch.arguments.iter().enumerate() {
        let position = Literal::usize_unsuffixed(index);
        let slot = if fits_a_tuple { quote!(#slots.#position) } else { quote!(#slots[#position]) };
        arguments.push(prepare(index, value, &slot, &mut size_checks));
    }
    let size_checks = evaluate_size_checks(launch, &size_checks);
    let [permit, stream, recipient] = ["permit", "stream", "recipient"].map(local);
    let run = run(launch, options, &quote!([#(#arguments),*]));
    quote_spanned! {Span::mixed_site()=>
        let #slots = #make_slots;
        let #recipient = __warpsmith::Recipient { permit: &#permit, stream: #stream };
        #size_checks
        let #result = #run;
    }
}

/// Writes the expression that launches the kernel with an array of prepared `arguments`. It checks
/// their labels first, unless rustc does that because the kernel is a constant.
fn run(launch: &Launch, options: &TokenStream, arguments: &TokenStream) -> TokenStream {
    let [kernel, permit, stream] = ["kernel", "permit", "stream"].map(local);
    let call = |arguments: &dyn ToTokens| {
        quote_spanned! {Span::mixed_site()=>
            __warpsmith::run(#kernel, &#permit, &#options, #stream, #arguments)
        }
    };
    if launch.labels.is_empty() || classify::is_constant_kernel(&launch.kernel) {
        return call(arguments);
    }
    let mut labels = vec![""; launch.arguments.len()];
    for label in &launch.labels {
        labels[label.index] = &label.name;
    }
    let [prepared, refused] = ["prepared", "refused"].map(local);
    let call = call(&prepared);
    quote_spanned! {Span::mixed_site()=>
        match (#arguments, __warpsmith::check_labels(#kernel, &[#(#labels),*])) {
            (#prepared, __warpsmith::Ok(())) => #call,
            (_, #refused) => #refused,
        }
    }
}

/// Writes one constant that holds the size checks of all arguments. A constant for each would be
/// slower, since rustc checks every constant as a body of its own.
fn evaluate_size_checks(launch: &Launch, checks: &[TokenStream]) -> TokenStream {
    if checks.is_empty() {
        return TokenStream::new();
    }
    let [kernel, sizes] = ["kernel", "sizes"].map(local);
    let known = constant_kernel(launch).unwrap_or_else(|| optional(None));
    quote_spanned!(Span::mixed_site()=> let #sizes = const { let #kernel = #known; (#(#checks,)*) };)
}

/// Writes the expression that prepares one argument for its `slot`. If the argument may be a struct
/// that is passed by value, this also adds a check of its size to `size_checks`.
fn prepare(
    index: usize,
    value: &Expr,
    slot: &TokenStream,
    size_checks: &mut Vec<TokenStream>,
) -> TokenStream {
    let Ends { first, last } = ends(value);
    // A literal without a suffix and a cast `as _` have no type of their own, so they take that of
    // the parameter.
    match untyped_number(value) {
        Some(Number::Integer) => return quote_spanned!(first=> #slot.integer(#value)),
        Some(Number::Float) => return quote_spanned!(first=> #slot.float(#value)),
        None if classify::is_open_cast(value) => return quote_spanned!(first=> #slot.cast(#value)),
        None => {}
    }

    let [kernel, sizes, recipient] = ["kernel", "sizes", "recipient"].map(local);
    let size_check = if matches!(ungrouped(value), Expr::Reference(_)) {
        quote!(__warpsmith::SizeCheck::NOT_NEEDED)
    } else {
        let position = Literal::usize_unsuffixed(size_checks.len());
        size_checks.push(call_at(value, quote!(check_size), quote!(#kernel, #index)));
        quote!(#sizes.#position)
    };
    let passed = pass(value, slot);
    let temporary = parenthesized(quote!(#passed,), last);
    let offer = call_at(
        value,
        quote!(offer),
        quote_spanned!(first=> #recipient, #slot, &mut #temporary, #size_check),
    );
    // The method is `unsafe` if a safe launch cannot take the argument.
    quote_spanned!(last=> #offer.__warpsmith_take())
}

/// Writes the argument so that it behaves as in an ordinary call: a `&mut` in a variable is
/// reborrowed, and a type that the expression leaves open is inferred from the parameter. The
/// runtime's `arguments::passing` explains how.
fn pass(value: &Expr, slot: &TokenStream) -> TokenStream {
    let Ends { first, last } = ends(value);
    if classify::is_none(value) {
        return quote_spanned!(first=> __warpsmith::Null);
    }
    let receiver = if classify::is_place(value) || classify::is_raw_pointer(value) {
        value.to_token_stream()
    } else if classify::may_have_an_open_type(value) {
        quote_spanned!(first=> __warpsmith::hint(&#slot, #value).__warpsmith_settle())
    } else {
        return value.to_token_stream();
    };
    let parentheses = parenthesized(TokenStream::new(), last);
    quote_spanned!(first=> (#receiver).__warpsmith_pass #parentheses)
}
