//! This module collects the options of a launch, and checks them against the launch rules.

use super::submit::{CheckedLaunch, refusal};
use super::{demands, foreign};
use crate::arguments::checks::check_arguments;
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::check::min_arch::{is_capability, not_a_capability};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::table::Entry;
use crate::loading::loaded::LoadedKernel;
use crate::{driver, loading};
use cudarc::driver::{CudaContext, CudaStream};
use warpsmith_arch::Shape;

/// The options of a launch. Each has a setter of the same name, which `launch!` calls.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Launch {
    /// The value of `grid` or `total_threads`.
    extent: Shape,
    /// Whether `extent` counts threads, not blocks.
    is_total: bool,
    block: Shape,
    shared: i128,
    /// Whether `shared` is computed at run time. A computed 0 may be intended, so it is not refused
    /// as a constant 0 is.
    is_shared_computed: bool,
    cluster: Option<Shape>,
    cooperative: bool,
    pub(super) pdl: bool,
    min_arch: Option<i128>,
}

macro_rules! setters {
    ($($name:ident($value:ident: $type:ty) => { $($field:ident = $new:expr),* })*) => {$(
        #[inline]
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            $(self.$field = $new;)*
            self
        }
    )*};
}

impl Launch {
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let one = Shape::new(1, 1, 1);
        Self {
            extent: one,
            is_total: false,
            block: one,
            shared: 0,
            is_shared_computed: false,
            cluster: None,
            cooperative: false,
            pdl: false,
            min_arch: None,
        }
    }

    setters! {
        grid(blocks: Shape) => { extent = blocks }
        total_threads(threads: Shape) => { extent = threads, is_total = true }
        block(threads: Shape) => { block = threads }
        shared(bytes: i128) => { shared = bytes }
        computed_shared(bytes: i128) => { shared = bytes, is_shared_computed = true }
        cluster(blocks: Shape) => { cluster = Some(blocks) }
        cooperative(on: bool) => { cooperative = on }
        pdl(on: bool) => { pdl = on }
        min_arch(number: i128) => { min_arch = Some(number) }
    }

    /// Checks the arguments and options, and loads the kernel if need be. Returns `None` if
    /// `total_threads` is zero, so that there is nothing to launch.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn checked(
        &self,
        entry: Entry,
        stream: &CudaStream,
        arguments: &mut [Prepared<'_>],
    ) -> Result<Option<CheckedLaunch>> {
        if arguments.len() != entry.param_count() || arguments.iter().any(Prepared::needs_checks) {
            check_arguments(entry, arguments)?;
        }
        if borrows_of(arguments).any(|(_, borrow)| borrow.is_foreign) {
            foreign::check(entry.title(), stream.context(), arguments)?;
        }
        if let Some(number) = self.min_arch {
            check_min_arch(number, entry, stream.context())?;
        }
        let loaded = loading::get(entry, stream.context())?;
        if entry.has_demands() {
            let shared = if self.is_shared_computed { None } else { Some(self.shared) };
            demands::check(entry, loaded, arguments, shared, self.cooperative)?;
        }
        let plain = self.plainly_within(loaded);
        debug_assert!(plain.is_none() || self.apply_rules(loaded).is_ok_and(|grid| grid == plain));
        let grid = match plain {
            Some(grid) => grid,
            None => match self.apply_rules(loaded)? {
                Some(grid) => grid,
                None => return Ok(None),
            },
        };
        Ok(Some(CheckedLaunch {
            loaded,
            grid,
            block: sizes(&self.block),
            shared: self.shared as u32,
            cluster: self.cluster.as_ref().map(sizes),
            cooperative: self.cooperative,
            pdl: self.pdl,
        }))
    }

    /// Returns the grid, if the launch has no cluster and lies within the bounds that were computed
    /// when the kernel was loaded. This fast path accepts nearly every launch with a few
    /// comparisons. After `None`, the rules must decide.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plainly_within(&self, loaded: &LoadedKernel) -> Option<[u32; 3]> {
        let bounds = loaded.plain_bounds?;
        if self.cluster.is_some() {
            return None;
        }
        let [x, y, z] = sizes_within(self.block, loaded.gpu().block)?;
        if x * y * z > bounds.threads || u32::try_from(self.shared).ok()? > bounds.shared {
            return None;
        }
        if !self.is_total {
            return sizes_within(self.extent, loaded.gpu().grid);
        }
        let threads = sizes_within(self.extent, [u32::MAX; 3])?;
        let grid = [threads[0].div_ceil(x), threads[1].div_ceil(y), threads[2].div_ceil(z)];
        sizes_within(Shape::of(grid), loaded.gpu().grid)
    }

    /// Applies the launch rules, and returns the grid. Returns `None` if `total_threads` is zero.
    #[inline(never)]
    fn apply_rules(self, loaded: &LoadedKernel) -> Result<Option<[u32; 3]>> {
        let kernel = loaded.limits();
        let gpu = loaded.gpu();
        let cluster = self.cluster.as_ref();
        let refuse = |violation| refusal(loaded, violation);
        kernel.check_stack().map_err(refuse)?;
        kernel.check_block(gpu, &self.block).map_err(refuse)?;
        kernel.check_shared(gpu, self.shared).map_err(refuse)?;
        kernel.check_cluster(gpu, cluster).map_err(refuse)?;
        let mut grid = self.extent;
        if self.is_total {
            grid = kernel.covering_grid(&grid, &self.block, cluster).map_err(refuse)?;
            if grid.is_empty() {
                return Ok(None);
            }
        }
        kernel.check_grid(gpu, &grid, cluster).map_err(refuse)?;
        Ok(Some(sizes(&grid)))
    }
}

/// Returns the axes of a shape, if each is between 1 and its entry in `most`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn sizes_within(Shape([x, y, z]): Shape, most: [u32; 3]) -> Option<[u32; 3]> {
    let axis = |size: Option<i128>, most| {
        u32::try_from(size?).ok().filter(|size| (1..=most).contains(size))
    };
    Some([axis(x, most[0])?, axis(y, most[1])?, axis(z, most[2])?])
}

/// Returns the axes of a shape that has passed the rules, and so fits in `u32`s.
#[inline]
fn sizes(shape: &Shape) -> [u32; 3] {
    let [x, y, z] = shape.0;
    [x.unwrap_or(1) as u32, y.unwrap_or(1) as u32, z.unwrap_or(1) as u32]
}

fn check_min_arch(number: i128, entry: Entry, context: &CudaContext) -> Result<()> {
    // A GPU below `min_arch` often has no code of the kernel either. A failure to load is therefore
    // ignored here, since `min_arch` gives the better error.
    let gpu = match loading::get(entry, context) {
        Ok(loaded) => loaded.gpu().capability,
        Err(_) => driver::capability(context)?,
    };
    let message = if !is_capability(number) {
        not_a_capability(number).as_str().to_owned()
    } else if i128::from(gpu.number()) < number {
        format!(
            "this launch of {} has min_arch = {number}, but the GPU is sm_{}; make it only where `warpsmith::capability` is high enough",
            entry.title(),
            gpu.number()
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Refused, message))
}

/// Coerces a launch's `stream`, which may be any reference to a stream or to an `Arc` of one.
#[doc(hidden)]
#[inline]
pub fn stream(stream: &CudaStream) -> &CudaStream {
    stream
}

/// Returns its argument. `launch!` calls this to get a simple type error for anything but a `bool`.
#[doc(hidden)]
#[inline]
pub fn switch(on: bool) -> bool {
    on
}
