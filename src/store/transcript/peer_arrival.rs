//! Finds the record that shows that a session took in another's message.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::record::{Record, RecordKind};

/// More than a record of the longest message takes. A longer line is passed over in pieces.
const MAX_LINE_BYTES: u64 = 16 << 20;

/// Reads on from `offset`, and moves it past each whole line that is not the message.
pub fn scan(path: &Path, offset: &mut u64, msg_id: &str) -> io::Result<bool> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() < *offset {
        *offset = 0;
    }
    file.seek(SeekFrom::Start(*offset))?;
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    loop {
        line.clear();
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if length < MAX_LINE_BYTES && !line.ends_with(b"\n") {
            return Ok(false);
        }
        if is_arrival(&mut line, msg_id) {
            return Ok(true);
        }
        *offset += length;
    }
}

/// A message is a `user` record if it starts a turn, and an attachment if it joins one.
fn is_arrival(line: &mut [u8], msg_id: &str) -> bool {
    if memchr::memmem::find(line, msg_id.as_bytes()).is_none() {
        return false;
    }
    let Some(record) = Record::parse(line) else { return false };
    match record.kind {
        RecordKind::User => record.fields.object("origin").is("msg_id", msg_id),
        RecordKind::Attachment => record.attachment.object("origin").is("msg_id", msg_id),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_a_whole_record_with_the_id_as_its_origin_counts() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut offset = 0;
        let mut append = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            scan(file.path(), &mut offset, "m-1").unwrap()
        };
        assert!(!append("{\"type\":\"user\",\"message\":{\"content\":\"is m-1 there?\"}}\n{\"torn m-1\n"));
        assert!(!append("{\"type\":\"api-request-blob\",\"origin\":{\"msg_id\":\"m-1\"}}\n"));
        assert!(!append("{\"type\":\"attachment\",\"attachment\":{\"origin\":{\"msg_id\":\"m-1\""));
        assert!(append("}}}\n"));
    }
}
