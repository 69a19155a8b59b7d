//! One sidecar process, and how it is started. Its methods for plain ops are generated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use uuid::Uuid;

use crate::callbacks::Reporter;
use crate::driver::{self, EventObserver};
use crate::handle::{Handle, Message};
use crate::link::{Command, LineObserver, read};
use crate::outcome::timeout_before_start;
use crate::wire::Greeting;
use crate::{Call, CallbackError, Error, Event, Exit, Options, Prompt, Result, Session, TurnResult, op};

/// Runs a prompt to its end, background agents included, on a sidecar of its own.
pub async fn run<Output: DeserializeOwned>(
    prompt: impl Into<Prompt>,
    options: Options<Output>,
) -> Result<TurnResult<Output>> {
    Sidecar::builder().run(prompt, options).await
}

/// How a sidecar is started.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    words: Option<Vec<OsString>>,
    command: Command,
    is_daemon: bool,
    reporter: Reporter,
    on_event: Option<EventObserver>,
}

impl Builder {
    /// Any program with its arguments, `ssh` too. Default: `claude-sidecar` on PATH.
    pub fn command(self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { words: Some(words.into_iter().map(Into::into).collect()), ..self }
    }

    /// Adds a flag for the sidecar.
    pub fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.command.args.push(arg.into());
        self
    }

    /// Uses the scripted model, which needs no account.
    pub fn offline(self) -> Self {
        self.arg("--offline")
    }

    /// Uses the scripted model, with this script.
    pub fn offline_script(self, script: impl AsRef<Path>) -> Self {
        let mut flag = OsString::from("--offline=");
        flag.push(script.as_ref());
        self.arg(flag)
    }

    /// Keeps the sessions in the background sidecar of this name, and reattaches to it after a lost link.
    pub fn daemon(self, name: &str) -> Self {
        Self { is_daemon: true, ..self }.arg(format!("--daemon={name}"))
    }

    /// The sidecar's directory, which is the default of its sessions.
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.command.cwd = Some(directory.into());
        self
    }

    /// Sets a variable for the sidecar.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.command.env.push((name.into(), value.into()));
        self
    }

    /// The sidecar inherits no variables, and has only those from [`env`](Self::env).
    pub fn env_clear(mut self) -> Self {
        self.command.clears_env = true;
        self
    }

    /// Hears of each tool, hook and callback that fails or panics. Default: a line on stderr.
    pub fn on_error(self, report: impl Fn(CallbackError) + Send + Sync + 'static) -> Self {
        Self { reporter: Reporter(Arc::new(report)), ..self }
    }

    /// Sees every event, those of no session too. Like the next two, it must not block.
    pub fn on_event(self, observe: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(observe)), ..self }
    }

    /// Sees each frame of the sidecar as it was written, with members that the wire types lack, such as `seq`.
    pub fn on_frame(mut self, observe: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.command.on_frame = Some(Arc::new(observe));
        self
    }

    /// Sees each line of the sidecar's log.
    pub fn on_stderr(mut self, observe: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.command.on_stderr = Some(Arc::new(observe));
        self
    }

    /// Starts the sidecar and greets it.
    pub async fn spawn(self) -> Result<Sidecar> {
        let words = self.words.unwrap_or_else(|| vec!["claude-sidecar".into()]);
        let (program, args) = words.split_first().ok_or(Error::Usage("`command` needs a program".into()))?;
        let guard = |subject: &'static str, observe: LineObserver| -> LineObserver {
            let reporter = self.reporter.clone();
            Arc::new(move |line| reporter.observe(subject, || observe(line)))
        };
        let command = Command {
            program: program.clone(),
            args: [args, &self.command.args].concat(),
            on_frame: self.command.on_frame.map(|observe| guard("a frame", observe)),
            on_stderr: self.command.on_stderr.map(|observe| guard("stderr", observe)),
            ..self.command
        };
        let (handle, hello) = driver::start(command, self.is_daemon, self.reporter, self.on_event).await?;
        Ok(Sidecar { handle, hello: Arc::new(hello) })
    }

    /// [`run`], on a sidecar that is started in this way.
    pub async fn run<Output: DeserializeOwned>(
        self,
        prompt: impl Into<Prompt>,
        options: Options<Output>,
    ) -> Result<TurnResult<Output>> {
        let sidecar = self.spawn().await?;
        // The output is typed last, so that its type need not be `Send`.
        let end = sidecar.run_untyped(prompt.into(), options).await;
        sidecar.close().await;
        crate::outcome::with_output(end?.completed)
    }
}

/// One sidecar process, which holds any number of sessions.
///
/// Its clones are the same process. It ends when it is closed, or when all its clones, sessions, turns and streams have
/// been dropped.
#[derive(Clone)]
pub struct Sidecar {
    handle: Handle,
    hello: Arc<Greeting>,
}

