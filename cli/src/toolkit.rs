//! The `toolkit` command installs a CUDA toolkit, or lists those that a build would find.

use crate::output::{self, Answer, BAD, Format, GOOD, Page, Verdict, paint};
use crate::table::{Align, Table};
use crate::{environment, units};
use cargo_warpsmith::error::Result;
use cargo_warpsmith::install;
use serde::Serialize;
use serde_json::json;
use warpsmith_build::Toolkit;
use warpsmith_build::internal::{Context, managed_folder, real_path};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Install a toolkit for this user, without root, and print the path of its nvcc
    Install {
        /// Such as 13.0 or 12.9, or `latest`. By default the oldest CUDA 13 that suits your C++ compiler
        version: Option<String>,
        /// Also NVIDIA's packages, such as cublas,curand,tools. Without a version, they go to the
        /// toolkit in use, if this command installed it
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        with: Vec<String>,
    },
    /// List the toolkits that a build finds, and mark the one that it uses
    List,
}

pub fn run(action: Action, format: Format) -> Result<Answer> {
    match action {
        Action::Install { version, with } => install(version, &with, format),
        Action::List => list(format),
    }
}

/// The version of the toolkit that builds use, if `toolkit install` installed it.
fn managed_in_use() -> Option<String> {
    let context = environment::context();
    let toolkit = context.toolkit().ok()?;
    let folder = real_path(&managed_folder(context.env())?).ok()?;
    toolkit.nvcc().starts_with(folder).then(|| toolkit.version().to_string())
}

fn install(version: Option<String>, with: &[String], format: Format) -> Result<Answer> {
    let named = with.iter().filter(|name| !name.trim().is_empty());
    let packages = named.map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
    // Packages that are asked for without a version go to the toolkit in use.
    let version = if version.is_none() && !with.is_empty() { managed_in_use() } else { version };
    let installed = install::ensure(version.as_deref(), &packages)?;
    let nvcc = installed.display().to_string();
    match environment::context().toolkit() {
        Ok(chosen) if chosen.nvcc() == installed => {}
        Ok(chosen) => output::note(format!(
            "builds use {chosen}, which comes first; to use this one, set NVCC={nvcc}"
        )),
        Err(error) => output::warn(error),
    }
    format.answer(Verdict::Yes, &json!({ "nvcc": nvcc }), |page| page.line(&nvcc))
}

fn list(format: Format) -> Result<Answer> {
    let context = environment::context();
    let chosen = context.toolkit().inspect_err(|error| output::warn(error)).ok();
    let toolkits = inventory(&context, chosen.as_ref());
    let verdict = Verdict::yes_if(chosen.is_some());
    format.answer(verdict, &json!({ "toolkits": toolkits }), |page| describe(&toolkits, page))
}

/// A toolkit, or a place that should have held one.
#[derive(Serialize)]
pub struct Found {
    /// Where the search looked: a folder, or a variable with its value.
    place: String,
    nvcc: Option<String>,
    version: Option<String>,
    capabilities: Vec<String>,
    chosen: bool,
    /// Why the toolkit cannot be used.
    fault: Option<String>,
}

/// Examines every toolkit that a build could find, in order of precedence. A toolkit that several
/// places lead to is listed only under the first.
pub fn inventory(context: &Context, chosen: Option<&Toolkit>) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for candidate in context.toolkit_candidates() {
        // A place without nvcc is worth listing only if the user named it.
        if candidate.nvcc.is_none() && !candidate.explicit {
            continue;
        }
        let examined = candidate.examine(context.env());
        let toolkit = examined.as_ref().ok();
        let path = toolkit.map(Toolkit::nvcc).or(candidate.nvcc.as_deref());
        let nvcc = path.map(|path| path.display().to_string());
        if nvcc.is_some() && found.iter().any(|earlier| earlier.nvcc == nvcc) {
            continue;
        }
        found.push(Found {
            nvcc,
            version: toolkit.map(|toolkit| toolkit.version().to_string()),
            capabilities: units::texts(toolkit.map_or(&[][..], Toolkit::capabilities)),
            chosen: chosen.is_some_and(|chosen| Some(chosen.nvcc()) == path),
            place: candidate.place,
            fault: examined.err(),
        });
    }
    found
}

pub fn describe(toolkits: &[Found], page: &mut Page) {
    page.heading("Toolkits, in order of precedence");
    if toolkits.is_empty() {
        return page.line("  none");
    }
    let columns = ["", "CUDA", "targets", "nvcc", "found through"];
    let mut table = Table::titled(&columns.map(|title| (title, Align::Left)));
    for toolkit in toolkits {
        let state = match (&toolkit.fault, toolkit.chosen) {
            (Some(_), _) => paint(BAD, "unusable"),
            (None, true) => paint(GOOD, "in use"),
            (None, false) => String::new(),
        };
        let range = toolkit.capabilities.first().zip(toolkit.capabilities.last());
        let nvcc = toolkit.nvcc.as_deref();
        // The "nvcc" column already shows the path, so this column does not repeat it.
        let place = match (toolkit.place.split_once('='), nvcc) {
            (Some((variable, _)), Some(_)) => variable,
            (None, Some(nvcc)) if nvcc.starts_with(&toolkit.place) => "its folder",
            _ => &toolkit.place,
        };
        table.row([
            state,
            toolkit.version.clone().unwrap_or("-".into()),
            range.map_or("-".into(), |(lowest, highest)| format!("{lowest} to {highest}")),
            nvcc.unwrap_or("-").into(),
            place.into(),
        ]);
        if let Some(fault) = &toolkit.fault {
            table.caption(format!("    {fault}"));
        }
    }
    table.write_to(page);
}
