//! The hunks of a unified patch, each as the text before and after, which is how ACP shows an edit.

#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    pub old: String,
    pub new: String,
    /// Where it starts in the new file.
    pub line: u32,
}

pub fn creates_file(patch: &str) -> bool {
    patch.starts_with("--- /dev/null\n")
}

pub fn hunks(patch: &str) -> Vec<Hunk> {
    let (mut hunks, mut last_sign) = (Vec::<Hunk>::new(), "");
    for row in patch.split_inclusive('\n') {
        if let Some(ranges) = row.strip_prefix("@@ ") {
            let start = ranges.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next()?.parse().ok());
            hunks.push(Hunk { line: start.unwrap_or(1).max(1), ..Hunk::default() });
        } else if let (Some(hunk), Some((sign, text))) = (hunks.last_mut(), row.split_at_checked(1)) {
            for (side, own_sign) in [(&mut hunk.old, "-"), (&mut hunk.new, "+")] {
                match sign {
                    // The row before has no line end in the file.
                    "\\" if [" ", own_sign].contains(&last_sign) => drop(side.pop()),
                    _ if [" ", own_sign].contains(&sign) => side.push_str(text),
                    _ => {}
                }
            }
            last_sign = sign;
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_of_a_hunk_is_the_text_of_its_file() {
        let patch =
            "--- /f\n+++ /f\n@@ -1,2 +1,2 @@\n a\n--- b\n+é\n@@ -9 +12 @@\n-y\n\\ No newline at end of file\n+z\n";
        let hunk = |old: &str, new: &str, line| Hunk { old: old.into(), new: new.into(), line };
        assert_eq!(hunks(patch), [hunk("a\n-- b\n", "a\né\n", 1), hunk("y", "z\n", 12)]);
    }
}
