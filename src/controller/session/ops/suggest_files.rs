//! `files.suggest`.

use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::session::{SuggestFiles, SuggestedFiles};

const MAX_QUERY_BYTES: usize = 4096;

pub fn command(params: SuggestFiles) -> Result<QueuedCommand, Refusal> {
    if params.query.len() > MAX_QUERY_BYTES {
        return Err(Refusal::bad_param("query", "is over 4,096 bytes; give only what follows the `@`"));
    }
    Ok(QueuedCommand::new(Needs::Cli, Access::Shared, move |_, _| {
        Next::ask(&Request::FileSuggestions { query: &params.query }, |answer, _, _| {
            Next::respond(Response::SuggestFiles(SuggestedFiles { paths: answers::suggested_paths(answer?) }))
        })
    }))
}
