use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let (count, set_count) = use_persistent_state("count", 0);
    set_count.set(count + 1)?;
    set_count.update(|count| count + 1).unwrap();
}

fn main() {}
