//! Output that is written whole or not at all, and over nothing that the user wants to keep.
//!
//! A place is claimed before the work starts, so that a refusal comes at once.

mod file;
mod folder;

use std::path::{Path, PathBuf};

use hte::{Error, Result};
use same_file::Handle;

pub(crate) use file::SingleFile;
pub(crate) use folder::{File, Folder};

/// Whether `path` stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// What may not be written over.
struct Guard {
    overwrite: bool,
    inputs: Vec<PathBuf>,
}

impl Guard {
    fn new<'a>(overwrite: bool, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self { overwrite, inputs: inputs.into_iter().cloned().collect() }
    }

    /// Fails unless a file may be put at `path`.
    fn check(&self, path: &Path) -> Result<()> {
        let problem = if path.symlink_metadata().is_err() {
            return Ok(());
        } else if !path.is_file() {
            "exists and is not an ordinary file; choose another place with --out"
        } else if self.inputs.iter().any(|input| is_same(input, path)) {
            "is an input, and is never written over; choose another place with --out"
        } else if !self.overwrite {
            "exists already; choose another place with --out, or replace it with --overwrite"
        } else {
            return Ok(());
        };
        Err(Error::Io(format!("{} {problem}", path.display())))
    }
}

fn is_same(input: &Path, file: &Path) -> bool {
    // Opening a named pipe would wait for its writer, and use up its data.
    let input = match is_dash(input) {
        true => Handle::stdin().ok(),
        false => input.is_file().then(|| Handle::from_path(input).ok()).flatten(),
    };
    input.is_some() && input == Handle::from_path(file).ok()
}

/// The nearest of `path` and the folders above it that exists.
fn nearest(path: &Path) -> &Path {
    path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(Path::new("."))
}

/// Fails unless files can be made in `folder`, once it exists.
fn check_writable(folder: &Path) -> Result<()> {
    tempfile::tempfile_in(nearest(folder)).map(drop).map_err(cannot_write(folder))
}

/// A hidden folder on the same disk as `folder`, so that its files can be moved there in one step.
/// It is removed when dropped.
fn stage(folder: &Path) -> std::io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(".hte-").tempdir_in(nearest(folder))
}

fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Io(format!("cannot write to {}: {}", path.display(), error.kind()))
}

/// The folder that holds `path`.
fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
