//! Paths in the form that other programs expect.

use std::io;
use std::path::{Path, PathBuf};

/// The absolute path without links. On Windows it has no `\\?\` prefix where a plain spelling exists: shells refuse such
/// a working directory, and other programs don't see it as the same folder.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    let real = dunce::canonicalize(path)?;
    Ok(real.to_str().and_then(plain_network_path).map_or(real, PathBuf::from))
}

/// The same, but a path that doesn't exist stands for itself.
pub fn real_path(path: &Path) -> PathBuf {
    canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// `dunce` simplifies only the paths of drives.
fn plain_network_path(path: &str) -> Option<String> {
    path.strip_prefix(r"\\?\UNC\").map(|share| format!(r"\\{share}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_path_loses_its_verbatim_prefix() {
        assert_eq!(plain_network_path(r"\\?\UNC\wsl.localhost\Ubuntu\p").unwrap(), r"\\wsl.localhost\Ubuntu\p");
        for path in [r"C:\p", r"\\server\share", r"\\?\Volume{1}\p", "/p"] {
            assert_eq!(plain_network_path(path), None);
        }
    }
}
