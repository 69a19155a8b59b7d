//! The guard: the program's parent, which outlives a killed sidecar just long enough to end what the program started.
//!
//! It has one thread, sleeps in `poll`, and neither reads nor writes the program's pipes.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, getrlimit, getsid, kill_process, setrlimit, wait,
};

use super::link::{self, GuardEvent, GuardRequest, SpawnSpec};
use super::private_file::PrivateFile;
use super::system::{self, Descendants};
use crate::process::file_argument;

/// Unlike the sidecar's name, so that killing that one by name leaves the guards to clean up.
pub const NAME: &str = "sidecar-guard";

/// From the first SIGTERM to SIGKILL. The program may itself wait 1.5 s for a child that ignores SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

/// A process that outlasts SIGKILL for this long is stuck in the kernel, and waiting won't help.
pub const SWEEP_LIMIT: Duration = Duration::from_millis(1500);

pub fn run() -> ExitCode {
    match Guard::new() {
        Ok(guard) => {
            guard.serve();
            ExitCode::SUCCESS
        }
        Err(_) => ExitCode::FAILURE,
    }
}

/// Which descendants to kill.
#[derive(Clone, Copy)]
pub enum Scope {
    All,
    /// Those that have no session of their own. They are the program's servers, which are of no use without it.
    Attached,
}

impl Scope {
    pub fn includes(self, pid: Pid) -> bool {
        matches!(self, Self::All) || getsid(Some(pid)) == Ok(getpid())
    }
}

struct Guard {
    link: UnixStream,
    child_signals: UnixStream,
    end_signals: UnixStream,
    descendants: Descendants,
    /// Set only while the program is unreaped, so that its pid can't be another's.
    program: Option<Pid>,
    /// The writing end, held so that the death of the sidecar is no end of input.
    program_stdin: Option<OwnedFd>,
    exit_status: i32,
    terminated_at: Option<Instant>,
    spare: bool,
    ending: bool,
}

impl Guard {
    fn new() -> io::Result<Self> {
        // Out of reach of a terminal's Ctrl-C, and of a kill of the host's whole group.
        rustix::process::setsid()?;
        let guard = Self {
            link: io::stdin().as_fd().try_clone_to_owned()?.into(),
            child_signals: signal_pipe(&[Signal::CHILD])?,
            end_signals: signal_pipe(&[Signal::TERM, Signal::INT, Signal::HUP])?,
            descendants: Descendants::new()?,
            program: None,
            program_stdin: None,
            exit_status: 0,
            terminated_at: None,
            spare: false,
            ending: false,
        };
        system::set_process_name(NAME);
        Ok(guard)
    }

    fn serve(mut self) {
        let secret_files = match self.start_program() {
            Ok(files) => files,
            Err(error) => return self.send(GuardEvent::Failed(error.raw_os_error().unwrap_or(libc::EINVAL))),
        };
        self.await_program_exit();
        drop(secret_files);
        if self.spare && !self.ending {
            self.sweep(Scope::Attached);
            self.send(GuardEvent::Exited(self.exit_status));
            while !self.ending && self.descendants.any() {
                self.await_change(None);
            }
            self.sweep(Scope::All);
        } else {
            self.sweep(Scope::All);
            self.send(GuardEvent::Exited(self.exit_status));
        }
    }

    fn start_program(&mut self) -> io::Result<Vec<PrivateFile>> {
        let [stdin, stdout, stderr, stdin_writer] = link::receive_stdio(&self.link)?;
        self.program_stdin = Some(stdin_writer);
        let spec = SpawnSpec::read(&mut self.link)?;
        self.link.set_nonblocking(true)?;
        let (program, secret_files) = spawn(spec, [stdin, stdout, stderr])?;
        self.program = Some(program);
        self.descendants.follow(program);
        self.send(GuardEvent::Started(program.as_raw_pid()));
        Ok(secret_files)
    }

    fn await_program_exit(&mut self) {
        while self.program.is_some() {
            let grace_left = self.ending.then(|| GRACE.saturating_sub(self.terminate().elapsed()));
            if grace_left == Some(Duration::ZERO) {
                self.signal_program(Signal::KILL);
            }
            self.await_change(grace_left.filter(|left| !left.is_zero()));
        }
    }

