//! This module classifies expressions by their spelling, since a macro sees neither types nor
//! values.

use syn::{Expr, ExprLit, Lit, Member, UnOp};

/// These integer methods are `const fn`s, so a call of one on constants is a constant.
const CONST_METHODS: [&str; 4] = ["div_ceil", "next_multiple_of", "next_power_of_two", "pow"];

/// Looks through parentheses, and through the invisible ones around a `macro_rules!` fragment.
pub fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => ungrouped(&group.expr),
        Expr::Paren(paren) => ungrouped(&paren.expr),
        _ => expr,
    }
}

fn last_name(path: &syn::ExprPath) -> String {
    path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn is_upper_case(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Returns whether the expression looks like a constant: a literal, an `UPPER_CASE` name, or
/// arithmetic or a cast on those.
pub fn is_constant(expr: &Expr) -> bool {
    match ungrouped(expr) {
        Expr::Lit(_) | Expr::Const(_) => true,
        Expr::Path(path) => is_upper_case(&last_name(path)),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_constant(&unary.expr),
        Expr::Binary(binary) => is_constant(&binary.left) && is_constant(&binary.right),
        Expr::Cast(cast) => is_constant(&cast.expr),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        // Only a tuple's field counts as a constant. `CONFIG.block` does not, because `CONFIG`
        // could be a `LazyLock`.
        Expr::Field(field) => {
            matches!(field.member, Member::Unnamed(_)) && is_constant(&field.base)
        }
        Expr::Call(call) => {
            call.args.is_empty()
                && matches!(ungrouped(&call.func), Expr::Path(path) if last_name(path) == "size_of")
        }
        Expr::MethodCall(call) => {
            CONST_METHODS.iter().any(|name| call.method == name)
                && is_constant(&call.receiver)
                && call.args.iter().all(is_constant)
        }
        _ => false,
    }
}

/// Returns whether the kernel looks like a constant: a path with `::`, or an `UPPER_CASE` name. A
/// lone lower-case name does not, since it may be a variable.
pub fn is_constant_kernel(expr: &Expr) -> bool {
    match ungrouped(expr) {
        Expr::Path(path) => {
            path.qself.is_some() || path.path.segments.len() > 1 || is_upper_case(&last_name(path))
        }
        Expr::MethodCall(call) if call.method == "unguarded" && call.args.is_empty() => {
            matches!(ungrouped(&call.receiver), Expr::Path(_)) && is_constant_kernel(&call.receiver)
        }
        other => matches!(other, Expr::Const(_)),
    }
}

/// Returns whether the kernel looks like a constant that depends on no generic parameter, and so
/// may be used in a const generic argument. A path that may lead through a type does not: it has a
/// capitalized prefix, as `T::KERNEL` has, or ends in an `UPPER_CASE` name, as `f32::KERNEL` does.
pub fn is_concrete_kernel(expr: &Expr) -> bool {
    if !is_constant_kernel(expr) {
        return false;
    }
    match ungrouped(expr) {
        Expr::Path(path) if path.qself.is_none() => {
            let is_module = |segment: &syn::PathSegment| {
                segment.arguments.is_none()
                    && !segment.ident.to_string().starts_with(char::is_uppercase)
            };
            let segments = &path.path.segments;
            segments.len() == 1
                || segments.iter().rev().skip(1).all(is_module) && !is_upper_case(&last_name(path))
        }
        Expr::MethodCall(call) => is_concrete_kernel(&call.receiver),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Integer,
    Float,
}

/// Returns the kind of number that the expression is, if it is made only of literals without a
/// suffix and so has no type of its own.
pub fn untyped_number(expr: &Expr) -> Option<Number> {
    match ungrouped(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(int) if int.suffix().is_empty() => Some(Number::Integer),
            Lit::Float(float) if float.suffix().is_empty() => Some(Number::Float),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => untyped_number(&unary.expr),
        Expr::Binary(binary) => {
            use syn::BinOp::{Add, BitOr, Div, Mul, Rem, Shl, Shr, Sub};
            let is_arithmetic = matches!(
                binary.op,
                Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | Shl(_) | Shr(_) | BitOr(_)
            );
            let left = untyped_number(&binary.left);
            if is_arithmetic && left == untyped_number(&binary.right) { left } else { None }
        }
        _ => None,
    }
}

/// Returns whether the expression names something that outlives the launch, such as a variable or
/// field. A `&mut` in such a place must be reborrowed, and not moved.
pub fn is_place(expr: &Expr) -> bool {
    match ungrouped(expr) {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        other => matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

pub fn is_raw_pointer(expr: &Expr) -> bool {
    match ungrouped(expr) {
        Expr::Cast(cast) => matches!(*cast.ty, syn::Type::Ptr(_)),
        other => matches!(other, Expr::RawAddr(_)),
    }
}

/// Returns whether the expression may take its type from where it is used, as `n.try_into()?` does.
pub fn may_have_an_open_type(expr: &Expr) -> bool {
    use Expr::{Await, Block, Call, If, Macro, Match, MethodCall, Try, Unsafe};
    matches!(
        ungrouped(expr),
        Await(_)
            | Block(_)
            | Call(_)
            | If(_)
            | Macro(_)
            | Match(_)
            | MethodCall(_)
            | Try(_)
            | Unsafe(_)
    )
}

pub fn is_zero(expr: &Expr) -> bool {
    matches!(ungrouped(expr), Expr::Lit(ExprLit { lit: Lit::Int(int), .. }) if int.base10_digits() == "0")
}

pub fn is_true(expr: &Expr) -> bool {
    matches!(ungrouped(expr), Expr::Lit(ExprLit { lit: Lit::Bool(switch), .. }) if switch.value)
}

pub fn is_false(expr: &Expr) -> bool {
    matches!(ungrouped(expr), Expr::Lit(ExprLit { lit: Lit::Bool(switch), .. }) if !switch.value)
}

/// Returns the `list` of `..list`, if the expression has that spelling.
pub fn spread(expr: &Expr) -> Option<&Expr> {
    match ungrouped(expr) {
        Expr::Range(range) if range.start.is_none() => range.end.as_deref(),
        _ => None,
    }
}

/// Returns the `index` of `SameAs(index)`, if the expression has that spelling.
pub fn alias_index(expr: &Expr) -> Option<&Expr> {
    let Expr::Call(call) = ungrouped(expr) else { return None };
    match ungrouped(&call.func) {
        Expr::Path(path) if last_name(path) == "SameAs" => call.args.first(),
        _ => None,
    }
}

pub fn is_none(expr: &Expr) -> bool {
    matches!(ungrouped(expr), Expr::Path(path) if path.path.is_ident("None"))
}

/// Returns whether the expression is `value as _`, whose type must be inferred from the parameter.
pub fn is_open_cast(expr: &Expr) -> bool {
    matches!(ungrouped(expr), Expr::Cast(cast) if matches!(*cast.ty, syn::Type::Infer(_)))
}
