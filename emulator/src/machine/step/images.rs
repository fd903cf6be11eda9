//! Reads textures, and reads and writes surfaces.
//!
//! Their texels lie in global memory, and are accessed as any other bytes are. So freed memory,
//! unwritten texels and races are found in the usual way.

use super::locations::Location;
use super::state::{Result, Step};
use crate::finding::{Finding, Kind};
use crate::machine::lanes::{self, Mask};
use crate::machine::word::Value;
use crate::program::instruction::{ImageAccess, Scope, Source};
use crate::texture::{
    self, Channel, Edge, HANDLE_BYTES, Image, Lookup, Object, SurfaceAccess, Texture, Usage,
};

const ROLE: &str = "decides a place in a texture or surface";

impl Step<'_, '_, '_> {
    pub fn image(&mut self, access: &ImageAccess, active: Mask) -> Result<()> {
        let handles = *self.written(access.handle, active, "names a texture or surface")?;
        for (handle, users) in lanes::groups(active, |lane| handles[lane]) {
            let object = self.reach.get().memory.objects.get(&handle).copied();
            let first = lanes::first(users);
            if object.is_some() {
                self.load(
                    self.accessor(first, Scope::None),
                    Location::Global(handle),
                    HANDLE_BYTES,
                )?;
            }
            for lane in lanes::each(users) {
                let results = match (access.usage, object) {
                    (Usage::Texture { lookup, halves }, Some(Object::Texture(texture))) => {
                        pack(self.look_up(lane, access, &texture, lookup)?, halves)
                    }
                    (Usage::Surface(usage), Some(Object::Surface(image))) => {
                        self.use_surface(lane, access, &image, usage)?
                    }
                    (Usage::Size { is_texture: true, axis }, Some(Object::Texture(texture))) => {
                        let Texture { image, is_linear, .. } = texture;
                        let sizes = [image.width, if is_linear { 0 } else { image.rows() }, 0];
                        [Value::of(sizes[axis].into()); 4]
                    }
                    (Usage::Size { is_texture: false, axis }, Some(Object::Surface(image))) => {
                        [Value::of([image.width, image.height, 0][axis].into()); 4]
                    }
                    _ => return Err(self.wrong_handle(lane, access.usage, handle)),
                };
                for (result, value) in access.results.iter().zip(results) {
                    self.set_lane(*result, lane, value);
                }
            }
        }
        Ok(())
    }

    /// Two operands of 32 bits, one for each axis.
    fn pair(&self, sources: &[Source], lane: usize) -> Result<[i32; 2]> {
        let x = self.written(sources[0], 1 << lane, ROLE)?[lane];
        let y = self.written(sources[1], 1 << lane, ROLE)?[lane];
        Ok([x as i32, y as i32])
    }

    fn look_up(
        &mut self,
        lane: usize,
        access: &ImageAccess,
        texture: &Texture,
        lookup: Lookup,
    ) -> Result<[Value; 4]> {
        if texture.is_linear != (lookup == Lookup::Fetch { axes: 1 }) {
            let action = match texture.is_linear {
                true => "sampled a texture over a plain buffer, which only tex1Dfetch can read,",
                false => "used tex1Dfetch on a texture that is not over a plain buffer",
            };
            return Err(self.undefined(lane, action));
        }
        let (coordinates, offsets) = (
            self.pair(&access.coordinates, lane)?,
            self.pair(&access.values, lane)?.map(i64::from),
        );
        if offsets.iter().any(|offset| !(-8..8).contains(offset)) {
            return Err(
                self.undefined(lane, &format!("gave the offsets {offsets:?}, not -8 to 7,"))
            );
        }
        let point = coordinates.map(|bits| f32::from_bits(bits as u32));
        let texel = match lookup {
            Lookup::Fetch { .. } => {
                texture.texel_at([0, 1].map(|axis| i64::from(coordinates[axis]) + offsets[axis]))
            }
            Lookup::Sample if !texture.sampler.is_filtered => texture.nearest(point, offsets),
            Lookup::Sample => return self.filter(lane, texture, point, offsets),
            Lookup::Gather { channel } => {
                let (taps, mut results) = (texture.around(point, offsets), [Value::default(); 4]);
                // The results go anticlockwise, from the second row's first texel.
                for (result, corner) in results.iter_mut().zip([2, 3, 1, 0]) {
                    *result = self.unfiltered(
                        lane,
                        texture,
                        taps[corner].0.texel,
                        channel,
                        texture::gather,
                    )?;
                }
                return Ok(results);
            }
        };
        let mut results = [Value::default(); 4];
        for (channel, result) in (0..).zip(&mut results) {
            *result = self.unfiltered(lane, texture, texel, channel, texture::widen)?;
        }
        Ok(results)
    }

    fn unfiltered(
        &mut self,
        lane: usize,
        texture: &Texture,
        texel: Option<[u32; 2]>,
        channel: u32,
        convert: fn(Channel, u64, bool) -> u32,
    ) -> Result<Value> {
        let Texture { image, sampler, .. } = texture;
        let value = self.channel(lane, image, texel, channel)?;
        let bits = convert(image.channel, value.bits, sampler.reads_integers).into();
        Ok(Value { is_computed: value.is_computed, ..Value::computed(bits, value.unwritten != 0) })
    }

    fn filter(
        &mut self,
        lane: usize,
        texture: &Texture,
        point: [f32; 2],
        offsets: [i64; 2],
    ) -> Result<[Value; 4]> {
        let (taps, mut results) = (texture.around(point, offsets), [Value::default(); 4]);
        let mut terms = Vec::with_capacity(taps.len());
        for (channel, result) in (0..texture.image.channels).zip(&mut results) {
            let mut is_unwritten = false;
            terms.clear();
            for (tap, _) in taps.iter().filter(|(_, is_used)| *is_used) {
                let value = self.channel(lane, &texture.image, tap.texel, channel)?;
                is_unwritten |= value.unwritten != 0;
                terms.push((value.bits, tap.weight));
            }
            let bits = texture::blend(texture.image.channel, &terms);
            *result = Value::computed(bits.into(), is_unwritten);
        }
        Ok(results)
    }

    /// The bits of one channel. They are zeros at a border, and if the texels lack the channel.
    fn channel(
        &mut self,
        lane: usize,
        image: &Image,
        texel: Option<[u32; 2]>,
        channel: u32,
    ) -> Result<Value> {
        let (Some([column, row]), true) = (texel, channel < image.channels) else {
            return Ok(Value::of(0));
        };
        let bytes = image.channel.bytes();
        let byte = u64::from(column) * u64::from(image.texel_bytes()) + u64::from(channel * bytes);
        let location = Location::Global(image.address_of(byte, row));
        self.load(self.accessor(lane, Scope::None), location, bytes)
    }

    fn use_surface(
        &mut self,
        lane: usize,
        access: &ImageAccess,
        image: &Image,
        SurfaceAccess { axes, element, count, is_store, edge }: SurfaceAccess,
    ) -> Result<[Value; 4]> {
        let ([x, y], bytes) =
            (self.pair(&access.coordinates, lane)?, element as i32 * count as i32);
        let action = || {
            let verb = if is_store { "wrote" } else { "read" };
            format!("{verb} {bytes} bytes at byte {x} of row {y} of a surface")
        };
        if (axes == 1) != (image.height == 0) {
            let axes = if axes == 1 {
                "two axes, as if it had one,"
            } else {
                "one axis, as if it had two,"
            };
            return Err(self.undefined(lane, &format!("{} with {axes}", action())));
        }
        if x % bytes != 0 {
            let finding = self.finding(Kind::Misaligned, "misaligned access", lane, &action());
            return Err(Box::new(finding.help("the x of a surface counts bytes, and not texels")));
        }
        let (columns, outside) = (image.row_bytes() / bytes as u64, edge.unwrap_or(Edge::Border));
        let column = outside.apply((x / bytes).into(), columns as u32);
        let mut results = [Value::of(0); 4];
        let Some((column, row)) = column.zip(outside.apply(y.into(), image.rows())) else {
            if edge.is_some() {
                return Ok(results);
            }
            let finding = self
                .finding(Kind::OutOfBounds, "out-of-bounds access to a surface", lane, &action())
                .detail(format!(
                    "it is {} bytes wide and {} high",
                    image.row_bytes(),
                    image.rows()
                ));
            return Err(Box::new(finding));
        };
        let start = Location::Global(image.address_of(u64::from(column) * bytes as u64, row));
        let by = self.accessor(lane, Scope::None);
        for (index, result) in results.iter_mut().enumerate().take(count) {
            let location = start.plus(index as u32 * element);
            match access.values.get(index) {
                Some(&source) => {
                    let (value, origin) = (self.value(source, lane), self.frame().origin(source));
                    self.store_value(by, location, element, value, origin)?;
                }
                None => *result = self.load(by, location, element)?,
            }
        }
        Ok(results)
    }

    #[cold]
    fn wrong_handle(&self, lane: usize, usage: Usage, handle: u64) -> Box<Finding> {
        let is_texture =
            matches!(usage, Usage::Texture { .. } | Usage::Size { is_texture: true, .. });
        let (kind, memory) =
            (if is_texture { "texture" } else { "surface" }, &self.reach.get().memory);
        let (title, action) = (
            format!("use of a {kind} that does not exist"),
            format!("used the handle {handle:#x}"),
        );
        // A GPU gives zeros for such a handle, or another object's texels, and does not fault.
        let finding = self.finding(Kind::Undefined, &title, lane, &action);
        Box::new(match memory.place_of_free(handle) {
            Some(place) => finding
                .detail(format!("its object was destroyed at {place}"))
                .help(format!("keep the {kind} until the kernel has finished")),
            None => finding.help(format!("pass the handle of a live {kind} object")),
        })
    }
}

/// Converts four results to `f16`, with this many in each register. 0 leaves them as they are.
fn pack(values: [Value; 4], halves: usize) -> [Value; 4] {
    if halves == 0 {
        return values;
    }
    let mut packed = [Value::of(0); 4];
    for (index, value) in values.into_iter().enumerate() {
        let half = Value { bits: texture::to_half(value.bits), ..value }.cut(2);
        packed[index / halves] = packed[index / halves].with(half, (index % halves * 16) as u8);
    }
    packed
}
