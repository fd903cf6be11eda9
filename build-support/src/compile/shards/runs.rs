//! The runs for one text: a survey that skips every kernel, and then shards of those that need code.

use super::dealing;
use super::previous::Previous;
use crate::compile::cicc::{DEVICE_FILE, PTX_FILE, Task, Translation, warnings_in};
use crate::compile::preprocess::TEXT_FILE;
use crate::compile::scratch::Scratch;
use crate::util::error::Result;
use std::collections::BTreeSet;
use std::sync::Arc;
use warpsmith_inspect::pieces::joining::{self, FEWEST_KERNELS};
use warpsmith_inspect::pieces::layout::Layout;
use warpsmith_inspect::pieces::optimizer;
use warpsmith_inspect::pieces::reach::{Kernel, Reach};
use warpsmith_inspect::pieces::skipping::{Id, Skippable, without_tests};
use warpsmith_inspect::util::digest::Digest;
use warpsmith_inspect::util::groups::tied_together;

/// The places of the survey's PTX and of the previous one, ahead of the shards'.
const SURVEY: usize = 0;
const PREVIOUS: usize = 1;

struct Run {
    folder: Scratch,
    ptx: Vec<u8>,
    output: String,
}

/// What keeps kernels in one run.
#[derive(PartialEq, Eq, Hash)]
enum Tie<'a> {
    /// A variable that the host cannot reach. The optimizer believes that it sees every use.
    Variable(&'a str),
    /// Functions that are not inlined are made to suit the calls that a run has.
    Calls,
    Id(Option<Id>),
}

/// `None` if the text is better compiled whole. Its errors are left to that run too.
pub(super) fn compile(
    task: &Task,
    text: &Skippable,
    source: &[Vec<u8>; 2],
    previous: Option<&Previous>,
    entry: Digest,
) -> Result<Option<Translation>> {
    let Some(survey) = run(task, text, Vec::new())? else { return Ok(None) };
    let device_file = survey.folder.read(DEVICE_FILE).unwrap_or_default();
    let (Some(reach), Some(skeleton)) =
        (Reach::of(&device_file, source), Layout::parse(&survey.ptx))
    else {
        return Ok(None);
    };
    if reach.kernels.len() < FEWEST_KERNELS
        || reach.kernels.iter().any(|kernel| kernel.id.is_none())
    {
        return Ok(None);
    }
    let previous = previous.filter(|previous| previous.has_the_order_of(&reach));
    let old = previous.and_then(|previous| Some((previous, Layout::parse(&previous.ptx)?)));
    let mut work = Work::new(
        task,
        text,
        &reach.kernels,
        &skeleton,
        old.as_ref().map(|(keys, layout)| (*keys, layout)),
    );
    let Some(shards) = work.run_stale(text.bytes() + device_file.len())? else { return Ok(None) };
    let Some(mut layouts) = parse_all(task, &shards)? else { return Ok(None) };
    let Some(again) = work.run_callers_together(&layouts)? else { return Ok(None) };
    let Some(of_callers) = parse_all(task, &again)? else { return Ok(None) };
    layouts.extend(of_callers);

    let before = [&skeleton, old.as_ref().map_or(&skeleton, |(_, layout)| layout)];
    let layouts: Vec<&Layout> = before.into_iter().chain(&layouts).collect();
    let outputs = shards.iter().chain(&again).map(|run| &*run.output);
    let joined =
        optimizer::inlined_freely(outputs).then(|| joining::join(&reach, &layouts, &work.homes));
    let Some(ptx) = joined.flatten().filter(|ptx| joining::is_large(ptx)) else { return Ok(None) };
    Previous::remember(task, entry, &reach, &ptx, text.bytes());
    let warnings = without_tests(&warnings_in(&survey.output));
    Ok(Some(Translation { folder: Arc::new(survey.folder), ptx, warnings }))
}

struct Work<'a> {
    task: &'a Task<'a>,
    text: &'a Skippable<'a>,
    kernels: &'a [Kernel<'a>],
    /// The kernels that must be compiled in one run.
    groups: Vec<Vec<usize>>,
    /// For each kernel, the run that has its code. The survey has none.
    homes: Vec<usize>,
    /// The kernels that kept a call in the previous PTX.
    old_callers: BTreeSet<&'a str>,
}

