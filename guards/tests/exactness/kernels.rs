//! Generates kernels in PTX whose addresses have the forms that the plan treats specially, and forms
//! that are almost those. Their arithmetic may wrap anywhere.

use fastrand::Rng;
use std::fmt::Write;

pub const TILE_BYTES: i64 = 512;

const HEAD: &str = ".version 9.0\n.target sm_80\n.address_size 64
.shared .align 4 .b8 tile[512];\n.extern .shared .align 4 .b8 room[];
.entry k(.param .u64 a, .param .u64 b, .param .u32 n, .param .u32 m, .param .u64 x, .param .u64 y)
.maxntid 64, 1, 1\n{\n";

/// The registers that the statements so far have surely written.
#[derive(Clone, Default)]
struct Scope {
    narrow: Vec<String>,
    wide: Vec<String>,
    /// Each address with the start of its access, such as `ld.global`.
    addresses: Vec<(String, &'static str)>,
}

struct Generator<'r> {
    random: &'r mut Rng,
    text: String,
    scope: Scope,
    names: usize,
}

pub fn generate(random: &mut Rng) -> String {
    let mut generator =
        Generator { random, text: String::new(), scope: Scope::default(), names: 0 };
    for (bits, input) in [(32, "[n]"), (32, "[m]"), (64, "[x]"), (64, "[y]")] {
        generator.emit(bits, &format!("ld.param.u{bits}"), input);
    }
    generator.emit(32, "mov.u32", "%tid.x");
    generator.statements(0);
    let (count, body) = (generator.names + 1, generator.text);
    format!(
        "{HEAD}.reg .b32 %r<{count}>;\n.reg .b64 %d<{count}>;\n.reg .pred %p<{count}>;\n{body}end:\nret;\n}}\n"
    )
}

impl Generator<'_> {
    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn line(&mut self, line: String) {
        let _ = writeln!(self.text, "{line}");
    }

    fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    /// Writes an instruction whose result no later number is computed from.
    fn hidden(&mut self, bits: u32, opcode: &str, inputs: &str) -> String {
        let result = self.name(["%p", "%r", "%d"][bits as usize / 32]);
        self.line(format!("{opcode} {result}, {inputs};"));
        result
    }

    fn emit(&mut self, bits: u32, opcode: &str, inputs: &str) -> String {
        let result = self.hidden(bits, opcode, inputs);
        self.numbers(bits).push(result.clone());
        result
    }

    fn numbers(&mut self, bits: u32) -> &mut Vec<String> {
        if bits == 32 { &mut self.scope.narrow } else { &mut self.scope.wide }
    }

    /// One of the numbers so far, and mostly a recent one.
    fn known(&mut self, bits: u32) -> String {
        let (all, recent) = (self.numbers(bits).clone(), self.one_of(&[1, 2, 4, 99]));
        self.one_of(&all[all.len().saturating_sub(recent)..])
    }

    fn number(&mut self, bits: u32, depth: u32) -> String {
        if depth == 0 || self.one_in(4) {
            return self.known(bits);
        }
        let (sign, small) =
            (self.one_of(&["s", "u"]), self.one_of(&[1, 1, 2, 3, 4, 8, 32, -1, -2]));
        if self.one_in(if bits == 64 { 2 } else { 12 }) {
            let other = self.number(96 - bits, depth - 1);
            return match self.random.usize(..4) {
                _ if bits == 32 => self.emit(32, "cvt.u32.u64", &other),
                0 => self.emit(64, &format!("mul.wide.{sign}32"), &format!("{other}, {small}")),
                _ => self.emit(64, &format!("cvt.{sign}64.{sign}32"), &other),
            };
        }
        let (a, b, shift) = (self.number(bits, depth - 1), self.known(bits), self.random.u32(1..6));
        let mask = self.one_of(&[3_i64, 15, 31, -4, -16, 0x3fff_fffc, 0x7fff_ffff, 0xffff_ffff]);
        let (name, of, inputs) = match self.random.usize(..20) {
            0..4 => ("add", "s", format!("{a}, {small}")),
            4..7 => ("add", "s", format!("{a}, {b}")),
            7 => ("sub", "s", format!("{a}, {b}")),
            8 => ("mul.lo", "s", format!("{a}, {small}")),
            9 => ("mad.lo", "s", format!("{a}, {}, {b}", self.known(bits))),
            10 => ("shl", "b", format!("{a}, {}", self.one_of(&[shift, shift, bits - shift]))),
            11 => ("shr", sign, format!("{a}, {shift}")),
            12 | 13 => ("and", "b", format!("{a}, {mask}")),
            14 => (self.one_of(&["min", "max"]), sign, format!("{a}, {b}")),
            15 => (self.one_of(&["div", "rem"]), sign, format!("{a}, {}", shift + 1)),
            16 => (
                "sub",
                "s",
                format!(
                    "{a}, {}",
                    self.emit(bits, &format!("and.b{bits}"), &format!("{a}, {mask}"))
                ),
            ),
            17 => ("add", "s", format!("{}, {b}", self.hidden(bits, &format!("not.b{bits}"), &a))),
            _ => {
                let low = self.emit(bits, &format!("and.b{bits}"), &format!("{b}, 7"));
                if bits == 32 && self.one_in(2) {
                    ("bfi", "b", format!("{a}, {low}, {shift}, {}", 32 - shift))
                } else {
                    let high = self.hidden(bits, &format!("shl.b{bits}"), &format!("{a}, {shift}"));
                    (self.one_of(&["or", "or", "xor"]), "b", format!("{high}, {low}"))
                }
            }
        };
        self.emit(bits, &format!("{name}.{of}{bits}"), &inputs)
    }

    fn predicate(&mut self) -> String {
        let (a, b) = (self.number(32, 1), self.known(32));
        let comparison = self.one_of(&["lt.s32", "ge.u32", "ne.s32"]);
        self.hidden(1, &format!("setp.{comparison}"), &format!("{a}, {b}"))
    }

    fn pointer(&mut self, name: &str) -> String {
        let generic = self.hidden(64, "ld.param.u64", &format!("[{name}]"));
        self.hidden(64, "cvta.to.global.u64", &generic)
    }

    fn address(&mut self) -> (String, &'static str) {
        let (sign, scale) = (self.one_of(&["s", "u"]), self.one_of(&[4, 4, 4, 4, 8, 36]));
        let (base, kind) = match self.random.usize(..10) {
            0..4 if !self.scope.addresses.is_empty() => self.one_of(&self.scope.addresses.clone()),
            0..5 => (self.pointer("a"), "ld.global"),
            5 | 6 => (self.pointer("b"), "st.global"),
            7 => {
                let inputs =
                    format!("{}, {}, {}", self.pointer("a"), self.pointer("b"), self.predicate());
                (self.hidden(64, "selp.b64", &inputs), "ld.global")
            }
            _ => {
                let variable = self.one_of(&["tile", "room"]);
                (self.hidden(32, "mov.u32", variable), "ld.shared")
            }
        };
        let address = if self.one_in(4) {
            base
        } else if kind == "ld.shared" {
            let index = self.number(32, 2);
            self.hidden(32, "mad.lo.s32", &format!("{index}, 4, {base}"))
        } else {
            let offset = if self.one_in(2) {
                let index = self.number(32, 2);
                self.hidden(64, &format!("mul.wide.{sign}32"), &format!("{index}, {scale}"))
            } else {
                let index = self.number(64, 3);
                let bytes = self.hidden(64, "shl.b64", &format!("{index}, 2"));
                if self.one_in(4) {
                    self.hidden(64, "and.b64", &format!("{bytes}, 17179869180"))
                } else {
                    bytes
                }
            };
            self.hidden(64, "add.s64", &format!("{base}, {offset}"))
        };
        self.scope.addresses.push((address.clone(), kind));
        (address, kind)
    }

    fn access(&mut self) {
        let ((address, kind), offset) = (self.address(), self.one_of(&[0, 0, 0, 0, 4, 8, 128, -4]));
        let condition =
            if self.one_in(10) { format!("@{} ", self.predicate()) } else { String::new() };
        let of = self.one_of(&["u32", "u32", "u32", "u32", "u16", "u64"]);
        if kind == "st.global" && !self.one_in(4) {
            return self.line(format!("{condition}st.global.{of} [{address}+{offset}], 1;"));
        }
        let opcode = format!("{condition}ld{}.{of}", &kind[2..]);
        let bits = if of == "u64" { 64 } else { 32 };
        let loaded = self.hidden(bits, &opcode, &format!("[{address}+{offset}]"));
        if condition.is_empty() && self.one_in(6) {
            self.numbers(bits).push(loaded);
        }
    }

    /// Writes the arms that make a loop branchy. Each loads a number, which its next address may use.
    fn arms_with_indices(&mut self) {
        for _ in 0..self.random.usize(4..7) {
            let (predicate, after, before) =
                (self.predicate(), self.name("after"), self.scope.clone());
            self.line(format!("@{predicate} bra {after};"));
            let (address, kind) = self.address();
            self.emit(32, &format!("ld{}.u32", &kind[2..]), &format!("[{address}+0]"));
            self.access();
            self.line(format!("{after}:"));
            self.scope = before;
            if self.one_in(2) {
                self.access();
            }
        }
    }

    /// Reads neighbouring elements of an array that is padded with `i + (i >> shift)`.
    fn padded_accesses(&mut self) {
        let (number, mask) = (self.number(32, 1), self.one_of(&[3, 15, 0x0fff_ffff, -1]));
        let masked = self.hidden(32, "and.b32", &format!("{number}, {mask}"));
        let factor = self.one_of(&[1, 2, 3, 8, -2]);
        let first = self.hidden(32, "mul.lo.s32", &format!("{masked}, {factor}"));
        let (sign, shift) = (self.one_of(&["s", "u"]), self.random.u32(1..6));
        let start = self.hidden(32, "mov.u32", "room");
        for _ in 0..self.random.usize(2..5) {
            let added = self.one_of(&[0, 1, 2, 3, 7, 8, 32, 33, -1, 0x7fff_fff0]);
            let index = self.hidden(32, "add.s32", &format!("{first}, {added}"));
            let padding = self.hidden(32, &format!("shr.{sign}32"), &format!("{index}, {shift}"));
            let padded = self.hidden(32, "add.s32", &format!("{index}, {padding}"));
            let address = self.hidden(32, "mad.lo.s32", &format!("{padded}, 4, {start}"));
            self.hidden(32, "ld.shared.u32", &format!("[{address}]"));
        }
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.usize(1..5) {
            match self.random.usize(..12) {
                0..5 if depth == 0 => self.a_loop(depth),
                0 if depth == 1 => self.a_loop(depth),
                5 | 6 if depth < 3 => self.a_branch(depth),
                7 if self.one_in(3) => {
                    let predicate = self.predicate();
                    let exit = self.one_of(&["bra end", "ret"]);
                    self.line(format!("@{predicate} {exit};"));
                }
                8 => self.overwrite(),
                9 => self.padded_accesses(),
                _ => self.access(),
            }
        }
    }

    /// Gives a register a second definition.
    fn overwrite(&mut self) {
        if let Some((address, kind)) = self.scope.addresses.last()
            && self.random.bool()
        {
            let bits = if *kind == "ld.shared" { 32 } else { 64 };
            return self.line(format!("add.s{bits} {address}, {address}, 8;"));
        }
        let bits = self.one_of(&[32, 64]);
        let (register, value) = (self.known(bits), self.number(bits, 1));
        self.line(format!("add.s{bits} {register}, {value}, 1;"));
    }

    fn a_branch(&mut self, depth: u32) {
        let (predicate, other) = (self.predicate(), self.predicate());
        let before = self.scope.clone();
        let [first, second, after] = [(); 3].map(|()| self.name("arm"));
        let negation = self.one_of(&["", "!"]);
        let has_two_arms = self.one_in(2);
        let arms = if has_two_arms { vec![&first, &second] } else { vec![&first] };
        self.line(format!(
            "@{negation}{predicate} bra {};",
            if has_two_arms { &first } else { &after }
        ));
        if has_two_arms {
            self.line(format!("bra {second};"));
        }
        if !has_two_arms && self.one_in(8) {
            self.line(format!("@{other} ret;"));
        }
        for arm in arms {
            self.line(format!("{arm}:"));
            match self.random.usize(..4) {
                0 => self.statements(depth + 2),
                1 => self.overwrite(),
                _ => self.access(),
            }
            self.line(format!("bra {after};"));
            self.scope = before.clone();
        }
        self.line(format!("{after}:"));
    }

    fn varying_stride(&mut self, bits: u32) -> String {
        let number = self.number(32, 1);
        let masked = self.hidden(32, "and.b32", &format!("{number}, 31"));
        let half = self.hidden(32, "shr.u32", &format!("{masked}, 1"));
        let opcode = if bits == 32 { "mul.lo.s32" } else { "mul.wide.u32" };
        self.hidden(bits, opcode, &format!("{half}, 4"))
    }

    fn a_loop(&mut self, depth: u32) {
        let (bits, step) = (self.one_of(&[32, 32, 64]), self.one_of(&[1, 1, 1, 2, 3, 4, -1, -4]));
        let test_bits = if self.one_in(4) { 64 } else { bits };
        let (mut first, mut bound) = (self.number(bits, 1), self.number(test_bits, 1));
        match self.random.usize(..4) {
            0 | 1 if step > 0 => first = "0".into(),
            0 | 1 => bound = "0".into(),
            2 if bits == test_bits => {
                bound =
                    self.hidden(bits, &format!("add.s{bits}"), &format!("{first}, {}", 3 * step))
            }
            _ => {}
        }
        let mut walkers = Vec::new();
        for _ in 0..self.random.usize(..3) {
            let (address, kind) = self.address();
            let bits = if kind == "ld.shared" { 32 } else { 64 };
            let stride = self.known(bits);
            let stride = self.hidden(bits, &format!("shl.b{bits}"), &format!("{stride}, 2"));
            let walker = self.hidden(bits, &format!("mov.b{bits}"), &address);
            walkers.push((walker, kind, bits, self.one_of(&["4", "64", "-4", &stride]).to_owned()));
        }
        self.scope
            .addresses
            .extend(walkers.iter().map(|(walker, kind, ..)| (walker.clone(), *kind)));
        let (counter, top) = (self.emit(bits, &format!("mov.b{bits}"), &first), self.name("top"));
        self.line(format!("{top}:"));
        if self.one_in(10) {
            self.arms_with_indices();
        } else {
            self.statements(depth + 1);
        }
        for (walker, _, bits, stride) in walkers {
            // A stride that the body computes may differ between iterations.
            let stride = if self.one_in(6) { self.varying_stride(bits) } else { stride };
            self.line(format!("add.s{bits} {walker}, {walker}, {stride};"));
        }
        self.line(format!("add.s{bits} {counter}, {counter}, {step};"));
        let sign = self.one_of(&["s", "u"]);
        let tested = if bits == test_bits {
            counter
        } else {
            self.hidden(64, &format!("cvt.{sign}64.{sign}32"), &counter)
        };
        let (stays, leaves) = self.one_of(if step > 0 {
            &[("lt", "ge"), ("le", "gt"), ("ne", "eq")]
        } else {
            &[("gt", "le"), ("ge", "lt"), ("ne", "eq")]
        });
        let (sign, is_inverted) = (self.one_of(&["s", "u"]), self.one_in(3));
        let comparison = if is_inverted { leaves } else { stays };
        let sides = if self.one_in(8) {
            format!("{bound}, {tested}")
        } else {
            format!("{tested}, {bound}")
        };
        let predicate = self.hidden(1, &format!("setp.{comparison}.{sign}{test_bits}"), &sides);
        if is_inverted {
            let after = self.name("after");
            self.line(format!("@{predicate} bra {after};\nbra {top};\n{after}:"));
        } else {
            self.line(format!("@{predicate} bra {top};"));
        }
    }
}
