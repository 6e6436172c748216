use pothook::prelude::*;

#[derive(serde::Serialize)]
struct Progress;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let progress = use_data_writer::<Progress>("progress");
    use_agent_start(async move |_| Ok(progress.write(Progress)?));
}

fn main() {}
