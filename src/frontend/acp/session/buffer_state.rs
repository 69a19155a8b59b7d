//! Tells a buffer with unsaved text from one that has missed a change on disk. To an agent both just differ.

use std::collections::HashMap;

#[derive(Debug, PartialEq)]
pub enum Buffer {
    /// It has nothing that the disk lacks.
    Saved,
    /// It has all that the disk has, and more.
    Unsaved,
    /// Each has changes that the other lacks, as far as can be told.
    Diverged,
}

/// The text as an editor gives it: with no byte order mark, and with LF.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// `agreed` is the last text that both had. Without one, a file that Claude may have written counts as changed.
pub fn compare(buffer: &str, disk: &str, agreed: Option<&str>, changed_while_at_work: bool) -> Buffer {
    match agreed {
        _ if buffer == disk => Buffer::Saved,
        Some(agreed) if buffer == agreed => Buffer::Saved,
        Some(agreed) if disk == agreed || has_changes(buffer, agreed, disk) => Buffer::Unsaved,
        None if !changed_while_at_work => Buffer::Unsaved,
        _ => Buffer::Diverged,
    }
}

/// Whether the buffer has each line that the disk gained and none that it lost, as when the user saved and typed on.
/// A three-way merge would call that a conflict whenever the two changes touch.
fn has_changes(buffer: &str, agreed: &str, disk: &str) -> bool {
    let mut counts: HashMap<&str, [usize; 3]> = HashMap::new();
    for (version, text) in [buffer, agreed, disk].into_iter().enumerate() {
        text.lines().for_each(|line| counts.entry(line).or_default()[version] += 1);
    }
    let mut changed = counts.into_values().filter(|[_, agreed, disk]| agreed != disk).peekable();
    changed.peek().is_some()
        && changed.all(|[buffer, agreed, disk]| if disk > agreed { buffer >= disk } else { buffer <= disk })
}

#[cfg(test)]
mod tests {
    use super::Buffer::*;
    use super::*;

    #[test]
    fn a_buffer_is_saved_over_the_disk_only_if_it_has_all_of_its_changes() {
        let agreed = Some("a\nb\n");
        for (buffer, disk, expected) in [
            ("a\nb\n", "a\nshell\n", Saved),
            ("a\nb\ntyped\n", "a\nb\n", Unsaved),
            ("a\nsaved\ntyped\n", "a\nsaved\n", Unsaved),
            ("a\nb\ntyped\n", "shell\na\nb\n", Diverged),
            ("a\nb\ntyped\n", "a\n", Diverged),
            ("a\nb\ntyped\n", "b\na\n", Diverged),
        ] {
            assert_eq!(compare(buffer, disk, agreed, false), expected, "{buffer:?} and {disk:?}");
        }
        assert_eq!([compare("x", "y", None, false), compare("x", "y", None, true)], [Unsaved, Diverged]);
    }
}
