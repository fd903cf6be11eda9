//! Reads the test cases from the files in `kernels`. Comments above a kernel describe its case:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `//@ launch 4 64 cluster 2 shared 256 cooperative` | The grid and the block, and any options |
//! | `//@ gives 2016` | A correct kernel leaves this number in `out[0]` |
//! | `//@ prints text` | It also prints this line |
//! | `//@ finds text` | The title of the finding in a faulty kernel |
//! | `//@ says text` | One of its details. `*` is any text, and `{A}` is the line that ends in `//A` |
//!
//! Each kernel gets two buffers of [`BUFFER_BYTES`]: `out` has zeros, and `fresh` is unwritten.

/// The size of each of a kernel's buffers.
pub const BUFFER_BYTES: usize = 1 << 16;

/// One kernel, with its launch and what must come of that.
#[derive(Clone, Default)]
#[allow(missing_docs, reason = "the table above describes the fields")]
pub struct Case {
    pub kernel: String,
    pub blocks: u32,
    pub threads: u32,
    pub cluster: Option<u32>,
    pub shared: u32,
    pub is_cooperative: bool,
    pub gives: Option<u32>,
    pub prints: String,
    pub finds: Option<String>,
    pub says: Vec<String>,
}

/// One file of kernels.
pub struct File {
    /// The PTX that nvcc made of it.
    pub ptx: &'static str,
    /// Its kernels.
    pub cases: Vec<Case>,
}

mod built {
    warpsmith::include_kernels!(pub optimised);
    warpsmith::include_kernels!(pub debugged);
}

/// Embeds each file and its PTX, so that the tests also run on a machine without this folder.
macro_rules! files {
    ($folder:literal, $module:path, [$($stem:ident),*]) => {{
        use $module as module;
        vec![$(File {
            ptx: module::$stem::PTX,
            cases: cases(
                include_str!(concat!("../kernels/", $folder, "/", stringify!($stem), ".cu")),
                concat!(stringify!($stem), ".cu"),
            ),
        }),*]
    }};
}

/// The kernels on which the emulator must find nothing.
pub fn correct() -> Vec<File> {
    files!(
        "correct",
        built::optimised::correct,
        [control, copies, libraries, ordering, padding, warpgroups]
    )
}

/// The same kernels compiled with `-G`, which keeps their calls and their local variables.
pub fn correct_debugged() -> Vec<File> {
    files!("correct", built::debugged, [control, copies, libraries, ordering, padding, warpgroups])
}

/// The kernels that each have one fault.
pub fn faulty() -> Vec<File> {
    files!("faulty", built::optimised::faulty, [bounds, hangs, races, unwritten, warpgroups])
}

fn cases(source: &str, file: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for (index, line) in source.lines().enumerate() {
        if let Some(launch) = line.strip_prefix("//@ launch ") {
            cases.push(launched(launch));
        }
        let Some(case) = cases.last_mut() else { continue };
        if let Some((key, text)) = line.strip_prefix("//@ ").and_then(|rest| rest.split_once(' ')) {
            match key {
                "launch" => {}
                "gives" => case.gives = Some(text.parse().unwrap()),
                "prints" => case.prints += &format!("{text}\n"),
                "finds" => case.finds = Some(text.to_owned()),
                "says" => case.says.push(text.to_owned()),
                _ => panic!("{file} has an unknown comment: {line}"),
            }
        } else if let Some((name, _)) =
            line.strip_prefix("KERNEL(").and_then(|rest| rest.split_once([')', ',']))
        {
            assert!(case.kernel.is_empty(), "{name} has no `//@ launch`");
            case.kernel = name.to_owned();
        }
        if let Some((_, mark @ ("A" | "B"))) = line.rsplit_once("//") {
            for detail in &mut case.says {
                *detail =
                    detail.replace(&format!("{{{mark}}}"), &format!("*/{file}:{}", index + 1));
            }
        }
    }
    cases
}

fn launched(description: &str) -> Case {
    let words: Vec<_> = description.split(' ').collect();
    let option =
        |name| Some(words[words.iter().position(|word| *word == name)? + 1].parse().unwrap());
    Case {
        blocks: words[0].parse().unwrap(),
        threads: words[1].parse().unwrap(),
        cluster: option("cluster"),
        shared: option("shared").unwrap_or(0),
        is_cooperative: words.contains(&"cooperative"),
        ..Case::default()
    }
}
