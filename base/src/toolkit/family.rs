//! Everything that differs between MSVC and the other host compilers.

use crate::util::error::Result;
use crate::world::environment::Environment;
use crate::world::process::Command;
use crate::world::roots::{Replacement, Roots};
use warpsmith_arch::CudaVersion;
use warpsmith_cpp::probe::Dialect;

/// A family of host compilers that take the same arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// gcc and clang.
    Gnu,
    /// Microsoft's cl.exe.
    Msvc {
        /// Whether Rust links the C runtime statically.
        static_crt: bool,
    },
}

impl Family {
    /// The flags that every nvcc command needs with this host compiler.
    pub fn nvcc_flags(self) -> &'static [&'static str] {
        match self {
            Self::Gnu => &[],
            // CUB, Thrust and libcu++ refuse MSVC's traditional preprocessor. See
            // https://github.com/NVIDIA/cccl/pull/6827.
            // Without `/utf-8`, the paths in MSVC's output would be in the system's code page.
            // The front end must be told too, or it takes each byte of `u"ë"` for a character.
            Self::Msvc { .. } => &[
                "-Xcompiler",
                "/Zc:preprocessor,/utf-8",
                "-Xcudafe",
                "--unicode_source_kind=UTF-8",
            ],
        }
    }

    /// How CUDA's attributes look after this compiler's preprocessor has expanded them.
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Gnu => Dialect {
                device: "__attribute__((device))",
                global: "__attribute__((global))",
                used: "__attribute__((used))",
            },
            // MSVC has no `used` attribute. A probe is compiled as relocatable code instead, which
            // keeps unused functions.
            Self::Msvc { .. } => Dialect {
                device: "__declspec(__device__)",
                global: "__declspec(__global__)",
                used: "",
            },
        }
    }

    /// The nvcc flags that make host code fit to be linked with Rust's code.
    pub fn object_flags(self) -> [&'static str; 2] {
        match self {
            Self::Gnu => ["-Xcompiler", "-fPIC"],
            Self::Msvc { static_crt: false } => ["-Xcompiler", "/MD"],
            Self::Msvc { static_crt: true } => ["-Xcompiler", "/MT"],
        }
    }

    /// The preprocessor's argument for a folder whose headers get no warnings.
    pub fn system_include(self, folder: &str) -> String {
        match self {
            Self::Gnu => format!("-isystem{folder}"),
            Self::Msvc { .. } => format!("-I{folder}"),
        }
    }

    /// The preprocessor arguments that make it print each `#include` as it was spelled, and the
    /// folders that it searches. MSVC has none.
    pub fn tracing_arguments(self) -> &'static [&'static str] {
        match self {
            Self::Gnu => &["-dI", "-Wp,-v"],
            Self::Msvc { .. } => &[],
        }
    }

    /// The preprocessor arguments that shorten the paths in `__FILE__`. Without them, every
    /// `assert` would put the checkout's location into the compiled code.
    pub fn relocating_arguments(self, roots: &Roots) -> Vec<String> {
        let mut arguments = Vec::new();
        if self == Self::Gnu {
            // The compiler applies the last map that matches, so the order is reversed.
            for Replacement { prefix, short } in roots.replacements.iter().rev() {
                arguments.push(format!("-fmacro-prefix-map={prefix}={short}"));
            }
        }
        arguments
    }

    /// The text of a response file that passes these arguments to the host compiler.
    pub fn response_file(self, arguments: &[String]) -> String {
        let quote = match self {
            Self::Gnu => quote_for_gcc,
            Self::Msvc { .. } => quote_for_msvc,
        };
        let mut text = String::new();
        for argument in arguments {
            text += &quote(argument);
            text.push('\n');
        }
        self.marked(&text)
    }

    /// Prepares a text to be written as a file that this compiler reads as UTF-8. MSVC needs a byte
    /// order mark for that:
    /// <https://learn.microsoft.com/en-us/cpp/build/reference/source-charset-set-source-character-set>.
    pub fn marked(self, text: &str) -> String {
        match self {
            Self::Gnu => text.to_owned(),
            Self::Msvc { .. } => format!("\u{feff}{text}"),
        }
    }

    /// Makes an nvcc command pass the response file `name` to the host compiler.
    pub fn pass_response_file(self, nvcc: Command, name: &str, env: &Environment) -> Command {
        match self {
            Self::Gnu => nvcc.args(["-Xcompiler", &format!("@{name}")]),
            // nvcc may put cl's arguments into a response file of its own, and response files do
            // not nest. cl also reads arguments from the variable `CL`.
            Self::Msvc { .. } => {
                let mut options = env.setting("CL").unwrap_or_default().to_owned();
                options.push(format!(" @{name}"));
                nvcc.set("CL", options)
            }
        }
    }

    /// The preprocessor's argument for a header to read before all others.
    pub fn first_include(self, name: &str) -> String {
        match self {
            Self::Gnu => format!("-include{name}"),
            Self::Msvc { .. } => format!("/FI./{name}"),
        }
    }

    /// Whether `long` has 32 bits. Device code follows the host compiler in this.
    pub fn long_is_32_bits(self) -> bool {
        self != Self::Gnu
    }

    /// Whether the commands that `nvcc --dryrun` shows work only in a shell.
    pub fn steps_need_a_shell(self) -> bool {
        self != Self::Gnu
    }

    /// The file name of the static library `name`.
    pub fn static_library_file(self, name: &str) -> String {
        match self {
            Self::Gnu => format!("lib{name}.a"),
            Self::Msvc { .. } => format!("{name}.lib"),
        }
    }

    /// The file that the linker needs for the shared CUDA runtime.
    pub fn shared_runtime_file(self, toolkit: CudaVersion) -> String {
        match self {
            Self::Gnu => format!("libcudart.so.{}", toolkit.major),
            Self::Msvc { .. } => "cudart.lib".into(),
        }
    }

    /// The system libraries that host code and the CUDA runtime need. MSVC's objects name theirs
    /// themselves.
    pub fn system_libraries(self, env: &Environment) -> Result<Vec<&str>> {
        Ok(match self {
            Self::Gnu => vec![env.text("CXXSTDLIB")?.unwrap_or("stdc++"), "dl", "rt", "pthread"],
            Self::Msvc { .. } => Vec::new(),
        })
    }
}

