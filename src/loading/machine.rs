//! This module finds kernels and variables in an image, and explains why that fails on the machine
//! at hand.

use crate::driver;
use crate::driver::faults;
use crate::error::{Error, ErrorKind, Result, comma_separated, describe};
use crate::kernel::table::File;
use cudarc::driver::{CudaContext, DriverError, sys};
use warpsmith_arch::{Code, ComputeCapability, CudaVersion};

/// The GPU and driver on which something is being loaded.
pub(crate) struct Machine {
    pub name: String,
    pub capability: ComputeCapability,
    pub driver: CudaVersion,
}

impl Machine {
    pub fn of(context: &CudaContext) -> Result<Self> {
        Ok(Self {
            name: context.name()?,
            capability: driver::capability(context)?,
            driver: driver::version()?,
        })
    }

    /// Loads a file's image, and calls `find` to get `symbol` from it. An image that does not suit
    /// the machine can fail at either step. `what` names the kernel or variable in an error.
    pub fn load_and_find<T>(
        &self,
        file: &File,
        what: &str,
        symbol: &str,
        find: impl FnOnce(sys::CUlibrary) -> Result<T, DriverError>,
    ) -> Result<T> {
        let image = file.image();
        if image.is_missing() {
            let why = "the crate was built from its snapshot, with no compiled code; build it where a \
                CUDA toolkit is installed, with WARPSMITH_CHECK_ONLY and DOCS_RS unset";
            return Err(self.cannot_load(file, what, ErrorKind::NoImage, why));
        }
        image.load(symbol).and_then(find).map_err(|cause| {
            if faults::is_fault(cause) {
                return Error::of_driver(format_args!("{what} was not loaded"), cause);
            }
            let (kind, why) = match self.incompatibility(file) {
                Some(why) => (ErrorKind::NoImage, why),
                None => (ErrorKind::Driver, describe(cause)),
            };
            self.cannot_load(file, what, kind, &why).caused_by(cause)
        })
    }

    pub fn cannot_load(&self, file: &File, what: &str, kind: ErrorKind, why: &str) -> Error {
        let Self { name, capability, driver } = self;
        let File { source, toolkit, .. } = file;
        let codes = comma_separated(file.codes);
        let message = format!(
            "cannot load {what} on {name} (capability {capability}, driver for CUDA {driver}): \
             {why}. {source} was built by CUDA {toolkit} for {codes}"
        );
        Error::new(kind, message)
    }

    /// Returns why this machine cannot run the file, and the remedy, if the GPU or the driver's
    /// version explains it.
    fn incompatibility(&self, file: &File) -> Option<String> {
        let number = self.capability.number();
        let driver_for = |version: CudaVersion| match version.driver_branch() {
            Some(branch) => format!("a driver for CUDA {version} ({branch} or later)"),
            None => format!("a driver for CUDA {version}"),
        };
        match Code::best_for(file.codes, self.capability).map(|index| file.codes[index]) {
            None => Some(format!(
                "none of its code runs on this GPU; rebuild with {number} in WARPSMITH_ARCHS, unless \
                 the file's `min_arch` or `only_archs` rules this GPU out"
            )),
            Some(_) if self.driver < file.driver => Some(format!(
                "it needs {}; update the driver, or rebuild with CUDA {} by setting CUDA_HOME",
                driver_for(file.driver),
                self.driver
            )),
            Some(code) if code.is_ptx() && self.driver < file.toolkit => Some(format!(
                "this GPU would run {code}, and that PTX needs {}; update the driver, or rebuild a \
                 fat binary with {number} in WARPSMITH_ARCHS",
                driver_for(file.toolkit)
            )),
            Some(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loading::image::Image;
    use crate::loading::loaded::Slot;
    use warpsmith_arch::{Suffix, Target};

    const AMPERE: Target = Target::new(80, Suffix::Plain);
    static NO_CODE: Image = Image::missing();
    static FILE: File = File {
        source: "kernels/blas.cu",
        codes: &[Code::Machine(AMPERE), Code::Ptx(AMPERE)],
        gpus: &[],
        limits: &[],
        text: "",
        params: &[],
        references: &[],
        exact: &[],
        exact_of: &[],
        rows: &[],
        reasons: 0,
        places: &[],
        guards_variables: false,
        toolkit: CudaVersion::new(12, 9),
        driver: CudaVersion::new(12, 4),
        state: || (&NO_CODE, &[] as &[Slot]),
    };

    fn machine(capability: u32, driver_minor: u32) -> Machine {
        let capability = ComputeCapability::from_number(capability);
        Machine { name: "Some GPU".into(), capability, driver: CudaVersion::new(12, driver_minor) }
    }

    #[test]
    fn each_incompatibility_has_its_own_remedy() {
        let incompatibility = |capability, driver_minor| {
            machine(capability, driver_minor).incompatibility(&FILE).unwrap_or_default()
        };
        assert!(incompatibility(75, 9).contains("rebuild with 75 in WARPSMITH_ARCHS"));
        assert!(
            incompatibility(80, 2).starts_with("it needs a driver for CUDA 12.4 (550 or later)")
        );
        assert!(incompatibility(90, 4).starts_with("this GPU would run compute_80, and that PTX needs a driver for CUDA 12.9 (575 or later)"));
        assert_eq!([incompatibility(86, 4), incompatibility(90, 9)], ["", ""]);
    }

    #[test]
    fn a_build_from_a_snapshot_fails_before_the_driver_is_called() {
        let error = machine(80, 9).load_and_find(&FILE, "saxpy", "saxpy", |_| Ok(())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoImage);
        let text = error.to_string();
        assert!(text.starts_with("cannot load saxpy on Some GPU (capability 8.0, driver for CUDA 12.9): the crate was built from its snapshot"));
        assert!(text.ends_with("kernels/blas.cu was built by CUDA 12.9 for sm_80, compute_80"));
    }
}
