//! Copies a transcript for another session id or another place. Most lines pass through unparsed and unchanged.
//!
//! The source may be a stranger's. Whatever record would make the CLI write to a path is looked for by its content,
//! not by its layout, and is left out if it can't be read.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use memchr::memmem::{self, Finder};
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::relocation::Relocation;
use crate::json::{self, Fields};

pub const BUFFER_BYTES: usize = 128 << 10;
/// A longer line is a prompt or a result with media in it. It is checked on the way through, but never held or changed.
const MAX_HELD_LINE_BYTES: u64 = 4 << 20;
/// How each type of record begins that ties a session to a directory.
const PLACE_TYPES: [&str; 3] = ["file-history-", "worktree-state", "relocated"];
const PLAN_MEMBER: &str = "slug";
/// How the CLI's logs of prompts, calls and requests begin. They have a turn's text, and can come before its first record.
const LOGS: [&str; 3] = [r#"{"type":"queue-operation""#, r#"{"type":"call-started""#, r#"{"type":"api-request"#];

#[derive(Default)]
pub struct Rewriter {
    /// Texts to replace, as they are written inside a JSON string.
    replacements: Vec<(Finder<'static>, Vec<u8>)>,
    /// The plan that the copy's records name, and the one that the source's do.
    pub plan_name: Option<String>,
    pub old_plan_name: Option<String>,
    pub relocation: Option<Relocation>,
    pub drops_logs: bool,
}

impl Rewriter {
    fn replace_raw(&mut self, old: &str, new: &str) {
        if old != new {
            self.replacements.push((Finder::new(old).into_owned(), new.into()));
        }
    }

    /// For values that need no escapes.
    pub fn replace_member(&mut self, name: &str, old: &str, new: &str) {
        self.replace_raw(&format!(r#""{name}":"{old}""#), &format!(r#""{name}":"{new}""#));
    }

    /// A tool's long output is stored as the path of a file in the session's folder.
    pub fn replace_folder(&mut self, old: &str, new: &Path) {
        let escaped = |text: &str| Some(json::raw(&text).get().strip_prefix('"')?.strip_suffix('"')?.to_owned());
        if let Some((old, new)) = escaped(old).zip(escaped(&new.to_string_lossy())) {
            self.replace_raw(&old, &new);
        }
    }

    pub fn copy(&self, source: impl Read, target: &mut impl Write) -> io::Result<()> {
        let (mut source, mut line) = (BufReader::with_capacity(BUFFER_BYTES, source), Vec::new());
        let (suspects, mut scratch) = (Suspects::new(self), [Vec::new(), Vec::new()]);
        loop {
            let buffered = source.fill_buf()?;
            let length = memchr::memrchr(b'\n', buffered).map_or(0, |at| at + 1);
            self.copy_lines(self.replaced(&buffered[..length], &mut scratch), &suspects, target)?;
            source.consume(length);
            line.clear();
            match source.by_ref().take(MAX_HELD_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
                0 => return Ok(()),
                MAX_HELD_LINE_BYTES if !line.ends_with(b"\n") => self.copy_long_line(&mut line, &mut source, target)?,
                _ => self.copy_lines(self.replaced(&line, &mut scratch), &suspects, target)?,
            }
        }
    }

    /// `scratch` is kept between calls, so that a long transcript costs no allocation for each piece.
    fn replaced<'a>(&self, lines: &'a [u8], [result, next]: &'a mut [Vec<u8>; 2]) -> &'a [u8] {
        let mut is_changed = false;
        for (old, new) in &self.replacements {
            let (text, mut done) = (if is_changed { &result[..] } else { lines }, 0);
            next.clear();
            for at in old.find_iter(text) {
                next.extend_from_slice(&text[done..at]);
                next.extend_from_slice(new);
                done = at + old.needle().len();
            }
            if done > 0 {
                next.extend_from_slice(&text[done..]);
                std::mem::swap(result, next);
                is_changed = true;
            }
        }
        if is_changed { result } else { lines }
    }

    fn copy_lines(&self, lines: &[u8], suspects: &Suspects, target: &mut impl Write) -> io::Result<()> {
        if !self.drops_logs && !suspects.are_in(lines) {
            return target.write_all(lines);
        }
        lines.split_inclusive(|&byte| byte == b'\n').try_for_each(|line| self.copy_line(line, suspects, target))
    }

    fn copy_line(&self, line: &[u8], suspects: &Suspects, target: &mut impl Write) -> io::Result<()> {
        if self.drops(line) {
            return Ok(());
        }
        if !suspects.are_in(line) {
            return target.write_all(line);
        }
        let mut line = line.to_vec();
        json::repair_surrogates(&mut line);
        let text = crate::text::lossy(&line);
        let Ok(record) = Fields::parse(text.trim_start_matches('\0')) else { return Ok(()) };
        let mut changes = BTreeMap::new();
        if record.has(PLAN_MEMBER) && record.text(PLAN_MEMBER).as_deref() != self.plan_name.as_deref() {
            changes.insert(PLAN_MEMBER, json::raw(&self.plan_name));
        }
        if let Some(relocation) = self.relocation.as_ref().filter(|_| is_place_type(&record.string("type"))) {
            let Some(moved) = relocation.checkpoint(&record) else { return Ok(()) };
            changes.extend(moved);
        }
        if changes.is_empty() {
            return target.write_all(&line);
        }
        let mut record = record;
        for (name, value) in &changes {
            record.set(name, value);
        }
        serde_json::to_writer(&mut *target, &record)?;
        target.write_all(b"\n")
    }

    fn drops(&self, line: &[u8]) -> bool {
        self.drops_logs && LOGS.iter().any(|log| line.starts_with(log.as_bytes()))
    }

    /// `start` is the part that was read already.
    fn copy_long_line(&self, start: &mut Vec<u8>, rest: &mut impl BufRead, target: &mut impl Write) -> io::Result<()> {
        if self.drops(start) {
            return rest.skip_until(b'\n').map(drop);
        }
        let mut spilled = tempfile::tempfile()?;
        while !start.is_empty() {
            spilled.write_all(start)?;
            let is_whole = start.ends_with(b"\n");
            start.clear();
            if !is_whole {
                rest.take(MAX_HELD_LINE_BYTES).read_until(b'\n', start)?;
            }
        }
        spilled.rewind()?;
        let mut parser = serde_json::Deserializer::from_reader(BufReader::with_capacity(BUFFER_BYTES, &spilled));
        match serde::Deserializer::deserialize_map(&mut parser, LongLineCheck(self))
            .and_then(|safe| parser.end().map(|()| safe))
        {
            Ok(true) => {
                spilled.rewind()?;
                io::copy(&mut spilled, target).map(drop)
            }
            Ok(false) => Err(io::Error::new(io::ErrorKind::InvalidData, "a record that names files is over 4 MiB")),
            Err(error) if error.is_io() => Err(error.into()),
            Err(_torn) => Ok(()),
        }
    }
}

fn is_place_type(kind: &str) -> bool {
    PLACE_TYPES.iter().any(|start| kind.starts_with(start))
}

/// Finds the lines that must be parsed.
struct Suspects {
    place_types: Vec<Finder<'static>>,
    plan_member: Finder<'static>,
    /// What follows the member's name in a record that needs no change.
    right_plan: String,
}

impl Suspects {
    fn new(rewriter: &Rewriter) -> Self {
        let quoted = |start| Finder::new(&format!("\"{start}")).into_owned();
        Self {
            place_types: PLACE_TYPES.into_iter().filter(|_| rewriter.relocation.is_some()).map(quoted).collect(),
            plan_member: Finder::new(&format!("\"{PLAN_MEMBER}\"")).into_owned(),
            right_plan: format!(":{}", json::raw(&rewriter.plan_name)),
        }
    }

    fn are_in(&self, bytes: &[u8]) -> bool {
        let after_plan_member = |at| &bytes[at + self.plan_member.needle().len()..];
        // The CLI never escapes a printable ASCII letter, but it would read one.
        let hides_a_letter = |at: usize| matches!(bytes.get(at + 4), Some(b'2'..=b'7'));
        self.place_types.iter().any(|finder| finder.find(bytes).is_some())
            || self
                .plan_member
                .find_iter(bytes)
                .any(|at| !after_plan_member(at).starts_with(self.right_plan.as_bytes()))
            || memmem::find_iter(bytes, br"\u00").any(hides_a_letter)
    }
}

/// Gives true for a record that is safe as it is.
struct LongLineCheck<'a>(&'a Rewriter);

impl<'de> Visitor<'de> for LongLineCheck<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut record: M) -> Result<bool, M::Error> {
        let (Self(rewriter), mut is_safe) = (self, true);
        while let Some(name) = record.next_key::<String>()? {
            match name.as_str() {
                "type" => is_safe &= !is_place_type(&record.next_value::<String>()?) || rewriter.relocation.is_none(),
                PLAN_MEMBER => {
                    is_safe &= [&rewriter.plan_name, &rewriter.old_plan_name].contains(&&record.next_value()?)
                }
                _ => _ = record.next_value::<IgnoredAny>()?,
            }
        }
        Ok(is_safe)
    }
}
