//! Programs that follow the released manual compute what they did.

#[test]
#[ignore = "needs a GPU of capability 9.0"]
fn released_launches_give_the_same_results() {
    released_launches::run(0, true).unwrap();
}

#[test]
#[ignore = "needs a GPU of capability 9.0"]
fn released_types_and_host_functions_give_the_same_results() {
    released_typed::run().unwrap();
    released_host_functions::run().unwrap();
}
