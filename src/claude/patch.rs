//! A unified diff from what the CLI's file tools return.

use std::fmt::Write;

use serde_json::value::RawValue;

use crate::json::Fields;

pub fn unified_diff(details: &RawValue) -> Option<String> {
    let details = Fields::of(details);
    details.raw_list("structuredPatch")?;
    let path = details.text("filePath")?;
    let hunks = details.objects("structuredPatch");
    if hunks.is_empty() {
        return details.is("type", "create").then(|| new_file(&path, &details.string("content")));
    }
    let mut diff = format!("--- {path}\n+++ {path}\n");
    for hunk in hunks {
        let range = |start, lines| match (hunk.get::<u64>(start).unwrap_or(1), hunk.get::<u64>(lines).unwrap_or(0)) {
            // A diff names an empty range by the line before it.
            (start, 0) => format!("{},0", start.saturating_sub(1)),
            (start, lines) => format!("{start},{lines}"),
        };
        writeln!(diff, "@@ -{} +{} @@", range("oldStart", "oldLines"), range("newStart", "newLines")).ok()?;
        hunk.get::<Vec<String>>("lines")?.iter().try_for_each(|line| writeln!(diff, "{line}")).ok()?;
    }
    Some(diff)
}

fn new_file(path: &str, content: &str) -> String {
    let mut diff = format!("--- /dev/null\n+++ {path}\n");
    if !content.is_empty() {
        diff += &format!("@@ -0,0 +1,{} @@\n", content.split_inclusive('\n').count());
        diff.extend(content.split_inclusive('\n').flat_map(|line| ["+", line]));
        if !content.ends_with('\n') {
            diff += "\n\\ No newline at end of file\n";
        }
    }
    diff
}
