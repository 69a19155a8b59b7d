//! A record as it leaves a machine or arrives on one. What widens rights stays behind, since the file may be a stranger's.

use std::io::{self, BufRead, Write};

use super::entry::{self, RecordEntry};

/// Writes `first`, and then the sound lines of `source` that hold anywhere: the choices, the title and the turns.
pub fn write(first: impl Iterator<Item = RecordEntry>, source: impl BufRead, mut target: impl Write) -> io::Result<()> {
    for entry in first {
        target.write_all(entry.to_line()?.as_bytes())?;
    }
    for line in source.split(b'\n') {
        let line = line?;
        let line = line.trim_ascii();
        let travels = match Some(line).filter(|line| entry::is_whole(line)).and_then(RecordEntry::parse) {
            None | Some(RecordEntry::Begin { .. } | RecordEntry::Transcript { .. } | RecordEntry::Moved(_)) => false,
            Some(RecordEntry::Restrictions { .. } | RecordEntry::Rights { .. } | RecordEntry::Unknown) => false,
            Some(RecordEntry::TempBases { .. }) => false,
            Some(_) => true,
        };
        if travels {
            target.write_all(&[line, b"\n"].concat())?;
        }
    }
    target.flush()
}