impl Sidecar {
    /// Starts `claude-sidecar` from PATH.
    pub async fn spawn() -> Result<Self> {
        Self::builder().spawn().await
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The result of the greeting.
    pub fn hello(&self) -> &Greeting {
        &self.hello
    }

    /// Gives one prompt a session of its own. See [`Session::run`]. The prompt's timeout also covers the wait for a CLI.
    pub async fn run<Output: DeserializeOwned>(
        &self,
        prompt: impl Into<Prompt>,
        options: Options<Output>,
    ) -> Result<TurnResult<Output>> {
        crate::outcome::with_output(self.run_untyped(prompt.into(), options).await?.completed)
    }

    /// Attaches to the session if it is open, resumes it if it is stored, and else starts it. See [`Session::how`].
    ///
    /// It keeps its restrictions, choices and rights. Give tools, hooks, callbacks, `env` and `mcp_servers` each time.
    pub async fn open<Output>(&self, session_id: Uuid, options: Options<Output>) -> Result<Session<Output>> {
        let (params, handlers) = options.with("session_id", session_id).into_parts()?;
        Ok(Session::new(&self.handle, self.handle.open("session.open", params, handlers).await?))
    }

    /// Starts a conversation.
    pub async fn start<Output>(&self, options: Options<Output>) -> Result<Session<Output>> {
        let (params, handlers) = options.into_parts()?;
        Ok(Session::new(&self.handle, self.handle.open("session.start", params, handlers).await?))
    }

    /// Continues a stored conversation, or with `fork` a copy of it. It keeps its restrictions and choices.
    pub async fn resume<Output>(&self, session_id: Uuid, options: Options<Output>) -> Result<Session<Output>> {
        let (params, handlers) = options.with("session_id", session_id).into_parts()?;
        Ok(Session::new(&self.handle, self.handle.open("session.resume", params, handlers).await?))
    }

    /// Joins a session that is open in the daemon. Of the options, only the functions and the output type are used. A
    /// tool or hook that the session lacks is refused; [`open`](Self::open) adds it.
    pub async fn attach<Output>(&self, session_id: Uuid, options: Options<Output>) -> Result<Session<Output>> {
        let (given, handlers) = options.into_parts()?;
        let params = json!({ "session_id": session_id, "after_seq": given["after_seq"], "watch": given["watch"] });
        Ok(Session::new(&self.handle, self.handle.open("session.attach", params, handlers).await?))
    }

    /// The stored sessions. Await it for the newest page, or go on with `newest_first`.
    ///
    /// ```no_run
    /// # async fn example(sidecar: claude_sidecar_client::Sidecar) -> claude_sidecar_client::Result<()> {
    /// let mut found = sidecar.sessions().query("login").newest_first();
    /// while let Some(stored) = found.next().await {
    ///     println!("{}", stored?.first_prompt);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn sessions(&self) -> Call<op::SessionList> {
        self.call()
    }

    /// All that a screen shows of a session that is open, stored or running in a terminal. See [`Session::timeline`].
    pub fn timeline(&self, session_id: Uuid) -> Call<op::TimelineRead> {
        self.call().with("session_id", session_id)
    }

    /// A conversation, open or stored. See [`Session::history`].
    pub fn history(&self, session_id: Uuid) -> Call<op::SessionHistory> {
        self.call().with("session_id", session_id)
    }

    /// Sends any op, such as one that a later sidecar adds.
    pub async fn request(&self, op: &str, params: Value) -> Result<Value> {
        read(op, &self.handle.request(op, params).await?)
    }

    /// Waits until the sidecar has ended, for any reason.
    pub async fn wait(&self) -> Exit {
        self.handle.ended().await
    }

    /// Ends the sidecar and its sessions, and waits for that. Open turns end as `interrupted`. A daemon's go on.
    pub async fn close(&self) -> Exit {
        self.handle.tell(Message::Close);
        self.wait().await
    }

    pub(crate) fn call<O>(&self) -> Call<O> {
        Call::new(&self.handle)
    }

    async fn run_untyped<Output>(&self, mut prompt: Prompt, options: Options<Output>) -> Result<TurnResult> {
        let (params, handlers) = options.into_parts()?;
        let (began, start) = (Instant::now(), self.handle.open("session.start", params, handlers));
        let started = timeout(prompt.timeout.unwrap_or(Duration::MAX), start).await;
        let session: Session = Session::new(&self.handle, started.map_err(|_| timeout_before_start())??);
        prompt.timeout = prompt.timeout.map(|whole| whole.saturating_sub(began.elapsed()));
        let close = self.handle.on_drop("session.close", json!({ "session_id": session.id() }));
        let result = session.run(prompt).await;
        close.disarm();
        let closed = session.close().await;
        result.and_then(|result| closed.map(|()| result))
    }
}
