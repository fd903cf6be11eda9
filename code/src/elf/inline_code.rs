//! Keeping the inline functions and templates of a static library apart from another library's.
//!
//! The compiler puts each into a COMDAT group, and the linker keeps one group of each name without
//! comparing them. Two crates that both have a `launch<float>` would then run the same one. So the
//! groups and their symbols get a suffix. Inline variables and `static` locals keep their names,
//! since a program may rely on there being one of each.
//!
//! The formats are those of the ELF specification, under "Symbol Table" and [Section Groups].
//!
//! [Section Groups]: https://gabi.xinuos.com/elf/03-sheader.html#section-groups

use super::file::{self, SYMBOL_BYTES, Section, Symbol, SymbolTable};
use crate::fields::{number, size_at};
use std::collections::HashSet;

/// The kind of a section that lists the sections of a group.
const GROUP: u64 = 17;
/// The flag of a group of which the linker keeps one for each name.
const COMDAT: u64 = 1;
/// The flag of a section that has code.
const EXECUTABLE: u64 = 4;
/// The binding of a symbol that several objects may define.
const WEAK: u8 = 2;
/// A class's tables of virtual functions are data, but they decide which code runs.
const VIRTUAL_TABLES: [&str; 3] = ["_ZTV", "_ZTT", "_ZTC"];

/// Appends `suffix` to the symbols of all inline code that the objects define, both in definitions
/// and in references. Each definition also keeps its plain name, for C++ outside the library that
/// only declares it. A file that is not 64-bit ELF stays as it is.
pub fn make_private(objects: &mut [&mut Vec<u8>], suffix: &str) {
    let mut names = HashSet::new();
    for bytes in objects.iter() {
        if let Some(object) = Object::parse(bytes) {
            for name in object.inline_names() {
                names.insert(name.to_owned());
            }
        }
    }
    for bytes in objects {
        let tables = Object::parse(bytes).map(|object| object.renamed(&names, suffix));
        for NewSection { header_at, content } in tables.unwrap_or_default() {
            // The longer section goes to the end of the file, so that nothing else moves. Its
            // header has its offset and size in the bytes from 24 to 40.
            let start = bytes.len().next_multiple_of(8);
            let place = [start as u64, content.len() as u64].map(u64::to_le_bytes).concat();
            bytes[header_at + 24..header_at + 40].copy_from_slice(&place);
            bytes.resize(start, 0);
            bytes.extend_from_slice(&content);
        }
    }
}

struct Object<'a> {
    sections: Vec<Section<'a>>,
    table: SymbolTable<'a>,
}

/// An object's groups of inline code.
#[derive(Default)]
struct InlineGroups {
    /// The indices of the symbols that name the groups.
    signatures: HashSet<usize>,
    /// The indices of the sections in the groups.
    members: HashSet<usize>,
}

/// The new content of a section.
struct NewSection {
    header_at: usize,
    content: Vec<u8>,
}

impl<'a> Object<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let sections = file::sections(bytes)?;
        Some(Self { table: SymbolTable::of(&sections)?, sections })
    }

    fn inline_groups(&self) -> InlineGroups {
        let mut groups = InlineGroups::default();
        for group in &self.sections {
            if group.kind != GROUP || number(group.content, 0, 4) != Some(COMDAT) {
                continue;
            }
            // A group may be named after a section, and then has no symbol name to change.
            let name = self.table.symbols.get(group.info).map_or("", |symbol| symbol.name);
            if name.is_empty() {
                continue;
            }
            let mut own = Vec::new();
            let mut is_code = VIRTUAL_TABLES.iter().any(|start| name.starts_with(start));
            for word in group.content[4..].chunks_exact(4) {
                let index = size_at(word, 0, 4).unwrap_or_default();
                is_code |= self.sections.get(index).is_some_and(|own| own.flags & EXECUTABLE != 0);
                own.push(index);
            }
            if is_code {
                groups.signatures.insert(group.info);
                groups.members.extend(own);
            }
        }
        groups
    }

    /// The names of the global symbols that its inline code defines.
    fn inline_names(&self) -> Vec<&'a str> {
        let members = self.inline_groups().members;
        let mut names = Vec::new();
        for symbol in &self.table.symbols {
            if !symbol.is_local && !symbol.name.is_empty() && members.contains(&symbol.section) {
                names.push(symbol.name);
            }
        }
        names
    }

    /// Returns new symbol and string tables, with `suffix` after each of `names`, or nothing if no
    /// name changes. Symbols keep their indices, so the relocations need no change.
    fn renamed(&self, names: &HashSet<String>, suffix: &str) -> Vec<NewSection> {
        let InlineGroups { signatures, members } = self.inline_groups();
        let table = |index: usize| NewSection {
            header_at: self.sections[index].header_at,
            content: self.sections[index].content.to_vec(),
        };
        let (mut symbols, mut strings) =
            (table(self.table.section_of_entries), table(self.table.section_of_names));
        let mut large_indices = self.table.section_of_large_indices.map(table);
        for (index, Symbol { entry, name, is_local, section }) in
            self.table.symbols.iter().enumerate()
        {
            if !signatures.contains(&index) && (*is_local || !names.contains(*name)) {
                continue;
            }
            let new_name = (strings.content.len() as u32).to_le_bytes();
            symbols.content[index * SYMBOL_BYTES..][..4].copy_from_slice(&new_name);
            strings.content.extend_from_slice(format!("{name}{suffix}\0").as_bytes());
            if *is_local || *section == 0 {
                continue;
            }
            let mut plain = entry.to_vec();
            // Another library's group may define the plain name too, and the linker now keeps both
            // groups. A weak binding keeps that from being a duplicate definition.
            if members.contains(section) {
                plain[4] = WEAK << 4 | plain[4] & 0xf;
            }
            symbols.content.extend_from_slice(&plain);
            if let Some(NewSection { content, .. }) = &mut large_indices {
                content.extend_from_within(4 * index..4 * index + 4);
            }
        }
        if strings.content.len() == self.sections[self.table.section_of_names].content.len() {
            return Vec::new();
        }
        let mut sections = vec![symbols, strings];
        if let Some(large_indices) = large_indices {
            sections.push(large_indices);
        }
        sections
    }
}
