//! One file's image: its PTX text, or its code for all targets packed into a fat binary.

use super::Compiled;
use super::device::{self, DeviceCode, gencode};
use super::keys::Keys;
use super::preprocess::Text;
use super::session::{Job, Session};
use crate::builder::Output;
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::metadata::Stage;
use crate::plan::{Flags, Unit};
use crate::process::Command;
use warpsmith_arch::Code;

const FATBIN_FILE: &str = "unit.fatbin";

pub(super) fn compile(session: &Session, unit: &Unit, texts: &[Text]) -> Result<Compiled> {
    let is_ptx = session.build.output == Output::Ptx;
    let keys =
        Keys::of_file(session.key(if is_ptx { "ptx" } else { "fatbin" }, &unit.flags), unit, texts);
    if let Some(compiled) = keys.get_compiled(&session.cache) {
        return Ok(compiled);
    }
    let DeviceCode { mut pieces, module, warnings } = device::compile(session, unit, texts)?;
    let bytes = if is_ptx {
        pieces.swap_remove(0).1
    } else {
        pack(session, &unit.flags, &unit.name, &pieces)?
    };
    let compiled = Compiled { bytes, module, warnings };
    keys.put_compiled(&session.cache, &compiled);
    Ok(compiled)
}

/// `name` is for messages.
pub(super) fn pack(
    session: &Session,
    flags: &Flags,
    name: &str,
    pieces: &[(Code, Vec<u8>)],
) -> Result<Vec<u8>> {
    let contents = pieces.iter().map(|(code, bytes)| format!("{code} {}", Digest::of(bytes)));
    let packed = session.cached_run(
        session.key("pack", flags).with_all(contents).finish(),
        FATBIN_FILE,
        |folder| {
            let mut command = Command::new(session.toolkit.tool("fatbinary").unwrap_or_default())
                .arg(format!("--create={FATBIN_FILE}"))
                .args(
                    session
                        .pack_options
                        .get(flags.nvcc.clone(), || pack_options(session, flags, pieces[0].0))?,
                );
            for (code, bytes) in pieces {
                let (kind, file) = if code.is_ptx() {
                    ("ptx", format!("{code}.ptx"))
                } else {
                    ("elf", format!("{code}.cubin"))
                };
                folder.write(&file, bytes)?;
                command =
                    command.arg(format!("--image3=kind={kind},sm={},file={file}", code.target()));
            }
            // First in line, since it frees the file's memory and lets the next one start.
            let job = Job {
                stage: Stage::Pack,
                source: name,
                target: String::new(),
                weight: u64::MAX,
                width: 1,
                folder,
            };
            session.run(job, |_| Ok(command))
        },
    );
    Ok(packed?.0)
}

/// What nvcc would tell fatbinary, such as the options that the driver needs to compile the PTX.
fn pack_options(session: &Session, flags: &Flags, code: Code) -> Result<Vec<String>> {
    let input: &[&str] =
        if session.build.device_link { &["-dlink", "unit.o"] } else { &["unit.cu"] };
    let command = session.nvcc(flags).args(["-fatbin", &gencode(code)]).args(input);
    let run = session.dry_run(command, &session.scratch)?;
    let unreadable = || {
        Error::new(
            ErrorKind::Toolkit,
            format!("{} does not show how it runs fatbinary", session.toolkit),
        )
    };
    let is_ours = |option: &&String| {
        ["--create", "--image", "--ident"].iter().any(|ours| option.starts_with(ours))
    };
    Ok(run
        .args_of("fatbinary")
        .ok_or_else(unreadable)?
        .iter()
        .filter(|option| !is_ours(option))
        .cloned()
        .collect())
}
