//! Seeded property tests of the parsers: no input makes one panic, and what is written reads back.

#[path = "../../../cpp/tests/properties/damage.rs"]
mod damage;

use damage::{awkward_text, damaged, for_seeds};
use fastrand::Rng;
use warpsmith_arch::{ComputeCapability, KernelLimits, Suffix, Target};
use warpsmith_base::emit::bindings;
use warpsmith_base::gpus::{Gpu, smi};
use warpsmith_base::toolkit::{DryRun, query};
use warpsmith_base::world::console::Console;
use warpsmith_code::{ptx, resources};
use warpsmith_model::{record, snapshot};
use warpsmith_util::tabbed;

const SM_80: Target = Target::new(80, Suffix::Plain);
const SNAPSHOT: &str = include_str!("../../tests/machine/fixtures/version-1.snapshot");

fn damaged_text(rng: &mut Rng, sample: &str) -> String {
    String::from_utf8_lossy(&damaged(rng, sample)).into_owned()
}

/// A kernel as the reader of PTX should see it, and its PTX.
fn random_entry(rng: &mut Rng, symbol: String) -> (ptx::Entry, String) {
    let parameters =
        [(".u8 p", 1), (".f32 p", 4), (".u64 .ptr .align 1 p", 8), (".align 4 .b8 p[12]", 12)];
    let chosen: Vec<_> =
        (0..rng.usize(..5)).map(|_| parameters[rng.usize(..parameters.len())]).collect();
    let list: Vec<_> =
        chosen.iter().map(|(parameter, _)| format!("\t.param {parameter}")).collect();
    let list = if list.is_empty() { "()".into() } else { format!("(\n{}\n)", list.join(",\n")) };
    let head = format!("{}.entry {symbol}{list}", if rng.bool() { ".visible " } else { "" });
    let mut text =
        [String::new(), format!("{head}\n;\n"), format!("{head};\n")][rng.usize(..3)].clone();
    text += &format!("{head}\n");

    let mut limits = KernelLimits::NONE;
    let (x, y) = (rng.u32(1..33), rng.u32(1..33));
    if rng.bool() {
        limits.max_threads = Some(x * y);
        text += &format!(".maxntid {x}, {y}, 1\n.minnctapersm 2\n.pragma \"nounroll\";\n");
    }
    if rng.bool() {
        (limits.needs_cluster, limits.required_cluster) = (true, Some([y, x, 1]));
        text += &format!(".explicitcluster\n.reqnctapercluster {y}, {x}\n");
    }
    text += "{\n\t.reg .b32 %r<2>;\n$L__BB0_1:\n\tret;\n}\n";
    let parameter_sizes = chosen.iter().map(|(_, size)| *size).collect();
    (ptx::Entry { symbol, parameter_sizes, limits, has_unbounded_stack: false }, text)
}

#[test]
fn ptx_entries_read_back_and_survive_damage() {
    for_seeds(|rng| {
        let (entries, text): (Vec<_>, String) =
            (0..rng.usize(..4)).map(|index| random_entry(rng, format!("k${index}"))).unzip();
        let mut text = format!(".target sm_80\n.global .align 4 .b8 table[16] = {{1, 2}};\n{text}");
        if rng.bool() {
            text = text.replace('\n', "\r\n");
        }
        let parsed = ptx::parse(text.as_bytes());
        assert_eq!((&parsed.entries, parsed.globals[0].bytes), (&entries, 16));
        let moved = ptx::retarget(text.as_bytes(), Target::new(90, Suffix::Specific));
        assert_eq!(ptx::retarget(&moved, SM_80), text.as_bytes());

        let broken = damaged(rng, &text);
        assert!(ptx::parse(&ptx::retarget(&broken, SM_80)).entries.len() <= entries.len());
    });
}

#[test]
fn ptxas_reports_read_back_and_survive_damage() {
    for_seeds(|rng| {
        let (mut expected, mut text) = (resources::Report::new(), String::new());
        for index in 0..rng.usize(..4) {
            let [registers, barriers, static_shared, stack, own, of_callee] =
                [255, 16, 49152, 999, 999, 999].map(|most| rng.u32(..=most));
            text += &format!(
                "ptxas info    : Compiling entry function 'k_sm_9{index}' for 'sm_80'\n\
                 ptxas info    : Function properties for k_sm_9{index}\n    \
                 {stack} bytes stack frame, {own} bytes spill stores, 4 bytes spill loads\n\
                 ptxas info    : Used {registers} registers, used {barriers} barriers, \
                 {static_shared} bytes smem, 360 bytes cmem[0]\n\
                 ptxas info    : Function properties for callee\n    \
                 0 bytes stack frame, {of_callee} bytes spill stores, 0 bytes spill loads\n"
            );
            let spilled = own + of_callee;
            let usage = resources::Usage { registers, barriers, static_shared, stack, spilled };
            expected.insert((SM_80, format!("k_sm_9{index}")), usage);
        }
        assert_eq!(resources::parse(&text, Target::new(75, Suffix::Plain)), expected);
        assert!(resources::parse(&damaged_text(rng, &text), SM_80).len() <= expected.len());
    });
}

