//! This module gives rust-analyzer the expressions of a launch that is still being typed, and so
//! does not parse.
//!
//! rust-analyzer completes names only in tokens that reach the expansion as code:
//! <https://github.com/rust-lang/rust-analyzer/issues/15122>. The expressions are hidden from
//! rustc, since they would cause errors of their own.

use crate::labels;
use crate::parse::{is_punct, starts_with_chevrons};
use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::quote;

pub fn for_an_editor(launch: &[TokenTree], private: &TokenStream) -> TokenStream {
    let expressions = split_expressions(launch);
    quote! {
        #[allow(unexpected_cfgs)]
        let () = { #(#[cfg(rust_analyzer)] #private::as_code! { #expressions })* };
    }
}

/// Splits a launch at its commas, its chevrons and the `name =` of each option. The labels of
/// its arguments are left out, since they name nothing in Rust.
fn split_expressions(mut rest: &[TokenTree]) -> Vec<TokenStream> {
    let mut expressions = Vec::new();
    let mut current = TokenStream::new();
    while let Some(first) = rest.first() {
        if let Some(length) = separator_length(rest) {
            expressions.push(std::mem::take(&mut current));
            rest = &rest[length..];
        } else {
            current.extend([labels::remove(first)]);
            rest = &rest[1..];
        }
    }
    expressions.push(current);
    expressions.retain(|expression| !expression.is_empty());
    expressions
}

/// Returns how many tokens the separator at the start has, if there is one.
fn separator_length(tokens: &[TokenTree]) -> Option<usize> {
    if starts_with_chevrons(tokens, '<') || starts_with_chevrons(tokens, '>') {
        return Some(3);
    }
    match tokens {
        [first, ..] if is_punct(first, ',') => Some(1),
        [TokenTree::Ident(_), TokenTree::Punct(sign), ..]
            if sign.as_char() == '=' && sign.spacing() == Spacing::Alone =>
        {
            Some(2)
        }
        _ => None,
    }
}
