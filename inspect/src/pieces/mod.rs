//! Taking a file apart into its kernels, and putting their code together again.

mod c_items;
pub mod joining;
pub mod layout;
pub mod optimizer;
pub mod parts;
pub mod reach;
pub mod skipping;
mod source_names;
