use pothook::prelude::*;

struct Parcel;

/// Pack a parcel.
#[tool]
async fn pack() -> Parcel {
    Parcel
}

/// Find a parcel.
#[tool]
fn find() -> Result<Parcel, Failure> {
    Ok(Parcel)
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("wrap", "Wrap a parcel.", async |(), _| Ok(Parcel)));
}

fn main() {}
