use pothook::prelude::*;

struct Address;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("ship", "Ship a parcel.", async |_: Address, _| Ok(())));
}

fn main() {}
