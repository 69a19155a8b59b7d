//! Keeps secrets out of a recording. All keeps its shape, so a replay takes the same path as the run did.

mod passthrough;
mod rule;
mod secrets;

use std::borrow::Cow;

use serde_json::value::RawValue;

use self::passthrough::Passthroughs;
use self::rule::MaskRule;
use self::secrets::{HIDDEN, MAX_STRAY_BYTES, SeenSecrets, outline};
use super::format::kind;
use crate::json::{self, Fields, Raw};
use crate::wire::ops::Op;

const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub struct Mask {
    secrets: SeenSecrets,
    passthroughs: Passthroughs,
    /// The member of the frame at hand that belongs to a `cli.control`.
    passthrough_member: Option<&'static str>,
}

/// The line as JSON, if it is an object.
pub fn object(line: &str) -> Option<&RawValue> {
    let line = crate::text::of_line(line.as_bytes()).ok()?.trim();
    serde_json::from_str(line).ok().filter(|_| line.starts_with('{'))
}

impl Mask {
    /// A line of a link as a record's data: an object, or else a string.
    pub fn line<'a>(&mut self, kind: &str, session: Option<u64>, line: &'a str) -> Cow<'a, RawValue> {
        let Some(frame) = object(line) else {
            // A line of pretty-printed JSON can be a secret and nothing else.
            let text = if kind == kind::FROM_CLI { self.secrets.stray_output(line) } else { outline(line) };
            return Cow::Owned(json::raw(&json::prefix(&text, MAX_STRAY_BYTES)));
        };
        let fields = Fields::of(frame);
        let rule = match kind {
            kind::FROM_HOST_ASIDE if !is_valid_request(&fields) => MaskRule::UnreadRequest,
            kind::FROM_HOST | kind::FROM_HOST_ASIDE if fields.is("kind", "request") => MaskRule::Request,
            _ => MaskRule::Typed,
        };
        self.passthrough_member = self.passthroughs.member_of(kind, session, &fields);
        let masked = self.whole(frame, rule);
        self.passthrough_member = None;
        masked
    }

    pub fn json<'a>(&mut self, value: &'a RawValue) -> Cow<'a, RawValue> {
        self.whole(value, MaskRule::Typed)
    }

    fn whole<'a>(&mut self, value: &'a RawValue, rule: MaskRule) -> Cow<'a, RawValue> {
        let known = self.secrets.count();
        let masked = self.value(value, rule, 0);
        // A diagnostic may come before the secret that it quotes.
        let masked = if self.secrets.count() > known { self.value(value, rule, 0) } else { masked };
        masked.map_or(Cow::Borrowed(value), Cow::Owned)
    }

    /// `None` if nothing in it is masked.
    fn value(&mut self, value: &RawValue, rule: MaskRule, depth: usize) -> Option<Raw> {
        match value.get().as_bytes().first()? {
            _ if rule == MaskRule::Keep => None,
            b'{' | b'[' if depth > MAX_DEPTH => Some(json::raw(&HIDDEN)),
            b'{' => self.members(&Fields::of(value), rule, depth),
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
                let masked: Vec<_> = items.into_iter().map(|item| self.nested(item, rule, depth)).collect();
                masked.iter().any(|item| matches!(item, Cow::Owned(_))).then(|| json::raw(&masked))
            }
            b'"' if rule == MaskRule::Typed && !value.get().starts_with("\"http") => None,
            b'"' => {
                let text: String = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().into());
                Some(self.text(&text, rule)).filter(|masked| *masked != text).map(|masked| json::raw(&masked))
            }
            b'-' | b'0'..=b'9' if !matches!(rule, MaskRule::Typed | MaskRule::Diagnostic | MaskRule::Passthrough) => {
                self.secrets.remember(value.get());
                Some(json::raw(&0))
            }
            _ => None,
        }
    }

    fn nested<'a>(&mut self, value: &'a RawValue, rule: MaskRule, depth: usize) -> Cow<'a, RawValue> {
        self.value(value, rule, depth + 1).map_or(Cow::Borrowed(value), Cow::Owned)
    }

    fn members(&mut self, object: &Fields, rule: MaskRule, depth: usize) -> Option<Raw> {
        let mut changed = false;
        let mut members = Vec::new();
        for (name, value) in object.iter() {
            let member_rule = match rule.of_member(name, value, object) {
                MaskRule::Typed if self.passthrough_member == Some(name) => MaskRule::Passthrough,
                member_rule => member_rule,
            };
            let masked_name = if rule.has_free_names() { self.secrets.name(name).into() } else { Cow::from(name) };
            let masked = self.nested(value, member_rule, depth);
            changed |= masked_name != name || matches!(masked, Cow::Owned(_));
            members.push((masked_name, masked));
        }
        let members = changed.then_some(members)?.into_iter();
        let members: Vec<_> = members.map(|(name, value)| format!("{}:{value}", json::raw(&name))).collect();
        RawValue::from_string(format!("{{{}}}", members.join(","))).ok()
    }

    fn text(&mut self, text: &str, rule: MaskRule) -> String {
        match rule {
            MaskRule::Typed if text.contains("://") => self.secrets.url(text),
            MaskRule::Typed => text.into(),
            MaskRule::ServerUrl => self.secrets.server_url(text),
            MaskRule::Arguments => self.secrets.argument(text),
            MaskRule::Diagnostic => self.secrets.diagnostic(text),
            MaskRule::StrayOutput => self.secrets.stray_output(text),
            // Most of these texts are ordinary words, which later messages should keep.
            MaskRule::Passthrough if self.passthrough_member.is_some_and(|member| member != "request") => HIDDEN.into(),
            _ => self.secrets.hide(text),
        }
    }
}

/// In any other frame, a secret may be under any name.
fn is_valid_request(frame: &Fields) -> bool {
    frame.is("kind", "request") && Op::read(&frame.string("op"), frame.raw("params")).is_ok()
}

#[cfg(test)]
mod tests;
