//! `analysis.toml`: an analysis as text, and the line that a mistake is on.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf, absolute};

use hte_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::Analysis;
use super::data::is_dash;

const MAX_BYTES: u64 = 1 << 20;

/// The text that an analysis was read from, and the name of its file.
#[derive(Clone)]
pub(super) struct Source {
    file: Option<String>,
    text: String,
}

impl Analysis {
    /// Reads an `analysis.toml`, whose paths count from its own folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let parsed = hte_data::read_text(path, MAX_BYTES).and_then(|text| Self::from_toml(&text));
        let mut analysis = parsed.map_err(|error| error.within(path.display()))?;
        analysis.source.iter_mut().for_each(|own| own.file = Some(path.display().to_string()));
        analysis.move_paths(path.parent().unwrap_or(Path::new("")), Path::new(""))?;
        Ok(analysis)
    }

    /// Reads the text of an analysis. A mistake is reported with its line.
    pub fn from_toml(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let analysis: Self = toml::from_str(text).map_err(|error| {
            let (place, problem) = match second_study(text) {
                Some(place) => (place, "an analysis has one study, and this is a second"),
                None => (error.span().map_or(0, |at| at.start), error.message().trim()),
            };
            let line = 1 + text.bytes().take(place).filter(|&byte| byte == b'\n').count();
            Error::Malformed(problem.into()).within(format!("line {line}"))
        })?;
        Ok(Self { source: Some(Source { file: None, text: text.into() }), ..analysis })
    }

    /// The text of an `analysis.toml` that is to lie in `folder`. It is an error if the analysis holds
    /// what text cannot: a table, a graph, a model or a learner that was given in memory.
    pub fn to_toml(&self, folder: impl AsRef<Path>) -> Result<String> {
        if !self.data.tables.is_empty() || self.study.holds_objects() {
            return Err(Error::setting("the analysis", "holds objects that no file can describe"));
        }
        let mut analysis = self.clone();
        analysis.move_paths(Path::new(""), folder.as_ref())?;
        let text = toml::to_string(&analysis)
            .map_err(|why| Error::setting("the analysis", format!("cannot be written: {why}")))?;
        let version = env!("CARGO_PKG_VERSION");
        Ok(format!("# Written by hte {version}. To repeat it: hte run FILE --out DIR\n{text}"))
    }

    /// Every file that the analysis reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.clone().paths().into_iter().map(|path| path.clone()).collect()
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.data.files.iter_mut().chain(&mut self.data.map).chain(self.study.paths()).collect()
    }

    /// Makes the relative paths, which count from the folder `from`, count from `to`.
    fn move_paths(&mut self, from: &Path, to: &Path) -> Result<()> {
        let (from, to) = (resolved(from)?, resolved(to)?);
        for path in self.paths().into_iter().filter(|path| path.is_relative() && !is_dash(path)) {
            // The file's own name stays even if it is a link, since it may name a group.
            let file = from.join(&path);
            let folder = resolved(file.parent().unwrap_or(&file))?;
            let file = folder.join(file.file_name().unwrap_or_default());
            *path = pathdiff::diff_paths(&file, &to).unwrap_or(file);
        }
        Ok(())
    }
}

/// Where in `text` a second study starts, if one does.
fn second_study(text: &str) -> Option<usize> {
    #[derive(Deserialize)]
    struct Studies {
        study: BTreeMap<Spanned<String>, IgnoredAny>,
    }
    let names = toml::from_str::<Studies>(text).ok()?.study.into_keys();
    let mut places: Vec<usize> = names.map(|name| name.span().start).collect();
    places.sort_unstable();
    places.get(1).copied()
}

/// The absolute path of a folder, without links as far as it exists.
fn resolved(folder: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in absolute(Path::new(".").join(folder))?.components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}

/// Makes an error about a name or a setting say which line of the `source` holds it. A setting that
/// has no line of its own gets the first of the `table` that it belongs to.
pub(super) fn locate(source: Option<&Source>, table: &str, error: Error) -> Error {
    let Some(Source { file, text }) = source else { return error };
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let holds_it = |line: &str| match (error.root(), line.split_once('=')) {
        _ if line.trim_start().starts_with('#') => false,
        (Error::Unknown { name, .. }, entry) => {
            let (name, value) = (words(name), words(entry.map_or(line, |(_, value)| value)));
            !name.is_empty() && value.windows(name.len()).any(|part| part == name)
        }
        (Error::Setting { name, .. }, Some((key, _))) => {
            words(key).iter().all(|word| words(name).contains(word))
        }
        _ => false,
    };
    let opens_table = |line: &str| {
        matches!(error.root(), Error::Setting { .. })
            && line.trim_start_matches(['[', ' ', '\t']).starts_with(table)
    };
    let line = text.lines().position(holds_it).or_else(|| text.lines().position(opens_table));
    let Some(line) = line else { return error };
    let error = error.within(format!("line {}", line + 1));
    file.iter().fold(error, Error::within)
}
