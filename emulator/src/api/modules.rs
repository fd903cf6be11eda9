//! The entry points of modules, libraries, their variables, and their kernels' attributes.

use super::pointers::{ImageData, In, Out, Text};
use super::structs::{check_cache_config, check_device};
use crate::driver::*;
use std::ffi::c_char;

/// The options of the driver's compiler. Only those of its logs concern the emulator.
#[derive(Clone, Copy)]
struct JitOptions {
    count: u32,
    keys: In<u32>,
    values: Out<usize>,
}

impl JitOptions {
    /// The values of `CUjit_option` for a log's buffer. The next value is for that buffer's size.
    const INFO_LOG: u32 = 3;
    const ERROR_LOG: u32 = 5;

    /// Fills in the logs, and passes on the outcome of the load.
    fn log<T>(self, driver: &mut Driver, outcome: Result<T>) -> Result<T> {
        let keys = self.keys.list(self.count as usize)?;
        let position = |wanted| keys.iter().position(|key| *key == wanted);
        let error = driver.take_ptx_error();
        let error = if outcome.is_err() { error.as_str() } else { "" };
        for (key, text) in [(Self::INFO_LOG, ""), (Self::ERROR_LOG, error)] {
            if let (Some(buffer), Some(size)) = (position(key), position(key + 1)) {
                let size = self.values.element(size)?;
                // The size is an `unsigned` in the place of a pointer.
                let room = size.get()? as u32 as usize;
                let buffer = self.values.element(buffer)?.cast::<Out<u8>>().get()?;
                if buffer.set_text(text, room).is_ok() {
                    size.set(text.len().min(room - 1))?;
                }
            }
        }
        outcome
    }
}

fn from_memory(driver: &Driver, data: ImageData) -> Result<Image> {
    Image::read(&data.bytes()?, driver.gpu.limits.capability)
}

fn from_file(driver: &Driver, path: Text) -> Result<Image> {
    let file = std::fs::read(&*path.get()?).map_err(|_| Error::FileNotFound)?;
    Image::read(&file, driver.gpu.limits.capability)
}

/// Gives a variable's address and size, of which the caller may leave one out.
fn give_variable((address, bytes): (Out<u64>, Out<u64>), variable: (u64, u64)) -> Result<()> {
    let gave_address = address.set(variable.0);
    bytes.set(variable.1).or(gave_address)
}

fn list(driver: &mut Driver, out: Out<FunctionId>, room: u32, owner: Owner) -> Result<()> {
    let mut functions = driver.all_functions(owner)?;
    functions.truncate(room as usize);
    out.set_all(&functions)
}

