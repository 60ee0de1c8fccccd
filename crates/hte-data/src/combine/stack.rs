//! Several studies in one table.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hte_core::{
    Categorical, Cohort, CohortBuilder, Context, Error, Frame, Names, Result, distinct_names,
    folded, list,
};

use super::Mapping;
use super::merge::{Part, as_labels, as_patients, joined};
use crate::read::limits;

/// The rows of several studies, one below the other, with a column that names each row's study.
///
/// Columns and levels are matched by name, whatever their letter case. A column that a study lacks
/// is a gap there. Numbers in one study against text in another are an error, and a column on a very
/// different scale in one study gets a note.
///
/// ```
/// use hte_core::{Context, Frame};
/// use hte_data::Stack;
///
/// let north = Frame::new([("died", vec![0., 1.]), ("crp", vec![90., 210.])])?;
/// let south = Frame::new([("dead", vec![1., 0.])])?;
/// let stack = Stack::builder([("north", north), ("south", south)])
///     .mapping("study.south.rename.dead = 'died'".parse()?)
///     .build(&Context::default())?;
/// assert_eq!(stack.table().column("crp")?.gaps(), 2);
/// assert_eq!(stack.origin(3), (1, 1));
/// assert!(stack.cohort().adverse("died", "1").build()?.groups().is_some());
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Stack {
    table: Frame,
    studies: Names,
    /// Each row's study, and its position there.
    origins: Vec<(usize, usize)>,
    group: String,
    id: Option<String>,
}

impl Stack {
    /// Starts from each study's name and table.
    pub fn builder<S: Into<String>>(studies: impl IntoIterator<Item = (S, Frame)>) -> StackBuilder {
        let (studies, frames) =
            studies.into_iter().map(|(name, frame)| (name.into(), frame)).unzip();
        StackBuilder { studies, frames, mapping: Mapping::default(), id: None, labels: vec![] }
    }

    /// All rows, with the [group](Self::group) column.
    pub fn table(&self) -> &Frame {
        &self.table
    }

    /// The column that names each row's study: `study`, or `study_` if the files have their own.
    pub fn group(&self) -> &str {
        &self.group
    }

    /// Starts a cohort in which each study is a group, with the patients' identifiers if named.
    pub fn cohort(&self) -> CohortBuilder {
        let builder =
            Cohort::builder(self.table.clone()).group(&self.group).origins(self.named_origins());
        self.id.iter().fold(builder, |builder, id| builder.id(id))
    }

    /// Each row's study and its row there, as [`CohortBuilder::origins`] takes them.
    pub fn named_origins(&self) -> impl Iterator<Item = (Arc<str>, usize)> {
        let studies: Vec<Arc<str>> = self.studies.iter().map(|name| name.as_str().into()).collect();
        self.origins.iter().map(move |&(study, row)| (studies[study].clone(), row))
    }

    /// The number of the study that `row` of the table is from, in the order given, and its row
    /// there before any filter. Both count from 0.
    ///
    /// # Panics
    /// Like a slice, if `row` is out of range.
    pub fn origin(&self, row: usize) -> (usize, usize) {
        self.origins[row]
    }
}

fn locate(studies: &[String], origins: &[(usize, usize)], error: Error) -> Error {
    error.traced(|row| origins.get(row).map(|&(study, row)| (studies[study].clone(), row)))
}

/// The settings of a [`Stack`].
#[derive(Debug, Clone)]
pub struct StackBuilder {
    studies: Names,
    frames: Vec<Frame>,
    mapping: Mapping,
    id: Option<String>,
    labels: Names,
}

impl StackBuilder {
    /// Edits each study first, and then the stacked table.
    pub fn mapping(self, mapping: Mapping) -> Self {
        Self { mapping, ..self }
    }

    /// `column` identifies patients within each study, so equal identifiers in two studies are two
    /// patients. In a study without it, each row is a patient.
    pub fn id(self, column: &str) -> Self {
        Self { id: Some(column.into()), ..self }
    }