#[test]
fn gpu_rows_read_back_and_survive_damage() {
    for_seeds(|rng| {
        let names = ["NVIDIA H100", "Orin (nvgpu)", "Quadro, 2nd edition", "[N/A]"];
        let gpu = |_| Gpu {
            name: names[rng.usize(..names.len())].into(),
            capability: ComputeCapability::from_number(rng.u32(30..200)),
        };
        let gpus: Vec<Gpu> = (0..3).map(gpu).collect();
        let row = |gpu: &Gpu| format!("{}, {}, 580.65.06\r\n", gpu.name, gpu.capability);
        let text: String = gpus.iter().map(row).collect();
        assert_eq!(smi::parse(&text).gpus, gpus);

        let survey = smi::parse(&damaged_text(rng, &text));
        assert!(survey.gpus.iter().all(|gpu| gpu.capability.major > 0));
        assert!(survey.driver_cuda.is_none_or(|version| version.major > 0));
    });
}

#[test]
fn answers_of_nvcc_survive_damage() {
    let sample = "Cuda compilation tools, release 12.9, V12.9.86\nsm_90\nsm_100\nsm_75\n\
                  #$ INCLUDES=\"-I/a b/include\"\n#$ PATH=/a:/b\n#$ ptxas -m64 \"x.ptx\"\n";
    assert_eq!(ptx::parse_version(sample).unwrap().to_string(), "12.9");
    assert_eq!(DryRun::parse(sample).include_dirs(), [std::path::Path::new("/a b/include")]);
    for_seeds(|rng| {
        let text = damaged_text(rng, sample);
        assert!(ptx::parse_version(&text).is_none() || text.contains("release"));
        assert!(query::parse_capabilities(&text).is_sorted());
        let run = DryRun::parse(&text);
        assert!(run.include_dirs().len() <= 1 && run.args_of("cicc").is_none());
    });
}

#[test]
fn records_carry_any_text() {
    for_seeds(|rng| {
        let fields: Vec<String> = (0..rng.usize(..5)).map(|_| awkward_text(rng)).collect();
        let mut writer = tabbed::Writer::default();
        fields.iter().fold(writer.record("kind"), |writer, field| writer.text(field));
        let text = writer.finish();
        let read: Vec<Vec<String>> = tabbed::read(&text).map(|(.., rest)| rest.collect()).collect();
        assert_eq!(read, [fields]);
    });
}

#[test]
fn a_damaged_snapshot_of_format_1_is_refused_or_reads_back() {
    for_seeds(|rng| match snapshot::decode(&damaged_text(rng, SNAPSHOT)) {
        Err(why) => assert!(why.starts_with("it ") || why.starts_with("line "), "{why}"),
        Ok(metadata) => {
            assert_eq!(snapshot::decode(&snapshot::encode(&metadata)).as_ref(), Ok(&metadata));
            assert_eq!(record::decode(&record::encode(&metadata)).as_ref(), Ok(&metadata));
            match bindings::generate(&metadata) {
                Ok(code) => assert!(code.contains("pub fn load_all")),
                Err(clash) => assert!(clash.to_string().contains("would both be named")),
            }
        }
    });
}

#[test]
fn a_damaged_snapshot_of_format_2_to_4_is_refused_or_reads_back() {
    for sample in [
        include_str!("../../tests/machine/fixtures/version-2.snapshot"),
        include_str!("../../tests/machine/fixtures/version-2-library.snapshot"),
    ] {
        // Format 3 has every record of format 2 but `strict`.
        let third = sample.replacen("\t2\n", "\t3\n", 1).replace("\nstrict\n", "\n");
        // Format 4 is the same for a single build.
        let upgraded = third.replacen("\t3\n", "\t4\n", 1);
        assert_eq!(snapshot::decode(&third), snapshot::decode(&upgraded));
        assert_eq!(snapshot::encode(&snapshot::decode(sample).unwrap()), upgraded);
        let new_records = "\ndefault\tP\t1\t2\nno-default\tP::E\nmay-point\tP\nend\n";
        let newest = upgraded.replace("\nend\n", new_records);
        assert_eq!(
            snapshot::decode(&newest).unwrap().modules[0].types["P"].default,
            Some(vec![1, 2])
        );
        for_seeds(|rng| {
            let texts = [sample, &newest].repeat(5).into_iter();
            for mut metadata in texts.flat_map(|text| snapshot::decode(&damaged_text(rng, text))) {
                for module in &mut metadata.modules {
                    module.is_strict = false;
                }
                assert_eq!(snapshot::decode(&snapshot::encode(&metadata)).as_ref(), Ok(&metadata));
                let of_library =
                    bindings::of_library(&metadata, None, &Console::Captured(Default::default()));
                assert!(
                    bindings::generate(&metadata).unwrap_or(of_library).contains("mod __ws_tables")
                );
            }
        });
    }
}
