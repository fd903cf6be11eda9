//! Functions that join and sort lists.
//!
//! These functions are called with many types, and rustc compiles each anew for every type. Their
//! generic code is therefore kept small.

use std::cmp::Ordering;
use std::fmt::{Display, Write};

/// Joins items with commas, for a message.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    let mut separator = "";
    for item in items {
        let _ = write!(text, "{separator}{item}");
        separator = ", ";
    }
    text
}

/// Returns the items in ascending order, without duplicates.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        list.push(item);
    }
    sort(&mut list, &T::cmp);
    list.dedup();
    list
}

/// Returns the values of the items, or an empty list if any item is `None`.
pub fn all_or_none<T>(mut items: Vec<Option<T>>) -> Vec<T> {
    let mut values = Vec::new();
    for item in &mut items {
        let Some(value) = item.take() else { return Vec::new() };
        values.push(value);
    }
    values
}

/// Sorts a list, and keeps equal items in their order.
///
/// Use this instead of `slice::sort_by`, whose large body rustc compiles anew for each call site.
/// This function sorts indices, so all callers share one instance of it.
pub fn sort<T>(list: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    for (place, other) in swaps(list.len(), &|a, b| compare(&list[a], &list[b])) {
        list.swap(place, other);
    }
}

/// Returns the pairs of indices which, swapped in this order, sort a list of `count` items.
fn swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    // The item that belongs at `place` is at `sources[place]`.
    let mut sources: Vec<usize> = (0..count).collect();
    sources.sort_by(|a, b| compare(*a, *b));
    let mut swaps = Vec::new();
    // Follow each cycle of that permutation once. A finished place becomes its own source.
    for start in 0..count {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start || source == place {
                break;
            }
            swaps.push((place, source));
            place = source;
        }
    }
    swaps
}

#[test]
fn sorts_as_the_standard_library_does() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in 0..200 {
        let mut ours: Vec<_> = (0..count).map(|number| (random.u8(..20), number)).collect();
        let mut expected = ours.clone();
        sort(&mut ours, &|a, b| a.0.cmp(&b.0));
        expected.sort_by_key(|item| item.0);
        assert_eq!(ours, expected);
    }
}
