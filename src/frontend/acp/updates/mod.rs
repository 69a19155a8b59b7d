//! What the client is shown: a session's items and events, as `session/update`.

pub mod events;
pub mod items;
pub mod stream;
pub mod terminal;
pub mod tools;
pub mod update;
