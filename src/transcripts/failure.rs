//! Why reading a transcript stopped.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::wire::error::{ErrorCode, Refusal};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum Failure {
    Io(#[from] io::Error),
    Refused(#[from] Refusal),
}

impl Failure {
    pub fn if_cancelled(cancel: &CancellationToken) -> Result<(), Self> {
        if cancel.is_cancelled() {
            return Err(Refusal::new(ErrorCode::Cancelled, "the request was cancelled").into());
        }
        Ok(())
    }

    /// The refusal for the host, naming the file.
    pub fn at(self, path: &Path) -> Refusal {
        match self {
            Self::Io(error) => Refusal::new(ErrorCode::Internal, format!("can't use {}: {error}", path.display())),
            Self::Refused(refusal) => refusal,
        }
    }
}
