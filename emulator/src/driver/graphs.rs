//! Graphs of work, and the executables that launch them.

use super::error::{Error, Result};
use super::handles::{ExecutableId, GraphId, NodeId, StreamId};
use super::objects::{Executable, Graph, Node, Step};
use super::report;
use super::state::Driver;
use super::work::{Task, Work};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::discriminant;
use std::sync::Arc;

/// The bits of `CUgraphInstantiate_flags`.
const AUTO_FREE: u64 = 1;
const DEVICE_LAUNCH: u64 = 4;
const NODE_PRIORITY: u64 = 8;

impl Driver {
    pub fn create_graph(&mut self) -> GraphId {
        self.graphs.add(Graph { nodes: Vec::new(), only_executable: None })
    }

    pub fn destroy_graph(&mut self, graph: GraphId) -> Result<()> {
        if self.captures.contains_key(&graph) {
            return Err(Error::IllegalState);
        }
        for node in self.graphs.remove(graph)?.nodes {
            if let Work::Allocate { address, .. } = self.nodes.remove(node)?.task.work {
                self.graph_allocations.remove(&address);
            }
        }
        Ok(())
    }

    pub fn add_node(
        &mut self,
        graph: GraphId,
        dependencies: Vec<NodeId>,
        work: Work,
    ) -> Result<NodeId> {
        self.check_work(&work)?;
        self.add_task(graph, dependencies, Task::here(work))
    }

    pub(super) fn add_task(
        &mut self,
        graph: GraphId,
        dependencies: Vec<NodeId>,
        task: Task,
    ) -> Result<NodeId> {
        self.graphs.get(graph)?;
        let mut seen = FxHashSet::default();
        for dependency in &dependencies {
            if self.nodes.get(*dependency)?.graph != graph || !seen.insert(dependency) {
                return Err(Error::InvalidValue);
            }
        }
        let work = task.work.clone();
        // A graph may free only what some graph allocates.
        if let Work::Free(address) = work
            && !self.graph_allocations.contains(&address)
            && !self.is_graphs_buffer(address)
        {
            return Err(Error::InvalidValue);
        }
        let node = self.nodes.add(Node { graph, task, dependencies });
        self.graphs.get_mut(graph)?.nodes.push(node);
        if let Work::Allocate { address, .. } = work {
            self.graph_allocations.insert(address);
        }
        Ok(node)
    }

    /// Checks the work of a node that the program describes itself.
    fn check_work(&self, work: &Work) -> Result<()> {
        match work {
            Work::Transfer(transfer) => transfer.check(),
            Work::Fill(fill) => fill.check(),
            Work::Record(event) | Work::Wait(event) => self.event(*event).map(drop),
            _ => Ok(()),
        }
    }

    /// Makes `to` depend on `from`.
    pub fn add_edge(&mut self, graph: GraphId, from: NodeId, to: NodeId) -> Result<()> {
        let is_from_inside = self.nodes.get(from)?.graph == graph;
        let node = self.nodes.get_mut(to)?;
        let is_new = from != to && !node.dependencies.contains(&from);
        if !is_from_inside || node.graph != graph || !is_new {
            return Err(Error::InvalidValue);
        }
        node.dependencies.push(from);
        Ok(())
    }

    pub fn nodes_of(&self, graph: GraphId) -> Result<&[NodeId]> {
        Ok(&self.graphs.get(graph)?.nodes)
    }

    pub fn dependencies_of(&self, node: NodeId) -> Result<&[NodeId]> {
        Ok(&self.nodes.get(node)?.dependencies)
    }

    pub fn work_of(&self, node: NodeId) -> Result<&Work> {
        Ok(&self.nodes.get(node)?.task.work)
    }

    /// A node's `CUgraphNodeType`.
    pub fn node_type(&self, node: NodeId) -> Result<u32> {
        Ok(match self.work_of(node)? {
            Work::Launch(_) => 0,
            Work::Transfer(_) => 1,
            Work::Fill(_) => 2,
            Work::Call(_) => 3,
            Work::Nothing => 5,
            Work::Wait(_) => 6,
            Work::Record(_) => 7,
            Work::Allocate { .. } => 10,
            Work::Free(_) => 11,
        })
    }

    /// Gives a node other work of the same kind, in an executable or else in its graph.
    pub fn replace_work(
        &mut self,
        executable: Option<ExecutableId>,
        node: NodeId,
        work: Work,
    ) -> Result<()> {
        self.check_work(&work)?;
        let task = match executable {
            None => &mut self.nodes.get_mut(node)?.task,
            Some(executable) => {
                let steps = Arc::make_mut(&mut self.executables.get_mut(executable)?.steps);
                let step = steps.iter_mut().find(|step| step.node == node);
                &mut step.ok_or(Error::InvalidValue)?.task
            }
        };
        if discriminant(&task.work) != discriminant(&work) {
            return Err(Error::InvalidValue);
        }
        *task = Task::here(work);
        Ok(())
    }

