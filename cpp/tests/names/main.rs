//! Compares the reader of mangled names with the crate `cpp_demangle`, whose spelling of names is
//! in users' bindings and snapshots. It also gives the reader damaged and oversized symbols.

mod generator;

use cpp_demangle::DemangleOptions;
use fastrand::Rng;
use warpsmith_cpp::mangled::Symbol;

/// One symbol a line, as nvcc mangled the kernels and variables of small test programs.
const FROM_NVCC: &str = include_str!("from-nvcc.txt");
/// The namespace that nvcc put around the `static` items among them.
const MADE_UP_SCOPE: &str = "_INTERNAL_814b9488_6_own_cu_df905299::";

fn oracle(symbol: &str) -> Option<String> {
    let options = DemangleOptions::new().no_return_type().no_params();
    let name = cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
    Some(name.replace("(anonymous namespace)::", ""))
}

fn name(symbol: &str) -> Option<String> {
    Symbol::parse(symbol)?.name()
}

fn parameters(symbol: &str) -> Option<String> {
    let types = Symbol::parse(symbol)?.parameters()?;
    Some(types.iter().map(|each| each.as_parameter()).collect::<Vec<_>>().join("; "))
}

#[test]
fn symbols_from_nvcc_have_the_oracles_names() {
    for symbol in FROM_NVCC.lines() {
        let expected = oracle(symbol).map(|name| name.replace(MADE_UP_SCOPE, ""));
        assert_eq!(name(symbol), expected, "{symbol}");
    }
}

#[test]
fn only_nvccs_own_namespace_is_left_out_of_names_and_types() {
    for kept in ["_ZN14MY_INTERNAL_ns1kEv", "_Z12_INTERNAL_fnv"] {
        assert_eq!(name(kept), oracle(kept));
    }
    let lambda = "_Z3runIZN13_INTERNAL_1_x4hostEvEUlvE_EvT_";
    assert_eq!(name(lambda).unwrap(), "run<host()::{lambda()#1}>");
    assert_eq!(parameters(lambda).unwrap(), "host()::{lambda()#1}");
}

#[test]
fn generated_symbols_have_the_oracles_names() {
    const COUNT: u64 = 10_000;
    let (mut compared, mut refused) = (0, Vec::new());
    for seed in 0..COUNT {
        let symbol = generator::symbol(&mut Rng::with_seed(seed));
        // Some symbols refer to a substitution or parameter that they do not have. The oracle accepts
        // a few of those, since it keeps the substitutions of a parse that it has abandoned.
        match (oracle(&symbol), name(&symbol)) {
            (Some(expected), Some(name)) => {
                assert_eq!(name, expected, "{symbol}");
                compared += 1;
            }
            (Some(_), None) => refused.push(symbol),
            (None, _) => {}
        }
    }
    assert!(compared > COUNT / 2 && refused.len() < 5, "{compared} {refused:?}");
}

#[test]
fn parameters_get_their_templates_arguments() {
    for (symbol, expected) in [
        ("_Z1kv", ""),
        ("_Z1kIJEEvDpPT_", ""),
        (
            "_ZN2ns3zipILi3EJdN1a1VIfLi2EEEEEEviDpPKT0_1WIXlsLi1ET_EEPA4_fPFviE",
            "int; const double*; const a::V<float, 2>*; W<?>; float (*) [4]; void (*)(int)",
        ),
        ("_Z2tuI1BfEvT_IT0_EPS1_IiE", "B<float>; B<int>*"),
        ("_Z3runIZ4mainEUliE0_EvT_", "main()::{lambda(int)#2}"),
    ] {
        assert_eq!(parameters(symbol).as_deref(), Some(expected), "{symbol}");
    }
}

/// Each of these has something that is easily counted as one substitution too many, which would
/// give a later parameter the wrong type.
#[test]
fn substitutions_are_counted_as_the_compiler_counts_them() {
    for (symbol, expected) in [
        ("_Z1bI1SEv1VIXsrNT_2InE1nEE1ZPS4_S2_", "V<?>; Z; Z*; S"),
        ("_Z1dI1SEv1VIXsr1BIT_EE1nEE1ZPS4_S2_", "V<?>; Z; Z*; S"),
        (
            "_Z3retIiENSt9enable_ifIXsr3std11is_integralIT_EE5valueEvE4typeEPKS1_PS1_S1_",
            "const int*; int*; int",
        ),
        ("_Z1kM1SKFivE1ZPS2_", "int (const S::*)(); Z; Z*"),
        // GCC's form of `B<T>::n`, in which `B` and `B<T>` do count.
        ("_Z1dI1SEv1VIXsr1BIT_E1nEE1ZPS6_S3_", "V<?>; Z; Z*; S"),
    ] {
        assert_eq!(parameters(symbol).as_deref(), Some(expected), "{symbol}");
    }
}

#[test]
fn a_symbol_that_cannot_be_read_has_no_name() {
    for symbol in
        ["", "k", "_Z", "_Z0", "_Z5kv", "_Z1kS_", "_Z1kIEv", "_Z1kIT_Evv", "_Z1kiE", "_Z1é"]
    {
        assert_eq!(name(symbol), None, "{symbol}");
    }
}

#[test]
fn damaged_symbols_cause_no_panic() {
    let symbols: Vec<&str> = FROM_NVCC.lines().collect();
    let mut rng = Rng::with_seed(0);
    for _ in 0..20_000 {
        let (mut symbol, other) =
            (rng.choice(&symbols).unwrap().to_string(), rng.choice(&symbols).unwrap());
        let (at, from) = (rng.usize(2..symbol.len()), rng.usize(..other.len()));
        let (removed, inserted) = (rng.usize(..4), rng.usize(..6));
        symbol.replace_range(
            at..symbol.len().min(at + removed),
            &other[from..other.len().min(from + inserted)],
        );
        name(&symbol);
        parameters(&symbol);
    }
}

/// The code of the substitution with this index.
fn substitution(index: usize) -> String {
    let Some(mut number) = index.checked_sub(1) else { return "S_".into() };
    let mut digits = String::new();
    loop {
        digits.insert(0, char::from_digit(number as u32 % 36, 36).unwrap().to_ascii_uppercase());
        number /= 36;
        if number == 0 {
            return format!("S{digits}_");
        }
    }
}

#[test]
fn a_symbol_that_is_too_deep_is_refused() {
    for opening in ["P", "1AI", "N1AI", "1AIJ", "Z1f", "PFv", "1AIXng", "A1_", "Z1fEUl", "1AIL_Z1f"]
    {
        let symbol = format!("_Z1kI{}", opening.repeat(100_000));
        assert!(Symbol::parse(&symbol).is_none(), "{opening}");
    }
    // These are flat, but their trees are deep.
    let pointers: String = (1..20_000).map(|index| format!("P{}", substitution(index))).collect();
    for arguments in [format!("Pi{pointers}"), format!("N{}E", "1a".repeat(100_000))] {
        let symbol = format!("_Z1kIJ{arguments}EEvDpT_");
        assert!(Symbol::parse(&symbol).is_some());
        assert_eq!((name(&symbol), parameters(&symbol)), (None, None));
    }
}

#[test]
fn a_symbol_whose_text_doubles_with_each_substitution_is_refused() {
    // Each `A<X, X>` has the one before it as `X`.
    let pairs: String = (2..60).map(|index| format!("S0_I{0}{0}E", substitution(index))).collect();
    let symbol = format!("_Z1kIJ1AIiiE{pairs}EEvDpT_");
    assert!(Symbol::parse(&symbol).is_some());
    assert_eq!((name(&symbol), parameters(&symbol)), (None, None));
}
