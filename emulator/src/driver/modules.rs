//! Modules and libraries, with their variables and the handles of their kernels.

use super::error::{Error, Result};
use super::handles::{ContextId, FunctionId, LibraryId, ModuleId};
use super::image::Image;
use super::objects::{Function, Library, Module, Owner};
use super::report;
use super::state::Driver;
use crate::program::{self, InvalidPtx, Variable};
use std::ffi::CString;
use std::sync::Arc;
use warpsmith_arch::{Code, Target};

impl Driver {
    /// What was wrong with the last PTX that was refused, for the program's own log.
    pub fn take_ptx_error(&mut self) -> String {
        std::mem::take(&mut self.ptx_error)
    }

    pub(super) fn refuse_ptx(&mut self, InvalidPtx(why): InvalidPtx) -> Error {
        report::note(&format!("the PTX is invalid: {why}"));
        self.ptx_error = why;
        Error::InvalidPtx
    }

    /// Reads an image's PTX, and gives its variables their memory.
    fn load_program(&mut self, image: &Image) -> Result<Arc<program::Module>> {
        let loaded = program::Module::load(image.ptx.clone(), &mut self.memory);
        let program = loaded.map_err(|why| self.refuse_ptx(why))?;
        let gpu = self.gpu.limits.capability;
        if !program.target.parse().is_ok_and(|target| Code::Ptx(target).runs_on(gpu)) {
            program.unload(&mut self.memory);
            let why = format!("it is for {}, and the GPU has capability {gpu}", program.target);
            return Err(self.refuse_ptx(InvalidPtx(why)));
        }
        Ok(Arc::new(program))
    }

    fn free_variables(&mut self, program: &program::Module, which: &dyn Fn(&Variable) -> bool) {
        for Variable { address, bytes, .. } in program.variables.iter().filter(|it| which(it)) {
            self.history.erase(&(*address..address + bytes));
            self.memory.free(*address, None);
        }
    }

    pub fn load_module(&mut self, image: Image) -> Result<ModuleId> {
        let context = self.current()?;
        let program = self.load_program(&image)?;
        let (image, functions) = (Arc::new(image), Default::default());
        Ok(self.modules.add(Module { context, image, program, library: None, functions }))
    }

    fn module(&self, module: ModuleId) -> Result<&Module> {
        let module = self.modules.get(module)?;
        self.check_for_fault().map(|()| module)
    }

    pub fn unload_module(&mut self, handle: ModuleId) -> Result<()> {
        let module = self.module(handle)?;
        if module.library.is_some() {
            return Err(Error::NotPermitted);
        }
        self.drain(module.context)?;
        self.remove_module(handle)
    }

    pub(super) fn remove_module(&mut self, module: ModuleId) -> Result<()> {
        let Module { context, program, library, functions, .. } = self.modules.remove(module)?;
        for function in functions.into_values() {
            self.functions.remove(function)?;
        }
        if let Some(library) = library {
            self.libraries.get_mut(library)?.modules.remove(&context);
        }
        // A library's managed variables serve all contexts, and last as long as the library.
        self.free_variables(&program, &|variable| library.is_none() || !variable.is_managed);
        Ok(())
    }

    pub fn load_library(&mut self, image: Image) -> Result<LibraryId> {
        let program = self.load_program(&image)?;
        let (image, modules, kernels) = (Arc::new(image), Default::default(), Default::default());
        Ok(self.libraries.add(Library { image, program, is_spare: true, modules, kernels }))
    }

    pub fn unload_library(&mut self, library: LibraryId) -> Result<()> {
        for (context, module) in self.libraries.get(library)?.modules.clone() {
            self.drain(context)?;
            self.remove_module(module)?;
        }
        let Library { program, is_spare, kernels, .. } = self.libraries.remove(library)?;
        for kernel in kernels.into_values() {
            self.functions.remove(kernel)?;
        }
        self.free_variables(&program, &|variable| is_spare || variable.is_managed);
        Ok(())
    }

    /// A library's module in a context, which is made when it is first needed.
    pub fn module_of_library(&mut self, handle: LibraryId, context: ContextId) -> Result<ModuleId> {
        let context = self.usable(context)?;
        let library = self.libraries.get_mut(handle)?;
        if let Some(module) = library.modules.get(&context) {
            return Ok(*module);
        }
        let image = library.image.clone();
        let program = if std::mem::take(&mut library.is_spare) {
            library.program.clone()
        } else {
            Arc::new(library.program.duplicate(&mut self.memory).map_err(|_| Error::OutOfMemory)?)
        };
        let (library, functions) = (Some(handle), Default::default());
        let module = self.modules.add(Module { context, image, program, library, functions });
        self.libraries.get_mut(handle)?.modules.insert(context, module);
        Ok(module)
    }

    /// The address and the size of a module's variable.
    pub fn variable(&self, module: ModuleId, name: &str, if_managed: bool) -> Result<(u64, u64)> {
        let program = &self.module(module)?.program;
        for variable in &program.variables {
            if variable.symbol == name && (variable.is_managed || !if_managed) {
                return Ok((variable.address, variable.bytes));
            }
        }
        let is_kernel = program.kernels.iter().any(|kernel| kernel == name);
        Err(if is_kernel { Error::InvalidValue } else { Error::NotFound })
    }

    pub(super) fn contents(&self, owner: Owner) -> Result<(&Image, &program::Module)> {
        match owner {
            Owner::Module(module) => self.module(module).map(|it| (&*it.image, &*it.program)),
            Owner::Library(library) => {
                self.libraries.get(library).map(|it| (&*it.image, &*it.program))
            }
        }
    }

    /// The target of the PTX in a module or library.
    pub(super) fn target_of(&self, owner: Owner) -> Result<Target> {
        self.contents(owner)?.1.target.parse().map_err(|_| Error::InvalidPtx)
    }

    /// Looks a kernel up, and decodes it.
    pub fn function(&mut self, owner: Owner, symbol: &str) -> Result<FunctionId> {
        let is_known = self.handles_of(owner)?.contains_key(symbol);
        let (_, program) = self.contents(owner)?;
        if !is_known && program.kernel(symbol).is_none() {
            return Err(Error::NotFound);
        }
        let function = self.handle_for(owner, symbol)?;
        self.code(function).map(|_| function)
    }

    /// The handles of all the kernels, which are not decoded for that.
    pub fn all_functions(&mut self, owner: Owner) -> Result<Vec<FunctionId>> {
        let symbols = self.contents(owner)?.1.kernels.clone();
        symbols.iter().map(|symbol| self.handle_for(owner, symbol)).collect()
    }

    fn handles_of(
        &mut self,
        owner: Owner,
    ) -> Result<&mut rustc_hash::FxHashMap<String, FunctionId>> {
        match owner {
            Owner::Module(module) => Ok(&mut self.modules.get_mut(module)?.functions),
            Owner::Library(library) => Ok(&mut self.libraries.get_mut(library)?.kernels),
        }
    }

    fn handle_for(&mut self, owner: Owner, name: &str) -> Result<FunctionId> {
        if let Some(function) = self.handles_of(owner)?.get(name) {
            return Ok(*function);
        }
        let symbol = CString::new(name).map_err(|_| Error::NotFound)?;
        let function = Function { owner, symbol, code: None, settings: Default::default() };
        let function = self.functions.add(function);
        self.handles_of(owner)?.insert(name.to_owned(), function);
        Ok(function)
    }
}
