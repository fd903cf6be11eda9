//! Decides which kernels have a twin (a guarded copy), and which twins Rust may launch without
//! `unsafe`.

use crate::metadata::{Guards, Kernel, Metadata, Module, Parameter, Variant};

impl Guards {
    /// Merges in the guards of the same file for another code, or those of another part of it.
    pub fn add(&mut self, other: Self) {
        for (symbol, variants) in other.twins {
            self.twins.entry(symbol).or_default().extend(variants);
        }
        for (symbol, reason) in other.refusals {
            self.refusals.entry(symbol).or_insert(reason);
        }
        for (number, name) in other.places {
            self.places.insert(number, name);
        }
    }

    /// Returns what a snapshot stores of these guards: only what is the same on every machine.
    pub fn for_snapshot(&self) -> Self {
        if !self.are_safe {
            return Self::default();
        }
        let mut stored = self.clone();
        stored.are_everywhere = false;
        stored.places.clear();
        // In a snapshot, a refusal of a kernel without a twin means that no target guards it.
        stored.guarded_elsewhere.clear();
        stored.refusals.clear();
        for (symbol, reason) in &self.refusals {
            if !self.guarded_elsewhere.contains(symbol) {
                stored.refusals.insert(symbol.clone(), reason.clone());
            }
        }
        stored
    }

    /// Whether the build script or `WARPSMITH_GUARDS` asked for guards.
    pub fn are_on(&self) -> bool {
        self.are_safe || self.are_everywhere
    }

    /// Returns the variants of a kernel's twin, if guards are on and some target can guard the
    /// kernel. That target need not be built, so the twin may lack some or all of the kernel's
    /// codes. `refusals` then says why.
    pub fn twin_of(&self, kernel: &Kernel) -> Option<&[Variant]> {
        let variants = self.twins.get(&kernel.symbol).map_or(&[][..], Vec::as_slice);
        let is_refused_everywhere = variants.is_empty()
            && self.refusals.contains_key(&kernel.symbol)
            && !self.guarded_elsewhere.contains(&kernel.symbol);
        if self.are_on() && !is_refused_everywhere { Some(variants) } else { None }
    }
}

impl Metadata {
    /// Whether the variables of `module` share an image with kernels that are launched without
    /// `unsafe`. Device-linked files form one image, and share their `inline` variables.
    pub fn guards_variables_of(&self, module: &Module) -> bool {
        if self.product.links_device_code() {
            self.modules.iter().any(|linked| linked.guards.are_safe)
        } else {
            module.guards.are_safe
        }
    }
}

impl Module {
    /// Says why a kernel must be launched with `unsafe` although its file has guards. The text is a
    /// clause, and `None` means that the launch is safe.
    pub fn why_unsafe(&self, kernel: &Kernel) -> Option<String> {
        if self.guards.twin_of(kernel).is_none() {
            let reason = self.guards.refusals.get(&kernel.symbol);
            return Some(reason.map_or("it was built without guards".into(), String::clone));
        }
        first_flaw(kernel, &|parameter| self.flaw_of(parameter))
    }

    /// Says why `WARPSMITH_GUARDS` leaves some or all of a kernel's accesses unchecked. The text is
    /// a clause, and `None` means that every access is checked.
    pub fn why_unchecked(&self, kernel: &Kernel) -> Option<String> {
        match self.guards.refusals.get(&kernel.symbol) {
            Some(reason) => Some(reason.clone()),
            None => first_flaw(kernel, &|parameter| self.pointers_in(parameter)),
        }
    }
}

/// Returns a clause that names the kernel's first parameter with a flaw, and that flaw.
fn first_flaw(
    kernel: &Kernel,
    flaw_of: &dyn Fn(&Parameter) -> Option<&'static str>,
) -> Option<String> {
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let Some(flaw) = flaw_of(parameter) else { continue };
        let title = parameter.title(index);
        return Some(if parameter.name.is_empty() {
            format!("its {title} {flaw}")
        } else {
            format!("its parameter `{title}` {flaw}")
        });
    }
    None
}
