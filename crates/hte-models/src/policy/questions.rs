//! A covariate as one small code a row, and the questions that a tree may ask about it.

use std::cmp::Reverse;

use hte_core::{Categorical, Cohort, Column, Term};
use hte_data::common_levels;
use hte_solve::FEWEST_PATIENTS;
use hte_solve::tree::Cuts;

/// The number of codes: 0 for a gap, and from 1 up a bin or a level.
pub(super) const CODES: usize = 32;

/// The most rows from which the bins are learnt, as sorting more would take longer than the search.
const SAMPLE: usize = 30_000;

/// A column and its questions.
pub(super) struct Covariate {
    pub codes: Vec<u8>,
    pub questions: Vec<Question>,
    name: String,
    has_gaps: bool,
}

/// Is the code above `after` and at most `last`, or a gap where `gaps` count?
pub(super) struct Question {
    pub after: usize,
    pub last: usize,
    pub gaps: bool,
    /// The question for a row without a gap, or `None` if it asks only for the gap.
    term: Option<Term>,
}

impl Covariate {
    /// Only levels of at least five patients of `cohort` are asked about.
    pub(super) fn new(name: &str, column: &Column, cohort: &Cohort) -> Self {
        let (codes, spans) = match column {
            Column::Numeric(values) => bins(name, values),
            Column::Categorical(labels) => levels(name, labels, &common_levels(labels, cohort)),
        };
        let has_gaps = codes.contains(&0);
        let mut questions = vec![];
        for (after, last, term) in spans {
            let sides = [false, true].into_iter().filter(|&gaps| has_gaps || !gaps);
            questions.extend(sides.map(|gaps| Question {
                after,
                last,
                gaps,
                term: Some(term.clone()),
            }));
        }
        questions.extend(has_gaps.then_some(Question {
            after: 0,
            last: 0,
            gaps: true,
            term: None,
        }));
        Self { codes, questions, name: name.into(), has_gaps }
    }

    /// The condition that a rule shows for `question`, and whether it is the question's opposite.
    ///
    /// Gaps seen in training are spelt out on the side of "yes". Any other gap answers "no", so that
    /// is made the larger side.
    pub(super) fn condition(&self, question: &Question, mostly_yes: bool) -> (Term, bool) {
        let Some(term) = question.term.clone() else {
            return (Term::Missing(self.name.clone()), false);
        };
        let opposite = if self.has_gaps { !question.gaps } else { mostly_yes };
        let term = if opposite { Term::Not(Box::new(term)) } else { term };
        (if self.has_gaps { Term::OrMissing(Box::new(term)) } else { term }, opposite)
    }
}

type Coded = (Vec<u8>, Vec<(usize, usize, Term)>);

fn bins(name: &str, values: &[f64]) -> Coded {
    if values.iter().all(|&value| value == 0. || value == 1. || value.is_nan()) {
        let codes = values.iter().map(|&value| if value.is_nan() { 0 } else { 1 + value as u8 });
        return (codes.collect(), vec![(1, 2, Term::Above(name.into(), 0.))]);
    }
    let cuts = Cuts::learn(&sample(values), CODES - 1, FEWEST_PATIENTS);
    let above = |(at, &cut): (usize, &f64)| (at + 1, CODES - 1, Term::Above(name.into(), cut));
    let spans = cuts.thresholds().iter().enumerate().map(above).collect();
    (values.iter().map(|&value| cuts.code(value)).collect(), spans)
}

/// Takes rows at steps of the golden ratio, which spread evenly and match no period in the rows.
fn sample(values: &[f64]) -> Vec<f64> {
    if values.len() <= SAMPLE {
        return values.to_vec();
    }
    let place = |step: usize| (step as f64 * 0.618_033_988_749_895).fract() * values.len() as f64;
    (0..SAMPLE).map(|step| values[place(step) as usize]).collect()
}

/// The commonest levels get a code each, and the others share the last.
fn levels(name: &str, labels: &Categorical, common: &[bool]) -> Coded {
    let counts = labels.counts();
    let mut asked: Vec<usize> = (0..counts.len()).filter(|&at| common[at]).collect();
    asked.sort_by_key(|&at| Reverse(counts[at]));
    asked.truncate(CODES - 2);
    let mut code_of = vec![CODES as u8 - 1; counts.len()];
    asked.iter().zip(1..).for_each(|(&level, code)| code_of[level] = code);
    let codes = (0..labels.codes().len()).map(|row| labels.code(row).map_or(0, |at| code_of[at]));
    let is = |(at, &level): (usize, &usize)| {
        (at, at + 1, Term::Level(name.into(), labels.levels()[level].clone()))
    };
    (codes.collect(), asked.iter().enumerate().map(is).collect())
}
