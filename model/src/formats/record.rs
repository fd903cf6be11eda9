//! The *record* of a build, from which the command line learns what the build made.
//!
//! The record lists the images and steps, and ends with the text of a snapshot. It lives only in
//! `OUT_DIR`, so older versions of its format need not be read.

use super::snapshot;
use crate::metadata::{ImageFile, Metadata, Part, Stage, Step};
use std::collections::HashMap;
use std::time::Duration;
use warpsmith_util::tabbed;
use warpsmith_util::tabbed::{Fields, Writer};

const MAGIC: &str = "warpsmith-record";
const VERSION: u32 = 1;

/// Writes the record of a build.
pub fn encode(metadata: &Metadata) -> String {
    let mut out = Writer::default();
    out.record(MAGIC).value(VERSION);
    for module in &metadata.modules {
        if let Some(image) = &module.image {
            out.record("image").text(&module.source).text(&image.name).value(image.bytes);
        }
        if let Some(image) = &module.twin_image {
            out.record("twins").text(&module.source).text(&image.name).value(image.bytes);
        }
        for symbol in &module.guards.guarded_elsewhere {
            out.record("guarded-elsewhere").texts([&module.source, symbol]);
        }
        for Part { image, symbols } in &module.parts {
            out.record("part")
                .text(&module.source)
                .text(&image.name)
                .value(image.bytes)
                .texts(symbols);
        }
    }
    for Step { stage, source, target, time } in &metadata.steps {
        out.record("step").texts([stage.name(), source, target]).value(time.as_millis());
    }
    // The empty line sets the snapshot off from the records before it.
    out.finish() + "\n" + &snapshot::encode(metadata)
}

/// Reads the record of a build.
///
/// # Errors
///
/// Returns a clause that says what is wrong with the text, such as "it is cut short".
pub fn decode(text: &str) -> Result<Metadata, String> {
    let Some(rest) = text.strip_prefix(&format!("{MAGIC}\t{VERSION}\n")) else {
        return Err("another version of warpsmith-build wrote it".into());
    };
    let start = rest.find(&format!("\n{}\t", snapshot::MAGIC)).ok_or("it is cut short")?;
    let mut metadata = snapshot::decode(&rest[start..])?;
    read_images_and_steps(&rest[..start], &mut metadata).ok_or("it is damaged")?;
    Ok(metadata)
}

fn read_images_and_steps(text: &str, metadata: &mut Metadata) -> Option<()> {
    let mut indices: HashMap<String, usize> = HashMap::new();
    for (index, module) in metadata.modules.iter().enumerate() {
        indices.insert(module.source.clone(), index);
    }
    for (_, kind, mut fields) in tabbed::read(text) {
        if kind == "step" {
            metadata.steps.push(read_step(fields)?);
            continue;
        }
        let module = &mut metadata.modules[*indices.get(&fields.text()?)?];
        if kind == "guarded-elsewhere" {
            module.guards.guarded_elsewhere.insert(fields.text()?);
            continue;
        }
        let image = ImageFile { name: fields.text()?, bytes: fields.value()? };
        match kind {
            "image" => module.image = Some(image),
            "twins" => module.twin_image = Some(image),
            "part" => module.parts.push(Part { image, symbols: fields.collect() }),
            _ => return None,
        }
    }
    Some(())
}

fn read_step(mut fields: Fields) -> Option<Step> {
    let name = fields.text()?;
    Some(Step {
        stage: Stage::ALL.into_iter().find(|stage| stage.name() == name)?,
        source: fields.text()?,
        target: fields.text()?,
        time: Duration::from_millis(fields.value()?),
    })
}
