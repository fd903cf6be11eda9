//! Writes the `NameRef<'a>` form of a struct that has pointers, textures, surfaces or tensor maps.
//!
//! That form has the same fields as the plain struct, but its references borrow what they lead to.
//! It does not have the C++ layout, so its impl of `RefForm` tells a launch the offset of each field.

use std::fmt::Write;

/// One field of a `NameRef` struct.
pub(super) struct Member {
    pub name: String,
    pub doc: String,
    /// The field's offset in the plain struct.
    pub offset: u64,
    pub rust_type: String,
    /// Whether the field is a reference or has one in it. Any other field has its plain type.
    pub has_references: bool,
}

/// The name or path of the `NameRef` form, given that of the plain struct.
pub(super) fn name_of(plain: &str) -> String {
    plain.replace("r#", "") + "Ref"
}

/// Writes the `NameRef` form of the struct `plain`. `members` are in the order of their offsets.
pub(super) fn definition(plain: &str, members: &[Member], has_default: bool) -> String {
    let own = name_of(plain);
    let (mut fields, mut lowered, mut copied) = (String::new(), String::new(), String::new());
    for Member { name, doc, offset, rust_type, has_references } in members {
        let _ = writeln!(fields, "#[doc = {doc:?}]\npub {name}: {rust_type},");
        if *has_references {
            let _ = write!(lowered, "to.field({offset}, &mut self.{name}); ");
            let _ = write!(copied, "{name}: __ws::RefForm::without_references(plain.{name}), ");
        } else {
            let _ = write!(lowered, "to.value({offset}, &self.{name}); ");
            let _ = write!(copied, "{name}: plain.{name}, ");
        }
    }
    let mut code = format!(
        "/// A [`{plain}`] that borrows its buffers. A launch takes it by value or as a `&mut`.\n\
         #[derive(Debug)]\npub struct {own}<'a> {{\n{fields}}}\n\
         impl {own}<'_> {{\n/// Returns the value whose numbers are all zero, and whose pointers are all null.\n\
         #[inline] pub fn zeroed() -> Self {{ __ws::RefForm::without_references({plain}::ZEROED) }}\n}}\n\
         impl __ws::PassOther for {own}<'_> {{}}\n\
         impl __ws::RefForm for {own}<'_> {{\ntype Plain = {plain};\n\
         #[inline] fn lower<'s>(&'s mut self, to: &mut __ws::Lowering<'s, '_>) {{ {lowered}}}\n\
         #[inline] fn without_references(plain: {plain}) -> Self {{ Self {{ {copied}}} }}\n}}\n"
    );
    if has_default {
        let _ = writeln!(
            code,
            "impl ::core::default::Default for {own}<'_> {{ #[inline] fn default() -> Self \
             {{ __ws::RefForm::without_references(::core::default::Default::default()) }} }}"
        );
    }
    code
}