entry_points! {
    fn cuModuleLoad(driver, module: Out<ModuleId>, path: Text) {
        driver.current()?;
        module.checked()?.set(driver.load_module(from_file(driver, path)?)?)
    }

    fn cuModuleLoadData | cuModuleLoadFatBinary(driver, module: Out<ModuleId>, data: ImageData) {
        driver.current()?;
        module.checked()?.set(driver.load_module(from_memory(driver, data)?)?)
    }

    fn cuModuleLoadDataEx(
        driver, module: Out<ModuleId>, data: ImageData,
        count: u32, keys: In<u32>, values: Out<usize>,
    ) {
        driver.current()?;
        module.checked()?;
        let loaded = from_memory(driver, data).and_then(|image| driver.load_module(image));
        module.set(JitOptions { count, keys, values }.log(driver, loaded)?)
    }

    fn cuModuleUnload(driver, module: ModuleId) {
        driver.unload_module(module)
    }

    fn cuModuleGetLoadingMode(_, mode: Out<u32>) {
        const LAZY: u32 = 2;
        mode.set(LAZY)
    }

    fn cuModuleGetFunction(driver, function: Out<FunctionId>, module: ModuleId, name: Text) {
        function.set(driver.function(Owner::Module(module), &name.get()?)?)
    }

    fn cuModuleGetFunctionCount(driver, count: Out<u32>, module: ModuleId) {
        count.set(driver.all_functions(Owner::Module(module))?.len() as u32)
    }

    fn cuModuleEnumerateFunctions(driver, out: Out<FunctionId>, room: u32, module: ModuleId) {
        list(driver, out, room, Owner::Module(module))
    }

    fn cuModuleGetGlobal_v2(
        driver, address: Out<u64>, bytes: Out<u64>, module: ModuleId, name: Text,
    ) {
        give_variable((address, bytes), driver.variable(module, &name.get()?, false)?)
    }

    // A library's own options follow these parameters. They only save a real driver a copy.
    fn cuLibraryLoadData(
        driver, library: Out<LibraryId>, data: ImageData,
        keys: In<u32>, values: Out<usize>, count: u32,
    ) {
        library.checked()?;
        let loaded = from_memory(driver, data).and_then(|image| driver.load_library(image));
        library.set(JitOptions { count, keys, values }.log(driver, loaded)?)
    }

    fn cuLibraryLoadFromFile(
        driver, library: Out<LibraryId>, path: Text, keys: In<u32>, values: Out<usize>, count: u32,
    ) {
        library.checked()?;
        let loaded = from_file(driver, path).and_then(|image| driver.load_library(image));
        library.set(JitOptions { count, keys, values }.log(driver, loaded)?)
    }

    fn cuLibraryUnload(driver, library: LibraryId) {
        driver.unload_library(library)
    }

    fn cuLibraryGetKernel(driver, kernel: Out<FunctionId>, library: LibraryId, name: Text) {
        kernel.set(driver.function(Owner::Library(library), &name.get()?)?)
    }

    fn cuLibraryGetKernelCount(driver, count: Out<u32>, library: LibraryId) {
        count.set(driver.all_functions(Owner::Library(library))?.len() as u32)
    }

    fn cuLibraryEnumerateKernels(driver, out: Out<FunctionId>, room: u32, library: LibraryId) {
        list(driver, out, room, Owner::Library(library))
    }

    fn cuLibraryGetModule(driver, module: Out<ModuleId>, library: LibraryId) {
        module.set(driver.module_of_library(library, ContextId::NULL)?)
    }

    fn cuLibraryGetGlobal(
        driver, address: Out<u64>, bytes: Out<u64>, library: LibraryId, name: Text,
    ) {
        let module = driver.module_of_library(library, ContextId::NULL)?;
        give_variable((address, bytes), driver.variable(module, &name.get()?, false)?)
    }

    fn cuLibraryGetManaged(
        driver, address: Out<u64>, bytes: Out<u64>, library: LibraryId, name: Text,
    ) {
        let module = driver.module_of_library(library, ContextId::NULL)?;
        give_variable((address, bytes), driver.variable(module, &name.get()?, true)?)
    }

    fn cuKernelGetFunction(driver, function: Out<FunctionId>, kernel: FunctionId) {
        driver.library_of(kernel)?;
        function.set(driver.function_in(kernel, ContextId::NULL)?)
    }

    fn cuKernelGetLibrary(driver, library: Out<LibraryId>, kernel: FunctionId) {
        library.set(driver.library_of(kernel)?)
    }

    fn cuFuncGetModule(driver, module: Out<ModuleId>, function: FunctionId) {
        module.set(driver.module_of(function)?)
    }

    fn cuKernelGetAttribute(
        driver, value: Out<i32>, attribute: u32, kernel: FunctionId, device: i32,
    ) {
        driver.library_of(kernel).and(check_device(device))?;
        value.set(driver.function_attribute(kernel, attribute)?)
    }

    fn cuFuncGetAttribute(driver, value: Out<i32>, attribute: u32, function: FunctionId) {
        driver.module_of(function)?;
        value.set(driver.function_attribute(function, attribute)?)
    }

    fn cuKernelSetAttribute(driver, attribute: u32, value: i32, kernel: FunctionId, device: i32) {
        driver.library_of(kernel).and(check_device(device))?;
        driver.set_function_attribute(kernel, attribute, value)
    }

    fn cuFuncSetAttribute(driver, function: FunctionId, attribute: u32, value: i32) {
        driver.module_of(function)?;
        driver.set_function_attribute(function, attribute, value)
    }

    // The split between the L1 cache and shared memory changes only a real GPU's speed.
    fn cuKernelSetCacheConfig(driver, kernel: FunctionId, config: u32, device: i32) {
        driver.library_of(kernel).and(check_device(device)).and(check_cache_config(config))
    }

    fn cuFuncSetCacheConfig(driver, function: FunctionId, config: u32) {
        driver.module_of(function).and(check_cache_config(config))
    }

    fn cuKernelGetName | cuFuncGetName(driver, name: Out<*const c_char>, function: FunctionId) {
        name.set(driver.symbol_of(function)?.as_ptr())
    }

    fn cuKernelGetParamCount | cuFuncGetParamCount(driver, function: FunctionId, out: Out<usize>) {
        out.set(driver.parameters(function)?.len())
    }

    fn cuKernelGetParamInfo | cuFuncGetParamInfo(
        driver, function: FunctionId, index: usize, offset: Out<usize>, bytes: Out<usize>,
    ) {
        let range = driver.parameters(function)?.get(index).cloned().ok_or(Error::InvalidValue)?;
        bytes.offer(range.len());
        offset.set(range.start)
    }

    fn cuFuncIsLoaded(driver, state: Out<u32>, function: FunctionId) {
        state.set(driver.is_loaded(function)?.into())
    }

    fn cuFuncLoad(driver, function: FunctionId) {
        driver.parameters(function).map(drop)
    }
}
