//! A snapshot holds the metadata from which bindings are made where there is no toolkit. Its text
//! is a line with the format's version, and then that version's records.
//!
//! Users commit snapshots, so every version stays readable. To add a version, write a module beside
//! `version_1`, add an arm to [`decode_all`], and point `newest` at the module.

use super::{version_1, version_2, version_3, version_4};
use crate::metadata::Metadata;
use version_4 as newest;
use warpsmith_util::tabbed;
use warpsmith_util::tabbed::Writer;

/// The first word of every snapshot.
pub const MAGIC: &str = "warpsmith-metadata";

pub use newest::Entry;

/// Writes a snapshot of one build, in the newest format.
pub fn encode(metadata: &Metadata) -> String {
    let mut out = Writer::default();
    newest::write(out.record(MAGIC).value(newest::VERSION), &[], metadata);
    out.finish()
}

/// Writes a snapshot of one or more builds, in the newest format.
pub fn encode_all(entries: &[Entry]) -> String {
    let mut out = Writer::default();
    out.record(MAGIC).value(newest::VERSION);
    for Entry { feature_sets, metadata } in entries {
        newest::write(&mut out, feature_sets, metadata);
    }
    out.finish()
}

/// Reads the first build of a snapshot.
///
/// # Errors
///
/// Fails as [`decode_all`] does.
pub fn decode(text: &str) -> Result<Metadata, String> {
    Ok(decode_all(text)?.swap_remove(0).metadata)
}

/// Reads a snapshot of any released format. It has at least one build.
///
/// # Errors
///
/// Returns a clause that says what is wrong with the text, such as "line 3 is damaged".
pub fn decode_all(text: &str) -> Result<Vec<Entry>, String> {
    let records = &mut tabbed::read(text).peekable();
    let version = match records.next() {
        Some((_, MAGIC, mut fields)) => fields.value(),
        _ => None,
    };
    let metadata = match version {
        Some(version_1::VERSION) => version_1::read(records, &mut version_1::read_module_record)?,
        Some(version_2::VERSION) => {
            let mut reader = version_2::Reader::default();
            version_1::read(records, &mut |modules, kind, fields| {
                reader.record(modules, kind, fields)
            })?
        }
        Some(version_3::VERSION) => version_4::read(records)?.metadata,
        Some(version_4::VERSION) => {
            let mut entries = vec![version_4::read(records)?];
            while records.peek().is_some() {
                entries.push(version_4::read(records)?);
            }
            return Ok(entries);
        }
        Some(version) if version > newest::VERSION => {
            return Err(format!("it has format {version}, which needs a newer warpsmith"));
        }
        _ => return Err(format!("it does not start with `{MAGIC}`, a tab and a version")),
    };
    match records.next() {
        Some((line, ..)) => Err(format!("line {line} is damaged")),
        None => Ok(vec![Entry { feature_sets: Vec::new(), metadata }]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::path::Path;

    /// Between them, these snapshots have every kind of record, parameter and limit.
    #[test]
    fn format_1_is_written_exactly_as_its_release_wrote_it() {
        let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released/bee01c8");
        for file in [
            "launches/kernels.snapshot",
            "library/text.snapshot",
            "library/linked.snapshot",
            "host-code/plain.snapshot",
            "host-code/linked.snapshot",
        ] {
            let text = fs::read_to_string(released.join(file)).unwrap();
            let mut out = Writer::default();
            let metadata = decode(&text).unwrap();
            version_1::write(out.record(MAGIC).value(1), &metadata, version_1::write_module);
            assert_eq!(out.finish(), text, "{file}");
        }
    }

    /// A round trip would not notice if the reader and the writer both swapped two fields.
    #[test]
    fn each_number_of_format_1_has_its_released_meaning() {
        let text = "module\tk.cu\t0\tk\ncodes\tsm_90\nkernel\tk\tk\t\\e\n\
                    on\tsm_90\t1\t2\t3\t4\t5\t6\t7\t8\t9\t10\t11\t12\t13\t2\n";
        let mut modules = Vec::new();
        for (_, kind, fields) in tabbed::read(text) {
            version_1::read_module_record(&mut modules, kind, fields).unwrap();
        }
        let variant = modules[0].kernels[0].variants[0];
        let limits = variant.limits;
        assert_eq!((variant.spilled, limits.stack), (1, 2));
        assert_eq!((limits.registers, limits.static_shared, limits.barriers), (3, 4, 5));
        assert_eq!((limits.max_threads, limits.max_cluster_blocks), (Some(6), Some(13)));
        assert_eq!(limits.required_block, Some([7, 8, 9]));
        assert_eq!(limits.required_cluster, Some([10, 11, 12]));
        assert_eq!((limits.needs_cluster, limits.grid_counts_clusters), (false, true));
    }
}
