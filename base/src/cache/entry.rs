//! The file format of one cache entry. An entry holds a list of byte strings, its *fields*. Each is
//! written after its length, and a checksum ends the file.

use crate::world::files::create_private;
use std::path::Path;
use std::{fs, io};
use warpsmith_util::digest::{Digest, Key};

/// Reads an entry's fields. Returns `None` if the entry is missing, is damaged, or was written for
/// another key.
pub(super) fn read(path: &Path, key: Digest) -> Option<Vec<Vec<u8>>> {
    unframe(key, &fs::read(path).ok()?)
}

/// Writes an entry to the temporary path `partial` and then renames it, so that a reader never sees
/// an incomplete entry.
pub(super) fn write(path: &Path, partial: &Path, key: Digest, fields: &[&[u8]]) -> io::Result<()> {
    create_private(&path.with_file_name(""), true)?;
    let written = fs::write(partial, frame(key, fields)).and_then(|()| fs::rename(partial, path));
    if written.is_err() {
        let _ = fs::remove_file(partial);
    }
    written
}

fn checksum(key: Digest, body: &[u8]) -> Digest {
    Key::new("checksum").with(key).with(Digest::of(body)).finish()
}

fn frame(key: Digest, fields: &[&[u8]]) -> Vec<u8> {
    let mut entry = Vec::new();
    for field in fields {
        entry.extend_from_slice(&(field.len() as u64).to_le_bytes());
        entry.extend_from_slice(field);
    }
    entry.extend_from_slice(&checksum(key, &entry).0);
    entry
}

fn unframe(key: Digest, entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut body, sum) = entry.split_last_chunk()?;
    if checksum(key, body) != Digest(*sum) {
        return None;
    }
    let mut fields = Vec::new();
    while let Some((length, rest)) = body.split_first_chunk() {
        let (field, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        fields.push(field.to_vec());
        body = rest;
    }
    Some(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let key = Digest::of("key");
        let entry = frame(key, &[b"one", b""]);
        assert_eq!(unframe(key, &entry), Some(vec![b"one".to_vec(), Vec::new()]));
        assert_eq!(unframe(Digest::of("another key"), &entry), None);
        for index in 0..entry.len() {
            let mut damaged = entry.clone();
            damaged[index] ^= 1;
            assert_eq!(unframe(key, &damaged), None);
            assert_eq!(unframe(key, &entry[..index]), None);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_leaves_the_old_entry_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let [path, partial] = ["entry", "entry.1"].map(|name| folder.path().join(name));
        let key = Digest::of("key");
        write(&path, &partial, key, &[b"old"]).unwrap();
        std::os::unix::fs::symlink("/dev/full", &partial).unwrap();
        let error = write(&path, &partial, key, &[b"new"]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        assert_eq!(read(&path, key), Some(vec![b"old".to_vec()]));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
