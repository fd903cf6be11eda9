//! Takes the place of candle's own Rust.
