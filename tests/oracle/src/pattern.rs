//! Expands the patterns of `forms.txt`, whose first lines give their syntax.

use std::iter::Peekable;
use std::str::Chars;

/// Every text that a line of the file stands for, in order.
pub fn expand(file: &str) -> Vec<String> {
    let (mut names, mut texts) = (Vec::new(), Vec::new());
    for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut line = line.to_owned();
        for (name, text) in &names {
            line = line.replace(String::as_str(name), String::as_str(text));
        }
        match line.split_once(" = ") {
            Some((name, text)) => names.push((name.to_owned(), text.to_owned())),
            None => texts.extend(choices(&mut line.chars().peekable())),
        }
    }
    texts
}

/// Reads sequences that `/` separates, up to and with the closing bracket.
fn choices(pattern: &mut Peekable<Chars>) -> Vec<String> {
    let mut texts = sequence(pattern);
    while pattern.next() == Some('/') {
        texts.extend(sequence(pattern));
    }
    texts
}

fn sequence(pattern: &mut Peekable<Chars>) -> Vec<String> {
    let mut texts = vec![String::new()];
    while let Some(next) = pattern.next_if(|next| !matches!(next, '/' | ')' | ']')) {
        if !matches!(next, '(' | '[') {
            texts.iter_mut().for_each(|text| text.push(next));
            continue;
        }
        let mut endings = choices(pattern);
        if next == '[' {
            endings.insert(0, String::new());
        }
        texts = texts
            .iter()
            .flat_map(|text| endings.iter().map(move |end| text.clone() + end))
            .collect();
    }
    texts
}

#[test]
fn a_pattern_gives_its_cross_product() {
    let file = "# a comment\nSIGN = (u/s)\n\nadd[.sat].(SIGN32/f32)\nret";
    let expected =
        ["add.u32", "add.s32", "add.f32", "add.sat.u32", "add.sat.s32", "add.sat.f32", "ret"];
    assert_eq!(expand(file), expected);
}
