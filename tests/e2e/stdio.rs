//! One whole turn over each kind of stdio that a host may give. Every other test uses pipes.

use std::fs::File;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};

use crate::harness::*;

const REQUESTS: &str = r#"{"kind":"request","id":1,"op":"hello","params":{"protocol":1}}
{"kind":"request","id":2,"op":"session.start"}
{"kind":"request","id":3,"op":"input.submit","params":{"text":"run a command"}}
"#;

fn spawn(sandbox: &Sandbox, stdin: impl Into<Stdio>, stdout: impl Into<Stdio>) -> Child {
    Launch::inside(sandbox).args(["--drain"]).command().stdin(stdin).stdout(stdout).spawn().unwrap()
}

#[track_caller]
fn check(mut child: Child, output: impl FnOnce() -> String) {
    wait_until_gone(&[child.id()]);
    assert_eq!(child.wait().unwrap().code(), Some(0));
    let output = output();
    let frames: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let completed = frames.iter().find(|frame| frame["op"] == "turn.completed").expect(&output);
    assert_eq!(completed["params"]["text"], "The tool said: Hello from the shell");
    assert_eq!(frames.last().unwrap()["op"], "session.closed");
}

/// Starts to read at once. On Linux a terminal's end comes as an error.
fn read_all(mut source: impl Read + Send + 'static) -> impl FnOnce() -> String {
    let reader = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = source.read_to_end(&mut bytes);
        String::from_utf8(bytes).unwrap()
    });
    || reader.join().unwrap()
}

#[test]
fn files() {
    let sandbox = Sandbox::new();
    let (input, output) = (sandbox.write("in.jsonl", REQUESTS), sandbox.path("out.jsonl"));
    let child = spawn(&sandbox, File::open(input).unwrap(), File::create(&output).unwrap());
    check(child, || std::fs::read_to_string(output).unwrap());
}

#[test]
fn a_terminal() {
    let keyboard = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&keyboard, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
    let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
    let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
    let mut modes = termios::tcgetattr(&terminal).unwrap();
    modes.local_modes.remove(termios::LocalModes::ECHO);
    termios::tcsetattr(&terminal, termios::OptionalActions::Now, &modes).unwrap();

    let (sandbox, mut keyboard) = (Sandbox::new(), File::from(keyboard));
    let child = spawn(&sandbox, terminal.try_clone().unwrap(), terminal);
    let control_d = '\u{4}';
    write!(keyboard, "{REQUESTS}{control_d}").unwrap();
    check(child, read_all(keyboard));
}

#[test]
fn one_socket_for_both_directions_blocking_or_not() {
    for nonblocking in [false, true] {
        let (sandbox, (mut ours, theirs)) = (Sandbox::new(), UnixStream::pair().unwrap());
        theirs.set_nonblocking(nonblocking).unwrap();
        let child = spawn(&sandbox, OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
        // The rest follows the first answer, so that the sidecar meets an empty socket.
        let (hello, rest) = REQUESTS.split_at(REQUESTS.find('\n').unwrap() + 1);
        ours.write_all(hello.as_bytes()).unwrap();
        ours.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut first = [0];
        ours.read_exact(&mut first).unwrap();
        ours.write_all(rest.as_bytes()).and_then(|()| ours.shutdown(Shutdown::Write)).unwrap();
        check(child, read_all(std::io::Cursor::new(first).chain(ours)));
    }
}

#[test]
fn the_socket_pairs_of_nodes_spawn() {
    let host = r#"
        const [requests, program, ...args] = process.argv.slice(1);
        const sidecar = require("node:child_process").spawn(program, args);
        require("node:readline").createInterface({ input: sidecar.stdout }).on("line", (line) => {
            console.log(line);
            if (JSON.parse(line).op === "turn.completed") sidecar.stdin.end();
        });
        sidecar.on("close", (code) => (process.exitCode = code ?? 1));
        sidecar.stdin.write(requests);
    "#;
    let sandbox = Sandbox::new();
    let mut node = Launch::program("node", &sandbox).args(["-e", host, REQUESTS, SIDECAR]).command();
    let mut child = node.stdout(Stdio::piped()).spawn().unwrap();
    let output = read_all(child.stdout.take().unwrap());
    check(child, output);
}
