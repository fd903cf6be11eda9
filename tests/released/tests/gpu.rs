//! Released programs compute what they did.

#[test]
#[ignore = "needs a GPU of capability 9.0"]
fn released_launches_of_bee01c8_give_the_same_results() {
    bee01c8_launches::run(0, true).unwrap();
}
