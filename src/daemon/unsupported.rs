//! Where there is no daemon, each way to one is refused.

use std::io;
use std::process::ExitCode;
use std::rc::Rc;

use super::{DaemonFlags, DaemonSettings};
use crate::runtime::Runtime;

fn refuse<T>() -> io::Result<T> {
    Err(io::Error::other("daemons are not supported on Windows; leave out --daemon, or run the sidecar in WSL"))
}

pub fn relay(_: &str, _: DaemonFlags, _: bool) -> io::Result<ExitCode> {
    refuse()
}

pub fn list() -> io::Result<ExitCode> {
    refuse()
}

pub fn stop(_: &str) -> io::Result<ExitCode> {
    refuse()
}

pub async fn serve(_: Rc<Runtime>, _: DaemonSettings) -> io::Result<ExitCode> {
    refuse()
}

pub fn leave_starter() {}

pub fn report_failed_start(_: &dyn std::error::Error) {}
