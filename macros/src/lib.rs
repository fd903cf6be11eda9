//! This is the procedural macro behind `warpsmith::launch!`. Use it through that crate.
//!
//! `parse` reads a launch, and `expand` writes its code, which calls `warpsmith::__private`.

mod arguments;
mod checks;
mod classify;
mod emit;
mod expand;
mod fragments;
mod labels;
mod options;
mod parse;
mod unfinished;

/// Takes the path of the `warpsmith` crate as one token, and then the user's launch.
#[doc(hidden)]
#[proc_macro]
pub fn launch(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut tokens = proc_macro2::TokenStream::from(input).into_iter();
    let runtime = tokens.next();
    let private = quote::quote!(#runtime::__private);
    let mut tokens: Vec<_> = fragments::parenthesize(tokens).into_iter().collect();
    labels::escape_keywords(&mut tokens);
    match parse::launch(&tokens) {
        Ok(launch) => expand::launch(&launch, &private),
        Err(errors) => {
            let errors = errors.into_compile_error();
            let expressions = unfinished::for_an_editor(&tokens, &private);
            quote::quote!({ #errors #expressions #private::malformed() })
        }
    }
    .into()
}
