//! A hash for names, locks and cursors that outlive the process.

/// FNV-1a, which unlike the standard hasher stays the same from one build to the next.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |sum, byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
