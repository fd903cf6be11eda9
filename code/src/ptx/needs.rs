//! Finds the requirements on a kernel's launch that the driver does not check.
//!
//! A kernel needs whatever the functions that it calls need. Each need shows in a few words of a
//! body, so the bodies are searched for those words, which is far quicker than reading them.

use super::lexer::{Lexer, Token};
use super::module::{Item, Module};
use super::search::Search;
use super::syntax::{Space, stem_of};
use warpsmith_util::bytes::{self, is_word_char, position};

#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// Whether it synchronizes its whole grid, and so needs a cooperative launch.
    pub syncs_grid: bool,
    pub uses_dynamic_shared: bool,
    /// Whether recursion, a call through a pointer or `alloca` may make its stack grow. A cubin
    /// records an unbounded stack too, but only after device linking.
    pub has_unbounded_stack: bool,
}

/// The needs of each of the module's items, in their order.
pub(super) fn of_items(module: &Module) -> Vec<Needs> {
    let calls = Calls::of(module);
    let mut dynamic_shared = Vec::new();
    for variable in module.items.iter().filter_map(Item::variable) {
        if variable.is_external && variable.space == Space::Shared {
            dynamic_shared.push(variable.name);
        }
    }
    let uses_dynamic_shared = calls.that_reach(&dynamic_shared);
    let mut has_unbounded_stack = calls.that_reach(&["alloca"]);
    for index in calls.that_may_recurse() {
        has_unbounded_stack[index] = true;
    }

    // The driver puts the address of the grid's barrier into `%envreg1`. Reading that register is
    // not enough, since `this_grid()` does so too. Only `sync()` also has a `trap`, for a missing
    // barrier, and an `atom`, to count arrivals.
    let mut syncs_grid = calls.that_reach(&["%envreg1"]);
    for opcode in ["trap", "atom"] {
        if syncs_grid.contains(&true) {
            for (syncs, has_opcode) in syncs_grid.iter_mut().zip(calls.that_reach(&[opcode])) {
                *syncs &= has_opcode;
            }
        }
    }
    let needs = |index: usize| Needs {
        syncs_grid: syncs_grid[index],
        uses_dynamic_shared: uses_dynamic_shared[index],
        has_unbounded_stack: has_unbounded_stack[index],
    };
    (0..module.items.len()).map(needs).collect()
}

/// A module's call graph. Both lists have an entry for each of the module's items.
struct Calls<'m, 'a> {
    module: &'m Module<'a>,
    /// The caller of each call to an item.
    callers: Vec<Vec<usize>>,
    /// The number of calls in an item, those through pointers included.
    counts: Vec<usize>,
}

impl<'m, 'a> Calls<'m, 'a> {
    fn of(module: &'m Module<'a>) -> Self {
        let count = module.items.len();
        let mut calls = Self { module, callers: vec![Vec::new(); count], counts: vec![0; count] };
        for (caller, item) in module.items.iter().enumerate() {
            for lexer in uses(module, item, "call") {
                let Some(name) = callee(lexer) else { continue };
                calls.counts[caller] += 1;
                if let Some(callee) = module.index_of(name.as_bytes()) {
                    calls.callers[callee].push(caller);
                }
            }
        }
        calls
    }

    /// For each item, whether it or anything that it calls uses one of these names or opcodes.
    fn that_reach(&self, words: &[&str]) -> Vec<bool> {
        let mut pending = Vec::new();
        for (index, item) in self.module.items.iter().enumerate() {
            if words.iter().any(|word| !uses(self.module, item, word).is_empty()) {
                pending.push(index);
            }
        }
        let mut reaches = vec![false; self.callers.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reaches[index], true) {
                pending.extend_from_slice(&self.callers[index]);
            }
        }
        reaches
    }

    /// The items that reach a call through a pointer, or a cycle of calls.
    fn that_may_recurse(&self) -> Vec<usize> {
        // A function's depth is bounded once that of each function it calls is. A call through a
        // pointer has no callee in the graph, so its caller never becomes bounded.
        let mut unbounded_calls = self.counts.clone();
        let mut bounded = Vec::new();
        for (index, count) in self.counts.iter().enumerate() {
            if *count == 0 {
                bounded.push(index);
            }
        }
        while let Some(callee) = bounded.pop() {
            for &caller in &self.callers[callee] {
                unbounded_calls[caller] -= 1;
                if unbounded_calls[caller] == 0 {
                    bounded.push(caller);
                }
            }
        }
        (0..self.counts.len()).filter(|index| unbounded_calls[*index] > 0).collect()
    }
}

/// Finds each use of `word` in an item's body, as a name or as an opcode with any modifiers.
/// Returns a lexer positioned at each.
fn uses<'a>(module: &Module<'a>, item: &Item, word: &str) -> Vec<Lexer<'a>> {
    let body = &module.text[item.body().unwrap_or_default()];
    let mut search = Search::new(body);
    let mut found = Vec::new();
    for start in bytes::occurrences(body, word, rarest_byte(word)) {
        let before = if start == 0 { ' ' } else { char::from(body[start - 1]) };
        if is_word_char(before) || matches!(before, '.' | '%') || !search.reaches_code_at(start) {
            continue;
        }
        let lexer = Lexer::new(body, start);
        if matches!(lexer.token, Token::Word(token) if stem_of(token) == word) {
            found.push(lexer);
        }
    }
    found
}

/// The byte of a word at which a search would stop least often.
fn rarest_byte(word: &str) -> u8 {
    /// The most frequent bytes of PTX, roughly in that order.
    const FREQUENT: &[u8] = b"%r2d13f.s4650789albuemo_hntpgivc";
    let rank = |byte: &u8| position(FREQUENT, *byte);
    word.bytes().max_by_key(rank).unwrap_or_default()
}

/// The function or register that a `call` names after its results. `None` if the word `call` is
/// the name of something, and no instruction.
fn callee<'a>(mut lexer: Lexer<'a>) -> Option<&'a str> {
    lexer.advance();
    if lexer.takes(b'(') {
        while !matches!(lexer.advance(), Token::Sign(b')') | Token::End) {}
        lexer.expect(b',').ok()?;
    }
    lexer.word().ok()
}
