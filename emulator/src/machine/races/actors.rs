//! Numbers everything in a launch that can access memory: the threads, their background copies,
//! and the products of each warpgroup.
//!
//! A background copy is not in program order with the thread that started it, so it counts as
//! another actor. A thread catches up with that actor by waiting for the copy.

use crate::program::instruction::{Groups, Scope};

/// How many of a block's mbarriers can be told apart by the copies that signal them.
const MBARRIERS: u32 = 64;
/// The most warpgroups of a block.
const WARPGROUPS: u32 = 8;

#[derive(Clone, Copy)]
pub struct Actors {
    /// The threads of a block, which are its first actors.
    pub threads: u32,
    per_block: u32,
    per_cluster: u32,
    /// The bits that the largest number needs.
    pub bits: u32,
}

pub enum Role {
    Thread(u32),
    /// The copies of this thread that belong to its groups.
    CopiesOf(u32),
    /// Copies that signal an mbarrier.
    BulkCopies,
    /// The `wgmma` instructions of this warpgroup.
    ProductsOf(u32),
}

impl Actors {
    /// `None` if the actors are too many to number.
    pub fn new(threads: u32, cluster_blocks: u32, blocks: u64, has_copies: bool) -> Option<Self> {
        let per_block = if has_copies { 3 * threads + MBARRIERS + WARPGROUPS } else { threads };
        let count = u32::try_from(blocks.checked_mul(per_block.into())?).ok()?;
        let bits = u32::BITS - count.leading_zeros();
        Some(Self { threads, per_block, per_cluster: per_block * cluster_blocks, bits })
    }

    /// The first thread of a block. Blocks are counted cluster by cluster.
    #[inline]
    pub fn first_of(self, block: u32) -> u32 {
        block * self.per_block
    }

    pub fn copies_of(self, thread: u32, groups: Groups) -> u32 {
        thread + self.threads * if groups == Groups::Plain { 1 } else { 2 }
    }

    /// The copies of a block that signal the mbarrier at this offset.
    pub fn signalling(self, block: u32, offset: u32) -> u32 {
        self.first_of(block) + 3 * self.threads + offset / 8 % MBARRIERS
    }

    pub fn products_of(self, block: u32, warpgroup: u32) -> u32 {
        self.first_of(block) + 3 * self.threads + MBARRIERS + warpgroup
    }

    pub fn cluster_of(self, actor: u32) -> u32 {
        actor / self.per_cluster
    }

    /// An actor's block, and what it is there.
    pub fn identify(self, actor: u32) -> (u32, Role) {
        let within = actor % self.per_block;
        let role = match within / self.threads {
            0 => Role::Thread(within),
            1 | 2 => Role::CopiesOf(within % self.threads),
            _ => match (within - 3 * self.threads).checked_sub(MBARRIERS) {
                Some(warpgroup) => Role::ProductsOf(warpgroup),
                None => Role::BulkCopies,
            },
        };
        (actor / self.per_block, role)
    }

    /// The narrowest scope that has both actors.
    pub fn scope_of(self, a: u32, b: u32) -> Scope {
        if a / self.per_block == b / self.per_block {
            Scope::Block
        } else if self.cluster_of(a) == self.cluster_of(b) {
            Scope::Cluster
        } else {
            Scope::Device
        }
    }
}
