//! Reads the options in the user's Cargo command. The command itself reaches Cargo unchanged, so a
//! word that is misread here cannot alter a program's arguments.

use std::ffi::{OsStr, OsString};

/// The options of `cargo run`, and of Cargo itself, that take the next word as their value.
const LONG_WITH_VALUE: [&str; 12] = [
    "--bin",
    "--color",
    "--config",
    "--example",
    "--features",
    "--jobs",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
];
const SHORT_WITH_VALUE: [char; 5] = ['C', 'F', 'Z', 'j', 'p'];

/// The arguments that Cargo reads itself, and does not pass to a program.
///
/// They end at `--`. Those of `cargo run` end sooner, at the first word that is neither an option nor
/// an option's value, so `cargo run input --release` passes `--release` to the program.
pub fn own_arguments(arguments: &[OsString]) -> &[OsString] {
    let (mut command, mut may_be_a_value) = (None, false);
    for (index, word) in arguments.iter().enumerate() {
        let word = word.to_string_lossy();
        let is_option = word.starts_with('-') && word != "-";
        let is_free = !is_option && !may_be_a_value;
        if word == "--" || (is_free && matches!(command.as_deref(), Some("run" | "r"))) {
            return &arguments[..index];
        }
        may_be_a_value = is_option && takes_the_next_word(&word);
        if is_free && command.is_none() && !word.starts_with('+') {
            command = Some(word);
        }
    }
    arguments
}

fn takes_the_next_word(option: &str) -> bool {
    if option.starts_with("--") {
        return LONG_WITH_VALUE.contains(&option);
    }
    // Short options may be joined, as in `-qp name`, and so may a value, as in `-pname`.
    option.find(SHORT_WITH_VALUE) == Some(option.len() - 1)
}

/// Each value of an option, written as `--name value` or `--name=value`.
pub fn values_of<'a>(option: &str, arguments: &'a [OsString]) -> Vec<&'a OsStr> {
    let mut values = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        if word == option
            && let Some(value) = arguments.get(index + 1)
        {
            values.push(value.as_os_str());
        } else if let Some((name, value)) = word.to_str().and_then(|word| word.split_once('='))
            && name == option
        {
            values.push(value.as_ref());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_where_cargo_splits_it() {
        for (own, forwarded) in [
            ("run", "input --target-dir x"),
            ("+stable --color never r --bin app --release", "input -- --release"),
            ("run -qp app -F gpu -j2", "- --config x"),
            ("run -papp --bin=app", "input --profile x"),
            ("run --example x", "-- --example y"),
            ("test run filter --profile x", "-- --profile y"),
        ] {
            let line = Vec::from_iter(format!("{own} {forwarded}").split(' ').map(OsString::from));
            assert_eq!(own_arguments(&line).join(" ".as_ref()), own);
        }
    }
}
