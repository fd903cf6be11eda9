//! Puts a race between streams into words.

use super::history::{Access, Record, Usage};
use super::objects::{Doer, Done, StreamKind};
use crate::finding::{Finding, Kind};
use crate::memory::Memory;

pub(super) fn describe(
    (later, access): (&Done, &Access),
    Record { work: earlier, access: earlier_access, .. }: &Record<Done>,
    memory: &Memory,
) -> Finding {
    let byte = memory.describe(access.range.start.max(earlier_access.range.start));
    let is_one_graph = later.queue.is_graph
        && earlier.queue.is_graph
        && later.queue.stream == earlier.queue.stream;
    let title = match (earlier_access.usage, access.usage) {
        (_, Usage::Free) => "free of memory that may be in use",
        (Usage::Allocate, _) => "use of memory that may not be allocated yet",
        _ if is_one_graph => "data race between nodes of a graph",
        _ => "data race between streams",
    };
    let help = if is_one_graph {
        "make one node depend on the other; in a capture, do that with an event".to_owned()
    } else {
        // These two races can be written with cudarc's ordering of streams turned on.
        let of_cudarc = match earlier_access.usage {
            Usage::Read => "\nnote: cudarc waits only for the last stream that read a buffer",
            Usage::Allocate => "\nnote: cudarc records an event for `alloc_zeros`, but not `alloc`",
            _ => "",
        };
        format!(
            "make the later stream wait for an event that is recorded after the earlier work, or \
             synchronize between the two{of_cudarc}"
        )
    };
    let place = earlier.place_clause();
    let comma = if place.is_empty() { "" } else { "," };
    Finding::new(Kind::Race, title)
        .detail(format!("{} {}", later.on_queue(), later.did(access, &byte)))
        .detail(format!(
            "{}{place}{comma} {}, and nothing orders the two",
            earlier.on_queue(),
            earlier.did(earlier_access, "it")
        ))
        .help(help)
}

impl Done {
    fn name(&self) -> String {
        match &self.doer {
            Doer::Kernel(kernel) => format!("`{}`", kernel.name),
            Doer::Driver(name) => (*name).to_owned(),
        }
    }

    /// Such as `, launched at src/main.rs:14`.
    pub(super) fn place_clause(&self) -> String {
        self.place.clause(match self.doer {
            _ if self.queue.is_graph => "put in a graph",
            Doer::Kernel(_) => "launched",
            Doer::Driver(_) => "submitted",
        })
    }

    /// Such as `` in `reverse`, launched at src/main.rs:14``.
    pub(super) fn whereabouts(&self) -> String {
        format!(" in {}{}", self.name(), self.place_clause())
    }

    fn on_queue(&self) -> String {
        let stream = match self.queue.kind {
            StreamKind::Legacy => "the default stream".to_owned(),
            StreamKind::PerThread => format!("per-thread stream {}", self.queue.stream_id),
            _ => format!("stream {}", self.queue.stream_id),
        };
        format!("{} on {stream}", self.name())
    }

    /// Such as `wrote it at kernels/flip.cu:4`.
    fn did(&self, access: &Access, what: &str) -> String {
        let verb = match access.usage {
            Usage::Read => "read",
            Usage::Write | Usage::Rewrite => "wrote",
            Usage::Allocate => "made",
            Usage::Free => "released",
        };
        let manner = if access.is_atomic { "atomically " } else { "" };
        match &self.doer {
            Doer::Kernel(kernel) => {
                format!("{manner}{verb} {what} at {}", kernel.line_of(access.instruction))
            }
            Doer::Driver(_) => format!("{verb} {what}"),
        }
    }
}
