//! The one source of observed benefit, which every study shares.

use hte_causal::{ArmMeans, Propensity, RobustScores, bound_propensities};
use hte_core::{
    AnyLearner, Benefit, Cohort, Context, Design, Estimate, Mean, Result, Scored, gather,
};
use hte_metrics::{Arms, Evaluation, Heterogeneity, Scale, heterogeneity};
use hte_models::{Joint, Prognosis};
use hte_resample::{Split, cross_fit};

use crate::conventions::{Conventions, Estimator};
use crate::follow_up::{self, OnObserved};
use crate::{Adjust, Adjustment, Overview};

const FOLDS: Split = Split::KFold(5);
/// From so many missing outcomes, a trial's arms each get their own outcome model, so that the
/// estimate stays right if the model of follow-up is wrong.
const MANY_LOST: usize = 20;

/// A cohort with the cross-fitted models that all its observed benefits rest on: the chance of each
/// arm, the chance that the outcome is observed, and the outcome in each arm.
///
/// From them each patient gets one doubly robust score. The average, the curves, the groups and the
/// decisions of every study are functions of those scores, so with one seed they agree.
///
/// ```
/// use hte_core::{Context, Direction, Seed};
/// use hte_data::Generator;
/// use hte_studies::{Adjust, Prepared};
///
/// let trial = Generator::new(400)
///     .normal("x", 0., 1.)
///     .mean("score", Direction::Desirable, 1., |x, treated| 2. * x["x"] + f64::from(treated));
/// let trial = trial.draw(Seed(1))?.cohort;
/// let adjusted = Prepared::new(&trial, &Adjust::new(), &Context::default())?.average()?;
/// assert!(adjusted.covers(1.)? && adjusted.se() < Some(0.12));
/// assert!(hte_metrics::average_benefit(&trial)?.se() > Some(0.2));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Prepared {
    /// Everybody studied, with or without an outcome.
    pub(crate) cohort: Cohort,
    /// The same rows, under the weights by which they stand for the target. Every observed benefit is
    /// taken in these.
    pub(crate) population: Cohort,
    pub(crate) conventions: Conventions,
    pub(crate) adjustment: Option<Adjustment>,
    scores: Option<RobustScores>,
    /// The cross-fitted outcome from covariates alone, if the scores needed it.
    prognosis: Option<Mean>,
    /// The model of the propensities, if they were estimated.
    propensity: Option<Propensity<AnyLearner<Mean>>>,
    cx: Context,
}

/// Predictions for some rows of a prepared cohort.
#[derive(Clone)]
pub(crate) struct Score {
    pub(crate) rows: Vec<usize>,
    pub(crate) values: Vec<f64>,
    pub(crate) folds: Option<Vec<usize>>,
    /// Whether the folds trained each other's models. It stays true of one fold's rows alone.
    pub(crate) cross_fitted: bool,
}

impl Score {
    pub(crate) fn new(rows: Vec<usize>, values: Vec<f64>, folds: Option<Vec<usize>>) -> Self {
        let cross_fitted = folds.as_ref().is_some_and(|own| own.iter().any(|&fold| fold != own[0]));
        Self { rows, values, folds, cross_fitted }
    }

    /// One value for each row of the cohort.
    pub(crate) fn of_all(values: Vec<f64>) -> Self {
        Self::new((0..values.len()).collect(), values, None)
    }

    /// The entries at these `places`.
    pub(crate) fn subset(&self, places: &[usize]) -> Self {
        let (rows, values) = (gather(&self.rows, places), gather(&self.values, places));
        Self { rows, values, folds: self.folds.as_ref().map(|own| gather(own, places)), ..*self }
    }
}

impl Prepared {
    /// Prepares `cohort` as every study does. Patients whose outcome is missing are put back.
    pub fn new(cohort: &Cohort, adjust: &Adjust, cx: &Context) -> Result<Self> {
        Self::under(Conventions::default(), cohort, adjust, cx)
    }

