//! The posterior mean: which chains run, on which rows and for how long.

use hte_core::{Context, Result};
use rayon::prelude::*;

use super::chain::Chain;
use super::design::Design;
use super::draws::{State, average};
use super::profile::Profile;
use super::term::Term;
use super::working::Training;
use super::{CrossFit, Sample, Terms};

/// With more rows, a chain searches on so many of them, and then takes fewer steps on all. Only
/// those steps are drawn from.
const MOST_SCOUTED: usize = 32_768;
const MOST_ROUNDS: usize = 7;
/// The states that the chains of a fit give together, and those that a fold's chain gives alone.
const STATES: usize = 100;
const STATES_OF_FOLD: usize = 30;
/// The steps of a walk, times its rows and terms, to which the time of a step is in proportion.
const EFFORT: usize = 200_000_000;
const STEPS: [usize; 2] = [150, 2_500];

/// Runs several short chains, which find more modes than a long one. With `folds`, each leaves one
/// fold out at first.
pub(super) fn posterior(
    sample: &Sample,
    terms: Terms,
    folds: Option<&[usize]>,
    chains: usize,
    cx: &Context,
) -> Result<CrossFit> {
    let total: f64 = sample.weights.iter().sum();
    let columns = if terms == Terms::Constant || total <= 0. { 0 } else { sample.columns.len() };
    let profile = |position| Profile::of(sample, position, total);
    let profiles: Vec<Profile> = (0..columns).into_par_iter().filter_map(profile).collect();
    let design = &Design::new(sample, &profiles, usize::MAX);
    let scouted =
        (design.rows.len() > MOST_SCOUTED).then(|| Design::new(sample, &profiles, MOST_SCOUTED));

    let start_nth = |at: usize| {
        let training = Training { design, held_out: folds.map(|folds| (folds, at)) };
        let mut chain = start(training, scouted.as_ref(), terms, &cx.nth(at))?;
        let states = match &mut chain {
            Some(chain) if folds.is_some() => sample_states(chain, STATES_OF_FOLD, cx)?,
            _ => vec![State::constant(training.level())],
        };
        Ok((folds.map(|_| average(design, &states)), chain))
    };
    let (without, started): (Vec<_>, Vec<_>) =
        (0..chains).into_par_iter().map(start_nth).collect::<Result<_>>()?;

    let everybody = Training { design, held_out: None };
    let states = finish(started.into_iter().flatten().collect(), everybody, cx)?;
    Ok(CrossFit { all: average(design, &states), without: without.into_iter().flatten().collect() })
}

/// A chain that has searched these rows, or `None` if their response is constant.
fn start<'a>(
    training: Training<'a>,
    scouted: Option<&'a Design<'a>>,
    terms: Terms,
    cx: &Context,
) -> Result<Option<Chain<'a>>> {
    let scout =
        scouted.and_then(|design| Chain::new(Training { design, ..training }, terms, cx.rng()));
    let Some(mut chain) = scout.or_else(|| Chain::new(training, terms, cx.rng())) else {
        return Ok(None);
    };
    chain.search(MOST_ROUNDS, cx)?;
    if scouted.is_some() {
        sample_states(&mut chain, 1, cx)?;
        chain.move_to(training);
        chain.add_main_effects();
    }
    Ok(Some(chain))
}

/// Takes the chains to all rows, lets each try what the others have found, and gathers their states.
fn finish<'a>(chains: Vec<Chain<'a>>, everybody: Training<'a>, cx: &Context) -> Result<Vec<State>> {
    if chains.is_empty() {
        return Ok(vec![State::constant(everybody.level())]);
    }
    let mut found: Vec<Term> =
        chains.iter().flat_map(|chain| &chain.set.terms[chain.set.free()]).cloned().collect();
    found.sort_unstable();
    found.dedup();

    let each = STATES.div_ceil(chains.len());
    let states = |mut chain: Chain<'a>| {
        if chain.training.held_out.is_some() {
            chain.move_to(everybody);
        }
        if everybody.design.rows.len() <= MOST_SCOUTED {
            chain.try_each(found.clone());
            chain.search(1, cx)?;
        }
        sample_states(&mut chain, each, cx)
    };
    let states: Vec<Vec<State>> = chains.into_par_iter().map(states).collect::<Result<_>>()?;
    Ok(states.into_iter().flatten().collect())
}

/// Walks on, and keeps so many evenly spaced states.
fn sample_states(chain: &mut Chain, count: usize, cx: &Context) -> Result<Vec<State>> {
    let cost = chain.training.design.rows.len() * (chain.set.terms.len() + 10);
    let steps = (EFFORT / cost).clamp(STEPS[0], STEPS[1]);
    let (offers, warming) = (chain.offers(), count.div_ceil(6));
    let mut states = vec![];
    for at in 0..warming + count {
        cx.check()?;
        if at % 12 == 0 {
            chain.relinearise();
        }
        chain.walk(steps / (warming + count), &offers);
        (0..chain.set.constants).for_each(|at| chain.set.rescale(at, &mut chain.rng));
        if at >= warming {
            states.push(State::new(&chain.set, &chain.members.working, &mut chain.rng));
        }
    }
    Ok(states)
}