fn quote_for_gcc(argument: &str) -> String {
    format!("\"{}\"", argument.replace('\\', "\\\\").replace('"', "\\\""))
}

/// In MSVC's quoting, backslashes are doubled only where they come right before a quote:
/// <https://learn.microsoft.com/en-us/cpp/c-language/parsing-c-command-line-arguments>.
fn quote_for_msvc(argument: &str) -> String {
    let mut between_quotes = Vec::new();
    for text in argument.split('"') {
        let final_backslashes = &text[text.trim_end_matches('\\').len()..];
        between_quotes.push(format!("{text}{final_backslashes}"));
    }
    format!("\"{}\"", between_quotes.join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn msvc_gets_its_response_file_through_its_variable() {
        let env = Environment::from_pairs([("CL".into(), "/W4".into())]);
        let command = Family::Msvc { static_crt: false }.pass_response_file(
            Command::new("nvcc"),
            "a.rsp",
            &env,
        );
        assert!(command.args.is_empty());
        assert_eq!(command.variables, [("CL".into(), Some("/W4 @a.rsp".into()))]);
    }

    #[test]
    fn response_files_follow_each_compilers_quoting() {
        let cases = [
            (r"-IE:\my tools\proj", r#""-IE:\my tools\proj""#, r#""-IE:\\my tools\\proj""#),
            (r"-IC:\ends\", r#""-IC:\ends\\""#, r#""-IC:\\ends\\""#),
            (r#"-DS="a, b""#, r#""-DS=\"a, b\"""#, r#""-DS=\"a, b\"""#),
            (r#"-DS="\"\n""#, r#""-DS=\"\\\"\n\"""#, r#""-DS=\"\\\"\\n\"""#),
        ];
        for (argument, for_msvc, for_gcc) in cases {
            assert_eq!(
                Family::Msvc { static_crt: false }.response_file(&[argument.into()]),
                format!("\u{feff}{for_msvc}\n")
            );
            assert_eq!(Family::Gnu.response_file(&[argument.into()]), format!("{for_gcc}\n"));
        }
    }
}
