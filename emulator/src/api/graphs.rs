//! The entry points of graphs.

use super::pointers::{In, Out};
use super::structs::*;
use crate::driver::*;

/// `CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD`.
const UPLOAD: u64 = 2;

/// The parameters with which every function that adds a node starts.
struct NewNode(Out<NodeId>, GraphId, In<NodeId>, usize);

impl NewNode {
    fn add(self, driver: &mut Driver, work: Work) -> Result<()> {
        let Self(node, graph, dependencies, count) = self;
        node.checked()?.set(driver.add_node(graph, dependencies.list(count)?, work)?)
    }
}

/// Gives a list, or only its length if `out` is null. `count` holds the room in `out`, and entries
/// that are left over become null.
fn give_list(out: Out<NodeId>, count: Out<usize>, mut nodes: Vec<NodeId>) -> Result<()> {
    if out.is_null() {
        return count.set(nodes.len());
    }
    let room = count.get()?;
    count.set(room.min(nodes.len()))?;
    nodes.resize(room, NodeId::NULL);
    out.set_all(&nodes)
}

fn add_edges(
    driver: &mut Driver,
    graph: GraphId,
    (from, to): (In<NodeId>, In<NodeId>),
    count: usize,
) -> Result<()> {
    driver.nodes_of(graph)?;
    (0..count).try_for_each(|index| driver.add_edge(graph, from.at(index)?, to.at(index)?))
}

fn give_edges(
    driver: &Driver,
    graph: GraphId,
    (from, to): (Out<NodeId>, Out<NodeId>),
    count: Out<usize>,
) -> Result<()> {
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for node in driver.nodes_of(graph)? {
        sources.extend(driver.dependencies_of(*node)?);
        targets.resize(sources.len(), *node);
    }
    if from.is_null() != to.is_null() {
        return Err(Error::InvalidValue);
    }
    let room = if from.is_null() { 0 } else { count.get()? };
    give_list(from, count, sources)?;
    count.set(room)?;
    give_list(to, count, targets)
}

/// Gives the `CUgraphEdgeData` of edges, all of which are ordinary.
fn give_edge_data(data: Out<u64>, count: Out<usize>) -> Result<()> {
    if data.is_null() { Ok(()) } else { data.set_all(&vec![0; count.get()?]) }
}

