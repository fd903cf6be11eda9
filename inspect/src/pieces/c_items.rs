//! The front end's device file cut into its definitions, with the names that each uses.
//!
//! That file is C, in which templates are instantiated and overloads chosen, and every name is
//! declared before its use. Whatever is not understood here counts as a part of every kernel.

use super::skipping::{Id, MARK};
use crate::cpp::tokens::{self, Kind, Token, Tokens};
use crate::preprocessed;
use crate::util::digest::{Digest, Key};
use crate::util::name_table::NameTable;

/// With all words of the form `__word__`, those that cannot be what a declaration declares.
#[rustfmt::skip]
const KEYWORDS: [&str; 28] = [
    "typedef", "extern", "static", "const", "volatile", "inline", "void", "char", "short", "int",
    "long", "signed", "unsigned", "float", "double", "struct", "union", "enum", "_Bool", "_Complex",
    "__restrict", "__asm", "__int128", "__int128_t", "__uint128_t", "_Float16", "__bf16", "__float128",
];
/// A guess at the turns of a loop whose head does not tell, and the most copies counted for a nest.
const USUAL_TURNS: u64 = 3;
const MOST_COPIES: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Type,
    Variable,
    Function,
    Kernel,
}

/// All declarations of one name.
#[derive(Default)]
pub(super) struct Node<'a> {
    pub name: &'a str,
    pub role: Role,
    /// The words of its declarations, up to any brace or initial value.
    pub head: Vec<&'a str>,
    pub digests: Vec<Digest>,
    /// The nodes that it uses, each with how often that use will be copied.
    pub uses: Vec<(usize, u64)>,
    /// Its tokens, counted likewise.
    pub size: u64,
    /// If it is a kernel that was skipped.
    pub id: Option<Id>,
    pub is_typedef: bool,
}

pub(super) struct Items<'a> {
    pub nodes: Vec<Node<'a>>,
    /// What has no name of its own.
    pub common: Node<'a>,
    names: NameTable<'a>,
}

impl<'a> Items<'a> {
    /// `None` if a bracket is left open.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let mut items =
            Self { nodes: Vec::new(), common: Node::default(), names: NameTable::new() };
        let (mut item, mut depth, mut has_body) = (Vec::<Token>::new(), 0_usize, false);
        for token in Tokens::new(text) {
            if token.kind == Kind::Directive {
                if preprocessed::marked_line(token.bytes).is_none()
                    && !matches!(token.bytes, [b'#', b'i', ..] | [b'#', b'e', b'n', ..])
                {
                    item.push(token);
                }
                continue;
            }
            let ends = match token.bytes {
                b"{" => {
                    has_body |= depth == 0 && opens_a_function(&item);
                    depth += 1;
                    false
                }
                b"}" => {
                    depth = depth.checked_sub(1)?;
                    depth == 0 && has_body
                }
                b";" => depth == 0,
                _ => false,
            };
            item.push(token);
            if ends {
                items.add(&mut item, std::mem::take(&mut has_body));
                item.clear();
            }
        }
        (depth == 0).then_some(items)
    }

    fn add(&mut self, item: &mut Vec<Token<'a>>, has_body: bool) {
        // It comes before each member function, and says nothing.
        if item.len() == 5 && item[2].is("\".align 2\"") {
            return;
        }
        let id = take_test(item);
        let head =
            Head::of(item, |word| self.names.get(word).is_some_and(|at| self.nodes[at].is_typedef));
        let mut declared = head.names.clone();
        if head.has_members || declared.is_empty() {
            declared.extend(head.tag);
        }
        if head.has_members && head.has("enum") {
            declared
                .extend(item.iter().filter(|token| token.kind == Kind::Word && !is_keyword(token)));
        }
        let indices: Vec<usize> = declared.iter().map(|name| self.node_of(name)).collect();
        let (digest, uses, size) = self.read(item);
        if declared.is_empty() || head.names.len() > 1 {
            self.common.digests.push(digest);
            self.common.uses.extend(&uses);
        }
        for (at, index) in indices.iter().enumerate() {
            let node = &mut self.nodes[*index];
            node.digests.push(digest);
            if at == 0 || at < head.names.len() {
                node.uses.extend(&uses);
            } else {
                // An enum may have thousands of names, so the first has the uses of all.
                node.uses.push((indices[0], 0));
            }
            if at < head.names.len() {
                node.is_typedef |= head.has("typedef");
                node.role = match () {
                    () if node.is_typedef => Role::Type,
                    () if head.has("__global__") && (has_body || node.role == Role::Kernel) => {
                        Role::Kernel
                    }
                    () if head.has_parameters => Role::Function,
                    () => Role::Variable,
                };
                node.head.extend(&head.words);
                (node.size, node.id) = (node.size + size, node.id.or(id));
            }
        }
    }

    fn node_of(&mut self, name: &Token<'a>) -> usize {
        let index = self.names.add(name.bytes);
        if index == self.nodes.len() {
            self.nodes.push(Node { name: name.text(), ..Node::default() });
        }
        index
    }

    /// An item's digest, uses and size.
    fn read(&mut self, item: &[Token<'a>]) -> (Digest, Vec<(usize, u64)>, u64) {
        let (mut spelled, mut uses, mut size) = (Vec::new(), Vec::new(), 0);
        // For each open brace, the copies outside of it.
        let (mut outer, mut copies, mut turns) = (Vec::new(), 1, 1);
        let (mut follows_a_tag, mut made_up) = (false, NameTable::new());
        for (at, token) in item.iter().enumerate() {
            let mut kept = token.bytes;
            match (token.kind, token.bytes) {
                (Kind::Word, word) => {
                    // A struct may be named before it is defined.
                    let node = if follows_a_tag && !is_keyword(token) {
                        Some(self.node_of(token))
                    } else {
                        self.names.get(word)
                    };
                    uses.extend(node.map(|node| (node, copies)));
                    follows_a_tag = matches!(word, b"struct" | b"union" | b"enum");
                    if has_a_position(word) {
                        spelled.extend_from_slice(&made_up.add(word).to_le_bytes());
                        kept = b"@";
                    }
                }
                (Kind::Directive, line) if line.starts_with(b"#pragma unroll ") => {
                    // A bare pragma has the largest `int` here.
                    let most = token.text().rsplit(' ').next().and_then(|most| most.parse().ok());
                    turns = turns_of(&item[at + 1..]).min(most.unwrap_or(1));
                }
                (_, b"{") => {
                    outer.push(copies);
                    copies = MOST_COPIES.min(copies * std::mem::replace(&mut turns, 1));
                }
                (_, b"}") => copies = outer.pop().unwrap_or(1),
                _ => {}
            }
            spelled.extend_from_slice(kept);
            spelled.push(b' ');
            size += copies;
        }
        (Key::new("item").with(spelled).finish(), uses, size)
    }
}