    /// The same under a paper's `preset`, unless `adjust` names an estimator.
    pub(crate) fn under(
        preset: Conventions,
        cohort: &Cohort,
        adjust: &Adjust,
        cx: &Context,
    ) -> Result<Self> {
        let (estimator, target) = (adjust.estimator.unwrap_or(preset.estimator), adjust.target);
        let conventions =
            Conventions { estimator, target, drop_lost: preset.drops_lost(cohort), ..preset };
        let cx = &cx.child("prepare");
        let balanced = adjust.propensities(&conventions.patients(cohort), cx)?;
        let (cohort, by_hazards) = follow_up::modelled(&balanced.cohort, cx)?;
        let population = target.population(&cohort)?;
        let mut prepared = Self { population, conventions, ..Self::bare(cohort.clone(), cx) };
        let robust = conventions.estimator == Estimator::DoublyRobust;

        if cohort.design() == Some(Design::Observational) {
            // Another covariate could be a collider, so the outcome models see only the confounders.
            let confounded = cohort.with_covariates(balanced.confounders.clone())?;
            let means = Joint
                .arm_means(&confounded.completed(), FOLDS, cx)
                .map_err(|error| error.within("adjusting for confounders"))?;
            let scores = means.robust_scores_in(&cohort, target)?;
            prepared.adjustment =
                Some(balanced.summary(&confounded, &means, &scores, target, cx)?);
            prepared.scores = robust.then_some(scores);
            prepared.prognosis = Some(means.over_both_arms(&cohort)?);
        } else if let Some(means) = &by_hazards {
            prepared.scores = robust.then(|| means.robust_scores(&cohort)).transpose()?;
            prepared.prognosis = Some(means.over_both_arms(&cohort)?);
        } else if robust {
            let means = if follow_up::lost(&cohort).len() >= MANY_LOST {
                ArmMeans::cross_fit(&Prognosis, &cohort, FOLDS, cx)?
            } else {
                let prognosis = prepared.prognosis()?;
                prepared.prognosis = Some(prognosis.clone());
                ArmMeans { control: prognosis.clone(), treated: prognosis }
            };
            prepared.scores = Some(means.robust_scores(&cohort)?);
        }
        Ok(Self { propensity: balanced.model, ..prepared })
    }

    /// For judging risks alone, which needs no comparison of arms.
    pub(crate) fn for_risks(preset: Conventions, cohort: &Cohort, cx: &Context) -> Result<Self> {
        let cx = &cx.child("prepare");
        let cohort = follow_up::with_chances(&preset.patients(cohort), cx)?;
        Ok(Self { conventions: preset, ..Self::bare(cohort, cx) })
    }

    fn bare(cohort: Cohort, cx: &Context) -> Self {
        let (conventions, cx) = (Conventions::default(), cx.clone());
        let (adjustment, scores, prognosis, propensity) = (None, None, None, None);
        let population = cohort.clone();
        Self { cohort, population, conventions, adjustment, scores, prognosis, propensity, cx }
    }

    /// The average benefit in the target: a study's `ate`.
    pub fn average(&self) -> Result<Estimate> {
        Ok(self.arms()?.average())
    }

    /// The test of "everyone has the same benefit" on this `scale`: a study's `heterogeneity`.
    pub fn test_of_equal_benefit(&self, scale: Scale) -> Result<Heterogeneity> {
        self.heterogeneity(None)?(scale)
    }

    /// The two arms, to be compared in any subgroup.
    pub fn arms(&self) -> Result<Arms> {
        self.benefit(&Score::of_all(vec![0.; self.cohort.len()]))?.arms()
    }

    /// Judges a score of benefit.
    pub(crate) fn benefit(&self, score: &Score) -> Result<Evaluation<Benefit>> {
        let scored = self.scored(score)?;
        let evaluation = Evaluation::benefit(&scored.cohort, &scored)?.context(&self.cx);
        let evaluation = self.conventions.apply(evaluation.cross_fitted(score.cross_fitted));
        let Some(RobustScores { benefit, control, .. }) = &self.scores else {
            return Ok(evaluation);
        };
        evaluation.doubly_robust_with(&gather(benefit, &score.rows), &gather(control, &score.rows))
    }

    /// The score in the target.
    pub(crate) fn scored(&self, score: &Score) -> Result<Scored> {
        Scored::new(&self.population.subset(&score.rows), score.values.clone(), score.folds.clone())
    }

    /// The score in the patients who have an outcome.
    pub(crate) fn with_outcomes(&self, score: &Score) -> Score {
        let has_outcome = |&at: &usize| self.cohort.observation_weight(score.rows[at]) > 0.;
        score.subset(&Vec::from_iter((0..score.rows.len()).filter(has_outcome)))
    }

    /// The score in the patients who have an outcome, weighted to stand for those who have none too.
    pub(crate) fn observed(&self, score: &Score) -> Result<Scored> {
        self.observed_in(&self.cohort, score)
    }

    /// The same in the target, for any use of allocation weights.
    pub(crate) fn observed_in_target(&self, score: &Score) -> Result<Scored> {
        self.observed_in(&self.population, score)
    }

    fn observed_in(&self, patients: &Cohort, score: &Score) -> Result<Scored> {
        // The weights come first, because a subset without the lost has nobody to stand for.
        let weighted = patients.subset(&score.rows).observed_weighted()?;
        let score = self.with_outcomes(score);
        Scored::new(&weighted, score.values, score.folds)
    }

    /// The rows of a bootstrap sample, with the models held fixed.
    pub(crate) fn resample(&self, rows: &[usize]) -> Self {
        let scores = self.scores.as_ref().map(|scores| scores.subset(rows));
        let bare = Self::bare(self.cohort.subset(rows), &self.cx);
        let population = self.population.subset(rows);
        Self { population, conventions: self.conventions, scores, ..bare }
    }

    /// A fold's training rows as a learner should see them: with propensities and chances of being
    /// observed that were estimated from those rows alone, and without the patients who were lost.
    pub(crate) fn training(&self, rows: &Cohort, cx: &Context) -> Result<Cohort> {
        let cx = &cx.aside();
        let cohort = match &self.propensity {
            Some(model) => model.fit_for_training(rows, cx)?,
            None => rows.clone(),
        };
        follow_up::for_training(&cohort, cx)
    }

