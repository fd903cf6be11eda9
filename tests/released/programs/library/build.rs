use gpu_build::{Build, Error, Output};

fn main() -> Result<(), Error> {
    let mut common = Build::default();
    common.archs("80");
    let mut text = common.clone();
    text.file("cuda/scale.cu").output(Output::Ptx).snapshot("text.snapshot").try_compile("text")?;
    gpu_build::cfg("has_targets", !text.targets()?.codes().is_empty());
    gpu_build::cfg("has_fermi", !text.targets()?.all_at_least(30));

    common.dir("cuda/linked").device_link(true).snapshot("linked.snapshot").try_compile("linked")
}
