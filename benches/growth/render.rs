//! One render with ten tools, a state and a formatted prompt.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use criterion::Criterion;
use pothook::prelude::*;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

static SCHEMAS_BUILT: AtomicUsize = AtomicUsize::new(0);

#[derive(serde::Deserialize)]
struct Step {
    by: u32,
}

impl JsonSchema for Step {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        SCHEMAS_BUILT.fetch_add(1, Ordering::Relaxed);
        json_schema!({ "type": "object", "properties": { "by": { "type": "integer" } } })
    }
}

#[agent]
fn equipped() -> String {
    use_model("bench/instant");
    let (count, set_count) = use_persistent_state("count", 0);
    for name in ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"] {
        use_tool(Tool::new(
            name,
            "Add to the count, and say nothing.",
            async move |Step { by }, _| Ok(set_count.set(count + by)?),
        ));
    }
    format!("The count is {count}.")
}

/// A test render also looks up the tools' schemas, as the runtime does before a model call.
pub(crate) fn measure(criterion: &mut Criterion) {
    let agent = equipped();
    let render = || pothook::testing::render(agent.clone()).run().unwrap();
    assert_eq!(render().tools().len(), 10);
    criterion.bench_function("render with 10 tools", |bencher| bencher.iter(render));
    assert_eq!(SCHEMAS_BUILT.load(Ordering::Relaxed), 1, "only the first use builds a schema");
}
