//! Exports spans over OTLP, as part of the trace that a message came with.
//!
//! `cargo run --example otlp --features otlp` sends them to `OTEL_EXPORTER_OTLP_ENDPOINT`, by
//! default a collector on `http://localhost:4318`.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::prelude::*;

/// Over HTTP it is the request's header of that name.
const TRACEPARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

/// Add two integers.
#[tool]
async fn add(a: i32, b: i32) -> i64 {
    i64::from(a) + i64::from(b)
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(add());
}

#[tokio::main]
async fn converse() -> Result<(), pothook::Error> {
    let model = ScriptedModel::new("openai");
    model.call("add", serde_json::json!({ "a": 2, "b": 3 })).say("It is five.");
    let builder = Runtime::builder().agent(assistant()).provider(model.provider());
    let builder = builder.link_traces(|span, traceparent| {
        let headers = HashMap::from([("traceparent".to_owned(), traceparent.to_owned())]);
        let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
    });
    let runtime = builder.start().await?;
    let message = Message::user("What is two and three?").traceparent(TRACEPARENT);
    println!("{}", runtime.conversation(assistant(), "sums").ask(message).await?.text());
    runtime.shutdown().await;
    Ok(())
}

fn main() -> Result<(), Failure> {
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let service = Resource::builder().with_service_name("pothook-example").build();
    let provider =
        SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(service).build();
    let spans = tracing_opentelemetry::layer().with_tracer(provider.tracer("pothook"));
    let ours =
        tracing_subscriber::filter::Targets::new().with_target("pothook", tracing::Level::INFO);
    tracing_subscriber::registry().with(spans).with(ours).init();

    converse()?;
    Ok(provider.shutdown()?)
}
