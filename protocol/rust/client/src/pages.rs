//! Lists and histories that page by themselves.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use crate::op::{SessionHistory, SessionList};
use crate::wire::{HistoryMessage, StoredSession};
use crate::{BoxFuture, Call, Op, Result};

/// The items of one page, and what fetches the next.
struct Page<Item>(Vec<Item>, Option<BoxFuture<Result<Page<Item>>>>);

/// Takes a result apart into its items and its `next_cursor`.
type Split<O, Item> = fn(<O as Op>::Result) -> (Vec<Item>, Option<String>);

fn fetch<O: Op, Item: 'static>(call: Call<O>, split: Split<O, Item>) -> BoxFuture<Result<Page<Item>>> {
    Box::pin(async move {
        let (items, cursor) = split(call.clone().await?);
        Ok(Page(items, cursor.map(|cursor| fetch(call.with("cursor", cursor), split))))
    })
}

/// A stream of items, newest first, that fetches each page when it is needed.
#[must_use]
pub struct Pages<Item> {
    items: std::vec::IntoIter<Item>,
    more: Option<BoxFuture<Result<Page<Item>>>>,
}

impl<Item: Unpin + 'static> Pages<Item> {
    fn new<O: Op>(call: Call<O>, split: Split<O, Item>) -> Self {
        Self { items: Vec::new().into_iter(), more: Some(fetch(call, split)) }
    }

    pub async fn next(&mut self) -> Option<Result<Item>> {
        crate::streams::next(self).await
    }
}

impl<Item: Unpin> Stream for Pages<Item> {
    type Item = Result<Item>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(item) = self.items.next() {
                return Poll::Ready(Some(Ok(item)));
            }
            let Some(more) = &mut self.more else { return Poll::Ready(None) };
            let page = ready!(more.as_mut().poll(context));
            self.more = None;
            let Page(items, more) = page?;
            *self = Self { items: items.into_iter(), more };
        }
    }
}

impl Call<SessionList> {
    /// Every stored session that fits, where awaiting the call gives one page.
    pub fn newest_first(self) -> Pages<StoredSession> {
        Pages::new(self, |page| (page.sessions, page.next_cursor))
    }
}

impl Call<SessionHistory> {
    /// Every message, where awaiting the call gives one page.
    pub fn newest_first(self) -> Pages<HistoryMessage> {
        Pages::new(self, |page| (page.messages.into_iter().rev().collect(), page.next_cursor))
    }

    /// The whole conversation in its order.
    pub async fn oldest_first(self) -> Result<Vec<HistoryMessage>> {
        let (mut pages, mut messages) = (self.newest_first(), Vec::new());
        while let Some(message) = pages.next().await {
            messages.push(message?);
        }
        messages.reverse();
        Ok(messages)
    }
}
