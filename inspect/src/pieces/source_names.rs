//! The part of a kernel's key that comes from the user's C++.
//!
//! The device file leaves things out: the width of `__int128`, the size of a cluster, some constants.
//! So each of its definitions also leads to the C++ of that name, and that to whatever it names.

use super::c_items::{Items, Node};
use crate::cpp::functions::{self, Function};
use crate::cpp::tokens::{Kind, Token, Tokens};
use crate::cpp::{mangled, top_level};
use crate::preprocessed;
use crate::util::digest::{Digest, Key};
use crate::util::name_table::NameTable;
use std::ops::Range;

/// Each name has a node for its declarations, and this far after it one for its functions' bodies.
const BODIES: usize = 1;

const NOT_A_PLAIN_VARIABLE: [&str; 10] =
    ["(", "const", "constexpr", "template", "typedef", "using", "struct", "class", "union", "enum"];

/// The user's declarations, apart from their nodes.
#[derive(Default)]
pub(super) struct Declared {
    /// The digest of each, in the text's order.
    pub order: Vec<Digest>,
    /// For each that the compiler may read for a constant or a type, the nodes of its names.
    pub names: Vec<Vec<usize>>,
}

/// Adds nodes for the two parts that [`preprocessed::split`] makes. `None` if they cannot be read.
pub(super) fn add([libraries, own]: &[Vec<u8>; 2], items: &mut Items) -> Option<Declared> {
    let is_marker = |token: &Token| {
        token.kind == Kind::Directive && preprocessed::marked_line(token.bytes).is_some()
    };
    let tokens: Vec<Token> = Tokens::new(own).filter(|token| !is_marker(token)).collect();
    let functions = functions::of(&tokens);
    let declarations = top_level::of(&tokens, &functions)?;
    let bodies: Vec<(&str, Range<usize>)> = functions
        .iter()
        .filter_map(|function| Some((function.name, body_that_needs_a_call(function, &tokens)?)))
        .collect();
    let declared = declarations.iter().flat_map(|declaration| &declaration.names);
    let names = declared.chain(bodies.iter().map(|(name, _)| name)).copied();
    let source = Source::new(&tokens, names, items);
    items.common.digests.push(Digest::of(libraries));

    let (mut bodies, mut declared) = (bodies.iter().peekable(), Declared::default());
    for declaration in declarations {
        let (mut parts, mut from) = (declaration.scopes, declaration.tokens.start);
        let mut inside = Vec::new();
        while let Some((name, body)) =
            bodies.next_if(|(_, body)| body.start < declaration.tokens.end)
        {
            if body.start < from {
                return None;
            }
            parts.push(std::mem::replace(&mut from, body.end)..body.start);
            inside.push((source.declarations_of(name.as_bytes())? + BODIES, body));
        }
        parts.push(from..declaration.tokens.end);
        let mut reading = source.read(&parts);
        declared.order.push(reading.digest);
        for (node, body) in inside {
            // Its name alone does not tell whose body it is.
            items.nodes[node].digests.push(reading.digest);
            source.read(std::slice::from_ref(body)).add_to(&mut items.nodes[node]);
        }
        let nodes = declaration.names.iter().map(|name| source.declarations_of(name.as_bytes()));
        let nodes: Vec<usize> = nodes.collect::<Option<_>>()?;
        if nodes.is_empty() {
            reading.add_to(&mut items.common);
        }
        for node in &nodes {
            reading.add_to(&mut items.nodes[*node]);
            // An enum may have thousands of names, so each leads only to the one before.
            reading.named = vec![*node];
        }
        let ends_with_a_body = from + 1 == declaration.tokens.end;
        let is_a_plain_variable = !tokens[declaration.tokens]
            .iter()
            .any(|token| NOT_A_PLAIN_VARIABLE.contains(&token.text()));
        if !ends_with_a_body && !is_a_plain_variable {
            declared.names.push(nodes);
        }
    }

    // Thousands of overloads would have each walk pass the same names as often.
    let mut last_user = vec![usize::MAX; items.nodes.len()];
    for (index, node) in items.nodes.iter_mut().enumerate().skip(source.first_node) {
        node.uses.retain(|(used, _)| std::mem::replace(&mut last_user[*used], index) != index);
    }
    Some(declared)
}

/// Its body, if that can only matter to a kernel whose device code has a function of this name.
fn body_that_needs_a_call(function: &Function, tokens: &[Token]) -> Option<Range<usize>> {
    let body = function.body.clone()?;
    let is_read_while_compiling =
        function.says(&["constexpr", "consteval", "auto", "decltype", "requires"]);
    let is_in_its_symbol =
        function.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !function.says(&["operator", "\\"]);
    // A lambda of host code may run in a kernel, with the constants around it.
    let has_device_code = !function.runs_on_device()
        && tokens.get(body.clone())?.iter().any(|token| token.is("device"));
    (!is_read_while_compiling && is_in_its_symbol && !has_device_code).then_some(body)
}

struct Source<'t, 'a> {
    tokens: &'t [Token<'a>],
    names: NameTable<'a>,
    first_node: usize,
    /// The indices of those that may act on all that follows.
    pragmas: Vec<usize>,
}

/// Some tokens, wherever they move.
struct Reading {
    digest: Digest,
    /// The nodes of the names among them.
    named: Vec<usize>,
}

impl<'t, 'a> Source<'t, 'a> {
    /// Adds empty nodes for these names, and leads the device file's definitions to them.
    fn new(
        tokens: &'t [Token<'a>],
        names: impl Iterator<Item = &'a str>,
        items: &mut Items,
    ) -> Self {
        let first_node = items.nodes.len();
        let mut source = Self { tokens, names: NameTable::new(), first_node, pragmas: Vec::new() };
        for name in names {
            let node = first_node + 2 * source.names.add(name.as_bytes());
            if node == items.nodes.len() {
                items
                    .nodes
                    .extend([Node::default(), Node { uses: vec![(node, 0)], ..Node::default() }]);
            }
        }
        for node in &mut items.nodes[..first_node] {
            let names = mangled::identifiers(node.name).chain([node.name.as_bytes()]);
            node.uses
                .extend(names.filter_map(|name| Some((source.declarations_of(name)? + BODIES, 0))));
        }
        for (at, token) in tokens.iter().enumerate() {
            if token.kind == Kind::Directive && !token.bytes.starts_with(b"#pragma unroll") {
                source.pragmas.push(at);
                items.common.digests.push(Digest::of(token.bytes));
            }
        }
        source
    }

    fn declarations_of(&self, name: &[u8]) -> Option<usize> {
        Some(self.first_node + 2 * self.names.get(name)?)
    }

    fn read(&self, parts: &[Range<usize>]) -> Reading {
        let (mut key, mut named) = (Key::new("source"), Vec::new());
        for part in parts {
            let (mut spelled, mut end) = (Vec::new(), usize::MAX);
            for token in &self.tokens[part.clone()] {
                if end < token.start {
                    spelled.push(b' ');
                }
                spelled.extend_from_slice(token.bytes);
                end = token.end();
                if token.kind == Kind::Word {
                    named.extend(self.declarations_of(token.bytes));
                }
            }
            let pragmas_before = self.pragmas.partition_point(|at| *at < part.start);
            key = key.with(spelled).with(pragmas_before.to_le_bytes());
        }
        Reading { digest: key.finish(), named }
    }
}

impl Reading {
    fn add_to(&self, node: &mut Node) {
        node.digests.push(self.digest);
        node.uses.extend(self.named.iter().map(|used| (*used, 0)));
    }
}
