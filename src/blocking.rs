//! Runs file work off the one thread that serves all sessions.

use crate::wire::error::{ErrorCode, Refusal};

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| Err(Refusal::new(ErrorCode::Internal, error.to_string())))
}
