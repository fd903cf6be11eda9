//! Turns the symbols that NVIDIA's tools print into the names that the user wrote.

use warpsmith_arch::guards::SUFFIX;
use warpsmith_cpp::mangled::{Symbol, name_or};

/// A kernel or device function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Function {
    /// The name with its namespaces and template arguments. A twin has its kernel's name.
    pub name: String,
    /// The types of the parameters, which tell overloads apart. It is empty if they are unknown.
    pub parameters: String,
    /// Whether this is the guarded twin of a kernel.
    pub is_twin: bool,
}

impl Function {
    pub fn of(symbol: &str) -> Self {
        let original = symbol.strip_suffix(SUFFIX);
        // The twin of an `extern "C"` kernel is left as `_Z4copy`, which reads as the name `copy`.
        let parsed = Symbol::parse(original.unwrap_or(symbol));
        let mut parameters = String::new();
        if let Some(types) = parsed.as_ref().and_then(Symbol::parameters) {
            let types: Vec<_> = types.iter().map(|each| each.as_parameter()).collect();
            parameters = format!("({})", types.join(", "));
        }
        let name = name_or(parsed.as_ref(), symbol);
        Self { name, parameters, is_twin: original.is_some() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpsmith_arch::guards::TwinSymbol;

    #[test]
    fn a_twin_has_the_name_and_parameters_of_its_kernel() {
        for (symbol, name, parameters) in [
            ("copy", "copy", ""),
            ("_Z7nothingv", "nothing", "()"),
            ("_ZN3ops4fillIfLi4EEEvPT_", "ops::fill<float, 4>", "(float*)"),
        ] {
            let [name, parameters] = [name, parameters].map(String::from);
            let kernel = Function { name, parameters, is_twin: false };
            assert_eq!(Function::of(symbol), kernel);
            let twin = Function::of(&TwinSymbol(symbol).to_string());
            assert_eq!(twin, Function { is_twin: true, ..kernel });
        }
    }
}
