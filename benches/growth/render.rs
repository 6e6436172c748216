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
fn with_closures() -> String {
    use_model("bench/instant");
    let (count, set_count) = use_persistent_state("count", 0);
    for name in ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"] {
        let add = async move |Step { by }, _| Ok(set_count.set(count + by)?);
        use_tool(Tool::new(name, "Add to the count, and say nothing.", add));
    }
    format!("The count is {count}.")
}

macro_rules! functions {
    ($($name:ident)*) => {
        $(
            /// Say how far the step goes.
            #[tool]
            async fn $name(step: Step) -> u32 {
                step.by
            }
        )*

        fn functions() -> [Tool; 10] {
            [$($name().erase()),*]
        }
    };
}

functions!(zero one two three four five six seven eight nine);

#[agent]
fn with_functions() -> String {
    use_model("bench/instant");
    let (count, _) = use_persistent_state("count", 0);
    for tool in functions() {
        use_tool(tool);
    }
    format!("The count is {count}.")
}

/// A test render also looks up the tools' schemas, as the runtime does before a model call.
pub(crate) fn measure(criterion: &mut Criterion) {
    for (name, agent) in
        [("render/10 functions", with_functions()), ("render/10 closures", with_closures())]
    {
        let render = || pothook::testing::render(agent.clone()).run().unwrap();
        assert_eq!(render().tools().len(), 10);
        let built = SCHEMAS_BUILT.load(Ordering::Relaxed);
        criterion.bench_function(name, |bencher| bencher.iter(render));
        assert_eq!(
            SCHEMAS_BUILT.load(Ordering::Relaxed),
            built,
            "only the first use builds a schema"
        );
    }
}
