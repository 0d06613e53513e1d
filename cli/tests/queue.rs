//! The queue by itself, in the process and on a real Redis.

use std::time::Duration;

use rowlift_shared::queue::{Job, MOST_WAITING, Queue, Task};
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::support::{PATIENCE, Redis, until};

const PANICS: u32 = u32::MAX;

fn chunks(numbers: impl IntoIterator<Item = u32>) -> Vec<Job> {
    numbers.into_iter().map(|number| Job { import: Uuid::nil(), task: Task::Chunk(number), again: false }).collect()
}

fn on(redis: &Redis) -> Queue {
    Queue::on_redis(&redis.url(), Uuid::nil()).unwrap()
}

/// A worker that reports the chunks that it is given.
struct Worker {
    done: mpsc::UnboundedReceiver<u32>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Worker {
    fn start(queue: &Queue) -> Worker {
        let ((report, done), stop) = (mpsc::unbounded_channel(), CancellationToken::new());
        let handler = move |job: Job| {
            let report = report.clone();
            async move {
                let Task::Chunk(number) = job.task else { return };
                assert_ne!(number, PANICS, "a panic that the test asked for");
                let _ = report.send(number);
            }
        };
        let (queue, stopped) = (queue.clone(), stop.clone());
        Worker { done, stop, task: tokio::spawn(async move { queue.work(2, handler, stopped).await }) }
    }

    async fn take(&mut self, count: usize) -> Vec<u32> {
        let mut numbers = Vec::new();
        while numbers.len() < count {
            numbers.push(tokio::time::timeout(PATIENCE, self.done.recv()).await.expect("a job is run").unwrap());
        }
        numbers.sort();
        numbers
    }

    async fn stop(self) {
        self.stop.cancel();
        self.task.await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn both_queues_run_every_job_and_outlive_panics() {
    let redis = Redis::start();
    for queue in [Queue::in_process(), on(&redis)] {
        queue.push(chunks(0..20)).await;
        assert_eq!(queue.waiting().await.unwrap(), 20);
        let mut worker = Worker::start(&queue);
        assert_eq!(worker.take(20).await, Vec::from_iter(0..20));
        for number in 20..24 {
            queue.push(chunks([PANICS, number])).await;
            assert_eq!(worker.take(1).await, [number]);
        }
        assert_eq!(queue.workers().await.unwrap(), 1);
        worker.stop().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_lets_the_running_job_finish() {
    let redis = Redis::start();
    for queue in [Queue::in_process(), on(&redis)] {
        let (stop, finished) = (CancellationToken::new(), std::sync::Arc::new(Semaphore::new(0)));
        let (stopper, finisher) = (stop.clone(), finished.clone());
        let handler = move |_| {
            let (stopper, finisher) = (stopper.clone(), finisher.clone());
            async move {
                stopper.cancel();
                tokio::time::sleep(Duration::from_millis(100)).await;
                finisher.add_permits(1);
            }
        };
        queue.push(chunks([0])).await;
        queue.work(1, handler, stop).await;
        assert_eq!(finished.available_permits(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_rides_out_a_redis_that_is_down_slow_or_emptied() {
    let mut redis = Redis::start();
    redis.process.kill();
    let queue = on(&redis);
    let mut worker = Worker::start(&queue);
    queue.push(chunks([0])).await;
    assert!(queue.waiting().await.is_err());

    redis.restart();
    for (number, trouble) in [(1, "PING"), (2, "CLIENT PAUSE 300"), (3, "FLUSHALL"), (4, "CLIENT KILL TYPE normal")] {
        redis.ask::<()>(trouble);
        // A job may be lost with the connection that fetched it, and is then sent again, as recovery would.
        loop {
            queue.push(chunks([number])).await;
            if tokio::time::timeout(Duration::from_secs(2), worker.take(1)).await == Ok(vec![number]) {
                break;
            }
            assert!(!worker.task.is_finished());
        }
    }
    worker.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_piles_up_without_a_worker_and_the_newest_job_still_runs() {
    let redis = Redis::start();
    let queue = on(&redis);
    for batch in 1..20 {
        queue.push(chunks(batch * 100..(batch + 1) * 100)).await;
    }
    assert!(queue.waiting().await.unwrap() <= MOST_WAITING as u64);
    assert!(redis.ask::<usize>("DBSIZE") < MOST_WAITING + 10);
    queue.push(chunks([7_777])).await;
    let mut worker = Worker::start(&queue);
    while worker.take(1).await != [7_777] {}
    worker.stop().await;

    let queue = Queue::in_process();
    queue.push(chunks(100..2_000)).await;
    assert_eq!(queue.waiting().await.unwrap(), MOST_WAITING as u64);
}

#[tokio::test(flavor = "multi_thread")]
async fn redis_keeps_nothing_of_finished_jobs() {
    let redis = Redis::start();
    let queue = on(&redis);
    let mut worker = Worker::start(&queue);
    queue.push(chunks(0..200)).await;
    worker.take(200).await;
    let only_the_lists_of_queues_and_workers = 3;
    tokio::task::block_in_place(|| {
        until("the worker has tidied", || redis.ask::<usize>("DBSIZE") == only_the_lists_of_queues_and_workers);
    });
    worker.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_small_imports_jobs_pass_those_that_fill_every_slot() {
    let redis = Redis::start();
    for queue in [Queue::in_process(), on(&redis)] {
        let stop = CancellationToken::new();
        let stopper = stop.clone();
        let handler = move |job: Job| {
            let stopper = stopper.clone();
            async move { if job.task == Task::Chunk(0) { stopper.cancel() } else { stopper.cancelled().await } }
        };
        queue.push(chunks(100..120)).await;
        queue.push(chunks([0])).await;
        tokio::time::timeout(PATIENCE, queue.work(1, handler, stop)).await.expect("the first chunk is run");
    }
}
