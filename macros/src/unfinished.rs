//! Giving rust-analyzer the expressions of a launch that is still being typed.
//!
//! It completes names only in tokens that reach the expansion as code. rustc never sees these, since
//! they would bring errors of their own.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::quote;

pub fn for_an_editor(launch: TokenStream, private: &TokenStream) -> TokenStream {
    let pieces = pieces(&launch.into_iter().collect::<Vec<_>>());
    quote! {
        #[allow(unexpected_cfgs)]
        let () = { #(#[cfg(rust_analyzer)] #private::as_code! { #pieces })* };
    }
}

/// What stands between commas and chevrons, without an option's name.
fn pieces(mut rest: &[TokenTree]) -> Vec<TokenStream> {
    let is =
        |token: &TokenTree, sign| matches!(token, TokenTree::Punct(own) if own.as_char() == sign);
    let mut pieces = vec![TokenStream::new()];
    while let Some(first) = rest.first() {
        let are_chevrons =
            |sign| rest.get(..3).is_some_and(|run| run.iter().all(|token| is(token, sign)));
        let separator = match rest {
            _ if are_chevrons('<') || are_chevrons('>') => 3,
            _ if is(first, ',') => 1,
            [TokenTree::Ident(_), TokenTree::Punct(sign), ..]
                if sign.as_char() == '=' && sign.spacing() == Spacing::Alone =>
            {
                2
            }
            _ => 0,
        };
        match pieces.last_mut() {
            Some(piece) if separator == 0 => piece.extend([first.clone()]),
            _ => pieces.push(TokenStream::new()),
        }
        rest = &rest[separator.max(1)..];
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces
}