    pub fn instantiate(&mut self, handle: GraphId, flags: u64) -> Result<ExecutableId> {
        self.current()?;
        if flags & DEVICE_LAUNCH != 0 {
            return Err(report::lacks("graphs that kernels launch", report::USE_A_GPU));
        }
        if flags & !(AUTO_FREE | NODE_PRIORITY) != 0 {
            return Err(Error::InvalidValue);
        }
        let steps = self.in_order(handle)?;
        let graph = self.graphs.get_mut(handle)?;
        if graph.only_executable.is_some_and(|other| self.executables.has(other)) {
            return Err(Error::NotSupported);
        }
        let is_of_memory =
            |step: &Step| matches!(step.task.work, Work::Allocate { .. } | Work::Free(_));
        let has_memory_nodes = steps.iter().any(is_of_memory);
        let executable =
            Executable { steps: Arc::new(steps), flags, last_launch: Default::default() };
        let executable = self.executables.add(executable);
        graph.only_executable = has_memory_nodes.then_some(executable);
        Ok(executable)
    }

    /// Puts each node after those that it depends on. Fails if they form a circle.
    fn in_order(&self, graph: GraphId) -> Result<Vec<Step>> {
        let nodes = self.nodes_of(graph)?;
        let mut dependents: FxHashMap<NodeId, Vec<NodeId>> = FxHashMap::default();
        let mut unplaced_dependencies = FxHashMap::default();
        // The lowest handle is the oldest node, so a captured graph keeps the program's order.
        let mut ready = std::collections::BTreeSet::new();
        for node in nodes {
            let dependencies = self.dependencies_of(*node)?;
            unplaced_dependencies.insert(*node, dependencies.len());
            for dependency in dependencies {
                dependents.entry(*dependency).or_default().push(*node);
            }
            if dependencies.is_empty() {
                ready.insert(*node);
            }
        }
        let (mut steps, mut indices) = (Vec::new(), FxHashMap::default());
        while let Some(node) = ready.pop_first() {
            let Node { task, dependencies, .. } = self.nodes.get(node)?;
            let dependencies = dependencies.iter().map(|each| indices[each]).collect();
            indices.insert(node, steps.len());
            steps.push(Step { node, task: task.clone(), dependencies });
            for dependent in dependents.remove(&node).unwrap_or_default() {
                let unplaced = unplaced_dependencies.entry(dependent).or_default();
                *unplaced -= 1;
                if *unplaced == 0 {
                    ready.insert(dependent);
                }
            }
        }
        if steps.len() == nodes.len() { Ok(steps) } else { Err(Error::InvalidValue) }
    }

    pub fn executable_flags(&self, executable: ExecutableId) -> Result<u64> {
        Ok(self.executables.get(executable)?.flags)
    }

    pub fn destroy_executable(&mut self, executable: ExecutableId) -> Result<()> {
        self.executables.remove(executable).map(drop)
    }

    pub fn launch_graph(&mut self, handle: ExecutableId, stream: StreamId) -> Result<()> {
        let stream = self.resolve(stream)?;
        self.executables.get(handle)?;
        self.forbid_if_capturing(stream)?;
        let (mut queue, mut start) = self.begin_work(stream)?;
        queue.is_graph = true;
        let Executable { steps, flags, last_launch } = self.executables.get(handle)?;
        let (steps, frees_first) = (steps.clone(), flags & AUTO_FREE != 0);
        start.join(last_launch);

        for Step { task, .. } in steps.iter() {
            if let Work::Allocate { address, .. } = task.work
                && self.is_graphs_buffer(address)
            {
                if !frees_first {
                    return Err(Error::InvalidValue);
                }
                let free = Task { work: Work::Free(address), place: task.place.clone() };
                self.perform_node(&free, queue, &mut start);
            }
        }

        let mut end = start.clone();
        let mut clocks = Vec::with_capacity(steps.len());
        for Step { task, dependencies, .. } in steps.iter() {
            let mut clock = start.clone();
            for dependency in dependencies {
                clock.join(&clocks[*dependency]);
            }
            self.perform_node(task, queue, &mut clock);
            end.join(&clock);
            clocks.push(clock);
        }
        self.executables.get_mut(handle)?.last_launch = end.clone();
        self.end_work(stream, end)
    }
}
