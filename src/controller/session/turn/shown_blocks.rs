//! The blocks that the host was last shown, by the uuid of the CLI's frame. The CLI takes a frame back by that uuid.

use std::collections::VecDeque;

use crate::controller::owner::Owner;

/// What is taken back is the latest reply of a turn or a subagent.
const REMEMBERED: usize = 256;

pub struct ShownBlock {
    pub frame_uuid: String,
    pub owner: Owner,
    pub message_id: String,
}

#[derive(Default)]
pub struct ShownBlocks(VecDeque<ShownBlock>);

impl ShownBlocks {
    pub fn remember(&mut self, block: ShownBlock) {
        if self.0.len() == REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(block);
    }

    /// Each is given once, though the CLI names it several times.
    pub fn take(&mut self, frame_uuid: &str) -> Option<ShownBlock> {
        self.0.remove(self.0.iter().position(|block| block.frame_uuid == frame_uuid)?)
    }
}
