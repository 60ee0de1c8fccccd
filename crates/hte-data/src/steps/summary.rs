//! What the steps learn of one column.

use hte_core::{Categorical, NameIndex};
pub(super) use hte_solve::{Moments, is_continuous};

/// The weighted share of each of `levels` codes, among the rows that have one of them.
pub(super) fn shares(codes: &[u32], levels: usize, weights: Option<&[f64]>) -> Vec<f64> {
    let mut sums = vec![0.; levels];
    for (row, &code) in codes.iter().enumerate() {
        if let Some(sum) = sums.get_mut(code as usize) {
            *sum += weights.map_or(1., |weights| weights[row]);
        }
    }
    let total: f64 = sums.iter().sum();
    sums.iter().map(|sum| sum / total).collect()
}

/// The position of the largest share. Of equal shares the last wins, as 0.5 rounds to 1.
pub(super) fn commonest(shares: &[f64]) -> Option<usize> {
    let largest = shares.iter().copied().fold(0., f64::max);
    shares.iter().rposition(|&share| share >= largest - 1e-12)
}

/// Labels as positions in a list that starts with the levels known from training.
pub(super) struct Aligned {
    pub codes: Vec<u32>,
    /// The known levels, then any others.
    pub levels: Vec<String>,
}

impl Aligned {
    pub(super) fn new(labels: &Categorical, known: &[String]) -> Self {
        let (mut levels, known) = (known.to_vec(), NameIndex::new(known));
        let position = |level: &String| {
            known.find(level).unwrap_or_else(|| {
                levels.push(level.clone());
                levels.len() - 1
            }) as u32
        };
        let positions: Vec<u32> = labels.levels().iter().map(position).collect();
        let recode = |&code: &u32| positions.get(code as usize).copied().unwrap_or(code);
        Self { codes: labels.codes().iter().map(recode).collect(), levels }
    }

    pub(super) fn into_labels(self) -> Categorical {
        Categorical::from_codes(self.codes, self.levels)
    }
}
