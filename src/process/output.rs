//! Runs a short-lived program to its end.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::{Exit, Launch, Pipes, Tree};

/// What a program prints beyond this, on either pipe, is dropped.
const MAX_KEPT_BYTES: u64 = 4 << 20;

pub struct ProgramOutput {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

/// Nothing that the program started is left when this returns. The error `TimedOut` means that it took too long.
pub async fn output(launch: Launch, input: &str, time_limit: Duration) -> io::Result<ProgramOutput> {
    let (mut tree, Pipes { mut stdin, stdout, stderr }) = Tree::spawn(launch).await?;
    // A program that exits before it reads says why on stderr.
    let write_input = async move { stdin.write_all(input.as_bytes()).await.ok() };
    let finished = async { tokio::join!(write_input, read_text(stdout), read_text(stderr), tree.exited()) };
    let finished = tokio::time::timeout(time_limit, finished).await;
    tree.end().await;
    let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", time_limit.as_secs()));
    finished.map(|(_, stdout, stderr, exit)| ProgramOutput { exit, stdout, stderr }).map_err(too_slow)
}

async fn read_text(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    (&mut pipe).take(MAX_KEPT_BYTES).read_to_end(&mut bytes).await.ok();
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.ok();
    String::from_utf8_lossy(&bytes).into_owned()
}
