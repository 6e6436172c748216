use pothook::prelude::*;

#[agent(nmae = "support")]
fn assistant() {
    let (_, set_count) = use_persistent_state("count", 0);
    set_count.set(1);
    if use_delivery().body() == "urgent" {
        use_model("gpt-5");
        use_data_writer::<u8>("progress");
    }
    let _later = || use_conversation_id();
}

fn main() {}
