//! Preprocessed code cut into the declarations of its namespaces, with the names that each declares.
//!
//! Nothing is compiled, so this errs towards a name too many, and gives none where it cannot tell.

use super::declarator::is_type_keyword;
use super::functions::Function;
use super::statements::without_attributes;
use super::tokens::{Kind, Token, closing};
use std::collections::HashSet;
use std::ops::Range;

/// What a function seems to be called if a body was taken for a class, or has a handler after it.
const STATEMENTS: [&str; 6] = ["if", "constexpr", "for", "while", "switch", "catch"];

/// A loop over a range and a structured binding use these without naming them.
const IMPLIED: [&str; 5] = ["begin", "end", "get", "tuple_size", "tuple_element"];

pub struct Declaration<'a> {
    pub tokens: Range<usize>,
    /// The heads of the namespaces and `extern` blocks around it.
    pub scopes: Vec<Range<usize>>,
    /// Empty if code can use it without naming it, as it does an operator.
    pub names: Vec<&'a str>,
}

/// `functions` are those of the same tokens. `None` if brackets do not match, if the result shows
/// that a function was misread, or if `asm` gives something another symbol than its name would.
pub fn of<'a>(tokens: &[Token<'a>], functions: &[Function<'a>]) -> Option<Vec<Declaration<'a>>> {
    let is_misread = |function: &Function| {
        STATEMENTS.contains(&function.name) || function.body.is_some() && function.is_misread()
    };
    if functions.iter().any(is_misread) {
        return None;
    }
    let bodies: HashSet<usize> =
        functions.iter().filter_map(|function| Some(function.body.as_ref()?.start)).collect();
    let (mut declarations, mut scopes, mut start, mut at) = (Vec::new(), Vec::new(), 0, 0);
    while at < tokens.len() {
        let (head, mut ends) = (&tokens[start..at], false);
        match tokens[at].bytes {
            b"asm" | b"__asm" | b"__asm__" => return None,
            b";" => ends = true,
            b"{" | b"," | b">" if head.iter().all(|token| token.kind == Kind::Directive) => {
                return None;
            }
            b"{" if opens_a_scope(head) => {
                if head.iter().any(|token| token.is("{")) {
                    return None;
                }
                scopes.push(start..at);
                start = at + 1;
            }
            b"(" | b"[" | b"{" => {
                ends = bodies.contains(&(at + 1));
                at = closing(tokens, at);
            }
            b"}" if head.iter().all(|token| token.kind == Kind::Directive) => {
                scopes.pop()?;
                start = at + 1;
            }
            b")" | b"]" | b"}" => return None,
            _ => {}
        }
        at += 1;
        if ends {
            if !says_nothing_new(&tokens[start..at]) {
                let names = names_in(&tokens[start..at]).unwrap_or_default();
                declarations.push(Declaration { tokens: start..at, scopes: scopes.clone(), names });
            }
            start = at;
        }
    }
    tokens[start..].iter().all(|token| token.kind == Kind::Directive).then_some(declarations)
}

fn opens_a_scope(head: &[Token]) -> bool {
    matches!(head, [.., keyword, language] if keyword.is("extern") && language.kind == Kind::Literal)
        || head.iter().any(|token| token.is("namespace"))
}

/// A stray semicolon, or an explicit instantiation with no attribute but its `__global__`.
fn says_nothing_new(declaration: &[Token]) -> bool {
    let attributes = declaration.iter().filter(|token| token.is("__attribute__") || token.is("["));
    match declaration {
        [first, second, ..] => first.is("template") && !second.is("<") && attributes.count() < 2,
        _ => true,
    }
}

fn names_in<'a>(declaration: &[Token<'a>]) -> Option<Vec<&'a str>> {
    let befriends_a_function = |pair: &[Token]| {
        pair[0].is("friend") && !matches!(pair[1].bytes, b"struct" | b"class" | b"union")
    };
    if declaration.windows(2).any(befriends_a_function) {
        return None;
    }
    let mut bare = Vec::new();
    // Friends aside, only an enum's braces declare anything outside of them.
    let (mut at, mut is_enum) = (0, false);
    while let Some(token) = declaration.get(at) {
        is_enum |= token.is("enum");
        if token.kind != Kind::Directive {
            bare.push(*token);
        }
        if token.is("{") && !std::mem::take(&mut is_enum) {
            at = closing(declaration, at);
            bare.push(declaration[at]);
        }
        at += 1;
    }
    let bare = without_attributes(&bare);
    let (template_heads, rest) = bare.split_at(end_of_template_heads(&bare)?);

    let (mut names, mut at, mut is_in_value, mut angles) = (Vec::new(), 0, false, 0_u32);
    while let [token, next, ..] = &rest[at..] {
        match token.bytes {
            b"operator" => return None,
            b"using" if next.is("namespace") => return None,
            b"<" => angles += 1,
            b">" => angles = angles.saturating_sub(1),
            b"=" | b":" | b"->" => is_in_value |= angles == 0,
            b"," | b"{" | b"}" => is_in_value = false,
            // Unless it is around a name, as in `int (*table)[4]`.
            b"(" if !next.is("*") && !next.is("&") && !names.is_empty() => at = closing(rest, at),
            b"[" => at = closing(rest, at),
            _ if is_in_value || token.kind != Kind::Word || is_keyword(token.text()) => {}
            // The type of what follows, or its scope.
            _ if matches!(next.bytes, b"*" | b"&" | b"&&" | b"::") => {}
            _ if next.kind == Kind::Word && !next.is("final") => {}
            _ if matches!(next.bytes, b"," | b">")
                && template_heads.iter().any(|parameter| parameter.bytes == token.bytes) => {}
            _ if IMPLIED.contains(&token.text()) => return None,
            _ => names.push(token.text()),
        }
        at = rest.len().min(at + 1);
    }
    Some(names)
}

