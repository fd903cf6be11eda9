//! These cases cover graphs, and unified and pinned buffers.

use crate::cases::{Case, case};

/// Each group has the cases that rustc refuses in one phase, since it stops after that.
pub const GROUPS: &[&[Case]] = &[TYPES, BORROWS];

#[rustfmt::skip]
const TYPES: &[Case] = &[
    case("{ fn hold(_: impl renamed::GraphBuffers) {} hold(§); Ok(s.synchronize()?) }", ["&mut it.ints", "&mut it.unified"], "a graph cannot hold `&mut ").safely(),
    case("s.synchronize()?; renamed::Graph::record(it.x.stream(), §it.ints, |s, to| launch!(buffers::poke<<<1, 1, 0, s>>>(to, 0)))?.launch()", ["&mut ", "&"], "`*mut i32` cannot take `&").at("to").safely(),
    case("let to = &mut it.unified; launch!(buffers::poke<<<1, 1, 0, s>>>(§, 0))", ["to", "&*to"], "`*mut i32` cannot take `&").safely(),
    case("{ fn run(to: §renamed::cudarc::driver::PinnedHostSlice<i32>, s: &CudaStream) -> Result<(), renamed::Error> { launch!(buffers::poke<<<1, 1, 0, s>>>(to, 0)) } let _ = (run, s); Ok(()) }",
        ["&mut ", "&"], "`*mut i32` cannot take `&").at("to").safely(),
];

#[rustfmt::skip]
const BORROWS: &[Case] = &[
    // The buffers stay borrowed for as long as the graph can be launched.
    case("s.synchronize()?; let own = it.ints.try_clone()?; let mut graph = renamed::Graph::record(it.x.stream(), &own, |_, _| Ok(()))?; drop(§); graph.launch()", ["own.try_clone()", "own"], "cannot move out of `own`").safely(),
    case("s.synchronize()?; let mut graph = renamed::Graph::record(it.x.stream(), &it.ints, |_, _| Ok(()))?; it.x.stream().memset_zeros(§)?; graph.launch()", ["&mut it.y", "&mut it.ints"], "also borrowed as immutable").safely(),
    case("let mut graph = renamed::Graph::record(it.x.stream(), &mut it.ints, |_, _| Ok(()))?; let view = graph.buffers(); §.synchronize()?; it.count = view.len(); graph.launch()", ["s", "graph.launch().map(|()| s)?"], "as mutable more than once").at("graph").safely(),
    // No view outlives the closure.
    case("s.synchronize()?; let mut kept = None; renamed::Graph::record(it.x.stream(), &it.ints, |_, view| { kept = Some(§); Ok(()) })?; it.count = kept.iter().count(); Ok(())", ["view.len()", "view"], "borrowed data escapes outside of closure").at("kept = Some(view)").safely(),
    case("s.synchronize()?; let mut other = it.y.as_view_mut(); renamed::Graph::record(it.ints.stream(), &mut it.x, |_, view| { §; Ok(()) })?.launch()", ["it.count = view.slice_mut(..).len() + other.slice_mut(..).len()", "other = view.slice_mut(..)"], "borrowed data escapes outside of closure").safely(),
    // The host cannot keep a slice of memory that a kernel writes.
    case("let seen = it.unified.as_slice()?; launch!(buffers::poke<<<1, 1, 0, s>>>(§, 0))?; it.count = seen.len(); Ok(())", ["&mut it.ints", "&mut it.unified"], "also borrowed as immutable").safely(),
];
