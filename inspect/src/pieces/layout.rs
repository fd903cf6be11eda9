//! A PTX text cut into its variables and functions, with what each of them names.

use crate::util::bytes::{self, words};
use crate::util::name_table::NameTable;
use std::collections::BTreeSet;
use std::ops::Range;

/// Names that the front end numbers through the whole file. Each is local to a function.
const NUMBERED: [(&[u8], Numbering); 4] = [
    (b"$L__BB", Numbering::ByFunction),
    (b"__local_depot", Numbering::ByFunction),
    (b"$L_brx_", Numbering::InTurn),
    (b"callseq ", Numbering::InTurn),
];
/// Labels the type of a call through a pointer, which may lead to any function of the file.
const INDIRECT_CALL: &[u8] = b"prototype_";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbering {
    ByFunction,
    InTurn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Global,
    Constant,
    Shared,
    /// A function that the driver supplies, or dynamic shared memory.
    External,
    Function,
    Kernel,
}

pub(super) struct Item<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub text: &'a [u8],
    /// What declares it ahead of its definition, if anything.
    pub prototype: &'a [u8],
    /// The words of `text` that depend on the rest of the file, in order.
    places: Vec<(Range<usize>, Place)>,
}

#[derive(Clone, Copy)]
enum Place {
    Item(usize),
    Number(Numbering),
}

pub struct Layout<'a> {
    /// Up to `.address_size`.
    pub(super) header: &'a [u8],
    pub(super) items: Vec<Item<'a>>,
    names: NameTable<'a>,
}

impl<'a> Layout<'a> {
    /// `None` if the kernels may be tied in a way that this does not show: by debug information,
    /// pointers to functions, or assembly outside of functions.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (start, line) =
            bytes::lines(text).find(|(_, line)| line.starts_with(b".address_size"))?;
        let mut at = start + line.len();
        let mut layout = Self { header: &text[..at], items: Vec::new(), names: NameTable::new() };
        while let Some((_, line)) = bytes::lines(&text[at..]).next() {
            at += match line.trim_ascii() {
                [] => line.len(),
                [b'/', b'/', comment @ ..] if !comment.ends_with(b"inline assembly") => line.len(),
                _ => layout.add(&text[at..], line)?,
            };
        }
        for index in 0..layout.items.len() {
            let Item { kind, text, .. } = layout.items[index];
            // Tables may have megabytes, and only one of addresses can name anything.
            let head = &text[..text.len().min(40)];
            let is_bytes = [Kind::Global, Kind::Constant].contains(&kind)
                && bytes::contains(head, " .b8 ", b'b')
                && !bytes::contains(text, "(", b'(');
            let end = if is_bytes { text.iter().position(|byte| *byte == b'[') } else { None };
            layout.items[index].places = layout.places_in(&text[..end.unwrap_or(text.len())])?;
        }
        let is_usual = |(index, item): (usize, &Item)| match item.kind {
            Kind::Kernel | Kind::Function => item
                .mentions()
                .all(|other| other == index || layout.items[other].kind != Kind::Kernel),
            _ => item.mentions().all(|other| layout.items[other].kind != Kind::Function),
        };
        let is_defined = |item: &Item| !item.text.is_empty();
        (layout.items.iter().enumerate().all(is_usual) && layout.items.iter().all(is_defined))
            .then_some(layout)
    }

    /// Adds the item that starts `rest` with `line`, and returns its length.
    fn add(&mut self, rest: &'a [u8], line: &'a [u8]) -> Option<usize> {
        let line = std::str::from_utf8(line).ok()?;
        let declared = line.trim_start_matches(".visible ").trim_start_matches(".weak ");
        let (is_external, declared) =
            declared.strip_prefix(".extern ").map_or((false, declared), |rest| (true, rest));
        let kind = match declared.split([' ', '\t']).next()? {
            ".func" | ".shared" if is_external => Kind::External,
            _ if is_external => return None,
            ".global" => Kind::Global,
            ".const" => Kind::Constant,
            ".shared" => Kind::Shared,
            ".entry" => Kind::Kernel,
            // One that is visible may be wanted although nothing here calls it.
            ".func" if !line.starts_with(".visible") => Kind::Function,
            _ => return None,
        };
        let is_code = declared.starts_with(".func") || kind == Kind::Kernel;
        let (head, (length, has_body)) = match is_code {
            true => (line, function_length(rest)?),
            false if line.trim_end().ends_with(';') => {
                (line.split(['[', '=', ';']).next()?, (line.len(), true))
            }
            false => return None,
        };
        let name = words(head).next_back()?;
        let index = self.names.add(name.as_bytes());
        if index == self.items.len() {
            self.items.push(Item { kind, name, text: &[], prototype: &[], places: Vec::new() });
        }
        let item = &mut self.items[index];
        let part = if has_body || is_external { &mut item.text } else { &mut item.prototype };
        std::mem::replace(part, &rest[..length]).is_empty().then_some(length)
    }

    /// This loop sees every byte of code, so it calls nothing for most words.
    fn places_in(&self, text: &[u8]) -> Option<Vec<(Range<usize>, Place)>> {
        let (mut places, mut at, length) = (Vec::new(), 0, text.len());
        while at < length {
            let start = at;
            while at < length
                && matches!(text[at], b'a'..=b'z' | b'0'..=b'9' | b'_' | b'A'..=b'Z' | b'$')
            {
                at += 1;
            }
            // A kernel may be called `add`, and no name is followed by a dot.
            let is_opcode = at < length && text[at] == b'.';
            if at > start && start > 0 && !is_opcode && !matches!(text[start - 1], b'.' | b'%') {
                let rest = &text[start..];
                if let Some(item) = self.names.get(&text[start..at]) {
                    places.push((start..at, Place::Item(item)));
                } else if matches!(rest, [b'$' | b'_', ..] | [b'c', b'a', ..]) {
                    places.extend(number_in(rest, start));
                } else if matches!(rest, [b'p', b'r', b'o', ..]) && rest.starts_with(INDIRECT_CALL)
                {
                    return None;
                }
            }
            at += 1;
        }
        Some(places)
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.names.get(name.as_bytes())
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = &Item<'a>> {
        self.items.iter().filter(|item| item.kind == Kind::Kernel)
    }

    /// The kernels with a call that was not inlined. The function is then made to suit all of them.
    pub fn callers(&self) -> BTreeSet<&'a str> {
        let calls = |kernel: &&Item| {
            kernel.mentions().any(|other| self.items[other].kind == Kind::Function)
        };
        self.kernels().filter(calls).map(|kernel| kernel.name).collect()
    }
}