entry_points! {
    fn cuGraphCreate(driver, graph: Out<GraphId>, flags: u32) {
        if flags != 0 {
            return Err(Error::InvalidValue);
        }
        graph.checked()?.set(driver.create_graph())
    }

    fn cuGraphDestroy(driver, graph: GraphId) {
        driver.destroy_graph(graph)
    }

    fn cuGraphAddEmptyNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
    ) {
        NewNode(node, graph, after, count).add(driver, Work::Nothing)
    }

    fn cuGraphAddKernelNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        launch: In<KernelNode>,
    ) {
        let work = launch.get()?.work(driver)?;
        NewNode(node, graph, after, count).add(driver, work)
    }

    fn cuGraphAddKernelNode_v2(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        launch: In<KernelNodeV2>,
    ) {
        let work = launch.get()?.work(driver)?;
        NewNode(node, graph, after, count).add(driver, work)
    }

    fn cuGraphAddMemcpyNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        copy: In<Copy3D>, context: ContextId,
    ) {
        driver.usable(context)?;
        NewNode(node, graph, after, count).add(driver, Work::Transfer(copy.get()?.transfer()?))
    }

    fn cuGraphAddMemsetNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        memset: In<MemsetNode>, context: ContextId,
    ) {
        driver.usable(context)?;
        NewNode(node, graph, after, count).add(driver, memset.get()?.work())
    }

    fn cuGraphAddHostNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        call: In<HostNode>,
    ) {
        NewNode(node, graph, after, count).add(driver, call.get()?.work()?)
    }

    fn cuGraphAddEventRecordNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize, event: EventId,
    ) {
        NewNode(node, graph, after, count).add(driver, Work::Record(event))
    }

    fn cuGraphAddEventWaitNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize, event: EventId,
    ) {
        NewNode(node, graph, after, count).add(driver, Work::Wait(event))
    }

    fn cuGraphAddMemAllocNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize,
        allocation: Out<AllocationNode>,
    ) {
        let mut given = allocation.get()?;
        given.pool.checked()?;
        given.address = driver.reserve_for_graph(given.bytes)?;
        let work = Work::Allocate { address: given.address, bytes: given.bytes };
        NewNode(node, graph, after, count).add(driver, work)?;
        allocation.set(given)
    }

    fn cuGraphAddMemFreeNode(
        driver, node: Out<NodeId>, graph: GraphId, after: In<NodeId>, count: usize, address: u64,
    ) {
        NewNode(node, graph, after, count).add(driver, Work::Free(address))
    }

    fn cuGraphAddDependencies(
        driver, graph: GraphId, from: In<NodeId>, to: In<NodeId>, count: usize,
    ) {
        add_edges(driver, graph, (from, to), count)
    }

    fn cuGraphAddDependencies_v2(
        driver, graph: GraphId, from: In<NodeId>, to: In<NodeId>, data: In<u64>, count: usize,
    ) {
        if !data.is_null() && data.list(count)?.iter().any(|edge| *edge != 0) {
            return Err(report::lacks("data on a graph's edges", "pass null for it"));
        }
        add_edges(driver, graph, (from, to), count)
    }

    fn cuGraphGetNodes(driver, graph: GraphId, nodes: Out<NodeId>, count: Out<usize>) {
        give_list(nodes, count, driver.nodes_of(graph)?.to_vec())
    }

    fn cuGraphGetRootNodes(driver, graph: GraphId, nodes: Out<NodeId>, count: Out<usize>) {
        let mut roots = driver.nodes_of(graph)?.to_vec();
        roots.retain(|node| driver.dependencies_of(*node).is_ok_and(<[_]>::is_empty));
        give_list(nodes, count, roots)
    }

    fn cuGraphGetEdges(
        driver, graph: GraphId, from: Out<NodeId>, to: Out<NodeId>, count: Out<usize>,
    ) {
        give_edges(driver, graph, (from, to), count)
    }

    fn cuGraphGetEdges_v2(
        driver, graph: GraphId, from: Out<NodeId>, to: Out<NodeId>, data: Out<u64>,
        count: Out<usize>,
    ) {
        give_edge_data(data, count)?;
        give_edges(driver, graph, (from, to), count)
    }

    fn cuGraphNodeGetDependencies(driver, node: NodeId, nodes: Out<NodeId>, count: Out<usize>) {
        give_list(nodes, count, driver.dependencies_of(node)?.to_vec())
    }

    fn cuGraphNodeGetDependencies_v2(
        driver, node: NodeId, nodes: Out<NodeId>, data: Out<u64>, count: Out<usize>,
    ) {
        give_edge_data(data, count)?;
        give_list(nodes, count, driver.dependencies_of(node)?.to_vec())
    }

    fn cuGraphNodeGetType(driver, node: NodeId, kind: Out<u32>) {
        kind.set(driver.node_type(node)?)
    }

    fn cuGraphMemcpyNodeGetParams(driver, node: NodeId, copy: Out<Copy3D>) {
        let Work::Transfer(transfer) = *driver.work_of(node)? else { return Err(Error::InvalidValue) };
        copy.set(Copy3D::of(transfer))
    }

    fn cuGraphMemsetNodeGetParams(driver, node: NodeId, memset: Out<MemsetNode>) {
        let Work::Fill(fill) = *driver.work_of(node)? else { return Err(Error::InvalidValue) };
        memset.set(MemsetNode::of(fill))
    }

    fn cuGraphKernelNodeSetParams(driver, node: NodeId, launch: In<KernelNode>) {
        let work = launch.get()?.work(driver)?;
        driver.replace_work(None, node, work)
    }

    fn cuGraphKernelNodeSetParams_v2(driver, node: NodeId, launch: In<KernelNodeV2>) {
        let work = launch.get()?.work(driver)?;
        driver.replace_work(None, node, work)
    }

    fn cuGraphMemcpyNodeSetParams(driver, node: NodeId, copy: In<Copy3D>) {
        driver.replace_work(None, node, Work::Transfer(copy.get()?.transfer()?))
    }

    fn cuGraphMemsetNodeSetParams(driver, node: NodeId, memset: In<MemsetNode>) {
        driver.replace_work(None, node, memset.get()?.work())
    }

    fn cuGraphExecKernelNodeSetParams(
        driver, executable: ExecutableId, node: NodeId, launch: In<KernelNode>,
    ) {
        let work = launch.get()?.work(driver)?;
        driver.replace_work(Some(executable), node, work)
    }

    fn cuGraphExecKernelNodeSetParams_v2(
        driver, executable: ExecutableId, node: NodeId, launch: In<KernelNodeV2>,
    ) {
        let work = launch.get()?.work(driver)?;
        driver.replace_work(Some(executable), node, work)
    }

    fn cuGraphExecMemcpyNodeSetParams(
        driver, executable: ExecutableId, node: NodeId, copy: In<Copy3D>, context: ContextId,
    ) {
        driver.usable(context)?;
        driver.replace_work(Some(executable), node, Work::Transfer(copy.get()?.transfer()?))
    }

    fn cuGraphExecMemsetNodeSetParams(
        driver, executable: ExecutableId, node: NodeId, memset: In<MemsetNode>, context: ContextId,
    ) {
        driver.usable(context)?;
        driver.replace_work(Some(executable), node, memset.get()?.work())
    }

    fn cuGraphInstantiate | cuGraphInstantiate_v2(
        driver, executable: Out<ExecutableId>, graph: GraphId, failed_node: Out<NodeId>,
        log: Out<u8>, room: usize,
    ) {
        failed_node.offer(NodeId::NULL);
        // The log is optional.
        let _ = log.set_text("", room);
        executable.checked()?.set(driver.instantiate(graph, 0)?)
    }

    fn cuGraphInstantiateWithFlags(
        driver, executable: Out<ExecutableId>, graph: GraphId, flags: u64,
    ) {
        executable.checked()?.set(driver.instantiate(graph, flags)?)
    }

    fn cuGraphInstantiateWithParams | cuGraphInstantiateWithParams_ptsz(
        driver, executable: Out<ExecutableId>, graph: GraphId, parameters: Out<Instantiation>,
    ) {
        let given = parameters.get()?;
        executable.checked()?;
        if given.flags & UPLOAD != 0 {
            driver.resolve(given.upload_stream)?;
        }
        let made = driver.instantiate(graph, given.flags & !UPLOAD);
        let result = made.is_err().into();
        parameters.set(Instantiation { failed_node: NodeId::NULL, result, ..given })?;
        executable.set(made?)
    }

    fn cuGraphExecGetFlags(driver, executable: ExecutableId, flags: Out<u64>) {
        flags.set(driver.executable_flags(executable)?)
    }

    fn cuGraphExecDestroy(driver, executable: ExecutableId) {
        driver.destroy_executable(executable)
    }

    // An executable is ready to run as soon as it is made.
    fn cuGraphUpload | cuGraphUpload_ptsz(driver, executable: ExecutableId, stream: StreamId) {
        driver.resolve(stream).and(driver.executable_flags(executable)).map(drop)
    }

    fn cuGraphLaunch | cuGraphLaunch_ptsz(driver, executable: ExecutableId, stream: StreamId) {
        driver.launch_graph(executable, stream)
    }
}
