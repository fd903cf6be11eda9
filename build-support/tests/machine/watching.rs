//! What Cargo is told to watch.

use crate::stand_ins::EMPTY_KERNEL;
use crate::support::Project;
use std::fs;
use std::time::{Duration, SystemTime};
use warpsmith_build::{Build, Output};

/// Cargo would not notice the path appear if its link had the very time of the script's start.
#[test]
fn a_link_to_a_missing_path_is_newer_than_the_start_of_the_script() {
    let project = Project::new();
    let mut build = Build::new();
    build.output(Output::Ptx).include("missing");
    project.compile(EMPTY_KERNEL, &mut build).metadata();

    // A start that lies ahead stands for a clock which has not moved yet.
    let start = SystemTime::now() + Duration::from_secs(1);
    fs::File::create(project.outside("invoked.timestamp")).unwrap().set_modified(start).unwrap();
    let folder = project.build(&build).folder.join("watch/absent");
    let links: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).collect();
    assert!(!links.is_empty());
    for link in links {
        assert!(link.metadata().unwrap().modified().unwrap() > start, "{link:?}");
    }
}
