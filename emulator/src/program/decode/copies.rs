//! Decodes the copies that finish in the background: `cp.async`, bulk copies and `st.async`.

use super::accesses::{self, OPERATIONS};
use super::operands::Decoder;
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use crate::program::addresses::Space;
use crate::program::instruction::{
    Action, Address, AsyncCopy, BulkCopy, Extent, Groups, Mbarrier, ReadBytes,
};
use warpsmith_code::ptx::syntax::{Base, Joining, Operand, Type};

const SIGNALS_MBARRIER: &str = "mbarrier::complete_tx::bytes";

pub(super) fn copy<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    mut operands: &[Operand<'a>],
) -> Option<Action> {
    modifiers.take("async").then_some(())?;
    decoder.linker.code.has_async_accesses = true;
    let groups = if modifiers.take("bulk") { Groups::Bulk } else { Groups::Plain };
    if modifiers.take_cache_hints() {
        operands = operands.split_last()?.1;
    }
    let kinds = ["commit_group", "wait_group", "wait_all", "mbarrier", "prefetch"];
    Some(match (modifiers.one_of(&kinds), operands) {
        (Some("commit_group"), []) => Action::Commit(groups),
        (Some("wait_group"), [Operand::Integer(pending)]) => {
            modifiers.take("read");
            Action::AwaitCopies(groups, Some((*pending).try_into().ok()?))
        }
        (Some("wait_all"), []) => Action::AwaitCopies(groups, None),
        (Some("mbarrier"), [address]) if modifiers.take("arrive") && modifiers.take("b64") => {
            let space = modifiers.space(Space::Generic);
            let arrive = Mbarrier::ArriveAfterCopies { counts: modifiers.take("noinc") };
            Action::Mbarrier(decoder.address(address, space)?, arrive)
        }
        (Some("prefetch"), _) => {
            modifiers.take_all();
            Action::Nothing
        }
        (None, _) if groups == Groups::Bulk => {
            Action::BulkCopy(Box::new(bulk(decoder, modifiers, operands)?))
        }
        (None, [to, from, Operand::Integer(bytes @ (4 | 8 | 16)), read @ ..]) => {
            let read = match read {
                [predicate @ Operand::Register(register)] if register.of == Type::PREDICATE => {
                    ReadBytes::NoneIf(decoder.source(predicate)?)
                }
                [] | [_] => ReadBytes::Count(decoder.source_or(read.first(), *bytes as u64)?),
                _ => return None,
            };
            let to = decoder.address(to, modifiers.space(Space::Generic))?;
            let from = decoder.address(from, modifiers.space(Space::Generic))?;
            Action::Copy(Box::new(AsyncCopy { to, from, bytes: *bytes as u32, read }))
        }
        _ => return None,
    })
}

fn bulk<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<BulkCopy> {
    let (to_space, from_space) = (modifiers.space(Space::Generic), modifiers.space(Space::Generic));
    let mut reduction = None;
    if modifiers.take("reduce") {
        modifiers.take("noftz");
        reduction = Some((modifiers.one_of(&OPERATIONS)?, modifiers.data_type()));
    }
    let ([to, from], mut rest) = operands.split_first_chunk()?;
    let (to, from, extent) = if modifiers.take("tensor") {
        modifiers.take("tile");
        modifiers.one_of(&["1d", "2d", "3d", "4d", "5d"])?;
        if to_space == Space::Shared {
            let (map, extent) = tensor(decoder, from)?;
            (decoder.address(to, to_space)?, map, extent)
        } else {
            let (map, extent) = tensor(decoder, to)?;
            (map, decoder.address(from, from_space)?, extent)
        }
    } else {
        let bytes = decoder.source(rest.split_off_first()?)?;
        (decoder.address(to, to_space)?, decoder.address(from, from_space)?, Extent::Bytes(bytes))
    };
    let (mut mbarrier, mut multicast) = (None, None);
    if modifiers.one_of(&[SIGNALS_MBARRIER, "bulk_group"])? == SIGNALS_MBARRIER {
        mbarrier = Some(decoder.address(rest.split_off_first()?, Space::Shared)?);
    }
    if modifiers.take("multicast::cluster") {
        multicast = Some(decoder.source(rest.split_off_first()?)?);
    }
    rest.is_empty().then_some(BulkCopy { to, from, extent, reduction, mbarrier, multicast })
}

/// Decodes `[map, {x, y}]`.
fn tensor<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    operand: &Operand<'a>,
) -> Option<(Address, Extent)> {
    let Operand::Several(Joining::Brackets, parts) = operand else { return None };
    let [map, coordinates] = &parts[..] else { return None };
    let (base, offset) = match *map {
        Operand::Register(register) => (Base::Register(register), 0),
        Operand::Symbol(symbol) => (Base::Symbol(symbol), 0),
        Operand::Sum(base, offset) => (base, offset),
        _ => return None,
    };
    let coordinates = decoder.sources(coordinates, Literal::Bits)?;
    Some((decoder.based(base, offset, Space::Generic)?, Extent::Tensor(coordinates.into())))
}

/// Decodes `st.async` or `red.async`.
pub(super) fn remote_store<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    modifiers: &mut Modifiers,
    operands: &[Operand<'a>],
) -> Option<Action> {
    modifiers.take(SIGNALS_MBARRIER).then_some(())?;
    decoder.linker.code.has_async_accesses = true;
    let (mbarrier, operands) = operands.split_last()?;
    let store = accesses::atomic(decoder, modifiers, operands)?;
    let mbarrier = decoder.address(mbarrier, store.access.address.space)?;
    Some(Action::RemoteStore(Box::new(store), mbarrier))
}
