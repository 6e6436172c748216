use pothook::prelude::*;

#[derive(serde::Deserialize)]
struct Address;

/// Ship a parcel.
#[tool]
fn ship(weight: u8, _to: Address) -> u8 {
    weight
}

fn main() {}
