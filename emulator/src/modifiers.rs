//! The words after an opcode's stem. A decoder must take every one, so none can be overlooked.
//!
//! `program`, `arithmetic` and `matrix` each add the methods for their own instructions' words.

pub(crate) struct Modifiers<'a> {
    pub stem: &'a str,
    left: Vec<&'a str>,
}

impl<'a> Modifiers<'a> {
    pub fn of(opcode: &'a str) -> Self {
        let mut words = opcode.split('.');
        Self { stem: words.next().unwrap_or_default(), left: words.collect() }
    }

    pub fn are_all_taken(&self) -> bool {
        self.left.is_empty()
    }

    /// Takes every word, for an instruction whose meaning does not depend on them.
    pub fn take_all(&mut self) {
        self.left.clear();
    }

    /// Takes the first word that `read` understands. ptxas accepts modifiers in any order, but the
    /// order of those of one kind, such as types, matters.
    pub fn take_first<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        for (index, word) in self.left.iter().enumerate() {
            if let Some(value) = read(word) {
                self.left.remove(index);
                return Some(value);
            }
        }
        None
    }

    pub fn take(&mut self, word: &str) -> bool {
        self.choose(&[(word, ())]).is_some()
    }

    /// Takes the first word that is among these.
    pub fn one_of(&mut self, words: &[&'static str]) -> Option<&'static str> {
        self.take_first(|word| words.iter().copied().find(|known| *known == word))
    }

    /// Takes the first word that is among the choices, and gives what it stands for.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_first(|word| Some(choices.iter().find(|(name, _)| *name == word)?.1))
    }
}
