//! Kernels' C++ signatures, from two files that nvcc's front end writes beside the PTX.
//!
//! The stub has a mangled name for every kernel, even an `extern "C"` one, which gives the types.
//! The device file is C, and gives the parameters' names and resolves dependent types. Neither is
//! documented, so each result is checked against the sizes in the PTX.

use super::cpp_type::{self, classify, const_first};
use super::names::{Demangled, demangle, split_top_level, without_static_prefix};
use super::ptx::{Entry, Global, Ptx};
use crate::metadata::{Parameter, Variable};
use crate::util::bytes::{self, is_word_char, words};
use crate::util::lists::sorted;
use std::collections::BTreeMap;

/// Kernels and variables in these namespaces come from headers, not from the user.
const LIBRARY_PREFIXES: [&str; 7] =
    ["cub::", "thrust::", "cuda::", "cute::", "std::", "cooperative_groups::", "__"];

#[derive(Default)]
pub(crate) struct Declarations {
    /// The stubs' symbols, by their last name.
    stubs: BTreeMap<String, Vec<String>>,
    /// Each kernel's C parameter declarations, by symbol.
    parameters: BTreeMap<String, Vec<String>>,
    typedefs: BTreeMap<String, String>,
    /// Each variable's C type, less any array bounds, by symbol.
    variables: BTreeMap<String, String>,
    long_is_32_bits: bool,
}

impl Declarations {
    pub fn parse(stub_file: &[u8], device_file: &[u8], long_is_32_bits: bool) -> Self {
        let mut declarations = Self { long_is_32_bits, ..Self::default() };
        let stub_text = String::from_utf8_lossy(stub_file);
        let mangled = stub_text
            .split("void __device_stub_")
            .skip(1)
            .filter_map(|rest| rest.split(|c| !is_word_char(c)).next());
        for symbol in sorted(mangled) {
            if let Some(last) =
                demangle(symbol).and_then(|found| Some(found.name.rsplit("::").next()?.to_owned()))
            {
                declarations.stubs.entry(last).or_default().push(symbol.to_owned());
            }
        }

        let mut open: Option<String> = None;
        for (_, line) in bytes::lines(device_file).filter(|(_, line)| line[0] != b'#') {
            let is_wanted =
                line.starts_with(b"typedef ") || bytes::contains(line, "__var_used__", b'v');
            if open.is_none() && !is_wanted {
                continue;
            }
            let text = open.take().unwrap_or_default() + " " + &String::from_utf8_lossy(line);
            match text.find(['{', ';', '=']) {
                Some(end) => declarations.add(text[..end].trim(), text[end..].starts_with('{')),
                None => open = Some(text),
            }
        }
        declarations
    }

    fn add(&mut self, declaration: &str, has_body: bool) {
        let named = |text: &str| {
            let text = text.split('[').next()?.trim_end();
            let name = words(text).next_back().filter(|name| text.ends_with(name))?;
            Some((name.to_owned(), text[..text.len() - name.len()].trim().to_owned()))
        };
        if let Some(aliased) = declaration.strip_prefix("typedef ") {
            self.typedefs.extend(named(aliased));
        } else if !declaration.contains("__global__") {
            self.variables.extend(declaration.rsplit("__var_used__").next().and_then(named));
        } else if has_body
            && let Some((_, rest)) = declaration.split_once(" void ")
            && let Some((symbol, list)) = rest.split_once('(')
        {
            let list = list.strip_suffix(')').unwrap_or(list);
            let parameters =
                split_top_level(list, ",").into_iter().filter(|parameter| *parameter != "void");
            self.parameters
                .insert(symbol.trim().to_owned(), parameters.map(str::to_owned).collect());
        }
    }

    /// Replaces typedef names by what they stand for.
    fn resolve(&self, c_type: &str) -> String {
        let mut resolved = c_type.replace('*', " * ");
        // Bounded, in case a damaged file has a cycle.
        for _ in 0..16 {
            let expand = |word| match self.typedefs.get(word) {
                Some(aliased) if word != "__nv_bool" => aliased.replace('*', " * "),
                _ => str::to_owned(word),
            };
            let next = resolved.split_whitespace().map(expand).collect::<Vec<_>>().join(" ");
            if next == resolved || next.len() > 4096 {
                break;
            }
            resolved = next;
        }
        resolved
    }

    /// The kernel's name and types. An `extern "C"` kernel may share its name with C++ overloads.
    pub(super) fn signature(&self, entry: &Entry, ptx: &Ptx) -> Option<Demangled> {
        demangle(&entry.symbol).or_else(|| {
            let stubs = self.stubs.get(without_static_prefix(&entry.symbol))?;
            demangle(stubs.iter().find(|stub| {
                stubs.len() == 1 || ptx.entries.iter().all(|other| other.symbol != **stub)
            })?)
        })
    }

    pub(super) fn parameters(&self, entry: &Entry, types: &[String]) -> Option<Vec<Parameter>> {
        if types.len() != entry.parameter_sizes.len() {
            return None;
        }
        let declared =
            self.parameters.get(&entry.symbol).filter(|declared| declared.len() == types.len());
        let mut parameters = Vec::new();
        for (index, (cpp_type, size)) in types.iter().zip(&entry.parameter_sizes).enumerate() {
            let (name, c_type) =
                declared.map(|declared| name_and_type(&declared[index])).unwrap_or_default();
            // The demangler leaves `Traits<float>::Element` as it is.
            let is_dependent = cpp_type.contains(">::")
                || cpp_type.contains("decltype")
                || cpp_type.contains("::") && c_type.contains("_Z");
            let concrete =
                if is_dependent && !c_type.is_empty() { &self.resolve(&c_type) } else { cpp_type };
            let kind = classify(concrete, *size, self.long_is_32_bits)?;
            parameters.push(Parameter { name, cpp_type: const_first(cpp_type), kind });
        }
        Some(parameters)
    }

    pub(super) fn variable(&self, global: &Global) -> Option<Variable> {
        let c_type = self.variables.get(&global.symbol)?;
        let name = demangle(&global.symbol)
            .map_or(without_static_prefix(&global.symbol).to_owned(), |found| found.name);
        let is_local = without_static_prefix(&global.symbol).starts_with("_ZZ");
        if is_local
            || is_from_library(&name)
            || words(c_type).any(|word| word == "const") && !c_type.contains('*')
        {
            return None;
        }
        let element = cpp_type::scalar(&self.resolve(c_type), self.long_is_32_bits);
        Some(Variable { symbol: global.symbol.clone(), name, element, bytes: global.bytes })
    }
}

/// Takes `const float *__restrict__ x` apart. Names that the compiler made up are dropped.
fn name_and_type(declaration: &str) -> (String, String) {
    let declarator = declaration.split([')', '[']).next().unwrap_or_default().trim_end();
    let name =
        words(declarator).next_back().filter(|name| declarator.ends_with(name)).unwrap_or_default();
    let c_type = format!(
        "{}{}",
        &declarator[..declarator.len() - name.len()],
        &declaration[declarator.len()..]
    );
    (if name.starts_with("__") { String::new() } else { name.to_owned() }, c_type)
}

pub(super) fn is_from_library(name: &str) -> bool {
    LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
