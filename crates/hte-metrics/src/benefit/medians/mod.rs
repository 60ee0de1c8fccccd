//! The AUC-benefit of many candidates on many resamples: the hot loop of tuning.
//!
//! Each SIMD lane is one resample. A candidate's rows are added up in order of score, chunk by chunk,
//! for all lanes at once. Lanes reach a percentile at different rows, so the few chunks around it are
//! walked again, with each lane taking only the patients that it still lacks. Sums are in single
//! precision, which counts exactly and is ample to choose between candidates.

mod batch;
mod lanes;

use hte_core::{Benefit, Context, Result};
use hte_resample::Resamples;
use rayon::prelude::*;

use super::Arms;
use super::delta::Form;
use crate::metric::Scores;
use crate::ranking::{Ranking, renumbered};
use batch::Areas;

/// The resamples of one parallel task: a whole number of batches on any instruction set.
const TASK: usize = 32;

/// Each candidate's median AUC-benefit over the `resamples`.
pub(super) fn medians(
    arms: &Arms,
    candidates: &[Benefit],
    folds: Option<&[usize]>,
    form: Form,
    resamples: &Resamples,
    cx: &Context,
) -> Scores {
    let (rows, scale) = rows(arms, resamples);
    let folds = folds.map(renumbered);
    let order = |scores: &Benefit| {
        let finite = scores.iter().all(|score| score.is_finite());
        finite.then(|| Order::new(Ranking::new(scores, folds.as_deref())))
    };
    let orders: Vec<Option<Order>> = candidates.par_iter().map(order).collect();
    let task = |first: usize| {
        cx.check()?;
        let whole_ties = form.whole_ties;
        Ok(hte_solve::simd::dispatch(Areas {
            rows: &rows,
            orders: &orders,
            resamples,
            first,
            whole_ties,
        }))
    };
    let firsts = (0..resamples.count()).into_par_iter().step_by(TASK);
    let areas: Vec<Vec<Vec<f32>>> = firsts.map(task).collect::<Result<_>>()?;
    let median = |(candidate, order): (usize, &Option<Order>)| {
        let areas = areas.iter().flat_map(|task| &task[candidate]).copied().take(resamples.count());
        let median = hte_solve::median(&areas.map(f64::from).collect::<Vec<_>>())?;
        let all_tied = order.as_ref()?.ranking.ends.len() == 1;
        Some(if all_tied { 0. } else { median * scale / form.unit })
    };
    Ok(orders.iter().enumerate().map(median).collect())
}

/// A row's unit, and what it adds to the control and treated weights and then to their good outcomes.
struct Row {
    unit: u32,
    terms: [f32; 4],
}

/// The rows, with outcomes divided by a scale at which single precision cannot overflow, and that scale.
fn rows(arms: &Arms, resamples: &Resamples) -> (Vec<Row>, f64) {
    let terms = arms.terms();
    let scale = terms.iter().map(|term| term.gain().abs()).fold(f64::MIN_POSITIVE, f64::max);
    let rows = terms.iter().zip(resamples.units().0).map(|(term, &unit)| {
        let terms =
            [term.control, term.treated, term.control_good / scale, term.treated_good / scale];
        Row { unit: unit as u32, terms: terms.map(|term| term as f32) }
    });
    (rows.collect(), scale)
}

/// A candidate's ranking, in chunks that are either several short blocks or one long one.
struct Order {
    ranking: Ranking,
    /// The block at which each chunk starts, and then the number of blocks.
    chunks: Vec<usize>,
}

impl Order {
    fn new(ranking: Ranking) -> Self {
        let stride = (ranking.rows.len().isqrt() / 3).max(8);
        let (mut chunks, mut start) = (vec![0], 0);
        for block in 1..ranking.ends.len() {
            let span = ranking.span(block);
            if span.start - start >= stride || span.len() >= stride {
                chunks.push(block);
                start = span.start;
            }
        }
        chunks.push(ranking.ends.len());
        Self { ranking, chunks }
    }

    #[inline(always)]
    fn rows(&self, blocks: std::ops::Range<usize>) -> &[u32] {
        let ranking = &self.ranking;
        &ranking.rows[ranking.span(blocks.start).start..ranking.ends[blocks.end - 1] as usize]
    }
}
