//! The target for what passes on a daemon's socket besides frames. It is a module of the daemon, whose parsers are
//! private.
//!
//! An input is read as a relay's opening, as a daemon's status, and as all that a daemon sends a relay.

use std::io::Read;

use crate::daemon::DaemonFlags;
use crate::daemon::unix::handshake::{ClientOpening, DaemonStatus, FAREWELL_MARK, encode, read_opening};
use crate::daemon::unix::relay::copy_output;

pub fn read(input: &[u8]) {
    if let Ok(opening) = read_opening(input) {
        let line = encode(&opening);
        assert_eq!(memchr::memchr2(b'\n', FAREWELL_MARK, &line), Some(line.len() - 1), "an opening is one line");
        assert_eq!(encode(&read_opening(&line).unwrap()), line);
        if let ClientOpening::Host(host) = opening {
            assert!(host.flags.check(&host.flags, "fuzz").is_ok(), "a daemon takes the flags that it started with");
            _ = DaemonFlags::default().check(&host.flags, "fuzz");
            assert!(host.environment().vars.vars().all(|(name, _)| host.env.iter().any(|(given, _)| given == name)));
        }
    }
    _ = serde_json::from_slice::<DaemonStatus>(input);
    for stream in [input.to_vec(), [b"{}\n", &[FAREWELL_MARK][..], input].concat()] {
        let (whole, split) = (relay(&stream, 0), relay(&stream, stream.len() / 2));
        assert_eq!(Some(&whole.0[..]), stream.split(|byte| *byte == FAREWELL_MARK).next(), "the host gets the frames");
        assert_eq!(whole, split, "where a read ends changes nothing");
    }
}

/// What the host gets, and the relay's exit code.
fn relay(stream: &[u8], first_read: usize) -> (Vec<u8>, Option<u8>) {
    let mut copied = Vec::new();
    let farewell = copy_output(stream[..first_read].chain(&stream[first_read..]), |bytes| {
        copied.extend(bytes);
        Ok(())
    });
    (copied, farewell.map(|farewell| farewell.exit_code))
}
