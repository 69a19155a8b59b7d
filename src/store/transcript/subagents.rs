//! Finds the transcript of the subagent that a tool call launched.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::branch::{Branch, Segment, Thread};
use super::lines::LineReader;
use super::record::Record;
use crate::claude::tools::tool_id;
use crate::disk::{files_under, if_present};
use crate::json::Fields;
use crate::store::error::StoreError;
use crate::store::paths::session_folder;

pub const META_SUFFIX: &str = ".meta.json";

pub fn find(transcript: &Path, host_id: &str, cancel: &CancellationToken) -> Result<Option<PathBuf>, StoreError> {
    let (cli_id, reply_id) = tool_id::split(host_id);
    let mut launched = launched_by(transcript, cli_id)?;
    // Where a gateway reused the id, the call's result names the agent. One that has no result yet is the newest.
    if let Some(reply_id) = reply_id.filter(|_| launched.len() > 1)
        && let Some(agent) = agent_in_result(transcript, reply_id, cli_id, cancel)?
    {
        launched.retain(|path| path.ends_with(format!("agent-{agent}.jsonl")));
    }
    Ok(launched.pop())
}

/// The CLI's id for the call that launched the subagent with this meta file.
pub fn call_named_in(meta_file: &Path) -> io::Result<Option<String>> {
    let meta = if_present(fs::read(meta_file))?.unwrap_or_default();
    Ok(Fields::parse_start(&crate::text::lossy(&meta)).get("toolUseId"))
}

/// Oldest first.
fn launched_by(transcript: &Path, cli_id: &str) -> io::Result<Vec<PathBuf>> {
    let (folder, mut found) = (session_folder(transcript).join("subagents"), Vec::new());
    for file in files_under(&folder)? {
        let Some(agent) = file.to_str().and_then(|name| name.strip_suffix(META_SUFFIX)) else { continue };
        let path = folder.join(format!("{agent}.jsonl"));
        if call_named_in(&folder.join(&file))?.as_deref() == Some(cli_id)
            && let Some(metadata) = if_present(fs::metadata(&path))?
        {
            found.push((metadata.modified()?, path));
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

fn agent_in_result(
    transcript: &Path,
    reply_id: &str,
    cli_id: &str,
    cancel: &CancellationToken,
) -> Result<Option<String>, StoreError> {
    let mut lines = LineReader::open(transcript)?;
    let mut branch = Branch::new(&mut lines, Thread::Main, None, cancel);
    while let Some(segment) = branch.next_segment()? {
        if let Segment::Reply { message_id, results, .. } = segment
            && message_id == reply_id
            && let Some(result) = results.iter().find(|result| result.cli_id == cli_id)
        {
            let record = Record::parse(branch.lines.read(&result.span)?);
            return Ok(record.and_then(|record| record.fields.object("toolUseResult").get("agentId")));
        }
    }
    Ok(None)
}
