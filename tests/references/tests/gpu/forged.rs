//! A crate can implement the trait that the bindings implement for a `NameRef`. A wrong impl must
//! give a kernel no memory that the launch does not borrow.

use crate::support::assert_fails;
use crate::{gpu, overrun};
use reference_tests::kernels::planes::{self, Planes};
use warpsmith::__private::{Lowering, RefForm};
use warpsmith::{ConstRef, ErrorKind, MutPtr, MutRef, launch};

#[derive(Clone, Copy)]
enum Mistake {
    /// The address of another buffer is given as a number.
    AddressAsValue,
    /// That address overwrites the pointer.
    Overwritten,
    PastTheEnd,
    /// The `&` buffer is put in the place of the pointer that the kernel writes.
    Swapped,
}

struct Forged<'a> {
    luma: ConstRef<'a, f32>,
    out: MutRef<'a, f32>,
    other: u64,
    mistake: Mistake,
}

impl RefForm for Forged<'_> {
    type Plain = Planes;

    fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>) {
        if let Mistake::Swapped = self.mistake {
            to.field(0, &mut self.out);
            to.field(8, &mut self.luma);
        } else {
            to.field(0, &mut self.luma);
            match self.mistake {
                Mistake::Overwritten => to.field(8, &mut self.out),
                Mistake::PastTheEnd => to.field(usize::MAX, &mut self.out),
                _ => {}
            }
            to.value(8, &self.other);
        }
        to.value(16, &1_i32);
    }

    fn without_references(_: Planes) -> Self {
        unreachable!("a launch does not call this")
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_wrong_impl_reaches_no_other_memory() {
    let s = gpu();
    let [x, mut y, mut other] = [(); 3].map(|()| s.clone_htod(&[1.0_f32]).unwrap());
    let address = MutPtr::<f32>::from(&mut other).address();
    let mut run = |mistake| {
        let mut forged =
            Forged { luma: (&x).into(), out: (&mut y).into(), other: address, mistake };
        launch!(planes::shade<<<1, 1, 0, &s>>>(&mut forged))
    };
    assert_fails(run(Mistake::AddressAsValue), ErrorKind::Arguments, &["`planes.out`"]);
    for mistake in [Mistake::Overwritten, Mistake::PastTheEnd] {
        assert_fails(run(mistake), ErrorKind::Arguments, &["does not have the fields"]);
    }
    assert!(overrun(&s, run(Mistake::Swapped)).unwrap().ends_with("is read-only"));
    for buffer in [x, y, other] {
        assert_eq!(s.clone_dtoh(&buffer).unwrap(), [1.0]);
    }
}
