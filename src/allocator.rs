//! Keeps glibc's allocator from holding on to what file work has freed.

use std::sync::Mutex;
use std::time::{Duration, Instant};

const RELEASE_GAP: Duration = Duration::from_secs(1);

/// glibc gives each thread a heap of its own, and returns little of it. File work moves between many short-lived
/// threads, so the sidecar would keep the peak of each.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes plain values, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// glibc returns only the end of its heap by itself, so one long-lived value keeps all that a large read took before it.
/// This walks the whole heap, so it does nothing within `RELEASE_GAP` of the last time.
pub fn release_free_pages() {
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    if let Ok(mut last) = LAST.try_lock()
        && last.is_none_or(|last| last.elapsed() >= RELEASE_GAP)
    {
        *last = Some(Instant::now());
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: it takes a plain value, and locks the heap itself.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
