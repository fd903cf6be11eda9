//! Describes the subcommand of `cargo warpsmith` that runs the user's command.

pub struct Wrapper {
    pub name: &'static str,
    /// Its options, which belong before the user's command.
    pub options: &'static [&'static str],
    /// If its builds need source lines, the folder within the user's target folder that they go to.
    pub folder_with_lines: Option<&'static str>,
}
