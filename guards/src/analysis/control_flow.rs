//! Builds a function's control-flow graph and its dominator tree.
//!
//! One basic block *dominates* another if every path from the function's start to the other passes
//! through it. A write or a check in a dominator is therefore certain to have run, which later
//! stages rely on to leave out a zero or a check. A missing edge here would be a hole.
//!
//! The graph has every edge because `subset` allows no indirect branch. The function must end with
//! an unconditional `ret`, so that no block falls off its end.

use crate::subset::function::{Function, Instruction, Kind, Label, Statement};
use std::ops::Range;

/// Stands for no block, in a list of blocks' indices.
const NONE: usize = usize::MAX;

pub struct ControlFlowGraph {
    /// The statements of each basic block, in the order of the text. Block 0 is the entry. It is
    /// empty, so that no branch leads back to it.
    pub blocks: Vec<Range<usize>>,
    /// The reachable blocks. Each comes after all its dominators.
    pub reverse_postorder: Vec<usize>,
    /// The blocks to which each block may go. The one that it falls through to is first.
    pub successors: Vec<Vec<usize>>,
    /// The reachable blocks that may go to each block, once for each edge.
    pub predecessors: Vec<Vec<usize>>,
    /// For each label that a branch names, the block that it starts.
    block_of_label: Vec<usize>,
    /// For each block, the preorder numbers of its subtree of the dominator tree. The first is its
    /// own. An unreachable block has none.
    subtrees: Vec<Range<usize>>,
}

impl ControlFlowGraph {
    pub fn of(function: &Function) -> Self {
        let (blocks, block_of_label) = basic_blocks(function);
        let mut successors = vec![Vec::new(); blocks.len()];
        for (block, statements) in blocks.iter().enumerate() {
            let last =
                if statements.is_empty() { None } else { function.instruction(statements.end - 1) };
            if last.is_none_or(|last| !is_terminator(last) || last.condition.is_some()) {
                successors[block].push(block + 1);
            }
            if let Some(label) = last.and_then(Instruction::target) {
                successors[block].push(block_of_label[label.0]);
            }
        }
        let order = reverse_postorder(&successors);
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for &block in &order {
            for &next in &successors[block] {
                predecessors[next].push(block);
            }
        }
        let subtrees = subtrees(&order, &immediate_dominators(&order, &predecessors));
        Self {
            blocks,
            reverse_postorder: order,
            successors,
            predecessors,
            block_of_label,
            subtrees,
        }
    }

    /// The block of the statement with this index.
    pub fn block_at(&self, at: usize) -> usize {
        self.blocks.partition_point(|statements| statements.end <= at)
    }

    pub fn block_of(&self, label: Label) -> usize {
        self.block_of_label[label.0]
    }

    pub fn is_reachable(&self, block: usize) -> bool {
        !self.subtrees[block].is_empty()
    }

    /// Whether every path to the block `later` passes through `earlier`. A block dominates itself.
    pub fn dominates(&self, earlier: usize, later: usize) -> bool {
        let (subtree, number) = (&self.subtrees[earlier], self.subtrees[later].start);
        subtree.start <= number && number < subtree.end
    }
}

/// Returns the statements of each basic block, and the block of each label.
fn basic_blocks(function: &Function) -> (Vec<Range<usize>>, Vec<usize>) {
    let mut is_a_target = vec![false; function.labels];
    for statement in &function.statements {
        if let Statement::Instruction(instruction) = statement
            && let Some(label) = instruction.target()
        {
            is_a_target[label.0] = true;
        }
    }
    let entry = 0..0;
    let mut blocks = vec![entry];
    let mut block_of_label = vec![NONE; function.labels];
    let mut start = 0;
    for (at, statement) in function.statements.iter().enumerate() {
        match statement {
            Statement::Label(label) if is_a_target[label.0] => {
                if start < at {
                    blocks.push(start..at);
                    start = at;
                }
                block_of_label[label.0] = blocks.len();
            }
            Statement::Instruction(instruction) if is_terminator(instruction) => {
                blocks.push(start..at + 1);
                start = at + 1;
            }
            _ => {}
        }
    }
    (blocks, block_of_label)
}

fn is_terminator(instruction: &Instruction) -> bool {
    matches!(instruction.kind, Kind::Branches | Kind::Returns | Kind::Stops)
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_visited = vec![false; successors.len()];
    // The path of a depth-first search: each block, and how many of its edges have been followed.
    let mut path = vec![(0, 0)];
    while let Some((block, followed)) = path.pop() {
        is_visited[block] = true;
        let Some(&next) = successors[block].get(followed) else {
            order.push(block);
            continue;
        };
        path.push((block, followed + 1));
        if !is_visited[next] {
            path.push((next, 0));
        }
    }
    order.reverse();
    order
}

/// Each block's parent in the dominator tree, by the iterative algorithm of Cooper, Harvey and
/// Kennedy. `order` is the reverse postorder.
fn immediate_dominators(order: &[usize], predecessors: &[Vec<usize>]) -> Vec<usize> {
    let mut rank = vec![NONE; predecessors.len()];
    for (position, &block) in order.iter().enumerate() {
        rank[block] = position;
    }
    let mut parents = vec![NONE; predecessors.len()];
    parents[0] = 0;
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for &block in &order[1..] {
            // The parent is the nearest common ancestor of the predecessors. They are taken deepest
            // first, so that the tree is climbed only once even if a long row of early exits leads
            // to this block.
            let mut ancestor = NONE;
            for &predecessor in predecessors[block].iter().rev() {
                if parents[predecessor] == NONE {
                    continue;
                }
                if ancestor == NONE {
                    ancestor = predecessor;
                }
                let mut other = predecessor;
                while ancestor != other {
                    if rank[ancestor] > rank[other] {
                        ancestor = parents[ancestor];
                    } else {
                        other = parents[other];
                    }
                }
            }
            has_changed |= parents[block] != ancestor;
            parents[block] = ancestor;
        }
    }
    parents
}

/// Numbers the dominator tree in preorder, which makes a test of dominance two comparisons.
fn subtrees(order: &[usize], parents: &[usize]) -> Vec<Range<usize>> {
    let mut sizes = vec![1; parents.len()];
    for &block in order[1..].iter().rev() {
        sizes[parents[block]] += sizes[block];
    }
    let mut subtrees = vec![NONE..NONE; parents.len()];
    // For each block, the number that its next child gets.
    let mut next_numbers = vec![0; parents.len()];
    for &block in order {
        let number = next_numbers[parents[block]];
        next_numbers[parents[block]] += sizes[block];
        subtrees[block] = number..number + sizes[block];
        next_numbers[block] = number + 1;
    }
    subtrees
}
