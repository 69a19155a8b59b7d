#![doc = include_str!("../README.md")]

mod call;
mod callbacks;
mod driver;
mod error;
#[rustfmt::skip]
mod generated;
mod handle;
mod handlers;
mod link;
mod options;
mod outcome;
mod pages;
mod session;
mod sidecar;
mod streams;
mod timeline;
mod tool;
mod tracker;
mod turn;

pub use call::{Call, Op};
pub use error::{BoxError, CallbackError, Error, Exit, Result};
pub use generated::{Event, op, wire};
pub use handlers::{Decision, Hook};
pub use options::{Options, Prompt};
pub use outcome::TurnResult;
pub use pages::Pages;
pub use session::Session;
pub use sidecar::{Builder, Sidecar, run};
pub use streams::{Events, Text};
pub use timeline::Timeline;
pub use tool::{Content, Tool, ToolError};
pub use turn::Turn;
pub use uuid::Uuid;

type BoxFuture<T> = std::pin::Pin<Box<dyn Future<Output = T> + Send>>;