impl<'a> Work<'a> {
    fn new(
        task: &'a Task,
        text: &'a Skippable,
        kernels: &'a [Kernel],
        skeleton: &Layout,
        old: Option<(&Previous, &Layout<'a>)>,
    ) -> Self {
        let old_callers = old.map(|(_, layout)| layout.callers()).unwrap_or_default();
        let is_fresh = |kernel: &Kernel| old.is_some_and(|(previous, _)| previous.has(&kernel.key));
        let mut ties = Vec::new();
        for (index, kernel) in kernels.iter().enumerate() {
            let hidden = kernel.variables.iter().filter(|name| !skeleton.has(name));
            ties.extend(hidden.map(|name| (index, Tie::Variable(name))));
            ties.push((index, Tie::Id(kernel.id)));
            if old_callers.contains(kernel.symbol) || kernel.may_call && !is_fresh(kernel) {
                ties.push((index, Tie::Calls));
            }
        }
        let groups = tied_together(kernels.len(), ties);
        let still_call = kernels.iter().filter(|kernel| old_callers.contains(kernel.symbol));
        let lost_a_caller = still_call.count() < old_callers.len();
        let is_good = |at: &usize| {
            is_fresh(&kernels[*at]) && !(lost_a_caller && old_callers.contains(kernels[*at].symbol))
        };
        let mut homes = vec![SURVEY; kernels.len()];
        for group in groups.iter().filter(|group| group.iter().all(is_good)) {
            group.iter().for_each(|at| homes[*at] = PREVIOUS);
        }
        Self { task, text, kernels, groups, homes, old_callers }
    }

    /// Compiles the kernels that have no code yet.
    fn run_stale(&mut self, bytes_read: usize) -> Result<Option<Vec<Run>>> {
        let stale = self.groups.iter().filter(|group| self.homes[group[0]] == SURVEY);
        let jobs = self.task.session.runner.scheduler.share_of(self.task.unit);
        let shards =
            dealing::deal(stale.map(Vec::as_slice).collect(), self.kernels, bytes_read, jobs);
        self.run_each(&shards, PREVIOUS + 1)
    }

    /// Only the PTX shows which kernels keep a call. If several runs have such, one more takes them all.
    fn run_callers_together(&mut self, shards: &[Layout]) -> Result<Option<Vec<Run>>> {
        let callers: Vec<_> = shards.iter().map(Layout::callers).collect();
        let calls = |at: &usize| match self.homes[*at] {
            PREVIOUS => self.old_callers.contains(self.kernels[*at].symbol),
            home => callers[home - PREVIOUS - 1].contains(self.kernels[*at].symbol),
        };
        let calling = self.groups.iter().filter(|group| group.iter().any(calls));
        let members: Vec<usize> = calling.flatten().copied().collect();
        if members.iter().all(|at| self.homes[*at] == self.homes[members[0]]) {
            return Ok(Some(Vec::new()));
        }
        self.run_each(&[members], PREVIOUS + 1 + shards.len())
    }

    fn run_each(&mut self, shards: &[Vec<usize>], first_home: usize) -> Result<Option<Vec<Run>>> {
        if matches!(shards, [only] if only.len() == self.kernels.len()) {
            return Ok(None);
        }
        for (shard, home) in shards.iter().zip(first_home..) {
            shard.iter().for_each(|at| self.homes[*at] = home);
        }
        let Self { task, text, kernels, .. } = *self;
        let ids = |shard: &Vec<usize>| shard.iter().filter_map(|at| kernels[*at].id).collect();
        let runs =
            task.session.runner.scheduler.for_each(shards, |shard| run(task, text, ids(shard)))?;
        Ok(runs.into_iter().collect())
    }
}

fn parse_all<'r>(task: &Task, runs: &'r [Run]) -> Result<Option<Vec<Layout<'r>>>> {
    let texts: Vec<&[u8]> = runs.iter().map(|run| &run.ptx[..]).collect();
    let layouts = task.session.runner.scheduler.for_each(&texts, |text| Ok(Layout::parse(text)))?;
    Ok(layouts.into_iter().collect())
}

/// `None` if it fails, or if the optimizer warns.
fn run(task: &Task, text: &Skippable, wanted: Vec<Id>) -> Result<Option<Run>> {
    let (what, nvcc) = match wanted.len() {
        0 => ("the outline".to_owned(), task.command()),
        1 => ("1 kernel".to_owned(), task.command().arg(optimizer::REMARKS)),
        count => (format!("{count} kernels"), task.command().arg(optimizer::REMARKS)),
    };
    let folder = task.session.scratch.subfolder()?;
    folder.write(TEXT_FILE, text.keeping(wanted))?;
    let job = task.job(format!("{} ({what})", task.targets), &folder);
    match task.session.runner.attempt(job, |_| Ok(nvcc))? {
        Ok(output) if !optimizer::has_warned(&output) => {
            Ok(Some(Run { ptx: folder.read_whole(PTX_FILE)?, folder, output }))
        }
        _ => Ok(None),
    }
}
