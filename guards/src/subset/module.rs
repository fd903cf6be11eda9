//! A PTX module whose kernels are to be guarded.

use super::function::{Function, Space, Variable};
use super::lowering;
use crate::refusal::{Refusal, Result};
use std::collections::HashMap;
use warpsmith_code::ptx::print::RESERVED_PREFIX;
use warpsmith_code::ptx::syntax::Linkage;
use warpsmith_code::ptx::{self, Item};

pub struct Module<'a> {
    ptx: ptx::Module<'a>,
    /// The number in the module's `.target`, such as 90 for `sm_90a`.
    pub(crate) capability: u32,
    /// The first number of the module's `.version`.
    pub(crate) major_version: u32,
    /// The shared variables that are declared in functions other than kernels, by their names. All
    /// guarded copies of a function must use one such variable, so they treat it as the file's.
    pub(crate) lifted: HashMap<&'a str, Variable<'a>>,
}

impl<'a> Module<'a> {
    /// Reads all but the bodies of the functions.
    pub fn parse(text: &'a str) -> Result<Self> {
        let ptx = ptx::Module::parse(text.as_bytes());
        if let Some(error) = ptx.error {
            return Err(error.into());
        }
        for variable in ptx.items.iter().filter_map(Item::variable) {
            // A twin's own registers and variables have these prefixes, and could hide a variable
            // of the file that has one too.
            if variable.name.starts_with('%') || variable.name.starts_with(RESERVED_PREFIX) {
                return Err(ptx.error_at(variable.name).into());
            }
        }
        if ptx.address_bits != 64 {
            return Err(Refusal::new("its PTX does not have addresses of 64 bits"));
        }
        // A missing target counts as the oldest, whose checks are the strictest.
        let capability =
            ptx.target.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0);
        let major_version =
            ptx.version.split('.').next().and_then(|it| it.parse().ok()).unwrap_or(0);
        Ok(Self { lifted: lifted_variables(&ptx), ptx, capability, major_version })
    }

    /// The kernel or function of this name, if guards accept all of its code.
    pub fn function(&self, name: &str) -> Result<Function<'a>> {
        if let Some(item) = self.ptx.item(name)
            && let Some(head) = item.head()
            && item.has_code()
        {
            return lowering::lower(&self.ptx, item, head);
        }
        Err(Refusal::new(format!("it calls `{name}`, whose code is not in its file")))
    }

    /// The names of the kernels and functions that have a body.
    pub fn defined(&self) -> impl Iterator<Item = &'a str> {
        self.ptx.items.iter().filter(|item| item.has_code()).map(|item| item.name)
    }

    /// The variable that a `Symbol::OfFile` names. The reader makes such symbols only for
    /// variables.
    pub(crate) fn variable(&self, name: &str) -> &Variable<'a> {
        let declared = self.ptx.item(name).and_then(Item::variable);
        declared.or_else(|| self.lifted.get(name)).expect("a symbol names a variable")
    }

    /// The path of the source file that has this number in `.loc` directives.
    pub(crate) fn source_file(&self, number: u32) -> Option<&'a str> {
        self.ptx.files.get(&number).copied()
    }

    /// The results and then the parameters of a function that the file leaves to the driver. `None`
    /// if the file binds the name to code of its own, or has a directive that could change how the
    /// function is called.
    pub(crate) fn external_prototype(&self, function: &str) -> Option<Vec<&Variable<'a>>> {
        let item = self.ptx.item(function)?;
        let head = item.head()?;
        let is_plain = item.linkage == Linkage::Extern
            && !self.ptx.aliases.contains(&function)
            && head.directives.iter().all(|directive| directive.name == ".noreturn");
        is_plain.then(|| head.results.iter().chain(&head.parameters).collect())
    }

    pub(crate) fn has_code_of(&self, function: &str) -> bool {
        self.ptx.item(function).is_some_and(Item::has_code)
    }
}

/// Returns the value of [`Module::lifted`]. A variable is left out unless it has a mangled name
/// that nothing else in the file has.
fn lifted_variables<'a>(ptx: &ptx::Module<'a>) -> HashMap<&'a str, Variable<'a>> {
    let (mut lifted, mut ambiguous) = (HashMap::new(), Vec::new());
    for item in &ptx.items {
        let may_declare = |text: &str| text.contains(".shared ") || text.contains(".shared\t");
        if !item.has_code() || item.is_kernel() || !str::from_utf8(item.text).is_ok_and(may_declare)
        {
            continue;
        }
        let Ok(body) = ptx.body(item) else { continue };
        for variable in body.variables {
            let name = variable.name;
            if variable.space == Space::Shared
                && name.starts_with("_Z")
                && (ptx.item(name).is_some() || lifted.insert(name, variable).is_some())
            {
                ambiguous.push(name);
            }
        }
    }
    for name in ambiguous {
        lifted.remove(name);
    }
    lifted
}
