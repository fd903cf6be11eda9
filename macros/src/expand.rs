//! This module writes the block that a launch expands to. The block holds the compile-time checks,
//! evaluates the kernel and the options once each, and then prepares the arguments and launches.

use crate::classify::{self, is_constant};
use crate::emit::{self, call_at, ends, local};
use crate::options::{Kind, Name};
use crate::parse::Launch;
use crate::{arguments, checks};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

/// Expands a launch. `private` is the path of `warpsmith::__private` in the user's crate.
pub fn launch(launch: &Launch, private: &TokenStream) -> TokenStream {
    let checks = checks::statement(launch);
    let [kernel, permit, stream, result] = ["kernel", "permit", "stream", "result"].map(local);

    let mut names = vec![kernel.clone()];
    let mut values = vec![emit::kernel(launch)];
    let mut setters = Vec::new();
    for (name, value) in &launch.options {
        let variable = local(name.as_str());
        values.push(option_value(name.kind(), value));
        if *name != Name::Stream {
            let is_computed = *name == Name::Shared && !is_constant(value);
            let setter = if is_computed { "computed_shared" } else { name.as_str() };
            let setter = Ident::new(setter, Span::mixed_site());
            setters.push(quote!(.#setter(#variable)));
        }
        names.push(variable);
    }

    let options = quote_spanned!(Span::mixed_site()=> __warpsmith::Launch::new() #(#setters)*);
    let run = match &launch.list {
        Some(list) => {
            let prepared = quote_spanned!(ends(list).first=> (#list).__warpsmith_prepare(#stream));
            quote_spanned! {Span::mixed_site()=>
                let #result = #options.run_list(#kernel.erase(), &#permit, #stream, #prepared);
            }
        }
        None => arguments::prepare_and_run(launch, &options),
    };

    // A launch without `unsafe` may not have `pdl`. For a guarded kernel, this method is therefore
    // `unsafe`. A `pdl` that is not a literal is checked at run time.
    let mut pdl_check = TokenStream::new();
    if let Some(pdl) = launch.option(Name::Pdl)
        && classify::is_true(pdl)
    {
        let span = ends(pdl).first;
        let permit_at_pdl = Ident::new(&permit.to_string(), span);
        pdl_check = quote_spanned!(span=> #permit_at_pdl.__warpsmith_allow(););
    }
    let get_permit = get_permit(launch);

    // The `match` keeps the temporaries of the options alive until the launch is made. Those of
    // the arguments live to the end of the statement that launches.
    quote_spanned! {Span::mixed_site()=> {
        use #private as __warpsmith;
        use #private::methods::*;
        #checks
        match (#(#values,)*) {
            (#(#names,)*) => {
                let #permit = #get_permit;
                #pdl_check
                #run
                #result
            }
        }
    }}
}

/// Writes the call that permits the launch. It is `unsafe` unless the kernel is guarded, and the
/// path of its function then tells the user why. The runtime's `launch::permit` explains how.
fn get_permit(launch: &Launch) -> TokenStream {
    if let Some(list) = &launch.list {
        let function =
            quote!(this_launch_needs_unsafe_since::the_arguments_of_a_list_have_no_certain_length);
        return call_at(list, function, TokenStream::new());
    }
    if classify::is_concrete_kernel(&launch.kernel) {
        let kernel = emit::kernel(launch);
        return quote_spanned! {Span::mixed_site()=>
            __warpsmith::explain::<{ __warpsmith::reason_of(#kernel) }, _>().launch()
        };
    }
    let kernel = local("kernel");
    quote_spanned!(Span::mixed_site()=> #kernel.__warpsmith_launch())
}

/// Writes an expression that converts an option's value to the type that the runtime takes.
fn option_value(kind: Kind, value: &Expr) -> TokenStream {
    match kind {
        Kind::Stream => {
            call_at(value, quote!(stream), quote_spanned!(ends(value).first=> &(#value)))
        }
        Kind::Switch => call_at(value, quote!(switch), value.to_token_stream()),
        Kind::Integer => emit::integer(value),
        Kind::Shape => emit::shape(value, |_| true),
    }
}
