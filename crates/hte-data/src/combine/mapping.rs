//! The file that says how to edit each study.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use hte_core::{Context, Error, Frame, Result, find_name, gather};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::edit::{Edit, rows_where};

const MAX_BYTES: usize = 1 << 20;

/// [Edits](Edit) for each study, read from TOML. They apply in the order in which they are written,
/// and a mistake is reported with its line.
///
/// ```toml
/// [study.north]
/// rename = { AGE_Y = "age" }
/// recode.sex = { 1 = "male", 2 = "female", 9 = "" }
/// derive.crp = "crp * 10"
/// drop = ["comment"]
///
/// [all]  # applies to the stacked table
/// filter = "age >= 18"
/// ```
#[derive(Debug, Clone, Default)]
pub struct Mapping {
    studies: Vec<(String, Section)>,
    all: Section,
}

/// The edits of one study, each with its line.
#[derive(Debug, Clone, Default)]
pub(super) struct Section {
    line: usize,
    steps: Vec<(usize, Step)>,
}

#[derive(Debug, Clone)]
enum Step {
    Rename(String, String),
    Recode(String, Vec<(String, String)>),
    Derive(String, String),
    Filter(String),
    Drop(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    study: BTreeMap<Spanned<String>, Written>,
    #[serde(default)]
    all: Written,
}

/// A section as TOML has it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    rename: BTreeMap<Spanned<String>, String>,
    recode: BTreeMap<Spanned<String>, BTreeMap<Spanned<String>, Value>>,
    derive: BTreeMap<Spanned<String>, String>,
    filter: Option<Spanned<String>>,
    drop: Vec<Spanned<String>>,
}

/// The offsets of a text's line ends.
struct Lines(Vec<usize>);

impl Lines {
    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}

fn on_line(line: usize, error: Error) -> Error {
    error.within(format!("line {line} of the mapping"))
}

impl Written {
    fn into_section(self, start: usize, lines: &Lines) -> Result<Section> {
        let mut steps: Vec<(usize, Step)> = vec![];
        let split = |text: Spanned<String>| (text.span().start, text.into_inner());
        for ((offset, old), new) in self.rename.into_iter().map(|(old, new)| (split(old), new)) {
            steps.push((offset, Step::Rename(old, new)));
        }
        for ((offset, name), text) in
            self.derive.into_iter().map(|(name, text)| (split(name), text))
        {
            steps.push((offset, Step::Derive(name, text)));
        }
        for (column, values) in self.recode {
            let pairs = values.into_iter().map(|(old, new)| recoding(split(old), new, lines));
            let (offset, column) = split(column);
            steps.push((offset, Step::Recode(column, pairs.collect::<Result<_>>()?)));
        }
        steps.extend(self.filter.map(split).map(|(offset, text)| (offset, Step::Filter(text))));
        steps.extend(
            self.drop.into_iter().map(split).map(|(offset, name)| (offset, Step::Drop(name))),
        );
        steps.sort_by_key(|&(offset, _)| offset);
        steps.iter_mut().for_each(|(offset, _)| *offset = lines.at(*offset));
        Ok(Section { line: lines.at(start), steps })
    }
}

fn recoding((offset, old): (usize, String), new: Value, lines: &Lines) -> Result<(String, String)> {
    let new = match new {
        Value::String(label) => label,
        Value::Integer(number) => number.to_string(),
        Value::Float(number) if number.is_finite() => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        _ => {
            let problem = format!(
                "{old:?} must become a label or a number; put quotes around an old value that has a dot"
            );
            return Err(on_line(lines.at(offset), Error::Malformed(problem.to_string())));
        }
    };
    Ok((old, new))
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::Limit(format!(
                "the mapping is over the limit of {MAX_BYTES} bytes"
            )));
        }
        let lines = Lines(text.match_indices('\n').map(|(offset, _)| offset).collect());
        let file: File = toml::from_str(text).map_err(|error| {
            on_line(
                lines.at(error.span().map_or(0, |span| span.start)),
                Error::Malformed(error.message().to_string()),
            )
        })?;
        let section = |(name, written): (Spanned<String>, Written)| {
            Ok((name.get_ref().clone(), written.into_section(name.span().start, &lines)?))
        };
        let studies = file.study.into_iter().map(section).collect::<Result<_>>()?;
        Ok(Self { studies, all: file.all.into_section(0, &lines)? })
    }
}

impl Mapping {
    /// Reads a mapping file. For text in memory use `parse`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        crate::read_text(path.as_ref(), MAX_BYTES as u64)
            .and_then(|text| text.parse())
            .map_err(|error| error.within(path.as_ref().display()))
    }

    /// The section of each study, which may go by its name without folder and extension.
    pub(super) fn sections(&self, studies: &[String]) -> Result<Vec<Option<&Section>>> {
        fn stem(name: &String) -> &str {
            Path::new(name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(name)
        }
        let stems: Vec<&str> = studies.iter().map(stem).collect();
        let mut sections = vec![None; studies.len()];
        for (name, section) in &self.studies {
            let at = find_name(studies, name).or_else(|| find_name(&stems, name));
            let at =
                at.ok_or_else(|| on_line(section.line, Error::unknown("study", name, studies)))?;
            if sections[at].replace(section).is_some() {
                return Err(on_line(
                    section.line,
                    Error::Malformed(format!("study {name:?} has two sections")),
                ));
            }
        }
        Ok(sections)
    }

    pub(super) fn all(&self) -> &Section {
        &self.all
    }
}

impl Section {
    /// The edited frame. `rows` says where each row is from, and loses the rows that are filtered
    /// out; `locate` makes an error about a cell name that place.
    pub(super) fn apply<T: Clone>(
        &self,
        mut frame: Frame,
        rows: &mut Vec<T>,
        locate: impl Fn(&[T], Error) -> Error,
        cx: &Context,
    ) -> Result<Frame> {
        for (line, step) in &self.steps {
            let edited = match step {
                Step::Rename(old, new) => frame.rename(old, new),
                Step::Recode(column, values) => frame.recode(column, values.iter().cloned()),
                Step::Derive(name, expression) => frame.derive(name, expression),
                Step::Drop(column) => frame.without(&[column]),
                Step::Filter(condition) => rows_where(&frame, condition).and_then(|kept| {
                    let (gone, all) = (frame.len() - kept.len(), frame.len());
                    if kept.is_empty() {
                        return Err(Error::TooFew("the filter leaves no rows".into()));
                    }
                    cx.note(format!(
                        "the filter on line {line} of the mapping left out {gone} of {all} rows"
                    ));
                    *rows = gather(rows, &kept);
                    Ok(frame.subset(&kept))
                }),
            };
            frame = edited.map_err(|error| on_line(*line, locate(rows, error)))?;
        }
        Ok(frame)
    }
}
