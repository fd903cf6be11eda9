//! Running the preprocessor, unless the cache knows what it would write.

use super::text::{Pass, Text, front_end_priority};
use super::wrapper::{self, Additions};
use super::{constants, instances, msvc};
use std::cell::Cell;
use std::sync::Arc;
use std::time::SystemTime;
use warpsmith_arch::Code;
use warpsmith_base::cache::{Cache, Fingerprint, Inputs, Manifests, Traced, Tracer};
use warpsmith_base::plan::Unit;
use warpsmith_base::settings::Preprocessing;
use warpsmith_base::toolkit::Family;
use warpsmith_base::tools::{
    Compiler, HeaderList, HeaderSearch, Job, RESPONSE_FILE, Runner, Scratch, TEXT_FILE, gencode,
};
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::roots::Roots;
use warpsmith_cpp::preprocessed::{self, Preprocessed};
use warpsmith_cpp::scan::positions::Positions;
use warpsmith_model::Stage;
use warpsmith_util::digest::{Digest, Key};

/// Makes and reads preprocessed texts. The module `origins` adds the methods that tell the user's
/// lines from those of libraries.
pub(crate) struct Preprocessor<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub roots: &'a Roots,
    pub manifests: Manifests<'a>,
}

/// A finished run of the preprocessor.
struct Run {
    /// The folder with [`TEXT_FILE`].
    folder: Scratch,
    started: SystemTime,
    output: String,
}

/// The two digests that represent a text in cache keys. [`Fingerprint`] describes both.
struct Digests {
    exact: Digest,
    without_lines: Digest,
}

