//! Translating the options that nvcc gives cicc for one run into those for its parser alone and for
//! its optimizer alone.
//!
//! NVIDIA documents none of them. So only those in these lists are translated, and the self-test
//! checks the translation for each toolkit, target and set of flags.

use warpsmith_arch::{CudaVersion, Target};
use warpsmith_base::tools::TEXT_FILE;

/// The options that go to the parser as they are. One that ends with `=` or `+` has its value
/// attached.
const FOR_THE_PARSER: [&str; 25] = [
    "--c++",
    "--ms_c++",
    "--gnu_version=",
    "--clang",
    "--clang_version=",
    "--microsoft_version=",
    "--msvc_target_version=",
    "--unicode_source_kind=",
    "--unsigned_chars",
    "--unsigned_wchar_t",
    "--arm_cross_compiler",
    "--allow_managed",
    "--relaxed_constexpr",
    "--extended-lambda",
    "--pending_instantiations=",
    "--display_error_number",
    "--diag_suppress=",
    "--static-host-stub",
    "--host-stub-linkage-explicit",
    "--device-hidden-visibility",
    "--no-version-ident",
    "--gen_div_approx_ftz",
    "--gen_module_id_file",
    "--simt-only",
    "-tused",
];
/// The options that go to the parser together with the next argument, which is their value.
const FOR_THE_PARSER_WITH_A_VALUE: [&str; 12] = [
    "--orig_src_file_name",
    "--orig_src_path_name",
    "--include_file_name",
    "--module_id_file_name",
    "--stub_file_name",
    "--gen_device_file_name",
    "--compiler_bindir",
    "--sdk_dir",
    "--diag_suppress",
    "--diag_warn",
    "--diag_error",
    "--frandom-seed",
];
/// The options that go to the optimizer. Each pair has the option's prefix as nvcc gives it to
/// cicc, and the prefix that the optimizer expects when it runs alone.
const FOR_THE_OPTIMIZER: [(&str, &str); 5] = [
    ("-ftz=", "-ftz="),
    ("-prec_div=", "-prec-div="),
    ("-prec_sqrt=", "-prec-sqrt="),
    ("-fmad=", "-fma="),
    ("-fast-math", "-fast-math"),
];

/// The options of the two steps. Neither list names the input or the output, and the optimizer's
/// does not name the target.
pub(super) struct Options {
    pub of_parser: Vec<String>,
    pub of_optimizer: Vec<String>,
}

impl Options {
    /// Divides the options of a single cicc run between the two steps. The error is the first
    /// option that is in no list, or that lacks its value.
    pub fn translate(
        of_one_run: &[String],
        version: CudaVersion,
        target: Target,
    ) -> Result<Self, String> {
        let mut of_parser = Vec::from(["-lgenfe", "--emit-llvm-bc"].map(String::from));
        let mut of_optimizer = vec!["-libnvvm".to_owned()];
        let mut rest = of_one_run.iter();
        while let Some(option) = rest.next() {
            let mut value = || rest.next().cloned().ok_or_else(|| option.clone());
            match &**option {
                TEXT_FILE => {}
                "-o" => drop(value()?),
                "-m64" => of_parser.push("--m64".into()),
                "-arch" => of_parser.extend(["--nv_arch".into(), value()?]),
                "-maxreg" => of_optimizer.push(format!("-maxreg={}", value()?)),
                "-w" => {
                    of_parser.push(option.clone());
                    of_optimizer.push(option.clone());
                }
                "--promote_warnings" => {
                    of_parser.push(option.clone());
                    of_optimizer.push("-Werror".into());
                }
                _ if is_listed(option, &FOR_THE_PARSER) => of_parser.push(option.clone()),
                _ if is_listed(option, &FOR_THE_PARSER_WITH_A_VALUE) => {
                    of_parser.extend([option.clone(), value()?])
                }
                _ => of_optimizer.push(for_the_optimizer(option).ok_or_else(|| option.clone())?),
            }
        }
        // This option makes `__float128` an error on GPUs that lack it. cicc adds it by itself only
        // when it does both steps in one run.
        if version >= CudaVersion::new(12, 8) && target.capability.number() < 100 {
            of_parser.push("--no-device-float128".into());
        }
        Ok(Self { of_parser, of_optimizer })
    }
}

fn is_listed(option: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| {
        if listed.ends_with(['=', '+']) { option.starts_with(listed) } else { option == *listed }
    })
}

fn for_the_optimizer(option: &str) -> Option<String> {
    for (in_one_run, alone) in FOR_THE_OPTIMIZER {
        if let Some(value) = option.strip_prefix(in_one_run) {
            return Some(format!("{alone}{value}"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_for_msvc_go_to_the_parser() {
        let for_msvc = "--ms_c++17 --microsoft_version=1944 --msvc_target_version=1944 \
            --compiler_bindir C:/VS --sdk_dir C:/Kits --unsigned_wchar_t --unicode_source_kind=UTF-8";
        let given: Vec<String> = for_msvc.split(' ').map(String::from).collect();
        let options =
            Options::translate(&given, CudaVersion::new(12, 0), "80".parse().unwrap()).unwrap();
        assert!(options.of_parser.ends_with(&given));
    }
}
