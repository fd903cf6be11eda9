//! Functions and kernels, and their attributes.

use super::error::{Error, Result};
use super::handles::{ContextId, FunctionId, LibraryId, ModuleId};
use super::objects::{Code, Owner};
use super::state::Driver;
use std::ffi::CStr;
use std::ops::Range;
use warpsmith_arch::Limits;

/// The values of `CUfunction_attribute` that a program may set.
const MOST_DYNAMIC_SHARED: u32 = 8;
const SHARED_CARVEOUT: u32 = 9;
const CLUSTER_WIDTH: u32 = 11;
const CLUSTER_DEPTH: u32 = 13;
const LARGE_CLUSTERS: u32 = 14;
const CLUSTER_POLICY: u32 = 15;
/// The most blocks in a cluster on an H100, once a kernel has opted in to more than is portable.
const LARGEST_CLUSTER: u32 = 16;

/// A kernel's code and the GPU's limits, both as the kernel's attributes have changed them.
pub(super) struct Configured {
    pub code: Code,
    pub gpu: Limits,
    pub most_dynamic_shared: u32,
}

impl Driver {
    /// The module of a `CUfunction`. A `CUkernel` is refused.
    pub fn module_of(&self, function: FunctionId) -> Result<ModuleId> {
        match self.functions.get(function)?.owner {
            Owner::Module(module) => self.check_for_fault().map(|()| module),
            Owner::Library(_) => Err(Error::InvalidHandle),
        }
    }

    /// The library of a `CUkernel`. A `CUfunction` is refused.
    pub fn library_of(&self, kernel: FunctionId) -> Result<LibraryId> {
        match self.functions.get(kernel)?.owner {
            Owner::Library(library) => Ok(library),
            Owner::Module(_) => Err(Error::InvalidHandle),
        }
    }

    pub fn symbol_of(&self, function: FunctionId) -> Result<&CStr> {
        Ok(&self.functions.get(function)?.symbol)
    }

    /// The `CUfunction` that a handle of either kind stands for in a context.
    pub fn function_in(&mut self, handle: FunctionId, context: ContextId) -> Result<FunctionId> {
        let context = self.usable(context)?;
        match self.functions.get(handle)?.owner {
            Owner::Module(module) if self.modules.get(module)?.context == context => Ok(handle),
            Owner::Module(_) => Err(Error::InvalidHandle),
            Owner::Library(library) => {
                let module = self.module_of_library(library, context)?;
                let symbol = self.symbol_of(handle)?.to_string_lossy().into_owned();
                self.function(Owner::Module(module), &symbol)
            }
        }
    }

    pub fn is_loaded(&self, function: FunctionId) -> Result<bool> {
        Ok(self.functions.get(function)?.code.is_some())
    }

    /// A kernel's code, which is decoded when it is first needed.
    pub(super) fn code(&mut self, handle: FunctionId) -> Result<Code> {
        let function = self.functions.get(handle)?;
        if let Some(code) = &function.code {
            return Ok(code.clone());
        }
        let symbol = function.symbol.to_string_lossy();
        let (image, program) = self.contents(function.owner)?;
        let kernel = match program.kernel(&symbol).ok_or(Error::NotFound)? {
            Ok(kernel) => kernel,
            Err(why) => return Err(self.refuse_ptx(why)),
        };
        let limits = image.complete(&symbol, kernel.limits, kernel.most_registers);
        let code = Code { kernel, limits };
        self.functions.get_mut(handle)?.code = Some(code.clone());
        Ok(code)
    }

    /// Where each parameter lies among a kernel's arguments.
    pub fn parameters(&mut self, function: FunctionId) -> Result<Vec<Range<usize>>> {
        Ok(self.code(function)?.kernel.parameters.clone())
    }

    /// The value that the program gave to an attribute of a function, or else of its `CUkernel`.
    fn setting(&self, handle: FunctionId, attribute: u32) -> Option<i32> {
        let function = self.functions.get(handle).ok()?;
        if let Some(value) = function.settings.get(&attribute) {
            return Some(*value);
        }
        let Owner::Module(module) = function.owner else { return None };
        let library = self.libraries.get(self.modules.get(module).ok()?.library?).ok()?;
        self.setting(*library.kernels.get(function.symbol.to_str().ok()?)?, attribute)
    }

    pub(super) fn configured(&mut self, function: FunctionId) -> Result<Configured> {
        let (mut code, mut gpu) = (self.code(function)?, *self.gpu.limits);
        let setting = |attribute| self.setting(function, attribute).map(i32::unsigned_abs);
        if setting(LARGE_CLUSTERS) == Some(1) && gpu.blocks_per_cluster > 0 {
            gpu.blocks_per_cluster = LARGEST_CLUSTER;
        }
        let cluster = [0, 1, 2].map(|axis| setting(CLUSTER_WIDTH + axis).unwrap_or(0));
        if cluster != [0; 3] {
            code.limits.required_cluster = Some(cluster);
        }
        let by_default = gpu.shared_per_block.saturating_sub(code.limits.static_shared);
        let most_dynamic_shared = setting(MOST_DYNAMIC_SHARED).unwrap_or(by_default);
        Ok(Configured { code, gpu, most_dynamic_shared })
    }

    /// The value of a `CUfunction_attribute`.
    pub fn function_attribute(&mut self, function: FunctionId, attribute: u32) -> Result<i32> {
        let Configured { code, gpu, most_dynamic_shared } = self.configured(function)?;
        let (mut limits, owner) = (code.limits, self.functions.get(function)?.owner);
        let value = match attribute {
            0 => {
                // The driver leaves a required shape out of this figure.
                limits.required_block = None;
                limits.largest_block(&gpu)
            }
            1 => limits.static_shared,
            2 => {
                let variables = self.contents(owner)?.1.variables.iter();
                variables.filter(|it| it.is_constant).map(|it| it.bytes as u32).sum()
            }
            3 => limits.stack,
            4 => limits.registers,
            5 => self.target_of(owner)?.capability.number(),
            6 => gpu.capability.number(),
            7 | 16 | 17 => 0,
            MOST_DYNAMIC_SHARED => most_dynamic_shared,
            SHARED_CARVEOUT => return Ok(self.setting(function, attribute).unwrap_or(-1)),
            10 => limits.needs_cluster.into(),
            CLUSTER_WIDTH..=CLUSTER_DEPTH => {
                limits.required_cluster.unwrap_or_default()[(attribute - CLUSTER_WIDTH) as usize]
            }
            LARGE_CLUSTERS | CLUSTER_POLICY => {
                return Ok(self.setting(function, attribute).unwrap_or(0));
            }
            _ => return Err(Error::InvalidValue),
        };
        Ok(value.cast_signed())
    }

    pub fn set_function_attribute(
        &mut self,
        function: FunctionId,
        attribute: u32,
        value: i32,
    ) -> Result<()> {
        let limits = self.code(function)?.limits;
        let is_valid = match attribute {
            MOST_DYNAMIC_SHARED => limits.check_shared(self.gpu.limits, value.into()).is_ok(),
            SHARED_CARVEOUT => (-1..=100).contains(&value),
            CLUSTER_WIDTH..=CLUSTER_DEPTH => value >= 0 && limits.required_cluster.is_none(),
            LARGE_CLUSTERS => matches!(value, 0 | 1),
            CLUSTER_POLICY => matches!(value, 0..=2),
            _ => false,
        };
        if !is_valid {
            return Err(Error::InvalidValue);
        }
        self.functions.get_mut(function)?.settings.insert(attribute, value);
        Ok(())
    }
}