    /// Stacks these columns as labels whatever their types: codes, and columns to be ignored.
    pub fn labels<S: Into<String>>(mut self, columns: impl IntoIterator<Item = S>) -> Self {
        self.labels.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Edits and stacks the studies. Notes go to `cx`.
    pub fn build(&self, cx: &Context) -> Result<Stack> {
        let studies = &self.studies;
        let named = !studies.is_empty() && !studies.contains(&String::new());
        if !named || distinct_names(studies).len() < studies.len() {
            return Err(Error::Mismatch(format!(
                "give one study or more, each with a name of its own, not [{}]",
                list(studies)
            )));
        }
        let (frames, rows) = self.edited(cx)?;
        let origins =
            rows.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |&row| (at, row)));
        let mut origins: Vec<(usize, usize)> = origins.collect();
        let table = self.stacked(&frames, &rows, cx)?;
        let mut group = "study".to_owned();
        while table.has(&group) {
            group.push('_');
        }
        let groups = |origins: &[(usize, usize)]| {
            Categorical::from_codes(
                origins.iter().map(|&(at, _)| at as u32).collect(),
                studies.clone(),
            )
        };
        let table = table.with(&group, groups(&origins))?;
        let table =
            self.mapping.all().apply(table, &mut origins, |own, e| locate(studies, own, e), cx)?;
        let table = table.with(&group, groups(&origins))?;
        Ok(Stack { table, studies: studies.clone(), origins, group, id: self.id.clone() })
    }

    /// Each study after its edits, and the rows of its file that remain.
    fn edited(&self, cx: &Context) -> Result<(Vec<Frame>, Vec<Vec<usize>>)> {
        let sections = self.mapping.sections(&self.studies)?;
        let edit = |(at, frame): (usize, &Frame)| {
            let mut origins: Vec<_> = (0..frame.len()).map(|row| (at, row)).collect();
            let frame = match sections[at] {
                Some(own) => own.apply(
                    frame.clone(),
                    &mut origins,
                    |own, e| locate(&self.studies, own, e),
                    cx,
                )?,
                None => frame.clone(),
            };
            Ok((frame, origins.iter().map(|&(_, row)| row).collect::<Vec<_>>()))
        };
        self.frames.iter().enumerate().map(edit).collect()
    }

    fn stacked(&self, frames: &[Frame], rows: &[Vec<usize>], cx: &Context) -> Result<Frame> {
        let (columns, len) = (matched(frames), frames.iter().map(Frame::len).sum());
        limits::check_shape(len, columns.len())?;
        let names: Vec<&str> = columns.iter().map(|&(name, _)| name).collect();
        let find = |name: &String| hte_core::find_name(&names, name);
        let id =
            self.id.as_ref().map(|id| find(id).ok_or_else(|| Error::unknown("column", id, &names)));
        let (id, labels) =
            (id.transpose()?, self.labels.iter().filter_map(find).collect::<Vec<_>>());
        let stack = |(at, (name, spellings)): (usize, &(&str, Vec<Option<&str>>))| {
            let part = |study: usize| {
                let column = spellings[study].and_then(|own| frames[study].column(own).ok());
                let column = column.filter(|column| column.gaps() < column.len());
                Part { study: &self.studies[study], rows: &rows[study], column }
            };
            let parts: Vec<Part> = (0..frames.len()).map(part).collect();
            let absent: Vec<_> = parts.iter().filter(|part| part.column.is_none()).collect();
            if !absent.is_empty() {
                cx.note(format!(
                    "column {name:?} has no values in {}",
                    list(absent.iter().map(|part| part.study))
                ));
            }
            let column = match at {
                _ if Some(at) == id => as_patients(&parts).into(),
                _ if labels.contains(&at) => as_labels(&parts).into(),
                _ => joined(name, &parts, cx)?,
            };
            Ok((name.to_string(), column))
        };
        Frame::of_length(len, columns.iter().enumerate().map(stack).collect::<Result<Vec<_>>>()?)
    }
}

/// Each column's first spelling, with its spelling in each study. Letter case matters only for
/// names that it tells apart within some study.
fn matched(frames: &[Frame]) -> Vec<(&str, Vec<Option<&str>>)> {
    let mut alike = HashMap::<(String, usize), usize>::new();
    for (study, frame) in frames.iter().enumerate() {
        frame.names().iter().for_each(|name| *alike.entry((folded(name), study)).or_default() += 1);
    }
    let cased: HashSet<&String> =
        alike.iter().filter(|&(_, &count)| count > 1).map(|((key, _), _)| key).collect();
    let (mut columns, mut positions) = (vec![], HashMap::new());
    for (study, frame) in frames.iter().enumerate() {
        for name in frame.names() {
            let key = Some(folded(name))
                .filter(|key| !cased.contains(key))
                .unwrap_or_else(|| name.clone());
            let at = *positions.entry(key).or_insert_with(|| {
                columns.push((name.as_str(), vec![None; frames.len()]));
                columns.len() - 1
            });
            columns[at].1[study] = Some(name.as_str());
        }
    }
    columns
}
