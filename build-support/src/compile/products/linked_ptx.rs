//! Joining the PTX of device-linked files into one text for the emulator, since nvlink makes only
//! machine code.
//!
//! nvlink has accepted the same files, so each name has one meaning. The text keeps the files'
//! order, and a name may be used before it is defined. The emulator's reader allows that.

use std::collections::{HashMap, HashSet};
use warpsmith_code::ptx::syntax::Linkage;
use warpsmith_code::ptx::{Item, Module};

/// Joins texts that have the same target. Of their debug information, only the lines are kept.
pub(super) fn join(texts: &[&[u8]]) -> Vec<u8> {
    let modules: Vec<Module> = texts.iter().map(|text| Module::parse(text)).collect();
    let (mut all_names, mut strong) = (HashSet::new(), HashSet::new());
    for item in modules.iter().flat_map(|module| &module.items) {
        if item.linkage != Linkage::Internal {
            all_names.insert(item.name);
        }
        if item.linkage == Linkage::Visible && is_definition(item) {
            strong.insert(item.name);
        }
    }

    let mut joined = String::from_utf8_lossy(modules[0].header).into_owned();
    let (mut weak, mut first_file) = (HashSet::new(), 0);
    for (index, module) in modules.iter().enumerate() {
        // nvcc gives the private items of each file the same names, such as `$str`.
        let mut new_names = HashMap::new();
        for item in &module.items {
            if item.linkage == Linkage::Internal && !all_names.insert(item.name) {
                new_names.insert(item.name, format!("{}$file{index}", item.name));
            }
        }
        for item in &module.items {
            // Each file that uses an inline function or a template has a copy of it.
            if matches!(item.linkage, Linkage::Weak | Linkage::Common)
                && is_definition(item)
                && (strong.contains(item.name) || !weak.insert(item.name))
            {
                continue;
            }
            for line in String::from_utf8_lossy(item.text).lines() {
                if line.trim_start().starts_with(".loc\t") || line.trim_start().starts_with(".loc ")
                {
                    push_position(&mut joined, line, first_file);
                } else {
                    push_renamed(&mut joined, line, &new_names);
                }
                joined.push('\n');
            }
        }
        let last_file = module.files.keys().copied().max().unwrap_or(0);
        for number in 0..=last_file {
            if let Some(path) = module.files.get(&number) {
                joined += &format!(".file {} \"{path}\"\n", first_file + number);
            }
        }
        first_file += last_file;
    }
    joined.into_bytes()
}

fn is_definition(item: &Item) -> bool {
    item.has_code() || item.variable().is_some()
}

/// Appends a `.loc` directive, with `first_file` added to each number of a file.
fn push_position(joined: &mut String, line: &str, first_file: u32) {
    let mut is_file = false;
    for word in line.split_whitespace() {
        match word.parse::<u32>() {
            Ok(number) if is_file => *joined += &(first_file + number).to_string(),
            _ => *joined += word,
        }
        joined.push(' ');
        is_file = word == ".loc" || word == "inlined_at";
    }
}

fn push_renamed(joined: &mut String, line: &str, new_names: &HashMap<&str, String>) {
    if new_names.is_empty() {
        return joined.push_str(line);
    }
    // With `.` and `%` inside a word, no opcode or register can be taken for a name.
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && !"_$.%".contains(c);
    for piece in line.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        *joined += new_names.get(word).map_or(word, String::as_str);
        *joined += &piece[word.len()..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, items: &str) -> Vec<u8> {
        let common = ".global .b8 $str[1] = {0};\n.weak .func inline()\n{\nret;\n}\n";
        format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n{common}{items}.file 1 \"{path}\"\n"
        )
        .into_bytes()
    }

    #[test]
    fn each_name_is_defined_once_and_each_line_keeps_its_file() {
        let body = "{\n.loc 1 7 3, function_name $L__info_string0, inlined_at 1 9 1\n\
            mov.u64 %rd1, $str;\n}\n";
        let caller = file("a.cu", &format!(".extern .func callee();\n.visible .entry k()\n{body}"));
        let callee = file("b.cu", &format!(".visible .func callee()\n{body}"));
        let joined = join(&[&caller, &callee]);
        let module = Module::parse(&joined);
        assert!(module.error.is_none());
        let names: Vec<_> = module.items.iter().map(|item| item.name).collect();
        assert_eq!(names, ["$str", "inline", "k", "$str$file1", "callee"]);
        assert_eq!([module.files[&1], module.files[&2]], ["a.cu", "b.cu"]);

        let text = |name| String::from_utf8_lossy(module.item(name).unwrap().text).into_owned();
        assert!(text("k").contains(".loc 1 7 3,") && text("k").contains("%rd1, $str;"));
        let moved = ".loc 2 7 3, function_name $L__info_string0, inlined_at 2 9 1 \n\
            mov.u64 %rd1, $str$file1;";
        assert!(text("callee").contains(moved), "{}", text("callee"));
    }
}
