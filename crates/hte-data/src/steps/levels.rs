//! Which labels a model may know by name, and what becomes of the others.

use hte_core::{Categorical, Cohort, Error, NameIndex, Result, find_name};
use hte_solve::FEWEST_PATIENTS;
use serde::{Deserialize, Serialize};

/// The level that stands for all rare ones.
pub(super) const OTHER: &str = "(other)";

/// The share of new rows that may have unknown labels, beyond the share that was rare in training.
const STRAY_SHARE: f64 = 0.05;

/// For each level of `labels`, which has one label for each row of `cohort`, whether at least five
/// patients have it. Only such a level may be named in a saved model or a result.
pub fn common_levels(labels: &Categorical, cohort: &Cohort) -> Vec<bool> {
    let (patients, count) = cohort.patients();
    if count == cohort.len() {
        return labels.counts().into_iter().map(|rows| rows >= FEWEST_PATIENTS).collect();
    }
    let mut holders = vec![Holders::default(); labels.levels().len()];
    for (&code, patient) in labels.codes().iter().zip(patients) {
        if let Some(holders) = holders.get_mut(code as usize) {
            holders.add(patient);
        }
    }
    holders.iter().map(Holders::are_enough).collect()
}

/// Whether the rows that are `chosen` come from at least five of the `patients`.
pub(super) fn enough_patients(patients: &[usize], chosen: impl Fn(usize) -> bool) -> bool {
    let mut holders = Holders::default();
    (0..patients.len()).filter(|&row| chosen(row)).any(|row| {
        holders.add(patients[row]);
        holders.are_enough()
    })
}

/// The first five distinct patients who have something.
#[derive(Clone, Default)]
struct Holders(Vec<usize>);

impl Holders {
    fn add(&mut self, patient: usize) {
        if !self.are_enough() && !self.0.contains(&patient) {
            self.0.push(patient);
        }
    }

    fn are_enough(&self) -> bool {
        self.0.len() >= FEWEST_PATIENTS
    }
}

/// The levels that a column had in training, once its rare labels are pooled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownLevels {
    pub(super) levels: Vec<String>,
    /// The position of the level that every other label joins.
    other: usize,
    /// The share of training rows that had a rare label, rounded up to a whole per cent.
    share: f64,
    /// The rare labels themselves, which are never saved.
    #[serde(skip)]
    rare: Vec<String>,
}

impl KnownLevels {
    /// Pools the labels of under five patients as `(other)`, in the place of the first of them.
    /// Without rare labels, an unknown one will join the commonest level.
    pub fn learn(labels: &Categorical, cohort: &Cohort) -> Self {
        let (counts, common) = (labels.counts(), common_levels(labels, cohort));
        let (mut levels, mut rare) = (Vec::<(&str, usize)>::new(), vec![]);
        let (mut rare_rows, mut first_rare) = (0, None);
        for (code, level) in labels.levels().iter().enumerate() {
            if common[code] {
                levels.push((level, counts[code]));
            } else if counts[code] > 0 {
                first_rare.get_or_insert(levels.len());
                rare.push(level.clone());
                rare_rows += counts[code];
            }
        }

        let commonest = (0..levels.len()).max_by_key(|&at| levels[at].1).unwrap_or(0);
        let mut levels: Vec<String> = levels.into_iter().map(|(level, _)| level.into()).collect();
        let other = match first_rare {
            None => commonest,
            Some(place) => find_name(&levels, OTHER).unwrap_or_else(|| {
                levels.insert(place, OTHER.into());
                place
            }),
        };
        let rows = counts.iter().sum::<usize>().max(1);
        Self { levels, other, share: (100 * rare_rows).div_ceil(rows) as f64 / 100., rare }
    }

    pub(super) fn has_rare_labels(&self) -> bool {
        !self.rare.is_empty()
    }

    /// Where even together the rare labels have under five patients, they join the commonest level.
    pub(super) fn without_small_pool(
        mut self,
        labels: &Categorical,
        cohort: &Cohort,
    ) -> Result<Self> {
        let codes = self.codes(labels, "")?;
        let is_pooled = |row: usize| codes[row] as usize == self.other;
        if self.levels.len() < 2 || enough_patients(&cohort.patients().0, is_pooled) {
            return Ok(self);
        }
        let mut counts = vec![0; self.levels.len()];
        for &code in codes.iter().filter(|&&code| code != Categorical::GAP) {
            counts[code as usize] += 1;
        }
        counts.remove(self.other);
        self.levels.remove(self.other);
        self.other = (0..counts.len()).max_by_key(|&at| counts[at]).unwrap_or(0);
        Ok(self)
    }

    /// Whether one from a file can be applied.
    pub(super) fn is_sound(&self) -> bool {
        self.other < self.levels.len() && (0. ..=1.).contains(&self.share)
    }

    /// Each row's position among the levels. Unknown labels are pooled, unless there are so many
    /// that the column, called `name`, must be coded otherwise than in training.
    pub fn codes(&self, labels: &Categorical, name: &str) -> Result<Vec<u32>> {
        let (known, rare) = (NameIndex::new(&self.levels), NameIndex::new(&self.rare));
        let (counts, given) = (labels.counts(), labels.levels());
        let places: Vec<Option<usize>> = given.iter().map(|level| known.find(level)).collect();

        let is_unknown =
            |&code: &usize| places[code].is_none() && rare.find(&given[code]).is_none();
        let unknown: Vec<usize> = (0..given.len()).filter(is_unknown).collect();
        let (strays, rows) = (unknown.iter().map(|&code| counts[code]).sum(), counts.iter().sum());
        if let Some(&worst) = unknown.iter().max_by_key(|&&code| counts[code])
            && self.are_too_many(strays, rows)
        {
            let row = labels.codes().iter().take_while(|&&code| code as usize != worst).count();
            let unknown = Error::unknown("level", &given[worst], &self.levels);
            let problem = format!(
                "in the training data {unknown} ({strays} of {rows} rows have an unknown label, too \
                 many for a rare one; recode the column)"
            );
            return Err(Error::cell(name, row, problem));
        }

        let place = |code: usize| places[code].unwrap_or(self.other) as u32;
        let rows = 0..labels.codes().len();
        Ok(rows.map(|row| labels.code(row).map_or(Categorical::GAP, place)).collect())
    }

    /// Whether so many `strays` among `rows` are more than rare labels would explain.
    fn are_too_many(&self, strays: usize, rows: usize) -> bool {
        let (rows, expected) = (rows as f64, self.share * rows as f64);
        // Where training had rare labels, a handful of rows cannot tell one from another coding.
        // Where it had none, an unknown label among a handful is likelier to be a mistake.
        let handful = if self.share > 0. { 4. } else { f64::min(2., rows / 5.) };
        strays as f64 > expected + 3. * expected.sqrt() + STRAY_SHARE * rows + handful
    }
}
