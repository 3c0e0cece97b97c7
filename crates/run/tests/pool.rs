//! The worker pool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use proofmend_run::Pool;

#[test]
fn nested_tasks_run_on_all_workers_at_once() {
    const WORKERS: usize = 4;
    let (arrived, changed) = (Mutex::new(0), Condvar::new());
    let meet = || {
        let mut arrived = arrived.lock().unwrap();
        *arrived += 1;
        changed.notify_all();
        let (arrived, _) = changed.wait_timeout_while(arrived, Duration::from_secs(60), |n| *n < WORKERS).unwrap();
        assert_eq!(*arrived, WORKERS, "a worker is idle while tasks wait");
    };
    let pool = Pool::new(WORKERS);
    pool.push(|pool| (0..WORKERS).for_each(|_| pool.push(|pool| pool.push(|_| meet()))));
    pool.run();
    assert_eq!(*arrived.lock().unwrap(), WORKERS);
}

#[test]
fn tasks_run_first_in_first_out() {
    let order = Mutex::new(Vec::new());
    let pool = Pool::new(0);
    pool.push(|pool| pool.push(|_| order.lock().unwrap().push("nested")));
    pool.push(|_| order.lock().unwrap().push("queued"));
    pool.run();
    assert_eq!(*order.lock().unwrap(), ["queued", "nested"]);
}

#[test]
fn a_panic_reaches_the_caller_after_the_other_tasks() {
    let done = Mutex::new(false);
    let pool = Pool::new(2);
    pool.push(|_| panic!("a task fails"));
    pool.push(|_| *done.lock().unwrap() = true);
    assert!(catch_unwind(AssertUnwindSafe(|| pool.run())).is_err());
    assert!(*done.lock().unwrap());
}

#[test]
fn no_more_threads_compute_than_there_are_cores() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    let (cores, inside, most) = (proofmend_run::Cores::new(2), AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        most.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::yield_now();
        inside.fetch_sub(1, SeqCst);
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| (0..200).for_each(|_| cores.on_one(work))))));
    assert!((1..=2).contains(&most.into_inner()));
}
