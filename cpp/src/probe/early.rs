//! Asks about a file's plain types in the parse that compiles it, which usually saves a probe.
//!
//! Which types the kernels use is known only after that parse, so the questions are a guess. The
//! answers come from the compiler all the same, and are used only if they settle every type.
//! Otherwise a probe runs as usual.
//!
//! Each question is the parameter type of a host function. The front end writes that type's name
//! into its device file, and nothing of it into the IR.

use super::answers::Answers;
use super::findings::Findings;
use super::questions::{Dialect, PLACE, PRELUDE, Question, layout_parts, spelling_of};
use crate::front_end::Declarations;
use crate::scan::plain_types::PlainType;
use crate::scan::{kernels, plain_types};
use std::collections::HashMap;
use warpsmith_code::ptx::Ptx;
use warpsmith_model::{Body, DeclaredType, Definition, Definitions, Members};
use warpsmith_util::bytes;

/// With more types than this, asking about them all could take longer than a probe for those in
/// use.
const MOST_TYPES: usize = 200;

pub struct EarlyQuestions {
    types: Vec<PlainType>,
}

impl EarlyQuestions {
    /// Guesses the questions from the user's part of a text. `None` if there is nothing to ask.
    pub fn about(own: &[u8]) -> Option<Self> {
        if !bytes::contains(own, "struct", b'c') && !bytes::contains(own, "enum", b'u') {
            return None;
        }
        let types = plain_types::defined_in(own);
        (1..=MOST_TYPES).contains(&types.len()).then_some(Self { types })
    }

    /// The C++ to append to the file's text.
    pub fn text(&self, dialect: Dialect) -> String {
        let mut text = format!("\n# 1 \"{PLACE}\"\n{}", dialect.spell(PRELUDE));
        text += "template <int, class...> struct __ws_answer_early {};\n";
        for (index, plain) in self.types.iter().enumerate() {
            let members = plain.members.as_ref().map_or(Members::Unseen, |names| {
                Members::Named(names.iter().map(|name| (name.clone(), None)).collect())
            });
            if let Some(spelling) = spelling_of(&plain.name, &members) {
                let parts = layout_parts(&members, &spelling);
                text += &format!("void __ws_ask(__ws_answer_early<{index}, {parts}>) {{}}\n");
            }
        }
        text
    }

    /// Whether the compiler said anything about the questions, in which case it must run without
    /// them.
    pub fn are_mentioned_in(said: &str) -> bool {
        said.contains(PLACE)
    }

    /// The definitions of all of a file's declared types, or `None` if any of them needs a probe.
    /// `read_text` gives the front end's input.
    pub fn answers(
        &self,
        read_text: &dyn Fn() -> Vec<u8>,
        declarations: &Declarations,
        declared_types: &[DeclaredType],
    ) -> Option<Definitions> {
        let target = declared_types.first()?.target;
        let mut places = HashMap::new();
        for (place, plain) in self.types.iter().enumerate() {
            places.insert(&*plain.name, place);
        }
        // Each question must keep the index that it was asked under. The types that no kernel uses
        // get a filler, whose answer is not read.
        let mut questions = vec![Question::Values { of_any_type: false }; self.types.len()];
        for declared_type in declared_types {
            let place = *places.get(&*declared_type.name)?;
            let was_guessed = match (&declared_type.members, &self.types[place].members) {
                (Members::Named(real), Some(guessed)) => {
                    real.iter().map(|(name, _)| name).eq(guessed)
                }
                (Members::Unseen, None) => true,
                _ => false,
            };
            if !was_guessed {
                return None;
            }
            questions[place] = Question::Layout(declared_type.clone());
        }
        // `Answers` also reads namespaces and enums from the text. So the kernels lose their
        // bodies, as they do in a probe, and both give the same result.
        let text = kernels::without_bodies(&read_text());
        let (mut findings, ptx) = (Findings::default(), Ptx::default());
        let further =
            Answers::new(&text, &ptx, declarations, &mut findings).read(&questions, target);
        (further.is_empty() && findings.types.values().all(is_settled)).then_some(findings.types)
    }
}

/// Whether a probe could add nothing to a definition. A probe also reads the value of `T{}`, which
/// the early questions know only where it must be all zeros.
fn is_settled(definition: &Definition) -> bool {
    definition.default.is_some()
        && !matches!(definition.body, Body::Opaque(_))
        && definition.fields().iter().all(|field| field.ffi_type.is_known())
}
