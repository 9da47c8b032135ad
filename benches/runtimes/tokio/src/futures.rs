//! Sleeps, in the tasks of a tokio runtime with one thread.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use timewheel::SchedulerHandle;

use crate::{IN_FLIGHT, Measured, TIMEOUT, churn, spread};

pub trait Timers: Clone + Send + 'static {
    type Sleep: Future + Send;
    fn sleep(&self, delay: Duration) -> Self::Sleep;
    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration);
}

impl Timers for SchedulerHandle {
    type Sleep = timewheel::Sleep;

    fn sleep(&self, delay: Duration) -> Self::Sleep {
        SchedulerHandle::sleep(self, delay)
    }

    fn reset(mut sleep: Pin<&mut Self::Sleep>, delay: Duration) {
        sleep.reset(delay).unwrap();
    }
}

#[derive(Clone)]
pub struct Tokio;

impl Timers for Tokio {
    type Sleep = tokio::time::Sleep;

    fn sleep(&self, delay: Duration) -> Self::Sleep {
        tokio::time::sleep(delay)
    }

    fn reset(sleep: Pin<&mut Self::Sleep>, delay: Duration) {
        sleep.reset(tokio::time::Instant::now() + delay);
    }
}

pub async fn run<T: Timers>(timers: T, row: &str) -> Measured {
    if row == "fire" {
        return fire(timers).await;
    }
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let start = |sleep: Pin<&mut T::Sleep>| {
        assert!(sleep.poll(&mut Context::from_waker(&waker)).is_pending())
    };
    let mut sleeps: Vec<_> = (0..IN_FLIGHT).map(|_| Box::pin(timers.sleep(TIMEOUT))).collect();
    sleeps.iter_mut().for_each(|sleep| start(sleep.as_mut()));
    match row {
        "reset" => churn(sleeps, |sleep| T::reset(sleep.as_mut(), TIMEOUT)),
        _ => churn(sleeps, |sleep| {
            sleep.set(timers.sleep(TIMEOUT));
            start(sleep.as_mut());
        }),
    }
}

async fn fire(timers: impl Timers) -> Measured {
    let origin = Instant::now();
    let sleeper = |offset| {
        let (timers, due) = (timers.clone(), origin + offset);
        tokio::spawn(async move {
            timers.sleep(due - Instant::now()).await;
            assert!(Instant::now() >= due);
        })
    };
    let tasks: Vec<_> = spread().map(sleeper).collect();
    tokio::spawn(async {}).await.unwrap();
    assert!(origin.elapsed() < spread().min().unwrap(), "the machine is busy");
    let start = ProcessTime::now();
    timers
        .sleep(origin + spread().max().unwrap() + Duration::from_millis(50) - Instant::now())
        .await;
    (start.elapsed(), tasks.iter().filter(|task| task.is_finished()).count())
}
