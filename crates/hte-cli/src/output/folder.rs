//! A study's folder of output.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hte::report::chart::Chart;
use hte::{Context, Error, Result};

use super::{Guard, cannot_write, check_writable, parent, stage};
use crate::terminal;

const RESULTS: [&str; 5] =
    ["analysis.toml", "result.json", "predictions.csv", "model.json", "report.html"];

/// A path within the folder, and the file's content.
pub(crate) type File = (PathBuf, Vec<u8>);

/// The place for a study's files. Other files in it are left alone.
pub(crate) struct Folder {
    path: PathBuf,
    guard: Guard,
}

impl Folder {
    /// Checks that a result can be written there, over none of the `inputs`.
    pub(crate) fn claim<'a>(
        path: &Path,
        overwrite: bool,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        if path.exists() && !path.is_dir() {
            return Err(Error::Io(format!(
                "{} is a file, but --out takes a folder",
                path.display()
            )));
        }
        let folder = Self { path: path.into(), guard: Guard::new(overwrite, inputs) };
        folder.replaced(&[])?;
        check_writable(&path.join("figures"))?;
        Ok(folder)
    }

    /// The folder, as the user named it.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the whole of an earlier result, so that no stale model or figure stays beside the
    /// new one. If any step fails, everything is as it was.
    pub(crate) fn write(&self, files: &[File], cx: &Context) -> Result<()> {
        let failed = cannot_write(&self.path);
        terminal::uninterrupted(|| {
            let stage = stage(&self.path).map_err(&failed)?;
            let mut arrivals = vec![];
            for (number, (name, bytes)) in files.iter().enumerate() {
                let staged = stage.path().join(format!("new-{number}"));
                fs::write(&staged, bytes).map_err(&failed)?;
                arrivals.push((staged, self.path.join(name)));
            }
            cx.check()?;
            let aside = |(number, old)| (old, stage.path().join(format!("old-{number}")));
            let departures = self.replaced(files)?.into_iter().enumerate().map(aside);
            move_all(&departures.chain(arrivals).collect::<Vec<_>>()).map_err(&failed)
        })
    }

    /// The existing files that make way for `files`, if all of them may.
    fn replaced(&self, files: &[File]) -> Result<Vec<PathBuf>> {
        let names = RESULTS.map(Path::new).into_iter().chain(files.iter().map(|file| &*file.0));
        let mut paths: Vec<PathBuf> = names.map(|name| self.path.join(name)).collect();
        let figures = fs::read_dir(self.path.join("figures")).into_iter().flatten().flatten();
        paths.extend(figures.map(|entry| entry.path()).filter(|path| is_figure(path)));
        paths.retain(|path| path.symlink_metadata().is_ok());
        paths.iter().try_for_each(|path| self.guard.check(path))?;
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}

/// Whether a study drew this file.
fn is_figure(path: &Path) -> bool {
    let mut opening = [0; Chart::OPENING.len()];
    path.is_file()
        && fs::File::open(path).and_then(|mut file| file.read_exact(&mut opening)).is_ok()
        && opening == Chart::OPENING.as_bytes()
}

/// Makes every move, or undoes those made.
fn move_all(moves: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(error) = fs::create_dir_all(parent(to)).and_then(|()| fs::rename(from, to)) {
            moves[..done].iter().rev().try_for_each(|(from, to)| fs::rename(to, from))?;
            return Err(error);
        }
    }
    Ok(())
}
