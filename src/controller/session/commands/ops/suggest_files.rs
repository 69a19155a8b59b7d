//! `files.suggest`.

use std::time::Duration;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::session::{SuggestFiles, SuggestedFiles};

const MAX_QUERY_BYTES: usize = 4096;
/// A CLI builds its index of files at its first query, and may find nothing until that is done.
const INDEX_RETRIES: u8 = 10;
const INDEX_RETRY_GAP: Duration = Duration::from_millis(100);

pub fn command(params: SuggestFiles) -> Result<QueuedCommand, Refusal> {
    if params.query.len() > MAX_QUERY_BYTES {
        return Err(Refusal::bad_param("query", "is over 4,096 bytes; give only what follows the `@`"));
    }
    Ok(QueuedCommand::new(Needs::Cli, Access::Shared, move |_, _| ask(params.query, INDEX_RETRIES)))
}

fn ask(query: String, retries: u8) -> Progress {
    let asked = query.clone();
    Next::ask(&Request::FileSuggestions { query: &asked }, move |answer, parts, _| {
        let paths = answers::suggested_paths(answer?);
        if paths.is_empty() && retries > 0 && !parts.cli.observed.has_file_index {
            return Next::wait_until(|_| false, INDEX_RETRY_GAP, move |_, _, _| ask(query, retries - 1));
        }
        // An empty query is answered without the index.
        if !query.is_empty() {
            parts.cli.observed.has_file_index = true;
        }
        Next::respond(Response::SuggestFiles(SuggestedFiles { paths }))
    })
}
