//! Names that fit a column, and still tell the kernels apart.

use super::model::Kernel;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const WIDTH: usize = 44;
const LEAST_OF_A_STEM: usize = 32;
const GAP: char = '…';

/// The short form of each name that needs one.
pub struct Names<'a> {
    short: HashMap<&'a str, String>,
    /// The names that several kernels of one file have.
    overloaded: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn of(kernels: &'a [Kernel]) -> Self {
        let (mut seen, mut overloaded) = (BTreeSet::new(), BTreeSet::new());
        for kernel in kernels.iter().filter(|kernel| kernel.alias.is_none()) {
            if !seen.insert((&kernel.build, &kernel.source, &kernel.name)) {
                overloaded.insert(kernel.name.as_str());
            }
        }
        let titles = kernels.iter().map(|kernel| title(kernel, &overloaded));
        Self { short: Self::among(titles).short, overloaded }
    }

    pub fn among(names: impl Iterator<Item = &'a str>) -> Self {
        let names: BTreeSet<&str> = names.collect();
        let mut families: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for name in &names {
            families.entry(stem(name)).or_default().push(name);
        }
        let mut short = HashMap::new();
        for family in families.values() {
            let common = common_pieces(family);
            for name in family.iter().filter(|name| name.chars().count() > WIDTH) {
                short.insert(*name, shortened(name, &common));
            }
        }
        // Where that was not enough, a long name is better than a wrong one.
        let mut uses: HashMap<String, usize> = HashMap::new();
        for text in short.values() {
            *uses.entry(text.clone()).or_default() += 1;
        }
        short.retain(|_, text| uses[text] == 1);
        Self { short, overloaded: BTreeSet::new() }
    }

    pub fn short<'n>(&'n self, name: &'n str) -> &'n str {
        self.short.get(name).map_or(name, String::as_str)
    }

    pub fn of_kernel(&self, kernel: &Kernel) -> String {
        self.short(title(kernel, &self.overloaded)).to_owned()
    }
}

fn title<'k>(kernel: &'k Kernel, overloaded: &BTreeSet<&str>) -> &'k str {
    match &kernel.alias {
        Some(alias) => alias,
        None if overloaded.contains(kernel.name.as_str()) => &kernel.signature,
        None => &kernel.name,
    }
}

/// What the instances of a template, or the overloads of a function, have in common.
fn stem(name: &str) -> &str {
    // `(anonymous namespace)` starts no list.
    let mut starts = name.match_indices(['<', '(']).map(|(at, _)| at);
    let start = starts.find(|at| !name[*at..].starts_with("(anonymous"));
    &name[..start.unwrap_or(name.len())]
}

/// What follows the stem, cut after each separator. An enumerator, `(ns::Kind)1`, loses its type.
fn pieces(name: &str) -> Vec<&str> {
    let list = &name[stem(name).len()..];
    let (opening, rest) = list.split_at(list.len().min(1));
    let mut pieces = vec![opening];
    for piece in rest.split_inclusive(['<', ' ']) {
        let value =
            piece.strip_prefix('(').and_then(|cast| cast.split_once(')')).map(|(_, value)| value);
        let is_a_number = |value: &&str| value.starts_with(|first: char| first.is_ascii_digit());
        pieces.push(value.filter(is_a_number).unwrap_or(piece));
    }
    pieces
}

/// For each place, whether all of a family have the same piece there.
fn common_pieces(family: &[&str]) -> Vec<bool> {
    let first = pieces(family[0]);
    let mut common = vec![true; first.len()];
    for name in &family[1..] {
        let own = pieces(name);
        for (place, is_common) in common.iter_mut().enumerate() {
            *is_common &= own.get(place) == Some(&first[place]);
        }
    }
    common
}

/// Leaves out what the family has in common, and then the middle of the stem.
fn shortened(name: &str, common: &[bool]) -> String {
    if !common.contains(&false) {
        return without_middle(name, WIDTH);
    }
    let (pieces, mut list) = (pieces(name), String::new());
    for (place, piece) in pieces.iter().enumerate() {
        if place == 0 || common.get(place) != Some(&true) {
            list += piece;
            continue;
        }
        if !list.ends_with("…, ") {
            list += "…, ";
        }
        if place + 1 == pieces.len() {
            list.truncate(list.len() - ", ".len());
            list.extend(piece.chars().next_back());
        }
    }
    let room = WIDTH.saturating_sub(list.chars().count()).max(LEAST_OF_A_STEM);
    without_middle(stem(name), room) + &list
}

fn without_middle(text: &str, width: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= width {
        return text.to_owned();
    }
    let (head, tail) = (&letters[..width / 2], &letters[letters.len() - (width - 1) / 2..]);
    head.iter().chain(&[GAP]).chain(tail).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(names: &[String]) -> Vec<String> {
        let short = Names::among(names.iter().map(String::as_str));
        names.iter().map(|name| short.short(name).to_owned()).collect()
    }

    #[test]
    fn instances_keep_the_arguments_that_differ() {
        let stem = "vllm::paged_attention_v1_kernel";
        let names =
            [("float", 64, 0), ("float", 128, 0), ("half", 64, 1)].map(|(element, head, kind)| {
                format!("{stem}<{element}, unsigned char, {head}, 16, (vllm::Kind){kind}, false>")
            });
        let lists =
            ["<float, …, 64, …, 0, …>", "<float, …, 128, …, 0, …>", "<half, …, 64, …, 1, …>"];
        assert_eq!(shown(&names), lists.map(|list| format!("{stem}{list}")));
    }

    #[test]
    fn no_two_names_ever_look_alike() {
        let padding = "a_long_part_of_a_plain_name";
        let mut names = ["q4", "q5"].map(|kind| format!("{padding}_{kind}_{padding}")).to_vec();
        names.extend(
            ["1>", "1, 2>", "Pair<1, 2>>"].map(|end| format!("{padding}<{padding}, {end}")),
        );
        names.push(format!("(anonymous namespace)::{padding}_{padding}"));
        let shown = shown(&names);
        assert_eq!(shown.iter().collect::<BTreeSet<_>>().len(), names.len(), "{shown:?}");
        assert_eq!(shown[5].chars().count(), WIDTH);
    }
}
