use pothook::prelude::*;

struct Cart;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let (_, set_cart) = use_persistent_state("cart", Cart);
    use_agent_start(async move |_| Ok(set_cart.set(Cart)?));
}

fn main() {}
