//! Carries out the controller's chores. They run side by side: the controller gives one only when its time has come.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::changes::Trackers;
use super::{Runtime, clock, resolve, stored, surroundings, timeline};
use crate::blocking::blocking;
use crate::claude::tools::patch::Layout;
use crate::controller::actions::Report;
use crate::controller::chores::{Chore, ChoreId, Product, StoreRequest};
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::store::record::Depth;
use crate::store::{Cut, SessionStore, output_file};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::{Op, SessionOp};

/// How many requests of each kind may run at once. One that reads may hold a page of 16 MiB.
const MAX_QUICK: usize = 8;
const MAX_SEARCHES: usize = 4;
const MAX_MOVES: usize = 2;
/// The edit of a larger file has no patch.
const MAX_LAYOUT_BYTES: u64 = 64 << 20;
/// An app may restore a thousand sessions at once, and each that is read costs a thread. A second goes on while one
/// waits for another sidecar to let go of its session.
const MAX_OPENINGS: usize = 2;
/// No request begins to read while the host has this much left to take.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

/// Slow kinds of work have places of their own, so that a page of history never waits for one.
pub struct Chores {
    open: RefCell<HashMap<ChoreId, CancellationToken>>,
    quick: Semaphore,
    searches: Semaphore,
    /// Exports, imports and forks.
    moves: Semaphore,
    pub openings: Semaphore,
    /// Of followed sessions whose files have changed.
    pub rereadings: Semaphore,
    trackers: Trackers,
}

impl Default for Chores {
    fn default() -> Self {
        let [quick, searches, moves, openings] = [MAX_QUICK, MAX_SEARCHES, MAX_MOVES, MAX_OPENINGS].map(Semaphore::new);
        Self {
            open: RefCell::default(),
            quick,
            searches,
            moves,
            openings,
            rereadings: Semaphore::new(MAX_QUICK),
            trackers: Trackers::default(),
        }
    }
}

impl Chores {
    pub fn give_up(&self, id: ChoreId) {
        self.open.borrow_mut().remove(&id).iter().for_each(CancellationToken::cancel);
    }

    fn places_for(&self, op: &Op) -> &Semaphore {
        match op {
            Op::List(params) if params.query.as_ref().is_some_and(|query| !query.trim().is_empty()) => &self.searches,
            Op::Import(_) | Op::Session(SessionOp::Export(_)) => &self.moves,
            _ => &self.quick,
        }
    }
}

impl Runtime {
    pub(super) fn start_chore(self: &Rc<Self>, key: Key, id: ChoreId, chore: Chore) {
        let (runtime, cancel) = (self.clone(), CancellationToken::new());
        self.chores.open.borrow_mut().insert(id, cancel.clone());
        spawn_local(async move {
            if let Some(product) = cancel.run_until_cancelled(runtime.do_chore(key, chore, cancel.clone())).await {
                runtime.chores.open.borrow_mut().remove(&id);
                runtime.report(key, Report::Done(id, product));
            }
        });
    }

    async fn do_chore(self: &Rc<Self>, key: Key, chore: Chore, cancel: CancellationToken) -> Result<Product, Refusal> {
        Ok(match chore {
            Chore::Recall { place, wants_unfinished } => {
                let _place = self.chores.openings.acquire().await;
                Box::pin(self.recall(key, place, wants_unfinished)).await?.into()
            }
            Chore::Fork(fork) => {
                let _place = self.chores.moves.acquire().await;
                Box::pin(self.fork(*fork)).await?.into()
            }
            Chore::ReadUnfinished(place) => self.on_store(place, Depth::Whole, |it| it.unfinished()).await?.into(),
            Chore::FindCut { place, before_turn } => {
                let find = move |it: SessionStore| {
                    let cut = it.cut_before(before_turn)?;
                    Ok(Cut { removed_items: it.items_from(before_turn)?, ..cut })
                };
                self.on_store(place, Depth::Places, find).await?.into()
            }
            Chore::ReplaceTranscript { place, point, id } => {
                self.on_store(place, Depth::Places, move |it| it.replace_transcript(&point, id)).await?.into()
            }
            Chore::Await(place, awaited) => Box::pin(self.await_stored(place, awaited)).await?.into(),
            Chore::WaitUntil { time, at_least } => {
                clock::wait_until(time, at_least, Timestamp::now).await;
                Product::from(())
            }
            Chore::ReadLayout(path) => blocking(move || Ok(Layout::of_file(&path, MAX_LAYOUT_BYTES))).await?.into(),
            Chore::FindInstructions { state, paths } => {
                let launcher = self.launcher.clone();
                blocking(move || surroundings::instructions_for(&launcher, &state, &paths)).await?.into()
            }
            Chore::Review(request) => {
                let launcher = self.launcher.clone();
                blocking(move || resolve::review_change(&request, &launcher)).await?.into()
            }
            Chore::ReadOutputEnd(path) => {
                let unreadable = |error: std::io::Error| Refusal::new(ErrorCode::Internal, error.to_string());
                blocking(move || output_file::read_end(&path).map_err(unreadable)).await?.into()
            }
            Chore::Changes(chore) => Box::pin(self.chores.trackers.run(key, *chore, self.launcher.clone())).await?,
            Chore::Serve(request) => self.serve_from_store(request, cancel).await?,
        })
    }

    async fn serve_from_store(
        self: &Rc<Self>,
        request: Box<StoreRequest>,
        cancel: CancellationToken,
    ) -> Result<Product, Refusal> {
        let (_place, launcher) = (self.chores.places_for(&request.op).acquire().await, self.launcher.clone());
        self.outbox.backlog_at_most(MAX_BACKLOG_BYTES).await;
        if let Op::Timeline(params) = request.op.clone() {
            let (window, source) = blocking(move || timeline::read(&launcher, &request, &params, &cancel)).await?;
            source.into_iter().for_each(|source| self.watch(window.store, source));
            return Ok(window.into());
        }
        blocking(move || stored::serve(&launcher, *request, &cancel).map(Product::from)).await
    }

    async fn on_store<T: Send + 'static>(
        &self,
        place: Place,
        depth: Depth,
        work: impl FnOnce(SessionStore) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let launcher = self.launcher.clone();
        blocking(move || work(launcher.store_of(&place, depth)?)).await
    }
}
