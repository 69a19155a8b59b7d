//! Makes the checks of a launch for the sessions that open asleep.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use tokio::task::spawn_local;

use super::Runtime;
use super::blocking::blocking;
use crate::controller::context::{Found, Key, Plan, Report};
use crate::wire::error::Refusal;

/// Each costs threads and their memory. A second goes on while one waits for another sidecar to let go of its session.
const MAX_WORKERS: usize = 2;

/// An app may restore a thousand sessions at once, so they wait in a queue, and not each in a task.
#[derive(Default)]
pub struct LookUps {
    waiting: RefCell<VecDeque<(Key, Box<Plan>)>>,
    workers: Cell<usize>,
}

impl Runtime {
    /// A session that has to wait does so outside the queue, where it holds up no other.
    pub(super) fn start_look_up(self: &Rc<Self>, key: Key, plan: Box<Plan>) {
        let Some(wait) = self.first_launch_wait(&plan.state) else { return self.queue_look_up(key, plan) };
        let runtime = self.clone();
        spawn_local(async move {
            wait.await;
            runtime.queue_look_up(key, plan);
        });
    }

    fn queue_look_up(self: &Rc<Self>, key: Key, plan: Box<Plan>) {
        let LookUps { waiting, workers } = &self.look_ups;
        waiting.borrow_mut().push_back((key, plan));
        if workers.get() < MAX_WORKERS {
            workers.update(|count| count + 1);
            spawn_local(self.clone().work_through_look_ups());
        }
    }

    async fn work_through_look_ups(self: Rc<Self>) {
        let next = || self.look_ups.waiting.borrow_mut().pop_front();
        while let Some((key, plan)) = next() {
            let is_released = !self.processes.borrow().contains_key(&key);
            if !is_released {
                let found = self.look_up(key, plan).await;
                self.report(key, Report::LookedUp(found.map(Box::new)));
            }
        }
        self.look_ups.workers.update(|count| count - 1);
    }

    async fn look_up(&self, key: Key, plan: Box<Plan>) -> Result<Found, Refusal> {
        let _lock = self.lock_transcript(key, plan.state.transcript()).await?;
        let launcher = self.launcher.clone();
        blocking(move || launcher.look_up(&plan)).await
    }
}
