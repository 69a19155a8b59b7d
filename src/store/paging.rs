//! The size of a page, and the cursor that leads to the next one.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::hash::stable_hash;
pub use crate::timeline::page::foreign_cursor;
use crate::timeline::page::{MAX_PAGE_BYTES, checked_limit};
use crate::wire::error::Refusal;

/// What still fits on a page.
pub struct PageBudget {
    items: u32,
    bytes: usize,
}

impl PageBudget {
    pub fn new(limit: Option<u32>) -> Result<Self, Refusal> {
        Ok(Self { items: checked_limit(limit)?, bytes: MAX_PAGE_BYTES })
    }

    pub fn is_full(&self) -> bool {
        self.items == 0 || self.bytes == 0
    }

    pub fn fill(&mut self, item: &impl Serialize) {
        self.items -= 1;
        // Counting can't fail.
        let _ = serde_json::to_writer(self, item);
    }
}

impl std::io::Write for PageBudget {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.bytes = self.bytes.saturating_sub(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A cursor is `place` in base64, then a checksum that ties it to `scope`. That catches mix-ups; it is no secret.
pub fn encode_cursor(scope: &str, place: &impl Serialize) -> String {
    let code = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(place).unwrap_or_default());
    format!("{code}.{}", checksum(scope, &code))
}

pub fn decode_cursor<T: DeserializeOwned>(scope: &str, cursor: &str) -> Result<T, Refusal> {
    let place = || {
        let (code, _) = cursor.split_once('.').filter(|(code, sum)| *sum == checksum(scope, code))?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(code).ok()?).ok()
    };
    place().ok_or_else(foreign_cursor)
}

fn checksum(scope: &str, code: &str) -> String {
    format!("{:016x}", stable_hash(scope.bytes().chain([0]).chain(code.bytes())))
}