    /// All rows as a learner should see them, as [`training`](Self::training) gives those of a fold.
    pub(crate) fn all_training(&self) -> Result<Cohort> {
        match self.propensity {
            Some(_) => bound_propensities(&self.cohort)?.observed_weighted(),
            None => self.cohort.observed_weighted(),
        }
    }

    /// Training rows for a learner that weights the arms to stand for each other. They can do so
    /// only within the target, so the rows get its weights.
    pub(crate) fn in_target(&self, training: &Cohort) -> Result<Cohort> {
        self.conventions.target.population(training)
    }

    fn prognosis(&self) -> Result<Mean> {
        if let Some(prognosis) = &self.prognosis {
            return Ok(prognosis.clone());
        }
        Ok(cross_fit(&OnObserved(Prognosis), &self.cohort, FOLDS, &self.cx.silent())?.predictions)
    }

    /// The test of "everyone has the same benefit", for any scale. With a named score it is taken in
    /// that score's rows, and tries the score as a modifier unless outcomes of these rows shaped it.
    pub(crate) fn heterogeneity(
        &self,
        named: Option<(&str, &Score)>,
    ) -> Result<impl Fn(Scale) -> Result<Heterogeneity>> {
        let mut prognosis = Score::of_all(self.prognosis()?.0);
        if let Some((_, score)) = named {
            prognosis = prognosis.subset(&score.rows);
        }
        // The test itself completes censored outcomes, or else weights the rest.
        let censored = self.cohort.is_censored();
        let tested = |score: &Score| match censored {
            true => Scored::new(
                &self.cohort.subset(&score.rows),
                score.values.clone(),
                score.folds.clone(),
            ),
            false => self.observed(score),
        };
        if censored && self.cohort.outcome().binary {
            // A model of completed outcomes can stray from the range of a risk.
            prognosis.values.iter_mut().for_each(|risk| *risk = risk.clamp(0.005, 0.995));
        }
        let mut means = tested(&prognosis)?;
        if let Some((name, score)) = named {
            let covariates = means.cohort.covariates();
            means.cohort = means.cohort.with_covariates(match score.cross_fitted {
                true if covariates.has(name) => covariates.without(&[name])?,
                true => covariates.clone(),
                false => covariates.clone().with(name, tested(score)?.scores)?,
            })?;
        }
        Ok(move |scale| heterogeneity(&means.cohort, &means, scale, &self.cx))
    }

    /// The headline figures of the average benefit in these `rows`.
    pub(crate) fn averages(&self, rows: &[usize]) -> Result<Vec<(&'static str, Estimate)>> {
        let constant = Score::new(rows.to_vec(), vec![0.; rows.len()], None);
        let (patients, ate) =
            (self.population.subset(rows), self.benefit(&constant)?.arms()?.average());
        let mut figures = vec![];
        if patients.design() != Some(Design::Observational) {
            figures
                .push(("ate_unadjusted", Arms::new(&follow_up::unadjusted(&patients)?)?.average()));
        }
        figures.extend(follow_up::tipping_point(&patients, &ate).map(|at| ("tipping_point", at)));
        figures.push(("ate", ate));
        Ok(figures)
    }

    /// The opening of a study's result. Call it last, since it takes the notes so far.
    pub(crate) fn overview(
        &self,
        study: &'static str,
        metrics: Vec<(&'static str, Estimate)>,
        cx: &Context,
    ) -> Overview {
        let of_benefit = metrics.iter().any(|(name, _)| *name == "ate");
        let conventions = of_benefit.then_some(self.conventions);
        Overview { conventions, ..Overview::new(study, &self.cohort, metrics, cx) }
    }
}

/// Makes `cohort` ready for comparing its arms, with the default [`Adjust`].
///
/// An observational cohort gets cross-fitted propensities, unless they are known, or an error that
/// says who lacks overlap. If outcomes are missing, the other patients are weighted to stand for
/// those patients too. Neither depends on any outcome's value, so both may weight later folds.
pub fn adjust(cohort: &Cohort, cx: &Context) -> Result<Adjusted> {
    Adjust::new().run(cohort, cx)
}

/// A cohort whose arms can be compared.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Adjusted {
    /// The patients to study. Use it in place of the original, since rows and columns may be gone.
    /// Its sampling weights make it stand for the [target](Adjust::target). The test of heterogeneity
    /// needs no target, and can reject too often under the weights of the treated.
    pub cohort: Cohort,
    /// For observational data, what was adjusted for and how well.
    pub summary: Option<Adjustment>,
}

impl Adjust {
    /// Adjusts `cohort`, as [`adjust`] describes.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Adjusted> {
        let prepared = Prepared::new(cohort, &self.clone().estimator(Estimator::Weighted), cx)?;
        Ok(Adjusted {
            cohort: prepared.population.observed_weighted()?,
            summary: prepared.adjustment,
        })
    }
}
