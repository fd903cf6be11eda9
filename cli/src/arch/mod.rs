//! The `arch` command shows a GPU's limits and features, or what differs between two GPUs.

mod facts;
pub mod lookup;

use crate::output::{Answer, Format, Page, STRONG, Verdict, paint};
use crate::table::{Align, Table};
use crate::units;
use cargo_warpsmith::error::{Error, Result};
use facts::{Fact, Topic, UNKNOWN};
use lookup::{Gpu, Miss, look_up};
use serde_json::json;
use warpsmith_arch::{Architecture, Code, ComputeCapability, Product, Suffix};

struct Column<'a> {
    /// The name that the user typed.
    query: &'a str,
    gpu: Gpu,
    facts: Vec<Fact>,
}

pub fn run(words: &[String], format: Format) -> Result<Answer> {
    let queries = queries(words)?;
    let mut columns = Vec::new();
    for query in &queries {
        let gpus = match look_up(query) {
            Ok(gpus) => gpus,
            Err(miss) => return explain_miss(query, &miss, format),
        };
        for gpu in gpus {
            columns.push(Column { query, facts: facts::of(&gpu), gpu });
        }
    }
    let comparing = queries.len() == 2;
    let mut rows = Vec::new();
    for (row, first) in columns[0].facts.iter().enumerate() {
        // A comparison shows the facts that differ. A single name shows all that are known.
        let uninteresting = if comparing { &first.value } else { &UNKNOWN };
        if columns.iter().any(|column| column.facts[row].value != *uninteresting) {
            rows.push(row);
        }
    }

    let mut data = json!({ "gpus": columns.iter().map(Column::to_json).collect::<Vec<_>>() });
    if comparing {
        data["differences"] = rows.iter().map(|row| columns[0].facts[*row].key.as_str()).collect();
    }
    format.answer(Verdict::Yes, &data, |page| describe(&columns, &rows, page))
}

fn describe(columns: &[Column], rows: &[usize], page: &mut Page) {
    if rows.is_empty() {
        let capability = columns[0].gpu.limits.capability;
        page.line(format!("Nothing differs: both are {capability}."));
    } else {
        tabulate(columns, rows, page);
    }
    let notes: Vec<String> = columns.iter().flat_map(Column::notes).collect();
    for (index, note) in notes.iter().enumerate() {
        if !notes[..index].contains(note) {
            page.gap();
            page.line(note);
        }
    }
}

/// Groups the command line's words into one or two names. Several words may be a single name that
/// was typed without quotes, as in `arch RTX 4090`.
fn queries(words: &[String]) -> Result<Vec<String>> {
    if let Some(word) = words.iter().find(|word| word.len() > Product::LONGEST_NAME) {
        let message = format!(
            "a GPU's name has at most {} bytes, and this has {}",
            Product::LONGEST_NAME,
            word.len()
        );
        return Err(
            Error::new(message).help("give one such as \"RTX 4090\", or a capability such as 8.9")
        );
    }
    let joined = words.join(" ");
    let is_one_name = !matches!(look_up(&joined), Err(Miss::Unknown(_)));
    // A brand and a model make one name even if it is unknown, so `RTX 9090` gets one error.
    let is_brand = |word: &str| {
        word.chars().all(char::is_alphabetic) && Architecture::from_name(word).is_none()
    };
    if is_one_name || (is_brand(&words[0]) && words.len() == 2) {
        Ok(vec![joined])
    } else if words.len() <= 2 {
        Ok(words.to_vec())
    } else {
        Err(Error::new(format!("`{joined}` is not one known GPU, and `arch` takes at most two"))
            .help("put each name in quotes, as in: arch \"RTX 3090\" \"RTX 4090\""))
    }
}

fn tabulate(columns: &[Column], rows: &[usize], page: &mut Page) {
    let mut table = Table::new(vec![Align::Left; columns.len() + 1]);
    let titles = columns.iter().map(|column| paint(STRONG, column.title()));
    table.row([String::new()].into_iter().chain(titles));
    let mut topic = None;
    for &row in rows {
        let fact = &columns[0].facts[row];
        if topic != Some(fact.topic) {
            topic = Some(fact.topic);
            table.caption(paint(STRONG, fact.topic.title()));
        }
        let values = columns.iter().map(|column| column.facts[row].value.to_string());
        table.row([fact.label.to_owned()].into_iter().chain(values));
    }
    table.write_to(page);
}

impl Column<'_> {
    fn title(&self) -> String {
        match self.gpu.products[..] {
            [] => self.gpu.limits.capability.to_string(),
            [product] => product.name.to_owned(),
            _ => self.query.to_owned(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let Gpu { limits, products, code } = &self.gpu;
        let mut notes = Vec::new();
        if products.len() > 1 {
            notes.push(format!("`{}` covers {}.", self.query, units::listed(names(&self.gpu))));
        }
        if let Some(code) = code.filter(|code| is_ptx_or_suffixed(*code)) {
            let gpus = ComputeCapability::all().filter(|gpu| code.runs_on(*gpu));
            notes.push(format!("Code for {code} runs on {}.", units::listed(gpus)));
        }
        if limits.capability == ComputeCapability::new(7, 5) {
            notes.push(
                "Not every 7.5 has tensor cores: the GTX 16 series has none, nor have the MX and \
                 T cards that share its chips."
                    .into(),
            );
        }
        if limits.last_toolkit.is_some_and(|last| last.major < 12) {
            notes.push(format!(
                "warpsmith needs CUDA 12.0 or later, so it cannot build for {}.",
                limits.capability
            ));
        }
        notes
    }

    fn to_json(&self) -> serde_json::Value {
        let mut gpu =
            json!({ "query": self.query, "products": names(&self.gpu), "notes": self.notes() });
        for fact in &self.facts {
            let parent =
                if fact.topic == Topic::Features { &mut gpu["features"] } else { &mut gpu };
            parent[&fact.key] = json!(fact.value);
        }
        gpu
    }
}

/// Whether a code is PTX or has a suffix. The capability alone does not tell which GPUs run such a
/// code, so a note lists them.
fn is_ptx_or_suffixed(code: Code) -> bool {
    code.is_ptx() || code.target().suffix != Suffix::Plain
}

fn names(gpu: &Gpu) -> Vec<&'static str> {
    gpu.products.iter().map(|product| product.name).collect()
}

fn explain_miss(query: &str, miss: &Miss, format: Format) -> Result<Answer> {
    let (kind, cause, candidates) = match miss {
        Miss::Ambiguous(gpus) => ("ambiguous", "it fits GPUs of several capabilities", &gpus[..]),
        Miss::Unknown(cause) => ("unknown", cause.as_str(), &[][..]),
    };
    let to_json =
        |gpu| json!({ "products": names(gpu), "capability": gpu.limits.capability.to_string() });
    let data = json!({
        "error": kind,
        "query": query,
        "candidates": candidates.iter().map(to_json).collect::<Vec<_>>(),
    });
    format.answer(Verdict::No, &data, |page| {
        page.line(format!("`{query}` is {kind}: {cause}."));
        let mut table = Table::new([Align::Right, Align::Left, Align::Left]);
        for gpu in candidates {
            table.row([
                gpu.limits.capability.to_string(),
                gpu.limits.architecture.to_string(),
                units::listed_up_to(6, names(gpu)),
            ]);
        }
        table.write_to(page);
        page.line(
            "help: give a capability (8.9, sm_89), an architecture (Ada) or a full product name; \
             `cargo warpsmith doctor` shows the capability of your own GPU",
        );
    })
}