impl Item<'_> {
    /// The items that it names, which include itself.
    pub fn mentions(&self) -> impl Iterator<Item = usize> {
        self.places.iter().filter_map(|(_, place)| match place {
            Place::Item(index) => Some(*index),
            Place::Number(_) => None,
        })
    }

    /// Its text as if it were the file's only function, and with other names for some items.
    pub fn respelled<'n>(&self, new_name: impl Fn(usize) -> Option<&'n str>) -> Vec<u8> {
        let (mut text, mut copied) = (Vec::with_capacity(self.text.len()), 0);
        let mut first_in_turn = None;
        for (range, place) in &self.places {
            let number;
            let new = match place {
                Place::Item(index) => {
                    let Some(name) = new_name(*index) else { continue };
                    name
                }
                Place::Number(Numbering::ByFunction) => "0",
                Place::Number(Numbering::InTurn) => {
                    let old = String::from_utf8_lossy(&self.text[range.clone()]).parse::<i64>();
                    let old = old.unwrap_or(0);
                    number = old.abs_diff(*first_in_turn.get_or_insert(old)).to_string();
                    &number
                }
            };
            text.extend_from_slice(&self.text[copied..range.start]);
            text.extend_from_slice(new.as_bytes());
            copied = range.end;
        }
        text.extend_from_slice(&self.text[copied..]);
        text
    }
}

/// The digits of a numbered name at the start of `rest`, which has this offset.
fn number_in(rest: &[u8], offset: usize) -> Option<(Range<usize>, Place)> {
    let (prefix, numbering) = NUMBERED.iter().find(|(prefix, _)| rest.starts_with(prefix))?;
    let digits = rest[prefix.len()..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = offset + prefix.len();
    (digits > 0).then_some((start..start + digits, Place::Number(*numbering)))
}

/// The length of the function or prototype that starts `text`, and whether it has a body.
fn function_length(text: &[u8]) -> Option<(usize, bool)> {
    let is_last = |line: &[u8]| match line.trim_ascii_end() {
        b"{" => true,
        line => line.ends_with(b";") && !bytes::contains(line, ".pragma", b'g'),
    };
    let (start, line) = bytes::lines(text).find(|(_, line)| is_last(line))?;
    if line[0] != b'{' {
        return Some((start + line.len(), false));
    }
    // Inline assembly is copied as it was written, and so may have such a line too.
    let (mut checked, mut is_in_assembly) = (0, false);
    for end in bytes::occurrences(text, "\n}\n", b'}') {
        for comment in bytes::occurrences(&text[checked..end], "\t// ", b'/') {
            match &text[checked + comment + 4..] {
                rest if rest.starts_with(b"begin inline asm") => is_in_assembly = true,
                rest if rest.starts_with(b"end inline asm") => is_in_assembly = false,
                _ => {}
            }
        }
        if !is_in_assembly {
            return Some((end + 3, true));
        }
        checked = end;
    }
    None
}
