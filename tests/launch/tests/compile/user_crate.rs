//! This module writes a crate outside the workspace, and collects Cargo's diagnostics for it.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug)]
pub struct Diagnostic {
    pub line: usize,
    /// The source text that the diagnostic points at.
    pub tokens: String,
    /// The message and its label.
    pub text: String,
}

pub struct UserCrate {
    root: PathBuf,
    _lock: MutexGuard<'static, ()>,
}

impl UserCrate {
    /// Waits until no other test is using the crate's folder.
    pub fn lock() -> Self {
        static LOCK: Mutex<()> = Mutex::new(());
        let _lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        Self { root: Path::new(env!("CARGO_TARGET_TMPDIR")).join("user-crate"), _lock }
    }

    /// Returns the errors and warnings of `cargo <command>` for a library with this source.
    pub fn diagnostics(&self, command: &str, name: &str, source: &str) -> Vec<Diagnostic> {
        let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
        let [workspace, ffi, guards, references] =
            ["../..", "../ffi", "../guards", "../references"].map(|path| tests.join(path));
        fs::create_dir_all(&self.root).unwrap();
        let manifest = format!(
            "[package]\nname = \"user\"\nedition = \"2021\"\n[lib]\npath = \"{name}.rs\"\n[workspace]\n\
             [lints.clippy]\npedantic = \"warn\"\n[profile.dev]\ndebug = \"line-tables-only\"\n\
             [dependencies]\nrenamed = {{ package = \"warpsmith\", path = {workspace:?} }}\nlaunch-tests.path = {tests:?}\n\
             ffi-tests.path = {ffi:?}\nguard-tests.path = {guards:?}\n\
             reference-tests.path = {references:?}\n"
        );
        fs::write(self.root.join("Cargo.toml"), manifest).unwrap();
        fs::write(self.root.join(format!("{name}.rs")), source).unwrap();
        fs::copy(workspace.join("Cargo.lock"), self.root.join("Cargo.lock")).unwrap();

        // The workspace's target folder has most dependencies built already.
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args([command, "--offline", "--message-format=json", "--target-dir"])
            .arg(self.root.join("../.."));
        let output = cargo.current_dir(&self.root).output().unwrap();
        let lines = serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter::<Value>()
            .map(Result::unwrap);
        let messages = lines.filter(|line| {
            line["reason"] == "compiler-message" && line["target"]["name"] == "user"
        });
        let diagnostics: Vec<_> =
            messages.filter_map(|line| Diagnostic::read(&line["message"], source)).collect();
        assert!(
            output.status.success() || !diagnostics.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        diagnostics
    }
}

impl Diagnostic {
    fn read(message: &Value, source: &str) -> Option<Self> {
        if message["level"] != "error" && message["level"] != "warning" {
            return None;
        }
        let mut span =
            message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        // An error in the macro's own code is shown at the whole call.
        let is_the_users =
            |span: &Value| Some(Path::new(span["file_name"].as_str()?).is_relative());
        let is_in_the_macro = !is_the_users(span)?;
        while !is_the_users(span)? && span["expansion"].is_object() {
            span = &span["expansion"]["span"];
        }
        let number = |key: &str| span[key].as_u64().unwrap() as usize;
        let tokens = if is_in_the_macro {
            "launch!"
        } else {
            &source[number("byte_start")..number("byte_end")]
        };
        let text = format!(
            "{}: {}",
            message["message"].as_str()?,
            span["label"].as_str().unwrap_or_default()
        );
        // Rust 1.88 prints the fp8 types with their path, and later versions without.
        let text = text.replace("warpsmith::float::F8", "F8");
        Some(Self { line: number("line_start"), tokens: tokens.to_owned(), text })
    }
}
