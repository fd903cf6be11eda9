//! From what the user typed to the GPUs that it means.

use warpsmith_arch::{Architecture, Code, Limits, ParseError, Product};

/// One column of the answer.
pub struct Gpu {
    pub limits: &'static Limits,
    /// The products that were named; none for a capability or an architecture.
    pub products: Vec<Product>,
    /// The target that was named, such as `sm_90a`.
    pub code: Option<Code>,
}

impl Gpu {
    /// Known only for a single product.
    pub fn multiprocessors(&self) -> Option<u32> {
        match self.products[..] {
            [product] => product.multiprocessors,
            _ => None,
        }
    }
}

pub enum Miss {
    /// Products of several capabilities, grouped by capability.
    Ambiguous(Vec<Gpu>),
    /// With the reason, as a clause.
    Unknown(String),
}

/// An architecture gives one GPU for each of its capabilities; anything else gives one.
pub fn look_up(name: &str) -> Result<Vec<Gpu>, Miss> {
    let name = name.trim();
    if let Some(architecture) = Architecture::from_name(name) {
        let members = architecture.capabilities().filter_map(|capability| capability.limits());
        return Ok(members
            .map(|limits| Gpu { limits, products: Vec::new(), code: None })
            .collect());
    }
    let why_no_capability = match name.parse::<Code>() {
        Ok(code) => match code.target().capability.limits() {
            Some(limits) => {
                return Ok(vec![Gpu { limits, products: Vec::new(), code: Some(code) }]);
            }
            None => format!("no known GPU has the capability {}", code.target().capability),
        },
        Err(ParseError::Malformed) => "it is no known product, architecture or capability".into(),
        Err(cause) => cause.to_string(),
    };
    // A bare number that is no capability may be a model, as 960 is.
    let products: Vec<Product> = Product::find(name).collect();
    let by_capability = products.chunk_by(|a, b| a.capability == b.capability);
    let gpus: Vec<Gpu> = by_capability
        .filter_map(|products| {
            let limits = products[0].capability.limits()?;
            Some(Gpu { limits, products: products.to_vec(), code: None })
        })
        .collect();
    match gpus.len() {
        0 => Err(Miss::Unknown(why_no_capability)),
        1 => Ok(gpus),
        _ => Err(Miss::Ambiguous(gpus)),
    }
}
