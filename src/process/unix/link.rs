//! What the sidecar and a guard say over their socket: the program's stdio, a spec, and then requests and events.

use std::ffi::OsString;
use std::io::{self, BufReader, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde::{Deserialize, Serialize};

use crate::process::Launch;

const STDIO_SPACE: usize = rustix::cmsg_space!(ScmRights(4));

/// The program's ends of its three pipes, and then the sidecar's end of its stdin.
pub fn send_stdio(link: impl AsFd, stdio: [BorrowedFd<'_>; 4]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); STDIO_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&stdio));
    rustix::net::sendmsg(link, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    Ok(())
}

pub fn receive_stdio(link: impl AsFd) -> io::Result<[OwnedFd; 4]> {
    let mut space = [MaybeUninit::uninit(); STDIO_SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(link, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(received)) = attached.drain().next() else { return Err(garbled()) };
    let stdio: [OwnedFd; 4] = received.collect::<Vec<_>>().try_into().map_err(|_| garbled())?;
    stdio.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC))?;
    Ok(stdio)
}

/// How to start the program. It travels over the socket so that the guard's own argv and environment hold none of it.
#[derive(Debug, PartialEq, Deserialize, Serialize)]
pub struct SpawnSpec {
    pub program: OsString,
    pub cwd: OsString,
    pub descriptor_limit: Option<u64>,
    pub umask: Option<u32>,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// Each a flag and the contents of its file.
    pub secret_files: Vec<(String, String)>,
}

impl SpawnSpec {
    pub fn new(launch: Launch, descriptor_limit: Option<u64>) -> Self {
        Self {
            program: launch.program.into(),
            cwd: launch.cwd.into(),
            descriptor_limit,
            umask: launch.env.umask,
            args: launch.args,
            env: launch.env.vars().map(|(name, value)| (name.clone(), value.clone())).collect(),
            secret_files: launch.secret_files.into_iter().map(|file| (file.flag.into(), file.contents)).collect(),
        }
    }

    /// As JSON behind its length, so that the guard reads none of the requests that follow it.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let body = serde_json::to_vec(self)?;
        Ok([&(body.len() as u64).to_ne_bytes(), body.as_slice()].concat())
    }

    pub fn read(link: &mut impl Read) -> io::Result<Self> {
        let mut length = [0; 8];
        link.read_exact(&mut length)?;
        Ok(serde_json::from_reader(BufReader::new(link.take(u64::from_ne_bytes(length))))?)
    }
}

fn garbled() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// One byte from the sidecar. The end of the stream is the request to end everything.
#[derive(Clone, Copy)]
pub enum GuardRequest {
    Spare,
    Terminate,
    Kill,
    CloseStdin,
}

impl GuardRequest {
    pub fn send(self, link: impl AsFd) {
        // This fails only when the guard is gone, and then so is the program.
        let _ = rustix::io::write(link, &[self as u8]);
    }

    pub fn decode(byte: u8) -> Option<Self> {
        [Self::Spare, Self::Terminate, Self::Kill, Self::CloseStdin].into_iter().find(|&request| request as u8 == byte)
    }
}

pub enum GuardEvent {
    /// The program's pid.
    Started(i32),
    /// The errno of a failed start.
    Failed(i32),
    /// The program's wait status.
    Exited(i32),
}

impl GuardEvent {
    pub const SIZE: usize = 5;

    pub fn encode(self) -> [u8; Self::SIZE] {
        let (tag, number) = match self {
            Self::Started(pid) => (b'S', pid),
            Self::Failed(errno) => (b'F', errno),
            Self::Exited(status) => (b'X', status),
        };
        let [a, b, c, d] = number.to_ne_bytes();
        [tag, a, b, c, d]
    }

    pub fn decode([tag, number @ ..]: [u8; Self::SIZE]) -> Option<Self> {
        let number = i32::from_ne_bytes(number);
        match tag {
            b'S' => Some(Self::Started(number)),
            b'F' => Some(Self::Failed(number)),
            b'X' => Some(Self::Exited(number)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    fn spec() -> SpawnSpec {
        SpawnSpec {
            program: "/bin/tool".into(),
            cwd: OsString::from_vec(b"/not\xffutf8".to_vec()),
            descriptor_limit: Some(1024),
            umask: Some(0),
            args: vec!["".into(), "two words\n".into()],
            env: vec![("EMPTY".into(), "".into())],
            secret_files: vec![("--config".into(), "{\0}".into())],
        }
    }

    #[test]
    fn a_spec_arrives_whole_and_leaves_the_requests_behind_it() {
        let sent = [spec().encode().unwrap(), vec![GuardRequest::Kill as u8]].concat();
        let mut link = sent.as_slice();
        assert_eq!(SpawnSpec::read(&mut link).unwrap(), spec());
        assert_eq!(link, [GuardRequest::Kill as u8]);
    }

    #[test]
    fn a_spec_cut_short_starts_nothing() {
        let sent = spec().encode().unwrap();
        for length in 0..sent.len() {
            assert!(SpawnSpec::read(&mut &sent[..length]).is_err(), "{length} bytes");
        }
    }
}