impl Preprocessor<'_> {
    pub fn text(&self, unit: &Unit, pass: &Pass) -> Result<Text> {
        let Some(fingerprint) = self.manifests.recall(self.manifest_key(unit, pass)?, self.cache)
        else {
            return self.make_text(unit, pass);
        };
        Ok(Text { pass: pass.clone(), fingerprint, is_settled: true, folder: None })
    }

    pub fn texts(&self, unit: &Unit, passes: &[Pass]) -> Result<Vec<Text>> {
        self.runner.scheduler.map(passes, &|pass| self.text(unit, pass))
    }

    /// Like [`text`](Self::text), for a pass whose code is not built. Returns `None` if the
    /// preprocessor refuses the file, as it does at an `#error`.
    pub fn text_if_valid(&self, unit: &Unit, pass: Pass) -> Result<Option<Text>> {
        match self.text(unit, &Pass { may_fail: true, ..pass }) {
            Ok(text) => Ok(Some(text)),
            Err(error) if error.kind() == ErrorKind::Compile => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn read(&self, unit: &Unit, text: &Text) -> Result<Vec<u8>> {
        self.folder_of(unit, text)?.read(TEXT_FILE)
    }

    /// A folder that has the text as [`TEXT_FILE`]. If only the text's fingerprint is at hand, this
    /// runs the preprocessor after all.
    pub fn folder_of(&self, unit: &Unit, text: &Text) -> Result<Arc<Scratch>> {
        if let Some(folder) = &text.folder {
            return Ok(Arc::clone(folder));
        }
        let fresh = self.make_text(unit, &text.pass)?;
        if let Some(folder) = fresh.folder
            && fresh.fingerprint.exact == text.fingerprint.exact
        {
            return Ok(folder);
        }
        let message =
            format!("{} or one of its headers changed during the build; build again", unit.name);
        Err(Error::new(ErrorKind::Compile, message))
    }

    /// Whether the user's files still have the content from which these texts were made.
    pub fn sources_are_unchanged(&self, texts: &[Text]) -> bool {
        texts
            .iter()
            .all(|text| text.is_settled && self.manifests.still_hold(&text.fingerprint.own_inputs))
    }

    /// Writes a file's wrapper into a new folder, under the file name `source`.
    pub fn write_wrapper(&self, unit: &Unit, source: &str, added: Additions) -> Result<Scratch> {
        let family = self.compiler.family();
        let mut arguments = wrapper::arguments(unit, family, &str::to_owned);
        arguments.extend(family.relocating_arguments(self.roots));
        arguments.extend(added.arguments);
        let folder = self.runner.new_folder()?;
        let text = wrapper::source(unit, &str::to_owned)? + &added.tail;
        folder.write(source, family.marked(&text).as_bytes())?;
        let header =
            wrapper::first_header(unit, &str::to_owned)?.unwrap_or_default() + &added.header;
        if !header.is_empty() {
            folder.write(wrapper::FIRST_HEADER, family.marked(&header).as_bytes())?;
            arguments.push(family.first_include(wrapper::FIRST_HEADER));
        }
        folder.write(RESPONSE_FILE, family.response_file(&arguments).as_ref())?;
        Ok(folder)
    }

    /// Spells a path for use in preprocessed texts and cache keys. It is shortened, so that other
    /// checkouts can share cache entries. It stays absolute if a debugger or profiler needs it to
    /// find the source.
    fn spell(&self, unit: &Unit, path: &str) -> String {
        if self.compiler.records_positions(&unit.flags) {
            path.to_owned()
        } else {
            self.roots.shorten(path)
        }
    }

    /// The cache key under which a pass's fingerprint is stored. It covers everything that the text
    /// depends on, except the contents of files.
    fn manifest_key(&self, unit: &Unit, pass: &Pass) -> Result<Digest> {
        let mut header_folders = Vec::new();
        for HeaderList { variable, folders } in &self.compiler.header_lists {
            for folder in folders {
                let folder = self.spell(unit, &folder.to_string_lossy());
                header_folders.push(format!("{variable}={folder}"));
            }
        }
        let spell = &|path: &str| self.spell(unit, path);
        let key = (self.compiler.key("manifest", &unit.flags))
            .with(&pass.name)
            .with(wrapper::source(unit, spell)?)
            .with(wrapper::constants(unit))
            .with_all(wrapper::first_header(unit, spell)?)
            .with_all(wrapper::arguments(unit, self.compiler.family(), spell))
            .with_all(&pass.arguments)
            .with_all(&pass.flags)
            .with_all(&header_folders)
            // The file's size is in the key so that two versions of the file, such as those of two
            // git branches, do not keep replacing each other's entry.
            .with(unit.size.to_le_bytes());
        Ok(key.finish())
    }

    /// Runs the preprocessor, and remembers the fingerprint of its text.
    fn make_text(&self, unit: &Unit, pass: &Pass) -> Result<Text> {
        let Self { compiler, manifests, .. } = self;
        let Run { folder, started, output } = self.run(unit, pass)?;

        let mut raw = folder.read(TEXT_FILE)?;
        if !raw.trim_ascii_end().ends_with(wrapper::END.as_bytes()) {
            return Err(folder.truncated(TEXT_FILE));
        }
        if compiler.family() != Family::Gnu {
            raw = msvc::normalize(&raw, &|path| self.spell(unit, path));
        }
        let constants = constants::take_from(&mut raw, unit);
        let instances = instances::keep_declared(&mut raw, unit);
        let parsed = preprocessed::parse(&raw, &|path| self.spell(unit, path));
        folder.write(TEXT_FILE, &parsed.text)?;

        let printed = preprocessed::parse_verbose(&output);
        let HeaderSearch { folders: search_list, unreported } =
            compiler.header_search(printed.search_list, &unit.flags);
        let mut own_folders: Vec<_> = unit.flags.include_dirs().collect();
        for list in &compiler.header_lists {
            own_folders.extend_from_slice(&list.folders);
        }
        let Traced { own, system, is_unsettled, is_unpredictable } =
            Tracer { manifests, started, own_folders, search_list, unreported }.trace(&parsed);

        let Digests { exact, without_lines } = self.digests(unit, &parsed, &own);
        let fingerprint = Fingerprint {
            exact,
            without_lines,
            own_inputs: Arc::new(own),
            system_inputs: Arc::new(system),
            warnings: self.roots.shorten_within(&printed.rest),
            instances,
            constants,
        };
        if !(is_unsettled || is_unpredictable || self.macros_hide_inputs(unit)) {
            manifests.remember(self.manifest_key(unit, pass)?, &fingerprint, self.cache);
        }
        Ok(Text {
            pass: pass.clone(),
            fingerprint,
            is_settled: !is_unsettled,
            folder: Some(Arc::new(folder)),
        })
    }

    fn run(&self, unit: &Unit, pass: &Pass) -> Result<Run> {
        let Self { compiler, runner, .. } = self;
        let mut arguments = pass.arguments.clone();
        arguments.extend(compiler.family().tracing_arguments().iter().map(ToString::to_string));
        let added = Additions { arguments, tail: wrapper::constants(unit), ..Additions::default() };
        let folder = self.write_wrapper(unit, pass.source, added)?;

        let job = Job::new(Stage::Preprocess, &unit.name, &pass.name, front_end_priority(unit));
        let nvcc = compiler.nvcc_for_wrapper(&unit.flags).args(&pass.flags);
        let nvcc =
            nvcc.args(["-E", &gencode(Code::Ptx(pass.target)), pass.source, "-o", TEXT_FILE]);
        // The time is taken when the job starts, which may be long after it was queued.
        let started = Cell::new(SystemTime::now());
        let command = |_| {
            started.set(SystemTime::now());
            if pass.may_fail {
                return Ok(nvcc.clone());
            }
            Ok(compiler.with_shortcut(&|_| nvcc.clone(), ""))
        };
        let output = if pass.may_fail {
            let attempt = runner.attempt_with(job, &folder, &command)?;
            if !attempt.succeeded {
                return Err(Error::new(ErrorKind::Compile, attempt.output));
            }
            attempt.output
        } else {
            runner.run_with(job, &folder, &command)?
        };
        Ok(Run { folder, started: started.get(), output })
    }

    /// Whether a macro on the command line may make the text depend on the time, or on a header
    /// that no source names.
    fn macros_hide_inputs(&self, unit: &Unit) -> bool {
        let arguments = wrapper::arguments(unit, self.compiler.family(), &str::to_owned).concat();
        ["__TIME", "__DATE__", "has_include"].iter().any(|word| arguments.contains(word))
    }

    fn digests(&self, unit: &Unit, parsed: &Preprocessed, own: &Inputs) -> Digests {
        let mut exact = Key::new("text").with(Digest::of(&parsed.text));
        // With `-src-in-ptx`, the compiler copies the sources' own lines into its output.
        if unit.flags.nvcc.iter().any(|flag| flag.ends_with("-in-ptx")) {
            exact = exact.with_all(own.files.values());
        }
        let exact = exact.finish();
        if self.compiler.records_positions(&unit.flags) {
            return Digests { exact, without_lines: exact };
        }
        let Positions::OfAsserts(asserts) = Positions::of(parsed) else {
            return Digests { exact, without_lines: exact };
        };
        // The system folders must be in the key, since their headers get no warnings. Only line
        // markers show which headers those are, and `parsed.code` has no line markers.
        let mut system_folders = Vec::new();
        for argument in &unit.flags.preprocessing {
            if let Preprocessing::SystemInclude(folder) = argument {
                system_folders.push(self.spell(unit, folder));
            }
        }
        let key = Key::new("text").with_all(asserts).with_all(&system_folders);
        Digests { exact, without_lines: key.with(Digest::of(&parsed.code)).finish() }
    }
}
