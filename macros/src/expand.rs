//! The code for a launch: checks for the compiler, then the call.

use crate::classify::{self, Number, is_constant, ungrouped, untyped_number};
use crate::options::{Kind, Name};
use crate::parse::Launch;
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

/// `Kernel<(..)>` has impls up to this many parameters.
const MOST_TYPED_ARGUMENTS: usize = 64;

pub fn launch(launch: &Launch, private: &TokenStream) -> TokenStream {
    let checks = checks(launch);
    let [kernel, safety, stream, result] = ["kernel", "safety", "stream", "result"].map(local);

    let mut names = vec![kernel.clone()];
    let mut values =
        vec![call_at(&launch.kernel, quote!(kernel_of), launch.kernel.to_token_stream())];
    let mut setters = Vec::new();
    for (name, value) in &launch.options {
        let held = local(name.as_str());
        values.push(match name.kind() {
            Kind::Stream => {
                call_at(value, quote!(stream), quote_spanned!(ends(value).0=> &(#value)))
            }
            Kind::Switch => call_at(value, quote!(switch), value.to_token_stream()),
            Kind::Integer => integer(value),
            Kind::Shape => shape(value, |_| true),
        });
        if *name != Name::Stream {
            let is_computed = *name == Name::Shared && !is_constant(value);
            let setter = if is_computed { "computed_shared" } else { name.as_str() };
            let setter = Ident::new(setter, Span::mixed_site());
            setters.push(quote!(.#setter(#held)));
        }
        names.push(held);
    }

    let options = quote_spanned!(Span::mixed_site()=> __warpsmith::Launch::new() #(#setters)*);
    let run = match &launch.list {
        Some(list) => {
            let prepared = quote_spanned!(ends(list).0=> (#list).__warpsmith_prepare(#stream));
            quote_spanned!(Span::mixed_site()=> let #result = #options.run_list(#kernel.erase(), #stream, #prepared);)
        }
        None => run_with_arguments(launch, &options),
    };

    let pdl = launch.option(Name::Pdl).filter(|value| classify::is_true(value));
    let may_overlap = pdl.into_iter().map(|value| {
        call_at(
            value,
            quote!(may_overlap),
            Ident::new(&safety.to_string(), ends(value).0).into_token_stream(),
        )
    });

    // `match` keeps the options' temporaries alive, and the statement keeps the arguments'.
    quote_spanned! {Span::mixed_site()=> {
        use #private as __warpsmith;
        use __warpsmith::{PassOther as _, PassRaw as _, PassValue as _, Reborrow as _, Settle as _};
        #checks
        match (#(#values,)*) {
            (#(#names,)*) => {
                let #safety = __warpsmith::safety_of(#kernel);
                #(#may_overlap;)*
                #run
                #result
            }
        }
    }}
}

/// The statements that prepare each argument, and launch into the local `result`.
fn run_with_arguments(launch: &Launch, options: &TokenStream) -> TokenStream {
    let [kernel, stream, slots, result] = ["kernel", "stream", "slots", "result"].map(local);
    let count = launch.arguments.len();
    let call_span = Span::mixed_site().located_at(launch.call_span);
    let counted = Ident::new(&kernel.to_string(), call_span);
    let make_slots = if count > MOST_TYPED_ARGUMENTS {
        quote_spanned!(call_span=> __warpsmith::many_slots::<#count, _>(#counted))
    } else {
        quote_spanned!(call_span=> __warpsmith::slots::<#count, _, _>(#counted))
    };
    let mut size_checks = Vec::new();
    let arguments = launch.arguments.iter().enumerate().map(|(index, value)| {
        let position = Literal::usize_unsuffixed(index);
        let slot = if count > MOST_TYPED_ARGUMENTS {
            quote!(#slots[#position])
        } else {
            quote!(#slots.#position)
        };
        argument(index, value, &slot, &mut size_checks)
    });
    let arguments: Vec<_> = arguments.collect();
    let size_checks = evaluate_size_checks(launch, &size_checks);
    quote_spanned! {Span::mixed_site()=>
        let #slots = #make_slots;
        #size_checks
        let #result = #kernel.__warpsmith_run(&#options, #stream, [#(#arguments),*]);
    }
}

fn local(name: &str) -> Ident {
    Ident::new(&format!("__warpsmith_{name}"), Span::mixed_site())
}

/// Where an expression starts and ends, in the macro's own hygiene: errors then point at the
/// user's tokens, while lints know that the user did not write these.
fn ends(expr: &Expr) -> (Span, Span) {
    let mut spans = ungrouped(expr)
        .to_token_stream()
        .into_iter()
        .map(|token| Span::mixed_site().located_at(token.span()));
    let first = spans.next().unwrap_or_else(Span::mixed_site);
    (first, spans.last().unwrap_or(first))
}

fn parenthesized(contents: TokenStream, span: Span) -> Group {
    let mut group = Group::new(Delimiter::Parenthesis, contents);
    group.set_span(span);
    group
}

/// `__warpsmith::function(arguments)`, covering exactly the tokens of `at`.
fn call_at(at: &Expr, function: TokenStream, arguments: TokenStream) -> TokenStream {
    let (first, last) = ends(at);
    let parentheses = parenthesized(arguments, last);
    let function = function.into_iter().map(|mut token| {
        token.set_span(last);
        token
    });
    quote_spanned!(first=> __warpsmith::#(#function)* #parentheses)
}

fn integer(value: &Expr) -> TokenStream {
    // As an `i32`, a large literal would be an overflow, not a size that is over a limit.
    let function = if untyped_number(value) == Some(Number::Integer) {
        quote!(integer::<__warpsmith::i128>)
    } else {
        quote!(integer)
    };
    call_at(value, function, value.to_token_stream())
}

/// A `Shape`, with the axes that are not `known` left open.
fn shape(value: &Expr, known: fn(&Expr) -> bool) -> TokenStream {
    let axes: Vec<&Expr> = match ungrouped(value) {
        Expr::Tuple(tuple) => tuple.elems.iter().collect(),
        _ if untyped_number(value) == Some(Number::Integer) => vec![value],
        _ if known(value) => return call_at(value, quote!(shape), value.to_token_stream()),
        _ => return quote!(__warpsmith::Shape::UNKNOWN),
    };
    let axis = |index: usize| match axes.get(index) {
        None => quote!(__warpsmith::Some(1)),
        Some(axis) if known(axis) => {
            let size = integer(axis);
            quote!(__warpsmith::Some(#size))
        }
        Some(_) => quote!(__warpsmith::None),
    };
    let axes = [0, 1, 2].map(axis);
    quote!(__warpsmith::Shape([#(#axes),*]))
}

fn has_constant_axis(value: &Expr) -> bool {
    match ungrouped(value) {
        Expr::Tuple(tuple) => tuple.elems.iter().any(is_constant),
        _ => is_constant(value),
    }
}

/// `Some(kernel)`, if a `const` block can name it.
fn constant_kernel(launch: &Launch) -> Option<TokenStream> {
    let kernel = call_at(&launch.kernel, quote!(kernel_of), launch.kernel.to_token_stream());
    classify::is_constant_kernel(&launch.kernel).then(|| quote!(__warpsmith::known(#kernel)))
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or(quote!(__warpsmith::None), |value| quote!(__warpsmith::Some(#value)))
}

fn checks(launch: &Launch) -> TokenStream {
    let (kernel, min_arch) = match launch.option(Name::MinArch) {
        // There is then no telling which targets the launch is for.
        Some(value) if !is_constant(value) => (None, None),
        min_arch => (constant_kernel(launch), min_arch),
    };
    let is_known = kernel.is_some();
    let kernel = kernel.unwrap_or_else(|| optional(None));
    let floor = optional(min_arch.map(integer));
    let known_shape = |name| optional(launch.option(name).map(|value| shape(value, is_constant)));
    let check = |at: &Expr, function, value: TokenStream| {
        call_at(at, function, quote!(#kernel, #floor, #value))
    };

    let mut checks = Vec::new();
    for (name, value) in &launch.options {
        let (own, cluster) = (shape(value, is_constant), known_shape(Name::Cluster));
        checks.push(match name {
            Name::Cluster => check(value, quote!(check_cluster), cluster),
            _ if !has_constant_axis(value) => continue,
            Name::MinArch => {
                let number = integer(value);
                call_at(value, quote!(check_min_arch), quote!(#kernel, #number))
            }
            // `<<< >>>` makes most launches write a 0, which shares a constant with what is left out.
            Name::Shared if classify::is_zero(value) => continue,
            Name::Shared => check(value, quote!(check_shared), integer(value)),
            Name::Block => check(value, quote!(check_block), own),
            Name::Grid => check(value, quote!(check_grid), quote!(#own, #cluster)),
            Name::TotalThreads => {
                let block = launch.option(Name::Block).map(|block| shape(block, is_constant));
                check(value, quote!(check_total_threads), quote!(#own, #block, #cluster))
            }
            Name::Cooperative if is_known && classify::is_true(value) => {
                check(value, quote!(check_cooperative), TokenStream::new())
            }
            Name::Stream | Name::Cooperative | Name::Pdl => continue,
        });
    }
    if is_known {
        let (cluster, shared) =
            (launch.option(Name::Cluster).is_none(), launch.option(Name::Shared));
        let cooperative = launch.option(Name::Cooperative).is_none_or(classify::is_false);
        let no_shared = shared.is_none();
        let mut left_out = check(
            &launch.kernel,
            quote!(check_left_out),
            quote!([#cluster, #no_shared, #cooperative]),
        );
        if let Some(zero) = shared.filter(|value| classify::is_zero(value)) {
            let of_zero = check(zero, quote!(check_shared), quote!(0));
            left_out.extend(quote!(|| #of_zero));
        }
        checks.push(left_out);
    }
    if checks.is_empty() {
        return TokenStream::new();
    }
    // `cargo check` skips most inline constants, but evaluates one that an `async` body branches
    // on, unless it depends on a generic parameter. `cargo build` evaluates all in any function
    // that is mentioned, even in dead code. So this one copy serves both, and fails only once.
    quote_spanned! {Span::mixed_site()=>
        if false {
            __warpsmith::mention(async { #(if const { #checks } { __warpsmith::nothing() })* });
        }
    }
}

/// One constant for all arguments, since each constant is a body that rustc checks on its own.
fn evaluate_size_checks(launch: &Launch, checks: &[TokenStream]) -> TokenStream {
    if checks.is_empty() {
        return TokenStream::new();
    }
    let (kernel, sizes) = (local("kernel"), local("sizes"));
    let known = constant_kernel(launch).unwrap_or_else(|| optional(None));
    quote_spanned!(Span::mixed_site()=> let #sizes = const { let #kernel = #known; (#(#checks,)*) };)
}

/// Adds to `size_checks` if the argument may be a struct.
fn argument(
    index: usize,
    value: &Expr,
    slot: &TokenStream,
    size_checks: &mut Vec<TokenStream>,
) -> TokenStream {
    let span = ends(value).0;
    let pass = |receiver: TokenStream| {
        let parentheses = parenthesized(TokenStream::new(), ends(value).1);
        quote_spanned!(span=> (#receiver).__warpsmith_pass #parentheses)
    };
    let passed = match untyped_number(value) {
        Some(Number::Integer) => return quote_spanned!(span=> #slot.integer(#value)),
        Some(Number::Float) => return quote_spanned!(span=> #slot.float(#value)),
        None if classify::is_open_cast(value) => return quote_spanned!(span=> #slot.cast(#value)),
        None if classify::is_none(value) => quote_spanned!(span=> __warpsmith::Null),
        None if classify::is_place(value) || classify::is_raw_pointer(value) => {
            pass(quote!(#value))
        }
        None if classify::may_have_an_open_type(value) => {
            pass(quote_spanned!(span=> __warpsmith::hint(&#slot, #value).__warpsmith_settle()))
        }
        None => value.to_token_stream(),
    };
    let size_check = if matches!(ungrouped(value), Expr::Reference(_)) {
        quote!(__warpsmith::SizeCheck::NOT_NEEDED)
    } else {
        let (kernel, sizes) = (local("kernel"), local("sizes"));
        let position = Literal::usize_unsuffixed(size_checks.len());
        size_checks.push(call_at(value, quote!(check_size), quote!(#kernel, #index)));
        quote!(#sizes.#position)
    };
    let (safety, stream) = (local("safety"), local("stream"));
    let temporary = parenthesized(quote!(#passed,), ends(value).1);
    call_at(
        value,
        quote!(prepare),
        quote_spanned!(span=> #safety, #slot, &mut #temporary, #stream, #size_check),
    )
}
