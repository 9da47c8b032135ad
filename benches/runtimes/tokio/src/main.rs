//! Runs one row for one contender, and prints its CPU per operation as JSON.

mod futures;
mod queues;

use std::time::Duration;

use cpu_time::ProcessTime;

const IN_FLIGHT: usize = 100_000;
const OPERATIONS: usize = 2_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);

/// When each timer of the fire row is due, from the start: spread over 200 ms, once all have been set.
fn spread() -> impl Iterator<Item = Duration> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..IN_FLIGHT).map(move |_| Duration::from_micros(300_000 + random.u64(..200_000)))
}

/// The CPU that this many operations took, and how many that was.
type Measured = (Duration, usize);

fn churn<T>(mut timers: Vec<T>, mut operation: impl FnMut(&mut T)) -> Measured {
    let mut random = fastrand::Rng::with_seed(1);
    let start = ProcessTime::now();
    (0..OPERATIONS).for_each(|_| operation(&mut timers[random.usize(..IN_FLIGHT)]));
    (start.elapsed(), OPERATIONS)
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [contender, row] = &arguments[..] else { panic!("give a contender and a row") };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let scheduler = timewheel::Scheduler::new().unwrap();
    let (cpu, operations) = runtime.block_on(tokio::task::unconstrained(async {
        match contender.as_str() {
            "futures" => futures::run(scheduler.handle(), row).await,
            "tokio" => futures::run(futures::Tokio, row).await,
            "wheel" => queues::run::<queues::Ours>(row).await,
            "delay_queue" => queues::run::<tokio_util::time::DelayQueue<u32>>(row).await,
            _ => panic!("unknown contender {contender}"),
        }
    }));
    let each = cpu.as_nanos() as f64 / operations as f64;
    println!("{{\"cpu_ns\": {each}, \"operations\": {operations}}}");
}
