//! How the CLI spells a name that has a composed and a decomposed form, such as `é`.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// A working folder, in the names of its files and in its list of trusted folders. Only on macOS is it composed.
pub fn of_folder(folder: &Path) -> String {
    if cfg!(target_os = "macos") { composed(folder) } else { folder.to_owned() }.to_string_lossy().into_owned()
}

/// The CLI does this to its config directory on every system.
pub fn composed(path: &Path) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| text.nfc().collect::<String>().into())
}
