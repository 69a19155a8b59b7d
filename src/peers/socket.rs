//! A connection to a CLI's message socket. It carries one line, and nothing comes back.

use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::wire::error::{ErrorCode, Refusal};

/// A long line doesn't fit the socket's buffer, so a stopped receiver would block its write for good.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

pub fn check_platform() -> Result<(), Refusal> {
    if cfg!(unix) {
        return Ok(());
    }
    let message = "messages to other sessions are unsupported on Windows, where the CLI asks for its secret key";
    Err(Refusal::new(ErrorCode::Unsupported, message))
}

#[cfg(unix)]
pub async fn connect(path: &Path) -> io::Result<tokio::net::UnixStream> {
    tokio::net::UnixStream::connect(path).await
}

#[cfg(not(unix))]
pub async fn connect(_: &Path) -> io::Result<tokio::io::Sink> {
    Err(io::ErrorKind::Unsupported.into())
}

pub async fn write(mut connection: impl AsyncWrite + Unpin, line: &str) -> io::Result<()> {
    tokio::time::timeout(WRITE_TIMEOUT, connection.write_all(line.as_bytes())).await?
}
