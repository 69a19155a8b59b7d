//! Live lists of what a screen shows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use uuid::Uuid;

use crate::handle::{Handle, Reply};
use crate::link::read;
use crate::tracker::lock;
use crate::wire::{Item, TimelinePage};
use crate::{Call, Error, Event, Result, op};

const LARGEST_PAGE: u64 = 10_000;

/// The items of one session, kept up to date until it and its clones are dropped.
///
/// ```no_run
/// # async fn example(session: claude_sidecar_client::Session) -> claude_sidecar_client::Result<()> {
/// let mut timeline = session.timeline().live().await?;
/// loop {
///     println!("{} items", timeline.items().len());
///     timeline.changed().await?;
/// }
/// # }
/// ```
#[derive(Clone)]
pub struct Timeline {
    feed: Arc<Feed>,
    changes: watch::Receiver<List>,
}

impl Call<op::TimelineRead> {
    /// A list that begins with the newest page and is kept up to date, where awaiting the call gives that page.
    pub async fn live(self) -> Result<Timeline> {
        let (handle, params) = self.into_parts()?;
        let (list, changes) = watch::channel(List::default());
        let session_id = Arc::new(Mutex::new(serde_json::from_value(params["session_id"].clone()).unwrap_or_default()));
        let feed = Arc::new(Feed { handle, params, session_id, list });
        // Listed before it asks, so that dropping another one does not end the following meanwhile.
        lock(&feed.handle.timelines.0).push((feed.session_id.clone(), Arc::downgrade(&feed)));
        feed.load(&json!({ "follow": true })).await?;
        let mut timeline = Timeline { feed, changes };
        timeline.changes.mark_unchanged();
        Ok(timeline)
    }
}

impl Timeline {
    /// In their order. An item that has not changed is the same `Arc` as before.
    pub fn items(&self) -> Vec<Arc<Item>> {
        let mut items: Vec<_> = self.changes.borrow().by_id.values().cloned().collect();
        items.sort_by_key(|item| item.order);
        items
    }

    /// Waits until the items differ from what they were when this last returned. Fails once the sidecar has ended.
    pub async fn changed(&mut self) -> Result<()> {
        if self.changes.borrow().failure.is_none() {
            // The feed holds the sender, so this can't fail.
            let _ = self.changes.changed().await;
        }
        self.changes.borrow().failure.clone().map_or(Ok(()), Err)
    }

    pub fn has_older(&self) -> bool {
        self.changes.borrow().cursor.is_some()
    }

    /// Adds the page before the oldest item, if there is one.
    pub async fn load_older(&self) -> Result<()> {
        let Some(cursor) = self.changes.borrow().cursor.clone() else { return Ok(()) };
        self.feed.load(&json!({ "cursor": cursor, "follow": null, "only": null })).await
    }
}

#[derive(Default)]
struct List {
    by_id: HashMap<String, Arc<Item>>,
    cursor: Option<String>,
    failure: Option<Error>,
}

/// The id that the host gave, and from the first page on the one that events carry.
type SessionId = Arc<Mutex<Uuid>>;

struct Feed {
    handle: Handle,
    params: Value,
    session_id: SessionId,
    list: watch::Sender<List>,
}

impl Feed {
    async fn load(self: &Arc<Self>, more: &Value) -> Result<()> {
        let (done, outcome) = oneshot::channel();
        self.ask(more, |_, result| drop(done.send(result)));
        match outcome.await {
            Ok(result) => result,
            Err(_) => Err(self.handle.ended().await.into()),
        }
    }

    /// The driver puts the page in before it reads any later event.
    fn ask(self: &Arc<Self>, more: &Value, then: impl FnOnce(&Self, Result<()>) + Send + 'static) {
        let (mut params, feed) = (self.params.clone(), Arc::downgrade(self));
        more.as_object().into_iter().flatten().for_each(|(name, value)| params[name] = value.clone());
        let cursor = params["cursor"].as_str().map(str::to_owned);
        let reply = move |outcome: Result<crate::wire::Raw>| {
            let Some(feed) = feed.upgrade() else { return };
            let page = outcome.and_then(|page| read("timeline.read", &page));
            then(&feed, page.map(|page| feed.hold(page, cursor)));
        };
        self.handle.send("timeline.read", params, Reply::Result(Box::new(reply)));
    }

    fn hold(&self, page: TimelinePage, asked_at: Option<String>) {
        *lock(&self.session_id) = page.session_id;
        self.list.send_modify(|list| {
            if asked_at.is_none() {
                list.by_id.clear();
            } else if asked_at != list.cursor {
                return;
            }
            list.cursor = page.next_cursor;
            for item in page.items {
                list.by_id.entry(item.id.clone()).or_insert_with(|| item.into());
            }
        });
    }

    fn fail(&self, error: Error) {
        self.list.send_modify(|list| list.failure = Some(error));
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let (session_id, mut followed) = (*lock(&self.session_id), lock(&self.handle.timelines.0));
        followed.retain(|(_, feed)| feed.strong_count() > 0);
        if followed.iter().all(|(other, _)| *lock(other) != session_id) {
            self.handle.send("timeline.unfollow", json!({ "session_id": session_id }), Reply::Ignore);
        }
    }
}

type Followed = (SessionId, Weak<Feed>);

/// The timelines that one sidecar's host follows.
#[derive(Clone, Default)]
pub struct Timelines(Arc<Mutex<Vec<Followed>>>);

impl Timelines {
    pub fn deliver(&self, event: &Event) {
        match event {
            Event::ItemUpdated(new) => self.change(new.session_id, |by_id| {
                by_id.insert(new.item.id.clone(), Arc::new(Item::clone(&new.item)));
            }),
            Event::ItemDelta(delta) => self.change(delta.session_id, |by_id| {
                if let Some(item) = by_id.get_mut(&delta.id) {
                    Arc::make_mut(item).text += &delta.text;
                }
            }),
            Event::ItemRemoved(old) => self.change(old.session_id, |by_id| drop(by_id.remove(&old.id))),
            _ => {}
        }
    }

    /// Following ends with a link, so a new link needs this.
    pub fn read_again(&self) {
        for feed in self.feeds() {
            let held = feed.list.borrow().by_id.len() as u64;
            let limit = held.max(feed.params["limit"].as_u64().unwrap_or(100)).min(LARGEST_PAGE);
            feed.ask(&json!({ "follow": true, "limit": limit }), |feed, result| {
                result.unwrap_or_else(|error| feed.fail(error));
            });
        }
    }

    pub fn end(&self, error: &Error) {
        self.feeds().iter().for_each(|feed| feed.fail(error.clone()));
    }

    fn change(&self, session_id: Uuid, change: impl Fn(&mut HashMap<String, Arc<Item>>)) {
        for feed in self.feeds().iter().filter(|feed| *lock(&feed.session_id) == session_id) {
            feed.list.send_modify(|list| change(&mut list.by_id));
        }
    }

    /// Taken out of the lock, which a feed needs when it is dropped.
    fn feeds(&self) -> Vec<Arc<Feed>> {
        lock(&self.0).iter().filter_map(|(_, feed)| feed.upgrade()).collect()
    }
}