fn end_of_template_heads(tokens: &[Token]) -> Option<usize> {
    let (mut at, mut angles) = (0, 0);
    while angles > 0
        || matches!(&tokens[at..], [word, open, ..] if word.is("template") && open.is("<"))
    {
        at += usize::from(angles == 0);
        match tokens.get(at)?.bytes {
            b"(" | b"[" => at = closing(tokens, at),
            b"<" => angles += 1,
            b">" => angles -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

fn is_keyword(word: &str) -> bool {
    is_type_keyword(word)
        || matches!(word, "bool" | "const" | "noexcept" | "struct" | "class" | "union" | "enum")
        || matches!(word, "true" | "false" | "extern" | "final")
}

#[test]
fn each_declaration_has_the_names_by_which_code_can_use_it() {
    let names = |text: &str| {
        let tokens: Vec<_> = super::tokens::Tokens::new(text.as_bytes()).collect();
        let all = of(&tokens, &super::functions::of(&tokens))?;
        Some(all.iter().map(|each| each.names.join(" ")).collect::<Vec<_>>().join("|"))
    };
    for (text, expected) in [
        ("constexpr uint32_t A = B * 2, C = D; const half* const e[F] = {G, H};", "A C|e"),
        ("namespace n { extern \"C\" { T f(U u) { V v; } } int g(); }", "f|g"),
        ("struct __attribute__((aligned(8))) S final : B { int m; } s; using A = S;", "S s|A"),
        ("enum E : U { A = X, B }; typedef enum { C } F; enum class G { H };", "E A B|C F|G H"),
        ("typedef T (*call)(U u); int (&row)[4] = t; int (x) = 1;", "T call|row|x"),
        ("template <class T, int N = (1 < 2)> struct S<T, N, My> {}; using n::y;", "S My|y"),
        ("template <class T> template <class U> auto S<T>::f(U) -> R { x; }", "S f"),
        ("template void f<My>(int); void g() {}; template <> void f<char>(int) {}", "g|f"),
        ("template <bool = T::f> auto f(U* u) {} A<N ? 1 : 2>::type b = 2;", "f|A N b"),
        ("struct S { friend void f(); }; struct T { friend class S; }; int* end(T);", "|T|"),
        ("S operator+(S a, S b) { c; } using namespace n; template <bool = A < 2> int v;", "||"),
    ] {
        assert_eq!(names(text).unwrap(), expected, "{text}");
    }
    for text in [
        "void f() asm(\"g\");",
        "const float a(1), b{2};",
        "__underlying_type(E) f() { a; }",
        "int x; }",
        "namespace n { int x }",
        "int x",
        "void f() try {} catch (...) {}",
        "S::S() : decltype(x){} { a; } int g();",
        "template <class T> if_t<N < 4> f() & { if (a) {} } int g();",
        "if_t<N < 4> f() & {} namespace n { int g(); }",
    ] {
        assert_eq!(names(text), None, "{text}");
    }
}
