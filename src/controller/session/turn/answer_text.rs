//! The text of a turn's answer: that of the last reply which had any, with the replies that it continues.

/// What goes between two blocks of text.
pub const PARAGRAPH: &str = "\n\n";
/// What goes between a text that ran out of room and its rest, which may begin inside a word.
pub const NOTHING: &str = "";

struct AnswerPart {
    message_id: String,
    separator: &'static str,
    text: String,
}

#[derive(Default)]
pub struct AnswerText {
    pieces: Vec<AnswerPart>,
    /// The reply that the last piece came from.
    reply: String,
    /// No tool was called since the last piece.
    can_continue: bool,
    /// The next reply goes on with this answer, after this separator.
    continuation: Option<&'static str>,
    spans_replies: bool,
}

impl AnswerText {
    pub fn push(&mut self, reply: &str, message_id: &str, text: &str) {
        let continuation = self.continuation.take();
        if continuation.is_some() {
            self.spans_replies = true;
        } else if self.reply != reply {
            (self.pieces, self.spans_replies) = (Vec::new(), false);
        }
        (self.reply, self.can_continue) = (reply.into(), true);
        let separator = continuation.unwrap_or(PARAGRAPH);
        self.pieces.push(AnswerPart { message_id: message_id.into(), separator, text: text.into() });
    }

    /// The reply broke off, and the CLI asks the model for the rest.
    pub fn expect_rest(&mut self, reply: &str, separator: &'static str) {
        if self.can_continue && self.reply == reply {
            self.continuation = Some(separator);
        }
    }

    /// The model called a tool or finished its reply, so later text is another answer.
    pub fn close(&mut self) {
        (self.can_continue, self.continuation) = (false, None);
    }

    pub fn retract(&mut self, message_id: &str) {
        self.pieces.retain(|piece| piece.message_id != message_id);
    }

    /// If so, the CLI's result holds only the last part.
    pub fn spans_replies(&self) -> bool {
        self.spans_replies
    }

    pub fn text(&self) -> String {
        self.pieces.iter().flat_map(|piece| [piece.separator, &piece.text]).skip(1).collect()
    }
}
