//! Costs that must stay small, or flat, as an application grows.

mod idle;
mod long;
mod model;
mod render;

use criterion::Criterion;

fn main() {
    // Criterion measures time, so memory is a run of its own.
    if std::env::args().any(|argument| argument == "idle-memory") {
        return idle::measure();
    }
    let mut criterion = Criterion::default().configure_from_args();
    render::measure(&mut criterion);
    long::measure(&mut criterion);
    criterion.final_summary();
}