    /// Each death hands over that process's children, so this goes on until a round finds nothing.
    fn sweep(&mut self, scope: Scope) {
        let deadline = Instant::now() + SWEEP_LIMIT;
        while self.descendants.kill(scope) && Instant::now() < deadline {
            self.await_change(Some(Duration::from_millis(20)));
        }
    }

    fn await_change(&mut self, timeout: Option<Duration>) {
        let ends = (!self.ending).then(|| [self.link.as_fd(), self.end_signals.as_fd()]);
        let sources = ends.into_iter().flatten().chain([self.child_signals.as_fd()]).chain(self.descendants.changes());
        let mut sources: Vec<_> = sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        // An interrupted wait is just an early look.
        let _ = poll(&mut sources, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref());

        drain(&self.child_signals);
        self.ending |= drain(&self.end_signals);
        self.descendants.refresh();
        self.reap();
        // After reaping, so that a request to spare that was sent before the program exited is never missed.
        self.take_requests();
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if self.program == Some(pid) {
                self.program = None;
                self.exit_status = status.as_raw();
            }
        }
    }

    fn take_requests(&mut self) {
        let mut byte = [0];
        loop {
            match self.link.read(&mut byte) {
                Ok(1) => match GuardRequest::decode(byte[0]) {
                    Some(GuardRequest::Spare) => self.spare = true,
                    Some(GuardRequest::Terminate) => _ = self.terminate(),
                    Some(GuardRequest::Kill) => self.signal_program(Signal::KILL),
                    Some(GuardRequest::CloseStdin) => self.program_stdin = None,
                    None => {}
                },
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Ok(_) | Err(_) => return self.ending = true,
            }
        }
    }

    /// Sends SIGTERM once, and tells when that was.
    fn terminate(&mut self) -> Instant {
        if self.terminated_at.is_none() {
            self.signal_program(Signal::TERM);
        }
        *self.terminated_at.get_or_insert_with(Instant::now)
    }

    fn signal_program(&self, signal: Signal) {
        if let Some(program) = self.program {
            let _ = kill_process(program, signal);
        }
    }

    fn send(&mut self, event: GuardEvent) {
        // The sidecar may be dead, which the next read shows.
        let _ = self.link.write_all(&event.encode());
    }
}

fn spawn(spec: SpawnSpec, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<(Pid, Vec<PrivateFile>)> {
    if let Some(limit) = spec.descriptor_limit {
        setrlimit(Resource::Nofile, Rlimit { current: Some(limit), ..getrlimit(Resource::Nofile) })?;
    }
    if let Some(umask) = spec.umask {
        rustix::process::umask(rustix::fs::Mode::from_bits_truncate(umask as _));
    }
    // The guard has no variables of its own, so a secret file on disk goes to the program's temp folder.
    if let Some((_, folder)) = spec.env.iter().find(|(name, value)| name == "TMPDIR" && Path::new(value).is_dir()) {
        tempfile::env::override_temp_dir(folder.as_ref()).ok();
    }
    let mut command = Command::new(spec.program);
    command.env_clear().envs(spec.env).current_dir(spec.cwd);
    command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    let mut secret_files = Vec::new();
    for (flag, contents) in spec.secret_files {
        let file = PrivateFile::new(contents.as_bytes())?;
        command.arg(file_argument(flag, file.path()?));
        secret_files.push(file);
    }
    command.args(spec.args);
    system::end_with_parent(&mut command);
    Ok((Pid::from_child(&command.spawn()?), secret_files))
}

/// Readable once one of `signals` has come.
fn signal_pipe(signals: &[Signal]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for signal in signals {
        signal_hook::low_level::pipe::register(signal.as_raw(), writer.try_clone()?)?;
    }
    Ok(reader)
}

/// Whether anything was waiting.
fn drain(mut pipe: &UnixStream) -> bool {
    std::iter::from_fn(|| pipe.read(&mut [0; 64]).ok().filter(|&count| count > 0)).count() > 0
}