/// The start of a declaration, up to its braces or its value.
#[derive(Default)]
struct Head<'a> {
    words: Vec<&'a str>,
    /// What it declares. There is one, or none if it is a struct's.
    names: Vec<Token<'a>>,
    tag: Option<Token<'a>>,
    has_parameters: bool,
    has_members: bool,
}

impl<'a> Head<'a> {
    fn of(item: &[Token<'a>], is_type: impl Fn(&[u8]) -> bool) -> Self {
        let (mut head, mut at, mut wants_tag) = (Self::default(), 0, false);
        while let Some(token) = item.get(at) {
            let start = at;
            match token.bytes {
                b"=" => break,
                b"{" if head.has_parameters => break,
                b"{" => {
                    (head.has_members, wants_tag) = (true, false);
                    at = tokens::closing(item, at);
                }
                // The name of a pointer to an array or function is inside the brackets.
                b"(" if item.get(at + 1).is_some_and(|next| next.is("*")) => {}
                b"(" | b"[" => {
                    head.has_parameters |= token.is("(")
                        && head.names.last().is_some_and(|name| *name == item[at - 1]);
                    at = tokens::closing(item, at);
                    if item[start.saturating_sub(1)].is("__attribute__") {
                        head.words.extend(item[start..at].iter().map(Token::text));
                    }
                }
                b"struct" | b"union" | b"enum" => wants_tag = true,
                _ if token.kind != Kind::Word || is_keyword(token) => {}
                _ if std::mem::take(&mut wants_tag) => head.tag = Some(*token),
                word if is_type(word) => {}
                _ => head.names.push(*token),
            }
            if token.kind == Kind::Word {
                head.words.push(token.text());
            }
            at += 1;
        }
        head
    }

    fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }
}

fn is_keyword(token: &Token) -> bool {
    matches!(token.bytes, [b'_', b'_', .., b'_', b'_']) || KEYWORDS.contains(&token.text())
}

/// Whether a brace after these tokens does, and not a struct or an initial value.
fn opens_a_function(before: &[Token]) -> bool {
    before.last().is_some_and(|last| last.is(")"))
        && !before.iter().any(|token| token.is("="))
        && Head::of(before, |_| false).has_parameters
}

/// For a loop such as `for (; i < 64; i += 8)`.
fn turns_of(tokens: &[Token]) -> u64 {
    let head = tokens.split(|token| token.is("{")).next().unwrap_or_default();
    let number_after = |sign: &str| {
        let pair = head.windows(2).find(|pair| pair[0].is(sign))?;
        pair[1].text().trim_end_matches(['U', 'L']).parse::<u64>().ok()
    };
    let turns = number_after("<").map(|end| end.div_ceil(number_after("=").unwrap_or(1).max(1)));
    // A copy costs the optimizer less than the original.
    (turns.unwrap_or(USUAL_TURNS).clamp(1, MOST_COPIES) as f64).powf(0.75).round() as u64
}

/// The names that the front end makes up have lines or serial numbers in them.
fn has_a_position(word: &[u8]) -> bool {
    match word {
        [b'_', b'_', b'T', b'0'..=b'9', ..] | [b'_', b'_', b'0'..=b'9', ..] => true,
        [b'_', b'_', b'c', b'u', ..] => word.starts_with(b"__cuda_local_var_"),
        _ => false,
    }
}

/// Removes the test that skips a kernel, so that its key is the same as without, and reads it.
fn take_test(item: &mut Vec<Token>) -> Option<Id> {
    if !item.iter().take(40).any(|token| token.is("__global__")) {
        return None;
    }
    let mark = item.iter().position(|token| token.is(MARK))?;
    let start = item[..mark].iter().rposition(|token| token.is("if"))?;
    let end = mark + item[mark..].iter().position(|token| token.is("}"))?;
    let id = item.drain(start..=end).rfind(|token| token.kind == Kind::Number)?;
    id.text().trim_end_matches('U').parse().ok()
}
