//! A unified diff from what the CLI's file tools return.

use std::fmt::Write;

use serde_json::value::RawValue;

use crate::json::Fields;

const CONTEXT_LINES: usize = 3;
/// Past this, the tabs are not worth a pass over the whole file.
const MAX_RESTORED_BYTES: usize = 8 << 20;

/// A line of the old file, the new one or both, with its line end, behind its sign in a diff.
type Row<'a> = (char, &'a str);

pub fn unified_diff(details: &RawValue) -> Option<String> {
    let details = Fields::of(details);
    details.raw_list("structuredPatch")?;
    let (path, hunks) = (details.text("filePath")?, details.objects("structuredPatch"));
    if details.is("type", "create") {
        let content = details.string("content");
        let rows: Vec<_> = content.split_inclusive('\n').map(|line| ('+', line)).collect();
        return Some(format!("--- /dev/null\n+++ {path}\n{}", print_rows(&rows)));
    }
    let restored = versions(&details).and_then(|(old, new)| Some(print_rows(&align(&old, &new, &hunks)?)));
    let body = restored.or_else(|| print_hunks(&hunks)).filter(|body| !body.is_empty())?;
    Some(format!("--- {path}\n+++ {path}\n{body}"))
}

/// The file before and after, if it has tabs: the CLI's hunks show the leading ones as spaces, and so would not apply.
fn versions(details: &Fields) -> Option<(String, String)> {
    details.raw("originalFile").filter(|text| text.get().len() <= MAX_RESTORED_BYTES)?;
    let old: String = details.get("originalFile")?;
    let new = details.get("content").or_else(|| {
        let (mut from, to) = (details.get::<String>("oldString")?, details.text("newString")?);
        // Deleting the end of a line takes its line end too.
        if to.is_empty() && !from.ends_with('\n') && old.contains(&format!("{from}\n")) {
            from.push('\n');
        }
        Some(if details.flag("replaceAll") { old.replace(&from, &to) } else { old.replacen(&from, &to, 1) })
    })?;
    (old.contains('\t') || new.contains('\t')).then_some((old, new))
}

/// Every line of both versions, paired up as the hunks pair them. `None` if the hunks tell of another change.
fn align<'a>(old: &'a str, new: &'a str, hunks: &[Fields]) -> Option<Vec<Row<'a>>> {
    let (mut old_lines, mut new_lines) = (old.split_inclusive('\n'), new.split_inclusive('\n'));
    let pair = |old, new| if old == new { vec![(' ', old)] } else { vec![('-', old), ('+', new)] };
    let (mut rows, mut next_line) = (Vec::new(), 1);
    for hunk in hunks {
        let start: usize = hunk.get("oldStart")?;
        for _ in next_line..start {
            rows.extend(pair(old_lines.next()?, new_lines.next()?));
        }
        next_line = start.checked_add(hunk.get("oldLines")?)?;
        for shown in hunk.get::<Vec<String>>("lines")? {
            match shown.split_at_checked(1)? {
                (" ", _) => rows.extend(pair(old_lines.next()?, new_lines.next()?)),
                ("-", _) => rows.push(('-', old_lines.next()?)),
                ("+", text) => rows.push(('+', new_lines.next().filter(|line| line.trim() == text.trim())?)),
                _ => {}
            }
        }
    }
    for line in old_lines {
        rows.extend(pair(line, new_lines.next()?));
    }
    new_lines.next().is_none().then_some(rows)
}

fn print_rows(rows: &[Row]) -> String {
    let changed: Vec<_> = (0..rows.len()).filter(|index| rows[*index].0 != ' ').collect();
    let without = |sign, rows: &[Row]| rows.iter().filter(|row| row.0 != sign).count();
    let (mut text, mut counted, mut old_start, mut new_start) = (String::new(), 0, 1, 1);
    for group in changed.chunk_by(|one, next| next - one <= 2 * CONTEXT_LINES + 1) {
        let start = group[0].saturating_sub(CONTEXT_LINES);
        let hunk = &rows[start..rows.len().min(group[group.len() - 1] + CONTEXT_LINES + 1)];
        old_start += without('+', &rows[counted..start]);
        new_start += without('-', &rows[counted..start]);
        counted = start;
        text += &header((old_start, without('+', hunk)), (new_start, without('-', hunk)));
        for &(sign, line) in hunk {
            text.push(sign);
            text.extend([line, if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }]);
        }
    }
    text
}

fn print_hunks(hunks: &[Fields]) -> Option<String> {
    let mut text = String::new();
    for hunk in hunks {
        let range = |start, lines| (hunk.get(start).unwrap_or(1), hunk.get(lines).unwrap_or(0));
        text += &header(range("oldStart", "oldLines"), range("newStart", "newLines"));
        hunk.get::<Vec<String>>("lines")?.iter().try_for_each(|line| writeln!(text, "{line}")).ok()?;
    }
    Some(text)
}

/// Each range is a first line and a count.
fn header(old: (usize, usize), new: (usize, usize)) -> String {
    // A diff names an empty range by the line before it.
    let range = |(start, lines): (usize, usize)| format!("{},{lines}", start.saturating_sub(usize::from(lines == 0)));
    format!("@@ -{} +{} @@\n", range(old), range(new))
}
