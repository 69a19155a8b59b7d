//! Lines on their way to a CLI. One goes out at once if the pipe has room, and otherwise waits for a task.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use bytes::{Buf, Bytes};
use tokio::io::AsyncWrite;

use crate::process;

/// Larger than the limit on queued prompts, so that limit is reached first. Only lines that were cancelled or timed out,
/// and still wait here, can add up to this one.
const MAX_BACKLOG_BYTES: usize = 384 << 20;

#[derive(Default)]
pub struct CliInput(RefCell<PendingLines>);

#[derive(Default)]
struct PendingLines {
    pipe: Option<process::Stdin>,
    lines: VecDeque<Bytes>,
    /// The bytes in `lines`.
    backlog: usize,
    closing: bool,
    task: Option<Waker>,
}

impl CliInput {
    /// The CLI has stopped reading, and what waits for it takes too much memory.
    pub fn is_overfull(&self) -> bool {
        self.0.borrow().backlog > MAX_BACKLOG_BYTES
    }

    pub fn write(&self, line: Vec<u8>) {
        let mut state = self.0.borrow_mut();
        if !state.closing {
            state.backlog += line.len();
            state.lines.push_back(line.into());
            state.advance();
        }
    }

    /// Closes the pipe behind the last line.
    pub fn close(&self) {
        let mut state = self.0.borrow_mut();
        state.closing = true;
        state.advance();
    }

    /// Drops the pipe and all that waits for it.
    pub fn discard(&self) {
        self.0.replace(PendingLines { closing: true, ..PendingLines::default() });
    }

    /// Writes what had to wait. It never ends by itself.
    pub async fn serve(&self, pipe: process::Stdin) -> Infallible {
        self.0.borrow_mut().pipe = Some(pipe);
        std::future::poll_fn(|context| {
            let mut state = self.0.borrow_mut();
            state.task = Some(context.waker().clone());
            state.advance();
            Poll::Pending
        })
        .await
    }
}

impl PendingLines {
    /// A full pipe wakes the task when it has room again, whoever found it full.
    fn advance(&mut self) {
        let (Some(pipe), Some(task)) = (&mut self.pipe, &self.task) else { return };
        while let Some(line) = self.lines.front_mut() {
            match Pin::new(&mut *pipe).poll_write(&mut Context::from_waker(task), line) {
                Poll::Pending => return,
                Poll::Ready(Ok(count)) if count < line.len() => {
                    line.advance(count);
                    self.backlog -= count;
                }
                // After an error the CLI is gone, and its exit tells the session.
                Poll::Ready(_) => self.backlog -= self.lines.pop_front().map_or(0, |line| line.len()),
            }
        }
        if self.closing {
            self.pipe = None;
        }
    }
}
