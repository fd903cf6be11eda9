//! Chooses which launches are measured, since each takes Nsight Compute a tenth of a second or more.
//!
//! The launches of each kernel are numbered from 1 in each program. The first ones are all measured,
//! and then the gaps grow with the number, so the cost grows with the logarithm of the calls. The
//! tool says nothing about a launch that it skips, so the count of calls is then a range.

use serde::Serialize;

/// Each launch up to this number is measured.
const ALL_UP_TO: u64 = 11;
/// No program reaches this number, since the tool also slows down the launches that it skips.
const LAST: u64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub enum Sampling {
    EveryLaunch,
    Sparse,
}

/// The bounds on a number of calls.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize)]
pub struct Calls {
    pub least: u64,
    pub most: u64,
}

impl Calls {
    pub fn estimate(self) -> f64 {
        (self.least + self.most) as f64 / 2.0
    }
}

impl Sampling {
    /// The numbers of the launches that are measured. They are not round, because a program that
    /// cycles through a few sizes would then be measured at only one of them.
    fn numbers(self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(1_u64), move |&number| match self {
            Self::Sparse if number >= ALL_UP_TO => Some(number.saturating_add(number / 4)),
            _ => Some(number + 1),
        })
    }

    /// The options that make the tool measure these launches.
    pub fn options(self) -> Vec<String> {
        let Self::Sparse = self else { return Vec::new() };
        let numbers = self.numbers().take_while(|number| *number <= LAST);
        let numbers: Vec<_> = numbers.map(|number| number.to_string()).collect();
        // The fields of an ID are the context, the stream, the name and the launch's number.
        let id = format!("--kernel-id=::regex:.*:^({})$", numbers.join("|"));
        // By default, the instances of a template would have one name.
        vec![id, "--kernel-name-base=mangled".into()]
    }

    /// How many calls each of a kernel's `measured` launches in one program stands for: itself, and
    /// those before the next one. The program may have ended at any call after the last.
    pub fn calls(self, measured: usize) -> Vec<Calls> {
        let numbers: Vec<u64> = self.numbers().take(measured + 1).collect();
        let gaps = numbers.windows(2).map(|pair| pair[1] - pair[0]);
        let mut calls: Vec<_> = gaps.map(|gap| Calls { least: gap, most: gap }).collect();
        if let Some(last) = calls.last_mut() {
            last.least = 1;
        }
        calls
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_true_count_is_within_the_bounds_and_the_estimate_within_an_eighth() {
        for count in (1..3000).chain([99_999, 5_000_000]) {
            let measured = Sampling::Sparse.numbers().take_while(|number| *number <= count).count();
            let each = Sampling::Sparse.calls(measured);
            let least = each.iter().map(|calls| calls.least).sum();
            let sum = Calls { least, most: each.iter().map(|calls| calls.most).sum() };
            assert!((sum.least..=sum.most).contains(&count));
            assert_eq!(sum.least == sum.most, count <= 10);
            assert!((sum.estimate() / count as f64 - 1.0).abs() <= 0.125, "{count}");
        }
        assert_eq!(Sampling::EveryLaunch.calls(40), [Calls { least: 1, most: 1 }; 40]);
    }
}
