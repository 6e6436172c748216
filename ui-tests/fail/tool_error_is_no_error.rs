use pothook::prelude::*;

#[derive(serde::Serialize)]
struct Declined;

/// Pay.
#[tool]
fn pay() -> Result<u8, Declined> {
    Err(Declined)
}

fn main() {}
