//! Batches of lines that wait for a slow reader. Past a bound they wait in a file, so memory does not grow with them.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const MAX_MEMORY_BYTES: usize = 32 << 20;
/// The file is freed only when the reader has caught up with it, so this counts all that went through it since.
const MAX_FILE_BYTES: u64 = 4 << 30;

#[derive(Default)]
pub struct Backlog {
    in_memory: VecDeque<Vec<u8>>,
    memory_bytes: usize,
    /// What follows those in memory.
    spill: Option<Spill>,
}

struct Spill {
    /// It has no name, so it goes with the process.
    file: File,
    lengths: VecDeque<usize>,
    read_at: u64,
    write_at: u64,
}

impl Backlog {
    pub fn is_past_memory(&self) -> bool {
        self.spill.is_some() || self.memory_bytes > MAX_MEMORY_BYTES
    }

    /// The bound is on what waits already, so one large batch stays in memory.
    pub fn push(&mut self, mut batch: Vec<u8>) -> io::Result<()> {
        if !self.is_past_memory() {
            // A batch has room to spare, which the bound would not see.
            if !self.in_memory.is_empty() {
                batch.shrink_to_fit();
            }
            self.memory_bytes += batch.len();
            self.in_memory.push_back(batch);
            return Ok(());
        }
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => {
                none.insert(Spill { file: tempfile::tempfile()?, lengths: VecDeque::new(), read_at: 0, write_at: 0 })
            }
        };
        if spill.write_at > MAX_FILE_BYTES {
            return Err(io::Error::other("it has not caught up in 4 GiB"));
        }
        spill.file.write_all_at(&batch, spill.write_at)?;
        spill.write_at += batch.len() as u64;
        spill.lengths.push_back(batch.len());
        Ok(())
    }

    pub fn pop(&mut self) -> io::Result<Option<Vec<u8>>> {
        if let Some(batch) = self.in_memory.pop_front() {
            self.memory_bytes -= batch.len();
            return Ok(Some(batch));
        }
        let Some(spill) = &mut self.spill else { return Ok(None) };
        let mut batch = vec![0; spill.lengths.pop_front().unwrap_or_default()];
        spill.file.read_exact_at(&mut batch, spill.read_at)?;
        spill.read_at += batch.len() as u64;
        self.spill.take_if(|spill| spill.lengths.is_empty());
        Ok(Some(batch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_their_order_through_the_file() {
        let batch = |number: u8| vec![number; (4 << 20) + usize::from(number)];
        let mut backlog = Backlog::default();
        (0..12).for_each(|number| backlog.push(batch(number)).unwrap());
        assert!(backlog.spill.is_some() && backlog.in_memory.len() == 8);
        (0..9).for_each(|number| assert!(backlog.pop().unwrap() == Some(batch(number))));
        backlog.push(batch(12)).unwrap();
        (9..13).for_each(|number| assert!(backlog.pop().unwrap() == Some(batch(number))));
        assert!(backlog.pop().unwrap().is_none() && !backlog.is_past_memory());
    }
}
