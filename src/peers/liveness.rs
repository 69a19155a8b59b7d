//! Whether the process that wrote a registry record still runs. A pid alone can't say: pids are reused.

pub use platform::check;

/// A process as its record describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub pid: u32,
    /// Its start time, in the platform's own form.
    pub started: Option<String>,
    /// The machine and namespace in which `pid` has a meaning.
    pub domain: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// Also a process of another machine or container, which can't be judged.
    Dead,
    PidExists,
    Verified,
}

impl Identity {
    pub fn bare(pid: u32) -> Self {
        Self { pid, started: None, domain: None }
    }

    /// The verdict on a pid that exists, given its real start time if that is known.
    fn compare(&self, started: Option<&str>) -> Liveness {
        match self.started.as_deref().zip(started) {
            Some((declared, real)) if declared == real => Liveness::Verified,
            Some(_) => Liveness::Dead,
            None => Liveness::PidExists,
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::fs;

    use rustix::io::Errno;
    use rustix::process::{Pid, test_kill_process};

    use super::{Identity, Liveness};

    pub fn check(process: &Identity) -> Liveness {
        let pid = i32::try_from(process.pid).ok().and_then(Pid::from_raw);
        if !pid.is_some_and(|pid| matches!(test_kill_process(pid), Ok(()) | Err(Errno::PERM))) {
            return Liveness::Dead;
        }
        if !cfg!(target_os = "linux") {
            return process.compare(None);
        }
        if process.domain.as_deref().is_some_and(is_foreign) {
            return Liveness::Dead;
        }
        // The command's name may hold anything, so fields are counted from its end: the state is 3, the start 22.
        let stat = fs::read(format!("/proc/{}/stat", process.pid)).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        match fields.next() {
            Some("Z" | "X") => Liveness::Dead,
            _ => process.compare(fields.nth(18)),
        }
    }

    /// A domain is `linux:<machine id>:<pid namespace>`. A part that this machine can't tell is not compared.
    fn is_foreign(domain: &str) -> bool {
        let Some((machine, namespace)) = domain.strip_prefix("linux:").and_then(|rest| rest.split_once(':')) else {
            return domain != "linux";
        };
        fs::read_to_string("/etc/machine-id").is_ok_and(|own| !own.trim().is_empty() && own.trim() != machine)
            || fs::read_link("/proc/self/ns/pid").is_ok_and(|own| own.as_os_str() != namespace)
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, FILETIME, STILL_ACTIVE};
    use windows_sys::Win32::System::Threading::{
        GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    };

    use super::{Identity, Liveness};

    pub fn check(process: &Identity) -> Liveness {
        // SAFETY: the call takes plain values.
        let handle = unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process.pid) };
        if handle.is_null() {
            let denied = std::io::Error::last_os_error().raw_os_error() == Some(ERROR_ACCESS_DENIED as i32);
            return if denied { Liveness::PidExists } else { Liveness::Dead };
        }
        let mut exit_code = STILL_ACTIVE as u32;
        let [mut created, mut exited, mut kernel, mut user] = [FILETIME { dwLowDateTime: 0, dwHighDateTime: 0 }; 4];
        // SAFETY: the handle is open and ours to close, and every pointer is to a local.
        let has_times = unsafe {
            let handle = OwnedHandle::from_raw_handle(handle);
            GetExitCodeProcess(handle.as_raw_handle(), &mut exit_code);
            GetProcessTimes(handle.as_raw_handle(), &mut created, &mut exited, &mut kernel, &mut user) != 0
        };
        if exit_code != STILL_ACTIVE as u32 {
            return Liveness::Dead;
        }
        let started = (u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime)).to_string();
        process.compare(has_times.then_some(&started))
    }
}
