//! Writes a checkup as text.

use super::checkup::{Checkup, Driver, Gpu, HostCompiler};
use super::finding::{Finding, Severity};
use crate::output::{BAD, CAUTION, FAINT, GOOD, Page, STRONG, paint};
use crate::table::{Align, Table};
use crate::{toolkit, units};

const NOT_EXAMINED: &str = "unknown: see below";

pub fn write(checkup: &Checkup, page: &mut Page) {
    toolkit::describe(&checkup.toolkits, page);
    machine(checkup, page);
    build(checkup, page);
    for found in &checkup.findings {
        finding(found, page);
    }

    let problems = checkup.findings.iter().filter(|found| found.severity == Severity::Problem);
    page.gap();
    page.line(match problems.count() {
        0 if checkup.launches.is_empty() => {
            paint(GOOD, "This machine builds kernels. It has no GPU, but `cargo warpsmith emulate` runs them on the CPU.")
        }
        0 => paint(GOOD, "This machine builds kernels and runs them."),
        count => paint(BAD, format!("Found {}.", units::counted(count, "problem"))),
    });
}

fn machine(checkup: &Checkup, page: &mut Page) {
    let mut table = Table::new([Align::Left; 2]);
    let host_compiler = checkup.host_compiler.as_ref().map_or(NOT_EXAMINED.into(), host_compiler);
    table.row(["host compiler".into(), host_compiler]);
    table.row(["driver".into(), checkup.driver.as_ref().map_or("none found".into(), driver)]);
    for found in &checkup.gpus {
        table.row(["GPU".into(), gpu(found)]);
    }
    if checkup.gpus.is_empty() {
        table.row(["GPU".into(), format!("none: {}", checkup.gpu_probe_failures.join("; "))]);
    }
    page.heading("Machine");
    table.write_to(page);
}

fn host_compiler(HostCompiler { path, version }: &HostCompiler) -> String {
    let path = path.as_deref().unwrap_or("nvcc's default");
    format!("{path}  {}", paint(FAINT, version.as_deref().unwrap_or_default()))
}

fn driver(Driver { version, cuda }: &Driver) -> String {
    let reach = cuda.as_ref().map(|cuda| format!("supports CUDA {cuda}"));
    units::listed(version.iter().chain(&reach))
}

fn gpu(Gpu { name, capability, architecture }: &Gpu) -> String {
    let capability = capability.as_deref().unwrap_or("unknown");
    let architecture = architecture.map(|name| format!(" ({name})")).unwrap_or_default();
    format!("{name}, capability {capability}{architecture}")
}

fn build(checkup: &Checkup, page: &mut Page) {
    let mut table = Table::new([Align::Left; 2]);
    match &checkup.targets {
        None => table.row(["targets".into(), NOT_EXAMINED.into()]),
        Some(targets) => {
            let unless = ", unless the build script calls `.archs(..)`";
            let unless = if targets.yields_to_build_script { unless } else { "" };
            table.row(["targets".into(), units::listed(&targets.codes)]);
            table.row(["chosen by".into(), format!("{}{unless}", targets.reason)]);
        }
    }
    let compiled =
        if checkup.compiled { paint(GOOD, "compiled") } else { paint(BAD, "not compiled") };
    table.row(["tiny kernel".into(), compiled]);
    for launch in &checkup.launches {
        let outcome = if launch.succeeded { paint(GOOD, "ran") } else { paint(BAD, "failed") };
        let name = launch.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        table.row(["launch".into(), format!("{outcome} on device {}{name}", launch.device)]);
    }
    if checkup.launches.is_empty() {
        let why = if checkup.gpus.is_empty() { "there is no GPU" } else { "see below" };
        table.row(["launch".into(), format!("not tried: {why}")]);
    }
    page.heading("A build here");
    table.write_to(page);
}

fn finding(finding: &Finding, page: &mut Page) {
    let label = match finding.severity {
        Severity::Problem => paint(BAD.bold(), "problem"),
        Severity::Warning => paint(CAUTION.bold(), "warning"),
    };
    page.gap();
    page.line(format!("{label}: {}", finding.message));
    for remedy in &finding.remedies {
        page.line(format!("  {}: {remedy}", paint(STRONG, "help")));
    }
}
