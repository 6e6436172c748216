//! `versus-rig pothook|rig|reqwest MODEL_URL SUBMISSIONS`: prints this process's CPU time for each
//! submission, in milliseconds. `run.mjs` plays the model and compares the three.

mod with_pothook;
mod with_reqwest;
mod with_rig;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const AT_ONCE: usize = 32;
const WARM_UP: u32 = 200;
const PROMPT: &str = "you add numbers";
const MESSAGE: &str = "add one and two";
const DESCRIPTION: &str = "Add two integers.";

#[derive(Deserialize, schemars::JsonSchema)]
struct Terms {
    a: i32,
    b: i32,
}

#[derive(Serialize)]
struct Sum {
    sum: i64,
}

impl Terms {
    fn sum(&self) -> Sum {
        Sum { sum: i64::from(self.a) + i64::from(self.b) }
    }
}

trait Contender: Send + Sync + 'static {
    /// Two streamed model calls and one tool call, in a new conversation. Checks the reply.
    fn submit(&self, number: u32) -> impl Future<Output = Outcome<()>> + Send;
}

fn check(reply: &str) -> Outcome<()> {
    if reply == "word ".repeat(50) { Ok(()) } else { Err(format!("wrong reply: {reply}").into()) }
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [name, url, total] = &arguments[..] else { return Err("run this through run.mjs".into()) };
    let total = total.parse()?;
    match name.as_str() {
        "pothook" => measure(with_pothook::start(url).await?, total).await,
        "rig" => measure(with_rig::start(url), total).await,
        _ => measure(with_reqwest::start(url), total).await,
    }
}

async fn measure(contender: impl Contender, total: u32) -> Outcome<()> {
    let contender = Arc::new(contender);
    submit_all(&contender, 0..WARM_UP).await?;
    let before = cpu_millis()?;
    submit_all(&contender, WARM_UP..WARM_UP + total).await?;
    println!("{}", (cpu_millis()? - before) / f64::from(total));
    Ok(())
}

async fn submit_all(contender: &Arc<impl Contender>, numbers: std::ops::Range<u32>) -> Outcome<()> {
    let (next, mut workers) = (Arc::new(AtomicU32::new(numbers.start)), JoinSet::new());
    for _ in 0..AT_ONCE {
        let (contender, next) = (contender.clone(), next.clone());
        workers.spawn(async move {
            while let number = next.fetch_add(1, Ordering::Relaxed)
                && number < numbers.end
            {
                contender.submit(number).await?;
            }
            Ok(())
        });
    }
    workers.join_all().await.into_iter().collect()
}

/// User and system time of all threads, which Linux counts in hundredths of a second.
fn cpu_millis() -> Outcome<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? * 10.0)
}
