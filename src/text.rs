//! The one place where bytes become text. A byte order mark is no part of the text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

#[derive(Debug, thiserror::Error)]
#[error("byte {} is not UTF-8", .valid_up_to + 1)]
pub struct NotText {
    pub valid_up_to: usize,
}

impl NotText {
    fn of(bytes: &[u8]) -> Self {
        Self { valid_up_to: Encoding::utf8_valid_up_to(bytes) }
    }
}

/// A whole file, in UTF-8 or in the UTF-16 that its mark names.
pub fn of_file(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    if has_errors { Err(NotText::of(bytes)) } else { Ok(text) }
}

/// One line of a UTF-8 stream.
pub fn of_line(bytes: &[u8]) -> Result<&str, NotText> {
    match lossy(bytes) {
        Cow::Borrowed(text) => Ok(text),
        Cow::Owned(_) => Err(NotText::of(bytes)),
    }
}

/// UTF-8 with U+FFFD in place of what is not.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_with_bom_removal(bytes).0
}
