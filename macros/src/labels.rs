//! This module reads the labels of a launch's arguments, as in `kernel(rows = h, columns = w)`.
//!
//! A labelled argument parses as an assignment. No assignment is a valid argument, since no
//! parameter takes `()`, so the two cannot be confused.

use crate::classify::ungrouped;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenTree};
use syn::ext::IdentExt;
use syn::{Error, Expr, Result};

/// These keywords have no raw form. All but `_` parse as a path as they are.
const WITHOUT_RAW_FORM: [&str; 5] = ["_", "crate", "self", "Self", "super"];

pub struct Label {
    /// The position of the argument, counted from 0.
    pub index: usize,
    /// The name, without `r#`.
    pub name: String,
    pub span: Span,
}

/// Splits argument `index` into its label, if it has one, and its value.
pub fn split(index: usize, argument: Expr) -> Result<(Option<Label>, Expr)> {
    let Expr::Assign(assignment) = ungrouped(&argument) else { return Ok((None, argument)) };
    let Expr::Path(path) = ungrouped(&assignment.left) else { return Err(not_a_name(assignment)) };
    let Some(name) = path.path.get_ident() else { return Err(not_a_name(assignment)) };
    let label = Label { index, name: name.unraw().to_string(), span: name.span() };
    Ok((Some(label), (*assignment.right).clone()))
}

fn not_a_name(assignment: &syn::ExprAssign) -> Error {
    Error::new_spanned(&assignment.left, "a label is the C++ name of a parameter, as in `rows = h`")
}

/// Makes each label in a launch a raw identifier. A C++ name such as `in` or `type` then parses,
/// although it is a keyword in Rust.
pub fn escape_keywords(launch: &mut [TokenTree]) {
    for token in launch {
        let TokenTree::Group(group) = token else { continue };
        if group.delimiter() != Delimiter::Parenthesis {
            continue;
        }
        let mut arguments: Vec<TokenTree> = group.stream().into_iter().collect();
        let mut has_labels = false;
        for at in 0..arguments.len() {
            if let Some(name) = label_at(&arguments, at)
                && !name.starts_with("r#")
                && !WITHOUT_RAW_FORM.contains(&name.as_str())
            {
                arguments[at] = Ident::new_raw(&name, arguments[at].span()).into();
                has_labels = true;
            }
        }
        if has_labels {
            *group = with_contents(group, arguments);
        }
    }
}

/// Returns the token without the labels of its arguments, if it is a list of those.
pub fn remove(token: &TokenTree) -> TokenTree {
    let TokenTree::Group(group) = token else { return token.clone() };
    let arguments: Vec<TokenTree> = group.stream().into_iter().collect();
    let mut values = Vec::new();
    let mut at = 0;
    while at < arguments.len() {
        if label_at(&arguments, at).is_some() {
            at += 2;
        } else {
            values.push(arguments[at].clone());
            at += 1;
        }
    }
    with_contents(group, values).into()
}

/// Returns the name at `at`, if it starts an argument and a lone `=` follows it.
fn label_at(arguments: &[TokenTree], at: usize) -> Option<String> {
    let sign = |at: usize| match arguments.get(at) {
        Some(TokenTree::Punct(punct)) => Some(punct.as_char()),
        _ => None,
    };
    let TokenTree::Ident(name) = &arguments[at] else { return None };
    let starts_an_argument = at == 0 || sign(at - 1) == Some(',');
    let is_assigned = sign(at + 1) == Some('=') && !matches!(sign(at + 2), Some('=' | '>'));
    (starts_an_argument && is_assigned).then(|| name.to_string())
}

fn with_contents(group: &Group, contents: Vec<TokenTree>) -> Group {
    let mut changed = Group::new(group.delimiter(), contents.into_iter().collect());
    changed.set_span(group.span());
    changed
}
