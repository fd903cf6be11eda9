//! Finds Cargo's folders around `OUT_DIR`, which `build.build-dir` moves out of the `target` folder.
//!
//! Cargo names neither folder to a script. But it puts `target/debug`, or the like for another
//! profile, on the script's [search path for shared libraries].
//!
//! [search path for shared libraries]:
//! https://doc.rust-lang.org/cargo/reference/environment-variables.html#dynamic-library-paths

use crate::world::environment::Environment;
use std::path::{Path, PathBuf};

/// The two folders that Cargo has for the current profile and platform. They are the same folder
/// unless `build.build-dir` is set.
struct ProfileFolders<'a> {
    /// The folder with the finished programs.
    of_programs: PathBuf,
    /// The folder with `OUT_DIR` and the other intermediate files.
    of_builds: &'a Path,
}

impl<'a> ProfileFolders<'a> {
    fn of(out_dir: &'a Path, env: &Environment) -> Option<Self> {
        // `OUT_DIR` is `build/NAME-HASH/out`, or in Cargo's newer layout `build/NAME/HASH/out`.
        let has_name = out_dir.parent()?.file_name()?.as_encoded_bytes().contains(&b'-');
        let of_builds = out_dir.ancestors().nth(if has_name { 3 } else { 4 })?;
        let profile = of_builds.file_name()?;
        let searched = env.folders(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
        let mut of_programs = searched.into_iter().find(|folder| folder.ends_with(profile))?;
        // The script itself is for the host, and `--target` adds a folder for the crate.
        if let Some(triple) = env.cargo("TARGET")
            && of_builds.parent()?.ends_with(triple)
        {
            of_programs = of_programs.with_file_name(triple).join(profile);
        }
        Some(Self { of_programs, of_builds })
    }
}

/// The folders that a build writes to, whether by Cargo or by the script.
pub(super) fn written(out_dir: &Path, env: &Environment) -> Vec<PathBuf> {
    let mut folders = vec![out_dir.to_owned()];
    folders.extend(ProfileFolders::of(out_dir, env).map(|found| found.of_programs));
    folders.extend(env.unwatched("WARPSMITH_CACHE").map(PathBuf::from).or(env.cache_home()));
    folders
}

/// A folder in which `cargo run` and `cargo test` look for shared libraries, if they do not look in
/// `OUT_DIR`. Cargo passes on a script's folders only if they lie beside the finished programs.
pub(super) fn searched_instead(out_dir: &Path, env: &Environment) -> Option<PathBuf> {
    let ProfileFolders { of_programs, of_builds } = ProfileFolders::of(out_dir, env)?;
    if of_programs == of_builds {
        return None;
    }
    // `deps` is preferred, because nothing removes it without also making the script run again.
    let deps = of_builds.join("deps");
    Some(if deps.is_dir() { deps } else { of_programs })
}

#[cfg(unix)]
#[test]
fn only_a_separate_build_dir_needs_another_folder() {
    for (out_dir, expected) in [
        ("/t/debug/build/k-0/out", None),
        ("/t/arm/debug/build/k-0/out", None),
        ("/t/debug/build/build/0/out", None),
        ("/t/b/debug/build/k-0/out", Some("/t/debug")),
        ("/b/arm/debug/build/k/0/out", Some("/t/arm/debug")),
    ] {
        let mut env = Environment::from_pairs([]);
        env.set("LD_LIBRARY_PATH", "/native:/t/debug:/rust/lib");
        env.set("TARGET", "arm");
        let found = searched_instead(Path::new(out_dir), &env);
        assert_eq!(found, expected.map(PathBuf::from), "{out_dir}");
    }
}
