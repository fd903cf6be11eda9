//! Sums up the file to which the emulator appends its findings.

use crate::units;
use cargo_warpsmith::error::{Error, Result};
use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

/// The most findings that a summary lists. Each was printed in full when it happened.
const MOST_LISTED: usize = 10;

/// Returns the first line of each distinct finding under a count, or `None` if there is no finding.
pub fn summary(file: &Path) -> Result<Option<String>> {
    let bytes = match fs::read(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(Error::io("read", file))?,
    };
    if bytes.is_empty() {
        return Ok(None);
    }
    let text = String::from_utf8_lossy(&bytes);
    let (mut count, mut seen, mut distinct) = (0, HashSet::new(), Vec::new());
    for line in text.lines() {
        // A finding's details are indented under its first line.
        if line.is_empty() || line.starts_with(' ') {
            continue;
        }
        count += 1;
        if seen.insert(line) {
            distinct.push(line.strip_prefix("error: ").unwrap_or(line));
        }
    }
    let mut summary = format!("the emulator reported {} above", units::counted(count, "finding"));
    for headline in distinct.iter().take(MOST_LISTED) {
        summary += &format!("\n  {headline}");
    }
    if distinct.len() > MOST_LISTED {
        summary += &format!("\n  and {} more", distinct.len() - MOST_LISTED);
    }
    Ok(Some(summary))
}
