//! One file of output.

use std::fs;
use std::path::{Path, PathBuf};

use hte::{Context, Result};

use super::{Guard, cannot_write, check_writable, is_dash, parent, stage};
use crate::terminal;

/// The place for one file, or standard output for `-`.
pub(crate) struct SingleFile {
    path: PathBuf,
    guard: Guard,
}

impl SingleFile {
    /// Checks that the file can be written, and that it is none of the `inputs`.
    pub(crate) fn claim<'a>(
        path: &Path,
        overwrite: bool,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        let guard = Guard::new(overwrite, inputs);
        if !is_dash(path) {
            guard.check(path)?;
            check_writable(parent(path))?;
        }
        Ok(Self { path: path.into(), guard })
    }

    /// Writes the file whole or not at all.
    pub(crate) fn write(&self, bytes: &[u8], cx: &Context) -> Result<()> {
        if is_dash(&self.path) {
            return terminal::print(bytes);
        }
        let (folder, failed) = (parent(&self.path), cannot_write(&self.path));
        terminal::uninterrupted(|| {
            let stage = stage(folder).map_err(&failed)?;
            let staged = stage.path().join("new");
            fs::write(&staged, bytes).map_err(&failed)?;
            cx.check()?;
            self.guard.check(&self.path)?;
            fs::create_dir_all(folder)
                .and_then(|()| fs::rename(staged, &self.path))
                .map_err(&failed)
        })
    }
}
