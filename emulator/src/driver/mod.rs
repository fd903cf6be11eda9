//! A model of the driver, which the entry points in `api` call.
//!
//! All state is one [`Driver`], whose methods are spread over these files by subject. Work runs
//! inside the call that submits it, so a stream is never busy. What a GPU could have run in another
//! order is still known: `clock` tracks which work is ordered, and `history` finds races with it.

mod buffers;
mod capture;
mod clock;
mod contexts;
mod copies;
mod error;
mod functions;
mod gpu;
mod graphs;
mod handles;
mod history;
mod image;
mod launches;
mod modules;
mod objects;
mod occupancy;
mod place;
mod pools;
mod races;
pub mod report;
mod running;
mod state;
mod streams;
mod textures;
mod words;
mod work;

pub use buffers::PointerValue;
pub use error::{Error, Result, describe_status};
pub use gpu::Gpu;
pub use handles::*;
pub use image::Image;
pub use launches::Shapes;
pub use objects::{CaptureMode, Owner};
pub use state::{Caller, Driver};
pub use textures::Resource;
pub use work::{Callback, Fill, Pointer, Side, Transfer, Work};
