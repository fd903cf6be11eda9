//! Gives the variables of a module their global memory and their initial values.

use super::addresses;
use super::modifiers::bytes_of;
use crate::memory::Memory;
use crate::modifiers::Modifiers;
use crate::operation::Literal;
use rustc_hash::FxHashMap;
use warpsmith_code::ptx::syntax::{self, Space};
use warpsmith_code::ptx::{Element, Module};
use warpsmith_cpp::mangled::names::variable_title;

pub struct Variable {
    pub symbol: String,
    pub address: u64,
    pub bytes: u64,
    pub is_managed: bool,
    pub is_constant: bool,
}

/// Why a text is not PTX that a driver would take. It shows the line at fault.
#[derive(Debug)]
pub struct InvalidPtx(pub String);

impl From<warpsmith_code::ptx::SyntaxError<'_>> for InvalidPtx {
    fn from(error: warpsmith_code::ptx::SyntaxError) -> Self {
        Self(format!("cannot read {error}"))
    }
}

fn defined<'m, 'a>(module: &'m Module<'a>) -> impl Iterator<Item = &'m syntax::Variable<'a>> {
    let all = module.items.iter().filter_map(|item| item.variable());
    all.filter(|each| matches!(each.space, Space::Global | Space::Constant) && !each.is_external)
}

fn type_of(variable: &syntax::Variable) -> &'static str {
    Modifiers::of(&variable.qualifiers.replace(' ', "")).data_type().unwrap_or("b8")
}

/// Adds each variable to `variables` as it is allocated, so that the caller can free them after an
/// error. Returns the items whose addresses the initializers hold.
///
/// `first` has the variables of an earlier load of the same text, whose managed ones are reused.
pub(super) fn allocate(
    module: &Module,
    first: &[Variable],
    memory: &mut Memory,
    variables: &mut Vec<Variable>,
) -> Result<Vec<usize>, InvalidPtx> {
    let mut addresses = FxHashMap::default();
    for variable in defined(module) {
        // An array that is declared with `[]` is as long as its initializer.
        let bytes = match variable.bytes {
            Some(bytes) => bytes,
            None => {
                module.initializer(variable)?.len() as u64 * u64::from(bytes_of(type_of(variable)))
            }
        };
        let is_managed = variable.qualifiers.contains("managed");
        let title = Some(variable_title(variable.name));
        let address = match (is_managed, first.get(variables.len())) {
            (true, Some(first)) => Some(first.address),
            (true, None) => memory.allocate_on_host(bytes, title),
            (false, _) => memory.allocate(bytes, title),
        };
        let Some(address) = address else {
            return Err(InvalidPtx(format!(
                "there is no room for {}",
                module.error_at(variable.name)
            )));
        };
        addresses.insert(variable.name, address);
        let (symbol, is_constant) = (variable.name.to_owned(), variable.space == Space::Constant);
        variables.push(Variable { symbol, address, bytes, is_managed, is_constant });
    }

    let mut named = Vec::new();
    for (declared, &Variable { address, bytes, is_managed, .. }) in defined(module).zip(&*variables)
    {
        let invalid =
            || InvalidPtx(format!("cannot initialize {}", module.error_at(declared.name)));
        let elements = module.initializer(declared)?;
        let of = type_of(declared);
        let (literal, width) = (Literal::of_type(of), bytes_of(of).min(8) as usize);
        // Inner braces may leave out the end of each row, and the rows' lengths are not kept.
        let has_rows = declared.initializer.matches('{').nth(1).is_some();
        if has_rows && (elements.len() * width) as u64 != bytes {
            return Err(invalid());
        }
        let mut content = Vec::with_capacity(elements.len() * width);
        for element in elements {
            let bits = match element {
                Element::Integer(value) => literal.integer(value),
                Element::Float(text) => literal.float(text).ok_or_else(invalid)?,
                Element::Address { name, offset, mask } => {
                    let item = module.index_of(name.as_bytes()).ok_or_else(invalid)?;
                    named.push(item);
                    let start = addresses.get(name).copied().unwrap_or(addresses::function(item));
                    (start.wrapping_add_signed(offset) & mask).unbounded_shr(mask.trailing_zeros())
                }
            };
            content.extend(&bits.to_le_bytes()[..width]);
        }
        if is_managed && !first.is_empty() {
            continue;
        }
        memory.fill(address, bytes, 0).map_err(|_| invalid())?;
        memory.write(address, &content, None).map_err(|_| invalid())?;
    }
    Ok(named)
}
