//! The text of a dialogue.

use std::path::{Path, PathBuf};

use serde_json::Value;

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

pub enum Line {
    /// A line that the host writes, or a directive. `argument` is what follows the first word.
    Do { comments: String, word: String, argument: String },
    /// All the frames that come before the host goes on.
    Expect(Vec<Expected>),
}

pub struct Expected {
    /// The comments and blank lines above it.
    pub comments: String,
    /// It may come anywhere among its neighbours.
    pub floats: bool,
    pub frame: Value,
}

pub fn paths(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "frames")).collect();
    paths.sort();
    paths
}

pub fn has(lines: &[Line], directive: &str) -> bool {
    lines.iter().any(|line| matches!(line, Line::Do { word, .. } if word == directive))
}

pub fn read_text(path: &Path) -> Result<String, String> {
    std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
}

pub fn read(path: &Path) -> Result<Vec<Line>, String> {
    parse(path, &read_text(path)?)
}

pub fn parse(path: &Path, text: &str) -> Result<Vec<Line>, String> {
    let (mut lines, mut above) = (Vec::new(), String::new());
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        if line.trim().is_empty() || line.starts_with('#') {
            above += &format!("{line}\n");
            continue;
        }
        let comments = std::mem::take(&mut above);
        let (word, argument) = line.split_once(' ').unwrap_or((line, ""));
        if !matches!(word, "<" | "~") {
            lines.push(Line::Do { comments, word: word.into(), argument: argument.into() });
            continue;
        }
        let frame =
            serde_json::from_str(argument).map_err(|error| format!("{}:{}: {error}", path.display(), index + 1))?;
        let expected = Expected { comments, floats: word == "~", frame };
        match lines.last_mut() {
            Some(Line::Expect(batch)) => batch.push(expected),
            _ => lines.push(Line::Expect(vec![expected])),
        }
    }
    match lines.last() {
        Some(Line::Do { word, .. }) if word == "exit" => Ok(lines),
        _ => Err(format!("{}: the last line must give the exit code, such as `exit 0`", path.display())),
    }
}

pub fn print(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        match line {
            Line::Do { comments, word, argument } if argument.is_empty() => text += &format!("{comments}{word}\n"),
            Line::Do { comments, word, argument } => text += &format!("{comments}{word} {argument}\n"),
            Line::Expect(batch) => {
                for Expected { comments, floats, frame } in batch {
                    text += &format!("{comments}{} {frame}\n", if *floats { '~' } else { '<' });
                }
            }
        }
    }
    text
}
