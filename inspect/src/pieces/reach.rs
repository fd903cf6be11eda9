//! What each kernel of a file reaches, and so which edits and which other kernels concern it.

use super::c_items::{Items, Node, Role};
use super::skipping::Id;
use super::source_names;
use crate::util::bytes;
use crate::util::digest::{Digest, Key};

/// The functions for `double` whose slow paths the toolkit does not inline.
const NOT_INLINED: [&str; 8] = ["sin", "cos", "tan", "sincos", "pow", "tgamma", "lgamma", "y0"];

pub struct Reach<'a> {
    /// In the order of their declarations.
    pub kernels: Vec<Kernel<'a>>,
    /// Stands for each of the user's declarations, in order. Where one is can change what a name
    /// means, and no key shows that.
    pub declarations: Vec<Digest>,
    nodes: Vec<Node<'a>>,
}

pub struct Kernel<'a> {
    pub symbol: &'a str,
    /// Stands for everything that its code is made from.
    pub key: Digest,
    /// A guess at the optimizer's work, in tokens after inlining.
    pub cost: u64,
    /// Known if this run skipped it.
    pub id: Option<Id>,
    /// The variables that it can reach, other than the text of its asserts.
    pub variables: Vec<&'a str>,
    /// Whether it is likely to keep a call.
    pub may_call: bool,
}

impl<'a> Reach<'a> {
    /// `source` has the libraries' text and the user's. `None` if the kernels cannot be told apart.
    pub fn of(device_file: &'a [u8], source: &[Vec<u8>; 2]) -> Option<Self> {
        let mut items = Items::parse(device_file)?;
        let declared = source_names::add(source, &mut items)?;
        let Items { nodes, common, .. } = items;
        let is_unnamed_state = |node: &Node| is_unnamed(node) && !node.head.contains(&"const");
        // `%=` is numbered through the file, in labels that are the user's to spell.
        if nodes.iter().any(is_unnamed_state) || has_unique_numbers(device_file) {
            return None;
        }
        let digest = |node: &Node| Key::new("node").with_all(&node.digests).finish();
        let digests: Vec<Digest> = nodes.iter().map(digest).collect();

        let mut walk = Walk { nodes: &nodes, visits: vec![0; nodes.len()], visit: 0 };
        let mut roots: Vec<usize> = common.uses.iter().map(|(node, _)| *node).collect();
        roots.extend(walk.unused(&roots, &declared.names));
        let everywhere = walk.from(roots);
        let of_all = |reached: &[usize]| {
            Key::new("reached").with_all(reached.iter().map(|node| digests[*node]))
        };
        let base = of_all(&everywhere).with(digest(&common)).finish();
        let mut costs = vec![None; nodes.len()];
        let mut users = vec![0_u64; nodes.len()];
        let (mut kernels, mut variables_of_each) = (Vec::new(), Vec::new());
        for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.role == Role::Kernel)
        {
            let mut reached = walk.from(vec![index]);
            let key = of_all(&reached).with(base).finish();
            let may_call = reached.iter().any(|at| stays_a_call(&nodes[*at]));
            reached.extend(&everywhere);
            reached.retain(|at| nodes[*at].role == Role::Variable && !is_unnamed(&nodes[*at]));
            reached.sort_unstable();
            reached.iter().for_each(|at| users[*at] += 1);
            kernels.push(Kernel {
                symbol: node.name,
                key,
                cost: cost(&nodes, index, &mut costs),
                id: node.id,
                variables: reached
                    .iter()
                    .filter(|at| !nodes[**at].head.contains(&"extern"))
                    .map(|at| nodes[*at].name)
                    .collect(),
                may_call,
            });
            variables_of_each.push(reached);
        }
        // The optimizer sees all uses of a variable that the host cannot reach, and lays such
        // variables out in the file's order.
        for (kernel, variables) in kernels.iter_mut().zip(variables_of_each) {
            let mut key = Key::new("kernel").with(kernel.key);
            for at in variables.into_iter().filter(|at| is_private(&nodes[*at])) {
                key = key.with(nodes[at].name).with(users[at].to_le_bytes());
            }
            kernel.key = key.finish();
        }
        Some(Self { kernels, declarations: declared.order, nodes })
    }

    /// In the order of their declarations.
    pub(super) fn variables(&self) -> impl Iterator<Item = &'a str> {
        self.nodes.iter().filter(|node| node.role == Role::Variable).map(|node| node.name)
    }
}

fn is_unnamed(node: &Node) -> bool {
    node.role == Role::Variable
        && matches!(node.name.as_bytes(), [b'_', b'_', b'T', b'0'..=b'9', ..])
}

fn is_private(node: &Node) -> bool {
    node.name.starts_with("_ZZ")
        || node.head.contains(&"__shared__") && !node.head.contains(&"extern")
}

fn stays_a_call(node: &Node) -> bool {
    node.role == Role::Function
        && (NOT_INLINED.contains(&node.name) || node.head.contains(&"__noinline__"))
}

fn has_unique_numbers(device_file: &[u8]) -> bool {
    bytes::occurrences(device_file, "%=", b'%').any(|at| {
        let line = device_file[..at].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        bytes::contains(line, "__asm", b'm')
    })
}

struct Walk<'n, 'a> {
    nodes: &'n [Node<'a>],
    /// For each node, the last walk that came by.
    visits: Vec<usize>,
    visit: usize,
}

impl Walk<'_, '_> {
    /// All that these nodes lead to, in an order that the rest of the file has no part in.
    fn from(&mut self, mut pending: Vec<usize>) -> Vec<usize> {
        self.visit += 1;
        let mut reached = Vec::new();
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut self.visits[index], self.visit) != self.visit {
                reached.push(index);
                pending.extend(self.nodes[index].uses.iter().map(|(node, _)| *node));
            }
        }
        reached
    }

    /// The names of the declarations that neither `roots` nor a kernel leads to. A library may use
    /// such a one, as it does a trait's specialization, so it counts for every kernel.
    fn unused(&mut self, roots: &[usize], declarations: &[Vec<usize>]) -> Vec<usize> {
        let kernels = (0..self.nodes.len()).filter(|at| self.nodes[*at].role == Role::Kernel);
        self.from(kernels.chain(roots.iter().copied()).collect());
        let is_unused = |names: &&Vec<usize>| names.iter().all(|at| self.visits[*at] != self.visit);
        declarations.iter().filter(is_unused).flatten().copied().collect()
    }
}

fn cost(nodes: &[Node], index: usize, known: &mut [Option<u64>]) -> u64 {
    if let Some(cost) = known[index] {
        return cost;
    }
    // So that recursion adds nothing.
    known[index] = Some(0);
    let mut sum = nodes[index].size;
    for (callee, copies) in &nodes[index].uses {
        if nodes[*callee].role == Role::Function {
            sum = (sum + copies * cost(nodes, *callee, known)).min(u32::MAX.into());
        }
    }
    known[index] = Some(sum);
    sum
}
