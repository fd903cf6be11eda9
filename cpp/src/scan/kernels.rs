//! Finds the kernels that a preprocessed text declares, without compiling it.
//!
//! The text has megabytes of headers, so a byte search finds each `__global__`, and only the tokens
//! from there on are read.

use crate::syntax::brackets::{inside, matched, top_level};
use crate::syntax::declarations;
use crate::syntax::signatures::Signature;
use crate::tokens;
use crate::tokens::{Kind, Token, Tokens};
use std::collections::{BTreeSet, HashSet};

/// The declaration of a kernel.
struct Kernel<'a> {
    /// The tokens from its `__global__` to its body or `;`.
    head: Vec<Token<'a>>,
    /// The brace that opens its body, if it has one.
    open: Option<Token<'a>>,
}

impl<'a> Kernel<'a> {
    fn all_in(text: &'a [u8]) -> Vec<Self> {
        let mut kernels = Vec::new();
        // `__global__` becomes `__attribute__((global))` for gcc, and `__declspec(__global__)` for
        // MSVC.
        for (attribute, word) in [("__attribute__", "global"), ("__declspec", "__global__")] {
            for mark in tokens::words(text, word, b'g') {
                let last = text[..mark.start].iter().rposition(|byte| !b"( ".contains(byte));
                if last.is_some_and(|last| text[..=last].ends_with(attribute.as_bytes())) {
                    kernels.push(Self::after(text, &mark));
                }
            }
        }
        kernels
    }

    fn after(text: &'a [u8], mark: &Token) -> Self {
        let (mut head, mut angles) = (Vec::new(), 0);
        let mut tokens = Tokens::after(text, mark).code();
        while let Some(token) = tokens.next() {
            match token.bytes {
                b";" => break,
                b"{" if angles <= 0 => return Self { head, open: Some(token) },
                b"<" => angles += 1,
                b">" => angles -= 1,
                _ => {}
            }
            head.push(token);
            if matches!(token.bytes, b"(" | b"[" | b"{") {
                tokens::close(&token, &mut tokens.by_ref().inspect(|inner| head.push(*inner)));
            }
        }
        Self { head, open: None }
    }

    /// The words that may be the kernel's name: each word before a bracket, such as `k` in `k(..)`
    /// or `(k)(..)`. Picking out the name would take a parser, since a `<` in the return type may
    /// be a comparison. All candidates are returned, because a missed name fails the build.
    fn possible_names(&self) -> Vec<&'a str> {
        let (head, mut names, mut previous) = (matched(&self.head), Vec::new(), None);
        for (at, token) in top_level(&head) {
            previous = match token.kind {
                Kind::Word => Some(token.text()),
                Kind::Group { .. } => {
                    names.extend(previous);
                    if let [only] = inside(&head, at) { Some(only.text()) } else { None }
                }
                _ => None,
            };
        }
        names
    }
}

/// The names of the kernels, without namespaces. Some other words of their heads are included.
pub fn names(text: &[u8]) -> HashSet<&str> {
    let mut names = HashSet::new();
    for kernel in &Kernel::all_in(text) {
        for name in kernel.possible_names() {
            names.insert(name);
        }
    }
    names
}

/// The text with an empty body for every kernel, which is far quicker to compile.
pub fn without_bodies(text: &[u8]) -> Vec<u8> {
    remove_bodies(text, &Kernel::all_in(text))
}

/// The text with an empty body for every kernel but those whose names pass `keeps`. Returns `None`
/// if the kernels that are kept have no code.
pub fn with_only_bodies_of(text: &[u8], keeps: &dyn Fn(&str) -> bool) -> Option<Vec<u8>> {
    let (mut others, mut has_code) = (Vec::new(), false);
    for kernel in Kernel::all_in(text) {
        if !kernel.possible_names().into_iter().any(keeps) {
            others.push(kernel);
        } else if let Some(open) = kernel.open {
            has_code |= Tokens::after(text, &open).code().next().is_some_and(|next| !next.is("}"));
        }
    }
    has_code.then(|| remove_bodies(text, &others))
}

fn remove_bodies(text: &[u8], kernels: &[Kernel]) -> Vec<u8> {
    let (mut kept, mut copied) = (Vec::new(), 0);
    for kernel in kernels {
        if let Some(open) = kernel.open
            && open.start >= copied
            && let Some(close) = tokens::close(&open, &mut Tokens::after(text, &open))
        {
            kept.extend_from_slice(&text[copied..open.end()]);
            copied = close.start;
        }
    }
    kept.extend_from_slice(&text[copied..]);
    kept
}

/// The kernels called `name`, with their namespaces. This tokenizes the whole text, so it is meant
/// for error messages.
pub fn qualified_names(text: &[u8], name: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for declaration in declarations::of(&matched(&tokens::all(text))) {
        if declaration.head.iter().any(|token| token.is(name))
            && let Some(signature) = Signature::read(declaration.head)
            && signature.name.is(name)
            && signature.is_kernel()
        {
            found.insert(format!("{}{name}", declaration.scope.namespaces));
        }
    }
    found
}

#[test]
fn only_the_bodies_of_kernels_are_removed() {
    let text =
        "namespace n { __attribute__((global)) if_t<B{1}> (a)(int x) { x; } int global() { y; } }
        __attribute__((global)) void __attribute__((launch_bounds(8))) b() { z; }";
    assert!(names(text.as_bytes()).is_superset(&["a", "b"].into()));
    assert!(names(b"__attribute__((global)) if_t<N < 4> c(int) {} void d();").contains("c"));
    assert_eq!(Vec::from_iter(qualified_names(text.as_bytes(), "a")), ["n::a"]);
    let only_b = text.replace(" x; ", "");
    assert_eq!(without_bodies(text.as_bytes()), only_b.replace(" z; ", "").as_bytes());
    assert_eq!(with_only_bodies_of(text.as_bytes(), &|name| name == "b"), Some(only_b.into()));
    assert_eq!(with_only_bodies_of(text.as_bytes(), &|_| false), None);
}
