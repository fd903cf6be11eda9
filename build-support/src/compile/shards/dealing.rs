//! Which kernels go into which run. These guesses decide only how long a build takes.

use std::cmp::Reverse;
use warpsmith_inspect::pieces::reach::Kernel;

/// Below both of these, a text is unlikely to pay for the run that shows its kernels.
const FEWEST_OWN_BYTES: usize = 24 << 10;
const FEWEST_MENTIONS: usize = 16;
/// Beyond this, most of the time goes into reading headers, which every run would repeat.
const MOST_LIBRARY_BYTES: usize = 4 << 20;
/// The bytes of C++ and of C that the front end reads and writes while it could optimize one token.
const BYTES_PER_TOKEN: u64 = 40;

/// From the libraries' part of a text and the user's, and how often it names a kernel.
pub(super) fn looks_slow([libraries, own]: &[Vec<u8>; 2], mentions: usize) -> bool {
    libraries.len() <= MOST_LIBRARY_BYTES
        && (own.len() >= FEWEST_OWN_BYTES || mentions >= FEWEST_MENTIONS)
}

/// Deals groups of kernels to at most `jobs` runs, each of which has more to optimize than to read.
pub(super) fn deal(
    mut groups: Vec<&[usize]>,
    kernels: &[Kernel],
    bytes_read: usize,
    jobs: usize,
) -> Vec<Vec<usize>> {
    let cost = |group: &[usize]| group.iter().map(|at| kernels[*at].cost).sum::<u64>();
    let all: u64 = groups.iter().map(|group| cost(group)).sum();
    let worthwhile = (all * BYTES_PER_TOKEN / bytes_read as u64).max(1);
    let mut shards = vec![(0, Vec::new()); groups.len().min(jobs).min(worthwhile as usize)];
    groups.sort_by_cached_key(|group| Reverse(cost(group)));
    for group in groups {
        if let Some((load, members)) = shards.iter_mut().min_by_key(|(load, _)| *load) {
            *load += cost(group);
            members.extend(group);
        }
    }
    shards.into_iter().map(|(_, members)| members).collect()
}
