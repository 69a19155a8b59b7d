//! Acts as the host of one dialogue.

use std::time::Duration;

use serde_json::Value;

use crate::fixture::{self, Expected, Line};
use crate::harness::{DEADLINE, Launch, STAND_IN, Sandbox, Sidecar, Signal, real_cli, signal};
use crate::pattern::Bindings;
use crate::update;

pub type Verdict = Result<(), String>;

pub struct Host {
    pub bindings: Bindings,
    sandbox: Sandbox,
    flags: Vec<String>,
    ignored: Vec<String>,
    /// Started by the first line that needs it.
    sidecar: Option<Sidecar>,
}

/// With `updating`, the expected frames are replaced by those that came.
pub fn play(lines: &mut [Line], updating: bool) -> Verdict {
    let (sandbox, mut bindings) = (Sandbox::new(), Bindings::default());
    bindings.bind("$cwd", sandbox.work().to_str());
    bindings.bind("$config_dir", sandbox.config_dir().to_str());
    bindings.bind("$fixtures", fixture::FOLDER);
    bindings.bind("$stand_in", STAND_IN);
    let mut host = Host { bindings, sandbox, flags: Vec::new(), ignored: Vec::new(), sidecar: None };
    let verdict = lines.iter_mut().try_for_each(|line| match line {
        Line::Do { word, argument, .. } => host.act(word, &host.bindings.fill(argument)),
        Line::Expect(batch) if updating => update::record(&mut host, batch),
        Line::Expect(batch) => host.expect(batch),
    });
    verdict.map_err(|problem| {
        host.sidecar().abandon();
        format!("{problem}\n{}", host.sidecar().report())
    })
}

impl Host {
    fn sidecar(&mut self) -> &mut Sidecar {
        self.sidecar.get_or_insert_with(|| {
            let launch = match std::env::var("SIDECAR_COMMAND") {
                Ok(command) => {
                    Launch::program("sh", &self.sandbox).args(["-c", &format!("exec {command} \"$@\""), "sh"])
                }
                Err(_) => Launch::inside(&self.sandbox),
            };
            launch.args(&self.flags).spawn()
        })
    }

    fn act(&mut self, word: &str, argument: &str) -> Verdict {
        let words = argument.split_whitespace().map(String::from);
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let number = |text: &str| text.parse::<u32>().map_err(|_| format!("`{word}` needs a number, not `{text}`"));
        match word {
            ">" | ">!" => self.sidecar().send_raw(format!("{argument}\n")),
            "flags" if self.sidecar.is_none() => self.flags.extend(words),
            "ignore" => self.ignored = words.collect(),
            "padding" => self.bindings.bind(&format!("${first}"), "x".repeat(number(rest)? as usize)),
            "write" => drop(self.sandbox.write(first, format!("{rest}\n"))),
            "link-cli" => {
                std::os::unix::fs::symlink(real_cli(), self.sandbox.path(first)).map_err(|error| error.to_string())?
            }
            "remove" => std::fs::remove_file(self.sandbox.path(first)).map_err(|error| format!("{first}: {error}"))?,
            "kill" if self.sidecar().descendants().contains(&number(first)?) => signal(number(first)?, Signal::KILL),
            "eof" => self.sidecar().close_stdin(),
            "exit" => return self.exit(number(first)?),
            _ => return Err(format!("`{word} {argument}` is no directive, or can't be done here")),
        }
        Ok(())
    }

    /// The next frame that is not ignored.
    pub fn next(&mut self, patience: Duration) -> Option<Value> {
        loop {
            let frame = self.sidecar().try_wait(patience, |_| true)?;
            if !self.ignored.iter().any(|op| frame["op"] == *op) {
                return Some(frame);
            }
        }
    }

    fn expect(&mut self, batch: &[Expected]) -> Verdict {
        let mut missing: Vec<_> = batch.iter().collect();
        while let Some(&first) = missing.first() {
            let in_order = missing.iter().position(|expected| !expected.floats);
            let wanted = &in_order.map_or(first, |at| missing[at]).frame;
            let frame = self.next(DEADLINE).ok_or_else(|| format!("this never came\n  {wanted}"))?;
            let found = (0..missing.len())
                .filter(|&at| missing[at].floats || Some(at) == in_order)
                .find(|&at| self.bindings.fits(&missing[at].frame, &frame));
            let Some(found) = found else {
                let got = self.bindings.hide(&frame.to_string());
                let update = "UPDATE_FIXTURES=1 scripts/conformance";
                return Err(format!(
                    "a frame differs; if that is meant, run `{update}`\n  expected {wanted}\n  got      {got}"
                ));
            };
            missing.remove(found);
        }
        Ok(())
    }

    fn exit(&mut self, expected: u32) -> Verdict {
        let code = self.sidecar().exit().code;
        match self.next(DEADLINE) {
            Some(frame) => Err(format!("a frame came after the last expected one\n  {frame}")),
            None if code != i32::try_from(expected).ok() => Err(format!("the exit code is {code:?}, not {expected}")),
            None => Ok(()),
        }
    }
}
