//! Running one probe, which puts questions about one text to the front end.
//!
//! One run usually answers them all. Another is needed if the front end refuses some questions, or
//! if an answer names a type whose definition is not yet known. No question can fail the build.

use super::constants::Expansion;
use crate::compile::preprocess::{Preprocessor, SplitText, Text};
use crate::compile::steps::Keys;
use crate::compile::steps::cicc::{self, DEVICE_FILE};
use warpsmith_arch::Target;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Compiler, Job, PTX_FILE, Runner, TEXT_FILE, first_error};
use warpsmith_base::util::error::Result;
use warpsmith_base::world::roots::Roots;
use warpsmith_code::ptx;
use warpsmith_cpp::front_end::Declarations;
use warpsmith_cpp::probe::{
    Answers, Findings, HostCode, HostFunction, Question, expression_as_cpp, probe_text,
    refused_questions,
};
use warpsmith_model::{DeclaredType, Definitions, Stage, reachable};
use warpsmith_util::digest::Digest;

/// The limit on the runs of one probe. Each further run either drops refused questions, or follows
/// one more pointer to a type that device code never looks into.
const MOST_RUNS: usize = 32;

/// The questions for one text.
pub(super) struct Probe<'a> {
    pub text: &'a Text,
    pub view: View<'a>,
    pub declared_types: Vec<&'a DeclaredType>,
    pub constants: Vec<Expansion<'a>>,
    /// The questions about the kernels and variables whose types are ambiguous.
    pub signatures: &'a [HostFunction],
    /// Whether to ask about the parameter types of all the user's kernels too.
    pub follows_kernels: bool,
    /// The text's types, if they were all read while the text was compiled. The probe may then need
    /// no run.
    pub plain_types: Option<&'a Definitions>,
}

/// Whether a probe sees the file as a device, the host or a C compiler does. This decides which
/// text the front end is given.
///
/// The front end refuses some host code in libraries, such as `throw`. So the host's views combine
/// two texts: the libraries' lines from the text of a `device`, and then the user's lines from the
/// host's text.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    Device,
    /// The host's text, which is asked only the questions that the `Probe` lists.
    HostTypes {
        device: &'a Text,
    },
    /// The host's text, which is also asked about its functions and launches.
    HostCode {
        device: &'a Text,
    },
    /// A C file. The front end knows no C, so it reads the user's lines as C++, after the
    /// libraries' lines of the text `as_cpp`.
    C {
        as_cpp: &'a Text,
    },
}

impl<'a> Probe<'a> {
    /// A probe without questions.
    pub fn new(text: &'a Text, view: View<'a>) -> Self {
        Self {
            text,
            view,
            declared_types: Vec::new(),
            constants: Vec::new(),
            signatures: &[],
            follows_kernels: false,
            plain_types: None,
        }
    }

    fn asks_only_about_declared_types(&self) -> bool {
        matches!(self.view, View::Device)
            && !self.follows_kernels
            && self.constants.is_empty()
            && self.signatures.is_empty()
    }

    /// The findings, if [`plain_types`](Self::plain_types) answers every question.
    fn answered_early(&self) -> Option<Findings> {
        let known = self.plain_types?;
        if !self.asks_only_about_declared_types() {
            return None;
        }
        let mut types = Definitions::new();
        for name in reachable(known, self.declared_types.iter().map(|each| &*each.name).collect()) {
            types.insert(name.to_owned(), known.get(name)?.clone());
        }
        Some(Findings { types, ..Findings::default() })
    }

    fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        for declared_type in &self.declared_types {
            questions.append(&mut Question::about((*declared_type).clone()));
        }
        for signature in self.signatures {
            questions.push(Question::Function(signature.clone()));
        }
        let is_c = matches!(self.view, View::C { .. });
        for Expansion { request, text } in &self.constants {
            let expression = if is_c { expression_as_cpp(text) } else { (*text).to_owned() };
            questions.push(Question::Constant(*request, expression));
        }
        questions
    }

    /// The target that the front end runs for.
    fn target(&self) -> Target {
        match self.view {
            View::HostTypes { device } | View::HostCode { device } => device.pass.target,
            View::Device | View::C { .. } => self.text.pass.target,
        }
    }
}

