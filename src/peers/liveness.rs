//! Whether the process that wrote a registry record still runs. A pid alone can't say: pids are reused.

pub use platform::check;

use crate::claude::files::registry::{ProcessIdentity, is_foreign_domain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// Also a process of another machine or container, which can't be judged.
    Dead,
    PidExists,
    Verified,
}

fn is_foreign(process: &ProcessIdentity, system: &str, own: &[Option<&str>]) -> bool {
    process.domain.as_deref().is_some_and(|domain| is_foreign_domain(domain, system, own))
}

/// The verdict on a pid that exists, given its real start time if that is known.
#[cfg(any(target_os = "linux", windows))]
fn by_start_time(process: &ProcessIdentity, started: Option<&str>) -> Liveness {
    match process.started.as_deref().zip(started) {
        Some((declared, real)) if declared == real => Liveness::Verified,
        Some(_) => Liveness::Dead,
        None => Liveness::PidExists,
    }
}

/// The same where the record's start time is in no form to rely on: a process can't be younger than its own record.
#[cfg(any(target_os = "macos", test))]
fn by_age(process: &ProcessIdentity, started_secs: Option<u64>) -> Liveness {
    const CLOCK_SLACK_SECS: u64 = 2;
    match process.registered_at_ms.zip(started_secs) {
        Some((registered_ms, started)) if started <= registered_ms / 1000 + CLOCK_SLACK_SECS => Liveness::Verified,
        Some(_) => Liveness::Dead,
        None => Liveness::PidExists,
    }
}

#[cfg(unix)]
mod platform {
    use rustix::io::Errno;
    use rustix::process::{Pid, test_kill_process};

    use super::{Liveness, ProcessIdentity};

    pub fn check(process: &ProcessIdentity) -> Liveness {
        let pid = i32::try_from(process.pid).ok().and_then(Pid::from_raw);
        let exists = pid.is_some_and(|pid| matches!(test_kill_process(pid), Ok(()) | Err(Errno::PERM)));
        if exists { check_existing(process) } else { Liveness::Dead }
    }

    #[cfg(target_os = "linux")]
    fn check_existing(process: &ProcessIdentity) -> Liveness {
        use std::fs;

        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let machine = Some(machine.trim()).filter(|id| !id.is_empty());
        let namespace = fs::read_link("/proc/self/ns/pid").ok();
        let namespace = namespace.as_deref().and_then(|link| link.to_str());
        if super::is_foreign(process, "linux", &[machine, namespace]) {
            return Liveness::Dead;
        }
        // The command's name may hold anything, so fields are counted from its end: the state is 3, the start 22.
        let stat = fs::read(format!("/proc/{}/stat", process.pid)).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        match fields.next() {
            Some("Z" | "X") => Liveness::Dead,
            _ => super::by_start_time(process, fields.nth(18)),
        }
    }

    /// `sysctl` answers for any user's process, and `proc_pidinfo` only for our own.
    #[cfg(target_os = "macos")]
    fn check_existing(process: &ProcessIdentity) -> Liveness {
        if super::is_foreign(process, "darwin", &[]) {
            return Liveness::Dead;
        }
        let mut name = [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, process.pid as libc::c_int];
        // Room for one `kinfo_proc`, which begins with the seconds of the start time.
        let mut info = [0_u64; 128];
        let mut size = size_of_val(&info);
        // SAFETY: the name has the length that is passed, and the call writes at most `size` bytes.
        let status = unsafe {
            libc::sysctl(name.as_mut_ptr(), 4, info.as_mut_ptr().cast(), &raw mut size, std::ptr::null_mut(), 0)
        };
        super::by_age(process, (status == 0 && size > 0).then_some(info[0]))
    }
}

#[cfg(windows)]
mod platform {
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, FILETIME, STILL_ACTIVE};
    use windows_sys::Win32::System::Threading::{
        GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    };

    use super::{Liveness, ProcessIdentity};

    pub fn check(process: &ProcessIdentity) -> Liveness {
        if super::is_foreign(process, "win32", &[std::env::var("COMPUTERNAME").ok().as_deref()]) {
            return Liveness::Dead;
        }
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
        super::by_start_time(process, has_times.then_some(&started))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_started_after_the_record_was_written_has_only_reused_its_pid() {
        let process = ProcessIdentity { registered_at_ms: Some(1_000_400), ..Default::default() };
        let verdicts = [Some(999), Some(1000), Some(1060), None].map(|started| by_age(&process, started));
        assert_eq!(verdicts, [Liveness::Verified, Liveness::Verified, Liveness::Dead, Liveness::PidExists]);
    }
}
