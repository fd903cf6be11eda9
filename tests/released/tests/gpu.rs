//! Released programs compute what they did.

#[test]
#[ignore = "needs a GPU of capability 9.0"]
fn released_launches_of_bee01c8_give_the_same_results() {
    bee01c8_launches::run(0, true).unwrap();
}

#[test]
#[ignore = "needs a GPU of capability 9.0"]
fn released_programs_of_e7c23e6_give_the_same_results() {
    re7c23e6_typed::run().unwrap();
    re7c23e6_host_functions::run().unwrap();
}
