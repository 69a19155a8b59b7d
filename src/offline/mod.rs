//! `--offline`: a scripted Messages API on loopback, and an environment in which the CLI can reach nothing else.

mod built_in;
mod envelope;
mod model;
mod playing;
mod request;
pub mod script;
mod seal;
mod server;
mod step;

use std::fs::File;
use std::io;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use uuid::Uuid;

#[cfg(unix)]
pub use self::seal::reseal;
pub use self::seal::{admit_any_key, is_key, is_real_config, reaches_account, setting_reaches_account};
use crate::process::environment::Environment;

/// The `--offline` flags.
#[derive(Default)]
pub struct OfflineFlags {
    pub script: Option<PathBuf>,
    /// The HOME that stays between runs.
    pub dir: Option<PathBuf>,
    /// The file to which each request's body is appended.
    pub requests: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum OfflineError {
    #[error("can't read the --offline script {}: {}", .0.display(), .1)]
    ScriptUnreadable(PathBuf, io::Error),
    #[error("the --offline script {} is not valid: {}", .0.display(), .1)]
    BadScript(PathBuf, String),
    #[error("can't append to the --offline-requests file {}: {}", .0.display(), .1)]
    Requests(PathBuf, io::Error),
    #[error(transparent)]
    Folder(#[from] seal::FolderError),
    #[error("can't listen on 127.0.0.1 for the scripted model: {0}")]
    Listen(io::Error),
}

/// The running model. Dropping it stops the server and removes the throwaway folder.
pub struct Offline {
    environment: Environment,
    server: JoinHandle<()>,
    _folders: seal::Folders,
}

impl Offline {
    pub async fn start(config: OfflineFlags, inherited: &Environment) -> Result<Self, OfflineError> {
        let script = config.script.as_deref().map(read_script).transpose()?.unwrap_or_default();
        let folders = seal::Folders::create(config.dir.as_deref(), inherited)?;
        let log = config.requests.as_deref().map(open_log).transpose()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(OfflineError::Listen)?;
        let url = format!("http://{}", listener.local_addr().map_err(OfflineError::Listen)?);
        let key = format!("offline-{}", Uuid::new_v4().simple());
        let mut environment = folders.environment(inherited, &url);
        environment.set(if script.subscription { "CLAUDE_CODE_OAUTH_TOKEN" } else { "ANTHROPIC_API_KEY" }, &key);
        let server =
            tokio::spawn(server::ModelServer { key, log, model: model::Model::new(script.rules) }.run(listener));
        Ok(Self { environment, server, _folders: folders })
    }

    /// The CLI's whole environment.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }
}

impl Drop for Offline {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn read_script(path: &Path) -> Result<script::ModelScript, OfflineError> {
    let bytes = std::fs::read(path).map_err(|error| OfflineError::ScriptUnreadable(path.into(), error))?;
    script::parse_file(&bytes).map_err(|problem| OfflineError::BadScript(path.into(), problem))
}

fn open_log(path: &Path) -> Result<File, OfflineError> {
    // It holds whole conversations.
    crate::disk::private_file().append(true).open(path).map_err(|error| OfflineError::Requests(path.into(), error))
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn the_model_takes_only_the_key_of_its_run() {
        let offline = Offline::start(OfflineFlags::default(), &Environment::default()).await.unwrap();
        let var = |name| offline.environment().get(name).unwrap().to_str().unwrap();
        let address = var("ANTHROPIC_BASE_URL").strip_prefix("http://").unwrap();
        let body = r#"{"model":"claude-x","messages":[]}"#;
        for (key, status) in [(var("ANTHROPIC_API_KEY"), 200), ("other", 401), ("", 401)] {
            let head = format!("x-api-key: {key}\r\ncontent-length: {}\r\nconnection: close", body.len());
            let mut model = tokio::net::TcpStream::connect(address).await.unwrap();
            model.write_all(format!("POST /v1/messages HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
            let mut answer = String::new();
            model.read_to_string(&mut answer).await.unwrap();
            assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
        }
    }
}
