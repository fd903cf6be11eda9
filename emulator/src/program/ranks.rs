//! Orders the instructions of a function so that diverged threads meet again early.
//!
//! The compiler may put a branch's side after its join, or a loop's exit before its body. Threads
//! that ran in the order of the text would then stay apart, which is slow and unlike a GPU.

use super::instruction::{Action, Instruction, Pc};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Sets `rank` and `is_join` in the last function, whose first instruction is at `start`.
///
/// A warp gives way to others only where a branch closes a loop, but nvcc may close one by running
/// on into its head. The instruction before such a head moves to the end, with a branch after it.
/// Returns where each appended instruction came from.
pub(super) fn assign(instructions: &mut Vec<Instruction>, start: usize) -> Vec<usize> {
    rank(&mut instructions[start..], start as Pc);
    let branch = |to: usize| Instruction {
        condition: None,
        action: Action::Branch(to as Pc),
        rank: 0,
        is_join: false,
    };
    let mut moved = Vec::new();
    for index in start..instructions.len() - 1 {
        let (before, head) = (&instructions[index], &instructions[index + 1]);
        if goes_on(before) && head.rank < before.rank {
            let to_end = branch(instructions.len());
            let before = std::mem::replace(&mut instructions[index], to_end);
            instructions.extend([before, branch(index + 1)]);
            moved.extend([index; 2]);
        }
    }
    if !moved.is_empty() {
        rank(&mut instructions[start..], start as Pc);
    }
    moved
}

/// Whether any thread may run the next instruction after this one.
fn goes_on(Instruction { condition, action, .. }: &Instruction) -> bool {
    use Action::{Branch, BranchIndexed, Exit, Return, Trap};
    condition.is_some() || !matches!(action, Branch(_) | BranchIndexed(..) | Return | Exit | Trap)
}

fn rank(instructions: &mut [Instruction], start: Pc) {
    let count = instructions.len();
    let mut successors = Vec::with_capacity(count);
    for index in 0..count {
        let instruction = &instructions[index];
        let targets = match &instruction.action {
            Action::Branch(target) => std::slice::from_ref(target),
            Action::BranchIndexed(_, targets) => targets,
            _ => &[],
        };
        let mut next: Vec<usize> = targets.iter().map(|target| (target - start) as usize).collect();
        let goes_on = goes_on(instruction) && index + 1 < count;
        for target in &next {
            instructions[*target].is_join = true;
        }
        if goes_on {
            // The lanes that skip an instruction must not be overtaken if the others pause in it.
            let may_split = next.is_empty() && instructions[index].condition.is_some();
            instructions[index + 1].is_join |= may_split;
            next.push(index + 1);
        }
        successors.push(next);
    }

    let graph = Graph::of(successors);
    let depths = graph.loop_depths();
    let mut waiting_for: Vec<usize> = graph.predecessors.iter().map(Vec::len).collect();
    let mut ready = BinaryHeap::from([(depths[0], Reverse(0))]);
    let mut rank = 0;
    // A topological sort that finishes the deepest loop before it leaves that.
    while let Some((_, Reverse(index))) = ready.pop() {
        instructions[index].rank = rank;
        rank += 1;
        for &next in &graph.successors[index] {
            waiting_for[next] -= 1;
            if waiting_for[next] == 0 {
                ready.push((depths[next], Reverse(next)));
            }
        }
    }
}

/// The edges that can be reached, without those that close a loop.
struct Graph {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    /// For each instruction, those that jump back to it.
    latches: Vec<Vec<usize>>,
    /// When the depth-first search first came to each instruction.
    reached_at: Vec<usize>,
}

impl Graph {
    fn of(mut unvisited: Vec<Vec<usize>>) -> Self {
        let count = unvisited.len();
        let lists = || vec![Vec::new(); count];
        let mut graph = Self {
            successors: lists(),
            predecessors: lists(),
            latches: lists(),
            reached_at: vec![usize::MAX; count],
        };
        let mut is_on_path = vec![false; count];
        let mut path = vec![0];
        let mut time = 0;
        while let Some(&from) = path.last() {
            if !std::mem::replace(&mut is_on_path[from], true) {
                graph.reached_at[from] = time;
                time += 1;
            }
            match unvisited[from].pop() {
                None => {
                    is_on_path[from] = false;
                    path.pop();
                }
                Some(to) if is_on_path[to] => graph.latches[to].push(from),
                Some(to) => {
                    graph.successors[from].push(to);
                    graph.predecessors[to].push(from);
                    if graph.reached_at[to] == usize::MAX {
                        path.push(to);
                    }
                }
            }
        }
        graph
    }

    /// How many loops each instruction is in.
    fn loop_depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.latches.len()];
        let mut last_header = vec![usize::MAX; depths.len()];
        for (header, latches) in self.latches.iter().enumerate() {
            let mut pending = latches.clone();
            while let Some(index) = pending.pop() {
                let is_inside = self.reached_at[index] >= self.reached_at[header];
                if is_inside && std::mem::replace(&mut last_header[index], header) != header {
                    depths[index] += 1;
                    pending.extend(&self.predecessors[index]);
                    pending.extend(&self.latches[index]);
                }
            }
        }
        depths
    }
}
