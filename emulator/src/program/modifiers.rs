//! The modifiers of the instructions that access memory or synchronize.

use super::addresses::Space;
use super::instruction::Scope;
use crate::modifiers::Modifiers;

impl Modifiers<'_> {
    /// Takes the words that only tell the caches what to keep. Returns whether one of them adds a
    /// policy as the last operand.
    pub fn take_cache_hints(&mut self) -> bool {
        let has_policy = self.take("L2::cache_hint");
        let hint =
            |word: &str| (word.starts_with("L1::") || word.starts_with("L2::")).then_some(());
        while self.take_first(hint).is_some() {}
        self.one_of(&["ca", "cg", "cs", "lu", "wb", "wt"]);
        self.take("nc");
        has_policy
    }

    /// Takes the first state space. `parameters` is the space that `.param` stands for.
    pub fn space(&mut self, parameters: Space) -> Space {
        #[rustfmt::skip]
        const NAMES: [&str; 9] = [
            "global", "const", "shared", "shared::cta", "shared::cluster", "local",
            "param", "param::entry", "param::func",
        ];
        match self.one_of(&NAMES) {
            None => Space::Generic,
            Some("global" | "const") => Space::Global,
            Some("local" | "param::func") => Space::Local,
            Some("param") => parameters,
            Some("param::entry") => Space::Argument,
            Some(_) => Space::Shared,
        }
    }

    pub fn scope(&mut self) -> Option<Scope> {
        Some(match self.one_of(&["cta", "cluster", "gpu", "gl", "sys"])? {
            "cta" => Scope::Block,
            "cluster" => Scope::Cluster,
            _ => Scope::Device,
        })
    }

    /// Takes the memory order, and tells whether it acquires and whether it releases.
    pub fn order(&mut self) -> Option<(bool, bool)> {
        let order = self.one_of(&["relaxed", "acquire", "release", "acq_rel", "sc"])?;
        Some((!matches!(order, "relaxed" | "release"), !matches!(order, "relaxed" | "acquire")))
    }

    /// Takes the length of a vector, which is 1 for a scalar.
    pub fn vector(&mut self) -> usize {
        match self.one_of(&["v2", "v4", "v8"]) {
            None => 1,
            Some("v2") => 2,
            Some("v4") => 4,
            Some(_) => 8,
        }
    }

    pub fn data_type(&mut self) -> Option<&'static str> {
        #[rustfmt::skip]
        const TYPES: [&str; 19] = [
            "b8", "b16", "b32", "b64", "b128", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64",
            "f16", "f16x2", "bf16", "bf16x2", "f32", "f64",
        ];
        self.one_of(&TYPES)
    }
}

/// The bytes of a PTX type, such as `f16x2`.
pub fn bytes_of(data_type: &str) -> u32 {
    match data_type.trim_start_matches(char::is_alphabetic) {
        "8" => 1,
        "16" => 2,
        "32" | "16x2" => 4,
        "64" => 8,
        _ => 16,
    }
}
