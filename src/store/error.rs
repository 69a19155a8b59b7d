//! Why work on a stored session stopped.

use std::io;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::wire::error::{ErrorCode, Refusal};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum StoreError {
    Io(#[from] io::Error),
    Refused(#[from] Refusal),
}

impl StoreError {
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

pub trait AtPath<T> {
    /// Turns the error into the refusal for the host, naming the file.
    fn at(self, path: &Path) -> Result<T, Refusal>;
}

impl<T, E: Into<StoreError>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Refusal> {
        self.map_err(|error| error.into().at(path))
    }
}
