//! Decodes barriers, fences, and the instructions in which the threads of a warp exchange values.

use super::compute;
use super::operands::Decoder;
use crate::arithmetic;
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use crate::program::addresses::Space;
use crate::program::instruction::{
    Action, Barrier, Collective, CollectiveKind, DROPPED, Mbarrier, PENDING_SHIFT, Reduction,
    Shuffle,
};
use warpsmith_code::ptx::syntax::Operand;

pub(super) fn barrier<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    mut operands: &[Operand<'a>],
) -> Option<Action> {
    let is_aligned = modifiers.take("aligned") || modifiers.stem == "bar";
    let kind = modifiers.one_of(&["sync", "arrive", "red", "wait"])?;
    match (modifiers.one_of(&["cta", "warp", "cluster"]), kind, operands) {
        (Some("warp"), "sync", [members]) => {
            let members = decoder.source(members)?;
            let (kind, sources, results) = (CollectiveKind::Sync, [members; 3], [DROPPED; 2]);
            return Some(Action::Collective(Box::new(Collective {
                kind,
                members,
                sources,
                results,
            })));
        }
        (Some("cluster"), "arrive" | "wait", []) => {
            modifiers.order();
            return Some(if kind == "wait" { Action::ClusterWait } else { Action::ClusterArrive });
        }
        (None | Some("cta"), "sync" | "arrive" | "red", _) => {}
        _ => return None,
    }
    let mut reduction = None;
    if kind == "red" {
        let [result, middle @ .., predicate] = operands else { return None };
        let operation = match modifiers.one_of(&["popc", "and", "or"])? {
            "popc" => Reduction::Count,
            "and" => Reduction::And,
            _ => Reduction::Or,
        };
        modifiers.one_of(&["u32", "pred"])?;
        reduction = Some((operation, decoder.destination(result)?, decoder.source(predicate)?));
        operands = middle;
    }
    let threads = match operands {
        [_] if kind != "arrive" => None,
        [_, threads] => Some(decoder.source(threads)?),
        _ => return None,
    };
    let (number, waits) = (decoder.source(&operands[0])?, kind != "arrive");
    Some(Action::Barrier(Box::new(Barrier { number, threads, waits, is_aligned, reduction })))
}

pub(super) fn fence(modifiers: &mut Modifiers) -> Option<Action> {
    // The emulator has one view of memory, so a fence between proxies has nothing to order. The
    // barrier that must follow `fence.mbarrier_init` orders the initialization by itself.
    if modifiers.take("proxy") || modifiers.take("mbarrier_init") {
        modifiers.take_all();
        return Some(Action::Nothing);
    }
    modifiers.order();
    modifiers.one_of(&["sync_restrict::shared::cta", "sync_restrict::shared::cluster"]);
    Some(Action::Fence(modifiers.scope()?))
}

pub(super) fn collective<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    let of = modifiers.one_of(&["b32", "b64", "pred", "u32", "s32"]);
    if let ("activemask", [result]) = (modifiers.stem, operands) {
        return Some(Action::ActiveMask(decoder.destination(result)?));
    }
    let [results, values @ .., members] = operands else { return None };
    modifiers.take("sync").then_some(())?;
    #[rustfmt::skip]
    let mode = modifiers.one_of(&[
        "up", "down", "bfly", "idx", "all", "any", "uni", "ballot", "add", "min", "max", "and", "or", "xor",
    ]);
    let compared = if of == Some("b64") { u64::MAX } else { u32::MAX.into() };
    let kind = match (modifiers.stem, mode, values.len()) {
        ("shfl", Some("up"), 3) => CollectiveKind::Shuffle(Shuffle::Up),
        ("shfl", Some("down"), 3) => CollectiveKind::Shuffle(Shuffle::Down),
        ("shfl", Some("bfly"), 3) => CollectiveKind::Shuffle(Shuffle::Butterfly),
        ("shfl", Some("idx"), 3) => CollectiveKind::Shuffle(Shuffle::Index),
        ("vote", Some("all"), 1) => CollectiveKind::All,
        ("vote", Some("any"), 1) => CollectiveKind::Any,
        ("vote", Some("uni"), 1) => CollectiveKind::Uniform,
        ("vote", Some("ballot"), 1) => CollectiveKind::Ballot,
        ("match", Some("any"), 1) => CollectiveKind::MatchAny(compared),
        ("match", Some("all"), 1) => CollectiveKind::MatchAll(compared),
        ("redux", Some(operation), 1) => {
            arithmetic::atomic(operation, of?, false)?;
            CollectiveKind::Reduce(operation, of?)
        }
        ("elect", None, 0) => CollectiveKind::Elect,
        _ => return None,
    };
    let members = decoder.source(members)?;
    let mut sources = [members; 3];
    for (source, value) in sources.iter_mut().zip(values) {
        *source = *decoder.sources(value, Literal::Bits)?.first()?;
    }
    let results = match decoder.destinations(results)?[..] {
        [result] => [result, DROPPED],
        [result, predicate] => [result, predicate],
        _ => return None,
    };
    Some(Action::Collective(Box::new(Collective { kind, members, sources, results })))
}

pub(super) fn mbarrier<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    #[rustfmt::skip]
    let kind = modifiers.one_of(&[
        "init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait", "try_wait",
        "pending_count",
    ])?;
    // Every arrival releases and every wait acquires here, even one that is marked as relaxed.
    modifiers.order();
    modifiers.scope();
    modifiers.take("b64");
    let space = modifiers.space(Space::Generic);
    let (address, action) = match (kind, operands) {
        ("init", [address, count]) => (address, Mbarrier::Init(decoder.source(count)?)),
        ("inval", [address]) => (address, Mbarrier::Invalidate),
        ("expect_tx", [address, bytes]) => (address, Mbarrier::ExpectBytes(decoder.source(bytes)?)),
        ("complete_tx", [address, bytes]) => {
            (address, Mbarrier::CompleteBytes(decoder.source(bytes)?))
        }
        ("arrive" | "arrive_drop", [state, address, number @ ..]) => {
            modifiers.take("noComplete");
            let (count, bytes) = match modifiers.take("expect_tx") {
                true => (None, number.first()),
                false => (number.first(), None),
            };
            let arrive = Mbarrier::Arrive {
                state: decoder.destination(state)?,
                count: decoder.source_or(count, 1)?,
                expected_bytes: decoder.source_or(bytes, 0)?,
                drops: kind == "arrive_drop",
            };
            (address, arrive)
        }
        ("test_wait" | "try_wait", [result, address, phase, ..]) => {
            modifiers.take("parity");
            let (result, phase) = (decoder.destination(result)?, decoder.source(phase)?);
            (address, Mbarrier::Test { result, phase })
        }
        ("pending_count", [result, state]) => {
            let (result, state) = (decoder.destination(result)?, decoder.source(state)?);
            return Some(compute::binary(result, [state; 2], |state, _| state >> PENDING_SHIFT));
        }
        _ => return None,
    };
    Some(Action::Mbarrier(decoder.address(address, space)?, action))
}
