//! This module writes the compile-time checks of a launch. Each is a call of a `const fn` in the
//! runtime crate, which panics if a constant option breaks a rule.

use crate::classify::{self, is_constant, ungrouped};
use crate::emit::{call_at, constant_kernel, integer, optional, shape};
use crate::labels::Label;
use crate::options::Name;
use crate::parse::Launch;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Expr;

/// Writes a statement that never runs, but makes rustc evaluate each check of the launch.
pub fn statement(launch: &Launch) -> TokenStream {
    let writer = CheckWriter::new(launch);
    let mut checks = Vec::new();
    for (name, value) in &launch.options {
        checks.extend(writer.check_option(*name, value));
    }
    if writer.knows_kernel {
        checks.push(writer.check_left_out());
    }
    checks.extend(check_labels(launch));
    checks.extend(check_aliases(launch));
    if checks.is_empty() {
        return TokenStream::new();
    }
    // `cargo check` skips most inline constants (https://github.com/rust-lang/rust/issues/99682),
    // but evaluates one that an `async` body branches on, unless it depends on a generic parameter.
    // `cargo build` evaluates every constant of a function that is mentioned, even in dead code
    // (https://github.com/rust-lang/rust/pull/122568). So one copy of the checks serves both
    // commands, and a mistake gives only one error. The language makes no promise about dead code:
    // https://github.com/rust-lang/rust/issues/124971.
    quote_spanned! {Span::mixed_site()=>
        if false {
            __warpsmith::mention(async { #(if const { #checks } { __warpsmith::nothing() })* });
        }
    }
}

/// Writes a check for each argument that is a `SameAs` with a constant index.
fn check_aliases(launch: &Launch) -> Vec<TokenStream> {
    let mut checks = Vec::new();
    for (index, value) in launch.arguments.iter().enumerate() {
        if classify::alias_index(value).is_some_and(is_constant) {
            let kernel = constant_kernel(launch).unwrap_or_else(|| optional(None));
            let are_aliases =
                launch.arguments.iter().map(|each| classify::alias_index(each).is_some());
            let arguments = quote!(#kernel, #index, #value, &[#(#are_aliases),*]);
            checks.push(call_at(value, quote!(check_same_as), arguments));
        }
    }
    checks
}

/// Writes the check of a constant kernel's labels. They share one constant, so that two swapped
/// labels give one error.
fn check_labels(launch: &Launch) -> Option<TokenStream> {
    if launch.labels.is_empty() {
        return None;
    }
    let kernel = constant_kernel(launch)?;
    let checks = launch.labels.iter().map(|Label { index, name, span }| {
        let span = Span::mixed_site().located_at(*span);
        quote_spanned!(span=> __warpsmith::check_label(#kernel, #index, #name))
    });
    Some(quote!(#(#checks)||*))
}

/// Writes the calls of one launch's checks. It holds their first two arguments, `kernel` and
/// `min_arch`, which are the same in each call.
struct CheckWriter<'a> {
    launch: &'a Launch,
    /// Whether the checks can use the kernel's own limits, and not only those of every GPU.
    knows_kernel: bool,
    /// An expression of the type `Option<Kernel>`.
    kernel: TokenStream,
    /// An expression of the type `Option<i128>`.
    min_arch: TokenStream,
}

impl<'a> CheckWriter<'a> {
    fn new(launch: &'a Launch) -> Self {
        let (kernel, min_arch) = match launch.option(Name::MinArch) {
            // If `min_arch` is computed at run time, the checks cannot tell which of the kernel's
            // targets the launch is for. They then treat the kernel as unknown.
            Some(value) if !is_constant(value) => (None, None),
            min_arch => (constant_kernel(launch), min_arch),
        };
        Self {
            launch,
            knows_kernel: kernel.is_some(),
            kernel: kernel.unwrap_or_else(|| optional(None)),
            min_arch: optional(min_arch.map(integer)),
        }
    }

    /// Writes the check of one option, if anything about it is known at compile time.
    fn check_option(&self, name: Name, value: &Expr) -> Option<TokenStream> {
        // Even a cluster of unknown size is checked, because older targets have no clusters.
        if name != Name::Cluster && !has_constant_axis(value) {
            return None;
        }
        let sizes = shape(value, is_constant);
        let cluster = optional(self.known_shape(Name::Cluster));
        Some(match name {
            Name::Cluster => self.call(value, quote!(check_cluster), cluster),
            Name::MinArch => {
                let kernel = &self.kernel;
                let number = integer(value);
                call_at(value, quote!(check_min_arch), quote!(#kernel, #number))
            }
            // `check_left_out` checks a literal 0, along with the options that the launch leaves
            // out.
            Name::Shared if classify::is_zero(value) => return None,
            Name::Shared => self.call(value, quote!(check_shared), integer(value)),
            Name::Block => self.call(value, quote!(check_block), sizes),
            Name::Grid => self.call(value, quote!(check_grid), quote!(#sizes, #cluster)),
            Name::TotalThreads => {
                let block = self.known_shape(Name::Block);
                self.call(value, quote!(check_total_threads), quote!(#sizes, #block, #cluster))
            }
            Name::Cooperative if self.knows_kernel && classify::is_true(value) => {
                self.call(value, quote!(check_cooperative), TokenStream::new())
            }
            Name::Stream | Name::Cooperative | Name::Pdl => return None,
        })
    }

    /// Writes the check that the kernel needs none of the options that are left out or turned off.
    fn check_left_out(&self) -> TokenStream {
        let launch = self.launch;
        let shared = launch.option(Name::Shared);
        let no_cluster = launch.option(Name::Cluster).is_none();
        let no_shared = shared.is_none();
        let not_cooperative = launch.option(Name::Cooperative).is_none_or(classify::is_false);
        let left_out = quote!([#no_cluster, #no_shared, #not_cooperative]);
        let mut check = self.call(&launch.kernel, quote!(check_left_out), left_out);
        // Most launches with `<<< >>>` write a 0 for `shared`. Checking it in the same constant
        // saves rustc from evaluating another.
        if let Some(shared) = shared
            && classify::is_zero(shared)
        {
            let check_zero = self.call(shared, quote!(check_shared), quote!(0));
            check.extend(quote!(|| #check_zero));
        }
        check
    }

    /// Writes the constant axes of an option as a `Shape`, if the launch has that option.
    fn known_shape(&self, name: Name) -> Option<TokenStream> {
        Some(shape(self.launch.option(name)?, is_constant))
    }

    fn call(&self, at: &Expr, function: TokenStream, arguments: TokenStream) -> TokenStream {
        let Self { kernel, min_arch, .. } = self;
        call_at(at, function, quote!(#kernel, #min_arch, #arguments))
    }
}

fn has_constant_axis(value: &Expr) -> bool {
    match ungrouped(value) {
        Expr::Tuple(tuple) => tuple.elems.iter().any(is_constant),
        _ => is_constant(value),
    }
}
