//! The `///` comments of CUDA sources become the documentation of the generated items.

use crate::support::{Project, assert_mentions};
use warpsmith_build::Build;
use warpsmith_build::internal::metadata::Stage;

const SOURCE: &str = r#"/// Of the first.
struct First { int a; };
namespace a::b {
/// Of a template.
template <class T = int> struct alignas(8) Box {
    /// Of two fields.
    T low, high;
    int plain; ///< Of the line before.
    int other;
};
}
namespace c { struct Box { int low; }; }
/// Of a typedef.
typedef struct {
    /// Of an array.
    char bytes[4];
} Block;
//////////////////////
enum Mode {
    /// Of an enumerator.
    FAST = 1
};
/// Of a variable.
__device__ int counter = 1;
/// Set apart.

__global__ void bare(First, c::Box, Block, Mode) { /// Inside.
    int counter = 0; }
/// Of a kernel,
/// in two lines.
extern "C" __global__ void __launch_bounds__(64) k(a::b::Box<float>) {}
#define MAKE(name) extern "C" __global__ void name() {}
/// Of a macro's kernel.
MAKE(made)
"#;

#[test]
fn each_comment_reaches_the_item_that_follows_it_however_the_file_is_saved() {
    let expected = [
        ("Block", "Of a typedef."),
        ("Block::bytes", "Of an array."),
        ("First", "Of the first."),
        ("Mode::FAST", "Of an enumerator."),
        ("a::b::Box", "Of a template."),
        ("a::b::Box::high", "Of two fields."),
        ("a::b::Box::low", "Of two fields."),
        ("counter", "Of a variable."),
        ("k", "Of a kernel,\nin two lines."),
        ("made", "Of a macro's kernel."),
    ];
    let from_windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    for source in [SOURCE.to_owned(), from_windows, SOURCE.replace('\n', "\r")] {
        let project = Project::new();
        let outcome = project.write("kernels/k.cu", source).build(Build::new().dir("kernels"));
        let docs = outcome.metadata().modules[0].docs.iter().map(|(name, text)| (&**name, &**text));
        assert_eq!(docs.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn an_edit_to_a_comment_shows_without_compiling() {
    let project = Project::new();
    for word in ["Old", "New"] {
        let source = format!(
            "/// {word} \"text\".\n///\n///     code();\n/// ~~~c\n/// more();\n__global__ void k() {{}}"
        );
        let outcome = project.write("kernels/k.cu", source).build(Build::new().dir("kernels"));
        let expected = format!(
            r#"{word} \"text\".\n\ncode();\n```text\nmore();\n```\n\n`__global__ void k()`"#
        );
        assert_mentions(&outcome.bindings(), &[&expected]);
        assert_eq!(outcome.ran(Stage::FrontEnd).is_empty(), word == "New");
    }
}
