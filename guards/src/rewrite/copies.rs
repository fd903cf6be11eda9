//! Writes the guarded copies of the functions that are not inlined, and links each call to one.
//!
//! A copy is analysed and written as a kernel is. Its *signature* says which words of its
//! parameters are pointers that the caller has traced, and into which state space. Those are its
//! first regions. A copy depends on nothing else of its callers, so all kernels of a file share it.

use super::body;
use super::region_list::{added_parameters, space_of};
use super::writer::{Link, Names, Needs, Role, Writer};
use crate::analysis::inline::{Call, KEPT_CALL};
use crate::analysis::{Analysis, Candidates, regions_in};
use crate::call_graph::{CallGraph, TracedPointer};
use crate::refusal::Result;
use crate::subset::function::{Base, Operand, Register, Space, Symbol};
use crate::subset::module::Module;
use std::collections::HashMap;
use warpsmith_arch::guards::TwinSymbol;

/// Once a function has this many copies, any other call of it goes to one that traces nothing.
const MOST_COPIES: usize = 4;
/// A call traces no pointer if it has more than this, since the bounds of each take registers.
const MOST_TRACED: usize = 16;

struct Copy {
    signature: Vec<TracedPointer>,
    needs: Needs,
    /// The names in its alarms, and in those of its callees.
    names: Names,
}

#[derive(Default)]
pub struct Copies<'a> {
    of_function: HashMap<&'a str, Vec<Copy>>,
    /// The PTX of all copies, each after those that it calls.
    pub text: String,
}

/// What the kept calls of one function go to.
#[derive(Default)]
pub struct Links {
    /// The link of each reachable call, by the index of its statement.
    pub of_call: HashMap<usize, Link>,
    pub names: Names,
}

impl<'a> Copies<'a> {
    /// Finds a copy for each kept call of a function, and writes those that are missing.
    pub fn link(
        &mut self,
        module: &Module<'a>,
        graph: &CallGraph<'_, 'a>,
        caller: &Analysis<'a>,
    ) -> Result<Links> {
        let mut links = Links::default();
        // The words of 64 bits that each variable has been given, with their offsets. A kept call
        // has variables of its own, which are stored just before it.
        let mut stored: HashMap<usize, Vec<(u32, Register)>> = HashMap::new();
        for &block in &caller.cfg.reverse_postorder {
            for at in caller.cfg.blocks[block].clone() {
                let Some(instruction) = caller.function.instruction(at) else { continue };
                if let [
                    Operand::Address(Base::Symbol(Symbol::Own(to)), offset),
                    Operand::Register(value),
                ] = instruction.operands[..]
                    && instruction.opcode == "st.param.b64"
                {
                    stored.entry(to).or_default().push((offset as u32, value));
                }
                if instruction.opcode != KEPT_CALL {
                    continue;
                }
                let Call { callee, parameters } = Call::of(instruction)?;
                let arguments = &parameters[parameters.len() - graph.parameters_of(callee)..];
                let mut words = Vec::new();
                for argument in arguments {
                    words.push(stored.remove(argument).unwrap_or_default());
                }
                let (mut signature, mut traced) = trace(caller, &words).unwrap_or_default();
                let copies = self.of_function.entry(callee).or_default();
                if copies.len() >= MOST_COPIES && !copies.iter().any(|it| it.signature == signature)
                {
                    (signature, traced) = Default::default();
                }
                let index = self.copy_for(module, graph, callee, signature)?;
                let Copy { needs, names, .. } = &self.of_function[callee][index];
                links.names.add(names);
                links
                    .of_call
                    .insert(at, Link { symbol: symbol(callee, index), needs: *needs, traced });
            }
        }
        Ok(links)
    }

    /// Returns the index of a function's copy with this signature.
    fn copy_for(
        &mut self,
        module: &Module<'a>,
        graph: &CallGraph<'_, 'a>,
        name: &'a str,
        signature: Vec<TracedPointer>,
    ) -> Result<usize> {
        let known = self.of_function.entry(name).or_default();
        if let Some(index) = known.iter().position(|copy| copy.signature == signature) {
            return Ok(index);
        }
        let index = known.len();
        let unit = graph.analyse_copy(name, &signature)?;
        let Links { of_call, names } = self.link(module, graph, &unit.analysis)?;
        let arguments = signature.len();
        let mut writer = Writer::new(module, &unit, Role::Copy { arguments }, of_call, names);
        let body = body::write(&mut writer);

        let function = &unit.analysis.function;
        let mut parameters = function.declarations(0..function.parameters);
        if writer.needs.has_checks {
            parameters
                .extend(added_parameters(arguments).map(|name| format!(".param .b32 {name}")));
        }
        self.text += "\n.func ";
        for result in
            function.declarations(function.parameters..function.parameters + function.results)
        {
            self.text += &format!("({result}) ");
        }
        self.text +=
            &format!("{}(\n\t{}\n)\n{body}", symbol(name, index), parameters.join(",\n\t"));
        let copy = Copy { signature, needs: writer.needs, names: writer.names };
        self.of_function.entry(name).or_default().push(copy);
        Ok(index)
    }
}

fn symbol(function: &str, index: usize) -> String {
    format!("{}$copy{index}", TwinSymbol(function))
}

/// The signature of a call, and the candidates of each pointer in it. `arguments` has the words of
/// 64 bits in each argument, with their offsets.
///
/// `None` if a word comes from pointers and yet leads into no one region, as the distance between
/// two buffers does. Added to a traced pointer, that could lead into another region.
fn trace(
    caller: &Analysis,
    arguments: &[Vec<(u32, Register)>],
) -> Option<(Vec<TracedPointer>, Vec<Candidates>)> {
    let (mut signature, mut traced) = (Vec::new(), Vec::new());
    for (parameter, words) in arguments.iter().enumerate() {
        for &(offset, value) in words.iter().filter(|word| caller.provenance.is_a_pointer(word.1)) {
            let candidates = caller.candidates(value, Space::Generic);
            let regions = match candidates {
                Candidates::One(region) => 1 << region,
                Candidates::Tagged(regions, _) => regions,
                Candidates::AnyOf(_) | Candidates::Untraced => return None,
            };
            let mut spaces = regions_in(regions).map(|index| space_of(&caller.regions.all[index]));
            let space = spaces.next()?;
            if spaces.all(|other| other == space) {
                signature.push(TracedPointer { parameter, offset, space });
                traced.push(candidates);
            }
        }
    }
    (signature.len() <= MOST_TRACED).then_some((signature, traced))
}
