//! The one setting of the system's allocator.

/// glibc gives each thread a heap of its own, and returns little of it. File work moves between many short-lived
/// threads, so the sidecar would keep the peak of each.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes plain values, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
