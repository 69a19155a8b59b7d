//! The protocols that a host can speak. A front end translates, and leaves the sessions to the controller.

pub mod acp;
pub mod exit_codes;
pub mod native;
pub mod stdio;

use crate::transport::lines::Line;

/// The longest line that a host may send.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The host broke the protocol and has been told. Its connection ends.
pub struct ProtocolError;

/// The reading side of one connection. The writing side is a `runtime::Recipient`.
pub trait FrontEnd {
    /// Acts on one line of the host. No further line is read until this returns.
    async fn receive(&mut self, line: Line) -> Result<(), ProtocolError>;

    /// No more lines will come, so whatever waits in the front end itself is answered now.
    fn finish(&mut self);
}
