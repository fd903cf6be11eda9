//! The special registers, such as `%tid.x`.

use crate::operation::{Lanes, WARP};
use crate::program::addresses::RESERVED_SHARED;
use crate::program::instruction::Special;

pub(super) enum Known {
    /// It is the same in every warp of every launch.
    Fixed(Box<Lanes>),
    Varying(Special),
}

pub(super) fn named(name: &str) -> Option<Known> {
    let by_lane = |value: &dyn Fn(u32) -> u32| {
        Some(Known::Fixed(Box::new(std::array::from_fn(|lane| value(lane as u32).into()))))
    };
    if let Some((stem, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|known| *known == axis)?;
        return Some(Known::Varying(match stem {
            "%tid" => Special::Thread(axis),
            "%ntid" => Special::BlockSize(axis),
            "%ctaid" => Special::Block(axis),
            "%nctaid" => Special::GridSize(axis),
            "%clusterid" => Special::Cluster(axis),
            "%nclusterid" => Special::Clusters(axis),
            "%cluster_ctaid" => Special::BlockInCluster(axis),
            "%cluster_nctaid" => Special::ClusterSize(axis),
            _ => return None,
        }));
    }
    Some(Known::Varying(match name {
        "%laneid" => return by_lane(&|lane| lane),
        "%lanemask_eq" => return by_lane(&|lane| 1 << lane),
        "%lanemask_lt" => return by_lane(&|lane| !(u32::MAX << lane)),
        "%lanemask_ge" => return by_lane(&|lane| u32::MAX << lane),
        "%lanemask_le" => return by_lane(&|lane| u32::MAX >> (31 - lane)),
        "%lanemask_gt" => return by_lane(&|lane| !(u32::MAX >> (31 - lane))),
        "WARP_SZ" => return by_lane(&|_| WARP as u32),
        "%nwarpid" => return by_lane(&|_| 64),
        "%envreg0" | "%reserved_smem_offset_begin" => return by_lane(&|_| 0),
        // Cooperative groups keep the scratch space of large tiles at the second offset.
        "%reserved_smem_offset_0" | "%reserved_smem_offset_1" => return by_lane(&|_| 0),
        "%reserved_smem_offset_end" | "%reserved_smem_offset_cap" => {
            return by_lane(&|_| RESERVED_SHARED);
        }
        "%cluster_ctarank" => Special::RankInCluster,
        "%cluster_nctarank" => Special::BlocksInCluster,
        "%is_explicit_cluster" => Special::IsExplicitCluster,
        "%warpid" => Special::Warp,
        "%smid" => Special::Multiprocessor,
        "%nsmid" => Special::Multiprocessors,
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock(0),
        "%clock_hi" | "%globaltimer_hi" => Special::Clock(32),
        "%dynamic_smem_size" => Special::DynamicShared,
        "%total_smem_size" => Special::TotalShared,
        "%envreg1" => Special::GridWorkspace(32),
        "%envreg2" => Special::GridWorkspace(0),
        _ => return None,
    }))
}