/// The code that the questions are added to.
struct Subject<'a> {
    /// The lines of libraries, or nothing if `own` is a text that was not split.
    libraries: &'a [u8],
    own: &'a [u8],
    host_code: &'a HostCode,
}

/// Runs probes. The modules `file_prober` and `launches` add the methods that the rest of the build
/// calls.
pub(crate) struct Prober<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub preprocessor: &'a Preprocessor<'a>,
    pub roots: &'a Roots,
}

impl Prober<'_> {
    pub(super) fn ask(&self, unit: &Unit, probe: &Probe) -> Result<Findings> {
        if probe.asks_only_about_declared_types() && probe.declared_types.is_empty() {
            return Ok(Findings::default());
        }
        let keys = self.keys(unit, probe);
        if let Some(entry) = keys.get(self.cache)
            && let Some(findings) = Findings::decode(&entry.blobs)
        {
            return Ok(findings);
        }
        let findings = match probe.answered_early() {
            Some(findings) => findings,
            None => self.ask_the_front_end(unit, probe)?,
        };
        // A failure with an empty message means that the tool was killed. It may succeed next time,
        // so that result is not cached.
        if findings.failure.as_deref() != Some("") {
            let [first, second] = findings.encode();
            keys.put(self.cache, [&first, &second], "");
        }
        Ok(findings)
    }

    /// Reads a text, divided into the libraries' lines and the user's.
    pub(super) fn split(&self, unit: &Unit, text: &Text) -> Result<SplitText> {
        Ok(self.preprocessor.split(&self.preprocessor.read(unit, text)?, &text.fingerprint))
    }

    fn keys<'k>(&self, unit: &'k Unit, probe: &Probe<'k>) -> Keys<'k> {
        let (view, second_text) = match probe.view {
            View::Device => (0, Digest([0; 32])),
            View::C { as_cpp } => (1, as_cpp.fingerprint.without_lines),
            View::HostTypes { device } => (2, device.fingerprint.without_lines),
            View::HostCode { device } => (3, device.fingerprint.without_lines),
        };
        let types =
            probe.declared_types.iter().map(|each| format!("{} {}", each.name, each.digest));
        let constants =
            probe.constants.iter().map(|each| format!("{} {}", each.request, each.text));
        let base = (self.compiler.key("probe", &unit.flags))
            .with(probe.text.pass.target.to_string())
            .with([view, u8::from(probe.follows_kernels)])
            .with(second_text)
            .with_all(probe.signatures.iter().map(|signature| &signature.name))
            .with_all(types)
            .with_all(constants);
        Keys::of_text(base, unit, probe.text)
    }

    fn ask_the_front_end(&self, unit: &Unit, probe: &Probe) -> Result<Findings> {
        let mut questions = probe.questions();
        if let View::Device = probe.view {
            let own = &self.preprocessor.read(unit, probe.text)?;
            let subject = Subject { libraries: &[], own, host_code: &HostCode::default() };
            return self.run_until_answered(unit, probe, &subject, questions);
        }

        let SplitText { mut libraries, own } = self.split(unit, probe.text)?;
        if let View::C { as_cpp } = probe.view {
            libraries = self.split(unit, as_cpp)?.libraries;
        }
        let host_code = &HostCode::of(&own, matches!(probe.view, View::C { .. }));
        if !matches!(probe.view, View::HostTypes { .. }) {
            questions.extend_from_slice(&host_code.questions);
        }
        if let View::HostTypes { device } | View::HostCode { device } = probe.view
            && !questions.is_empty()
        {
            let of_device = self.split(unit, device)?.libraries;
            let subject = Subject { libraries: &of_device, own: &own, host_code };
            let findings = self.run_until_answered(unit, probe, &subject, questions.clone())?;
            if findings.failure.is_none() {
                return Ok(findings);
            }
            // The user's code may need a header that only the host includes, so the host's own
            // libraries are tried next.
        }
        let subject = Subject { libraries: &libraries, own: &own, host_code };
        self.run_until_answered(unit, probe, &subject, questions)
    }

    fn run_until_answered(
        &self,
        unit: &Unit,
        probe: &Probe,
        subject: &Subject,
        mut questions: Vec<Question>,
    ) -> Result<Findings> {
        let Subject { libraries, own, host_code } = *subject;
        let family = self.compiler.family();
        // With no limit on errors, one run names all the questions that are refused.
        let mut nvcc = cicc::quiet_command(self.compiler, unit, probe.target()).args([
            "-Xcicc",
            "--error_limit",
            "-Xcicc",
            "100000",
        ]);
        // The probe's functions are never called, and MSVC has no `used` attribute to keep them.
        // Compiling them as relocatable device code keeps them too.
        if family.dialect().used.is_empty() {
            nvcc = nvcc.arg("-rdc=true");
        }
        let job = Job::new(Stage::Probe, &unit.name, &probe.text.pass.name, unit.size);

        let functions =
            host_code.unusual.iter().map(|function| function.with_unknown_types()).collect();
        let mut findings = Findings { functions, ..Findings::default() };
        let mut follows_kernels = probe.follows_kernels;
        for _ in 0..MOST_RUNS {
            if questions.is_empty() && !follows_kernels {
                break;
            }
            let text = probe_text([libraries, own], &host_code.edits, &questions, family.dialect());
            let folder = self.runner.new_folder()?;
            folder.write(TEXT_FILE, &text)?;
            let attempt = self.runner.attempt(job, &folder, &nvcc)?;
            if !attempt.succeeded {
                let output = self.roots.shorten_within(&attempt.output);
                questions = after_refusal(questions, &output, &mut findings);
                if findings.failure.is_some() {
                    break;
                }
                continue;
            }

            let parsed = ptx::parse(&folder.read_complete(PTX_FILE)?);
            let files = [&[][..], &folder.read_complete(DEVICE_FILE)?];
            let read_text = || text.clone();
            let declarations = Declarations::parse(files, &read_text, family.long_is_32_bits());
            let mut answers = Answers::new(&text, &parsed, &declarations, &mut findings);
            if std::mem::take(&mut follows_kernels) {
                let is_library = self.preprocessor.library_test(&probe.text.fingerprint);
                answers.follow_kernels(&|file| !is_library(file));
            }
            // The answers may name further types, about which the next run asks.
            let further = answers.read(&questions, probe.target());
            questions.clear();
            for declared_type in further {
                questions.extend(Question::about(declared_type));
            }
        }
        let why = findings.failure.clone().unwrap_or("the compiler gave no answer".into());
        for question in questions {
            findings.refuse(question, &why);
        }
        host_code.drop_skippable_launches(&mut findings);
        Ok(findings)
    }
}

/// Notes in `findings` which questions the front end's `output` blames, and returns those that are
/// still worth asking. If no question can have caused the error, the text itself does not compile,
/// which is noted as the probe's failure.
fn after_refusal(
    mut questions: Vec<Question>,
    output: &str,
    findings: &mut Findings,
) -> Vec<Question> {
    let refused = refused_questions(output);
    if refused.is_empty() {
        // A question about a default value can fail at a late stage, whose errors have no line
        // number to identify it by. So all such questions are dropped before the text is blamed.
        let count = questions.len();
        questions.retain(|question| !matches!(question, Question::Default(_)));
        if questions.len() == count {
            findings.failure = Some(first_error(output).unwrap_or_default().to_owned());
        }
        return questions;
    }
    let mut remaining = Vec::new();
    for (index, question) in questions.into_iter().enumerate() {
        match refused.get(&index) {
            Some(error) => remaining.extend(findings.refuse(question, error)),
            None => remaining.push(question),
        }
    }
    remaining
}
