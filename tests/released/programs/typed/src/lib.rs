//! Generated types and constants, guards, tuning, textures and tensor maps.

warpsmith::include_kernels!(pub kernels);
warpsmith::include_kernels!(pub in_parts);

mod safe;
mod shapes;
mod vocabulary;

/// Checks every result on a GPU of capability 9.0.
pub fn run() -> Result<(), warpsmith::Error> {
    let stream = warpsmith::context(0)?.new_stream()?;
    safe::guards(&stream)?;
    safe::tuning(&stream)?;
    shapes::structs(&stream)?;
    shapes::textures(&stream)?;
    shapes::tensor_maps(&stream)
}
