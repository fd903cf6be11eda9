//! Graphs that are built node by node, and the memory of graphs.

use crate::memory::box_copy;
use crate::support::*;
use std::ffi::c_void;

fn kernel_node(function: CUfunction, arguments: &mut [*mut c_void]) -> CUDA_KERNEL_NODE_PARAMS {
    let mut node: CUDA_KERNEL_NODE_PARAMS = unsafe { std::mem::zeroed() };
    (node.func, node.kernelParams) = (function, arguments.as_mut_ptr());
    (node.gridDimX, node.gridDimY, node.gridDimZ) = (1, 1, 1);
    (node.blockDimX, node.blockDimY, node.blockDimZ) = (LENGTH as u32, 1, 1);
    node
}

#[test]
#[ignore = "needs a GPU"]
fn nodes_run_in_the_order_of_their_edges_and_can_be_changed() {
    let gpu = Gpu::new();
    let (graph, buffer, source) = (made!(cuGraphCreate(0)), zeros(), [100, 200]);
    let (first, second) = ([buffer, buffer, 1], [buffer, buffer, 2]);
    let (mut first, mut second) = (pointers_to(&first), pointers_to(&second));

    // The nodes are added in the opposite of the order in which they must run.
    let launch = kernel_node(gpu.function("add"), &mut first);
    let kernel = made!(cuGraphAddKernelNode_v2(graph, null(), 0, &raw const launch));
    let copy = box_copy(buffer, &source, [8, 1, 1]);
    let copy = made!(cuGraphAddMemcpyNode(graph, null(), 0, &raw const copy, gpu.context));
    let (dst, width) = (buffer, LENGTH);
    let set = CUDA_MEMSET_NODE_PARAMS { dst, pitch: 0, value: 7, elementSize: 4, width, height: 1 };
    let set = made!(cuGraphAddMemsetNode(graph, null(), 0, &raw const set, gpu.context));
    ok!(cuGraphAddDependencies(graph, [set, copy].as_ptr(), [copy, kernel].as_ptr(), 2));

    let executable = made!(cuGraphInstantiateWithFlags(graph, 0));
    ok!(cuGraphLaunch(executable, LEGACY));
    assert_eq!(read(buffer)[..3], [101, 201, 8]);
    let launch = kernel_node(gpu.function("add"), &mut second);
    ok!(cuGraphExecKernelNodeSetParams_v2(executable, kernel, &raw const launch));
    ok!(cuGraphLaunch(executable, LEGACY));
    assert_eq!(read(buffer)[..3], [102, 202, 9]);
    ok!(cuGraphExecDestroy(executable));
}

#[test]
#[ignore = "needs a GPU"]
fn wrong_edges_and_circles_are_refused() {
    let _gpu = Gpu::new();
    let (graph, other) = (made!(cuGraphCreate(0)), made!(cuGraphCreate(0)));
    let first = made!(cuGraphAddEmptyNode(graph, null(), 0));
    let second = made!(cuGraphAddEmptyNode(graph, &raw const first, 1));
    fails!(INVALID_VALUE, cuGraphAddEmptyNode(unused(), graph, [first, first].as_ptr(), 2));
    fails!(INVALID_VALUE, cuGraphAddEmptyNode(unused(), other, &raw const first, 1));
    fails!(INVALID_VALUE, cuGraphAddDependencies(graph, &raw const first, &raw const second, 1));
    fails!(INVALID_VALUE, cuGraphInstantiateWithFlags(unused(), graph, 64));
    ok!(cuGraphAddDependencies(graph, &raw const second, &raw const first, 1));
    fails!(INVALID_VALUE, cuGraphInstantiateWithFlags(unused(), graph, 0));
    fails!(INVALID_VALUE, cuGraphLaunch(null_mut(), LEGACY));
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_allocates_and_frees_at_each_launch() {
    let gpu = Gpu::new();
    let (stream, total) = (stream(), zeros());
    begin_capture(stream);
    let scratch = made!(cuMemAllocAsync(BYTES, stream));
    gpu.launch("add", stream, &[scratch, total, 1]);
    gpu.launch("add", stream, &[total, scratch, 1]);
    ok!(cuMemFreeAsync(scratch, stream));
    fails!(INVALID_VALUE, cuMemFreeAsync(total, stream));
    let graph = end_capture(stream);
    let executable = made!(cuGraphInstantiateWithFlags(graph, 0));
    fails!(NOT_SUPPORTED, cuGraphInstantiateWithFlags(unused(), graph, 0));
    for _ in 0..3 {
        ok!(cuGraphLaunch(executable, stream));
    }
    assert_eq!(read(total), [6; LENGTH]);
}

#[test]
#[ignore = "needs a GPU"]
fn what_a_graph_leaves_allocated_must_be_freed_before_its_next_launch() {
    let gpu = Gpu::new();
    let stream = stream();
    for frees_by_itself in [false, true] {
        begin_capture(stream);
        let result = made!(cuMemAllocAsync(BYTES, stream));
        gpu.launch("fill", stream, &[result, 5]);
        let graph = end_capture(stream);
        let executable = made!(cuGraphInstantiateWithFlags(graph, frees_by_itself.into()));
        ok!(cuGraphLaunch(executable, stream));
        if !frees_by_itself {
            fails!(INVALID_VALUE, cuGraphLaunch(executable, stream));
            ok!(cuMemFreeAsync(result, stream));
        }
        ok!(cuGraphLaunch(executable, stream));
        assert_eq!(read(result), [5; LENGTH]);
        ok!(cuMemFree_v2(result));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn captured_copies_and_memsets_give_their_operands() {
    let _gpu = Gpu::new();
    let (stream, from, to) = (stream(), zeros(), zeros());
    begin_capture(stream);
    ok!(cuMemsetD8Async(from + 4, 7, 9, stream));
    ok!(cuMemcpyDtoDAsync_v2(to + 8, from + 4, 12, stream));
    let graph = end_capture(stream);
    let (mut memset, mut copy) = (null_mut(), null_mut());
    ok!(cuGraphGetEdges(graph, &raw mut memset, &raw mut copy, &mut 1));

    let (set, copied) = (unused(), unused());
    ok!(cuGraphMemsetNodeGetParams(memset, set));
    ok!(cuGraphMemcpyNodeGetParams(copy, copied));
    let (set, copied) = unsafe { (*set, *copied) };
    assert_eq!((set.dst, set.value, set.elementSize, set.width), (from + 4, 7, 1, 9));
    assert_eq!((copied.dstDevice, copied.srcDevice, copied.WidthInBytes), (to + 8, from + 4, 12));
    assert_eq!([set.height, copied.Height, copied.Depth], [1; 3]);
    assert_eq!(
        [copied.dstMemoryType, copied.srcMemoryType],
        [CUmemorytype::CU_MEMORYTYPE_DEVICE; 2]
    );
    fails!(INVALID_VALUE, cuGraphMemsetNodeGetParams(copy, unused()));
    fails!(INVALID_VALUE, cuGraphMemcpyNodeGetParams(memset, unused()));
}
