//! Making a cohort ready for comparing its arms.

#[cfg(test)]
pub(crate) mod tests;

use hte_causal::{
    ArmMeans, AverageEffect, Balance, Graph, Overlap, Propensities, Propensity, Target, Weighting,
    balance, iptw,
};
use hte_core::{
    AnyLearner, Cohort, Context, Design, Error, Estimate, Learner, Mean, Names, Result, Role,
    distinct_names, list,
};
use hte_models::SteadyRegression;
use hte_resample::Split;
use serde::Serialize;

/// Makes `cohort` ready for comparing its arms, with the default [`Adjust`].
///
/// A randomised cohort, or one whose propensities are known, stays as it is. Any other gets
/// cross-fitted propensities, or an error that says who lacks overlap. They do not depend on any
/// outcome, so they may weight the training rows of later folds.
pub fn adjust(cohort: &Cohort, cx: &Context) -> Result<Adjusted> {
    Adjust::new().run(cohort, cx)
}

/// A cohort with propensities.
#[derive(Debug, Clone)]
pub struct Adjusted {
    /// The patients to study. Use it in place of the original, since rows and columns may be gone.
    pub cohort: Cohort,
    /// For observational data, what was adjusted for and how well.
    pub summary: Option<Adjustment>,
    /// For observational data, each row's cross-fitted doubly robust benefit.
    pub scores: Option<Vec<f64>>,
}

/// How an observational cohort was adjusted. It holds no patient's row.
#[derive(Debug, Clone, Serialize)]
pub struct Adjustment {
    /// Where the propensities came from, in words.
    pub propensities: String,
    /// The columns adjusted for.
    pub confounders: Names,
    /// The causal graph that they were derived from, if any.
    pub graph: Option<GraphUse>,
    /// The propensities' histograms, and the effective sample sizes.
    pub overlap: Overlap,
    /// Each confounder's standardised difference, before and after weighting.
    pub balance: Vec<Balance>,
    /// The plain difference between the arms, as a benefit. It is confounded.
    pub crude: Estimate,
    /// The average effect by inverse-probability weighting.
    pub weighted: AverageEffect,
    /// The doubly robust average effect, with its E-value. Its `benefit` is a study's `ate`.
    pub effect: AverageEffect,
    /// The doubly robust benefit among those who were treated.
    pub in_treated: Estimate,
    /// The doubly robust benefit among those who could have had either treatment.
    pub in_overlap: Estimate,
}

/// What a causal graph implied.
#[derive(Debug, Clone, Serialize)]
pub struct GraphUse {
    /// The graph, in which nodes that the data lack are latent.
    pub graph: Graph,
    /// Every minimal back-door set. The first was used.
    pub sets: Vec<Names>,
    /// The covariates that were dropped because the treatment affects them.
    pub descendants: Names,
}

/// Settings of the adjustment for confounding.
///
/// By default every covariate is a confounder, as is the trial or site, and both propensities and
/// outcomes are modelled by [`SteadyRegression`] on five folds.
#[derive(Clone, Default)]
pub struct Adjust {
    confounders: Confounders,
    learner: Option<AnyLearner<Mean>>,
    in_sample: bool,
    restricted: bool,
}

#[derive(Clone, Default)]
enum Confounders {
    #[default]
    All,
    Listed(Names),
    Graph(Graph),
}

impl Adjust {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adjusts for exactly these covariates. The others remain as predictors.
    pub fn confounders<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { confounders: Confounders::Listed(distinct_names(columns)), ..self }
    }

    /// Adjusts for the smallest back-door set of `graph` among the covariates, and drops the
    /// covariates that descend from the treatment. The graph must mark its exposure and outcome.
    pub fn graph(self, graph: Graph) -> Self {
        Self { confounders: Confounders::Graph(graph), ..self }
    }

    /// Models the propensities with `learner`, which must cope with gaps and categories itself.
    pub fn learner(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { learner: Some(learner.boxed()), ..self }
    }

    /// Whether to fit the propensities [without folds](Propensity::in_sample).
    pub fn in_sample(self, in_sample: bool) -> Self {
        Self { in_sample, ..self }
    }

    /// Whether to [drop the patients without overlap](Propensity::restricted), rather than fail.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    /// Adjusts `cohort`, as [`adjust`] describes.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Adjusted> {
        cohort.treated()?;
        let (cohort, confounders, graph) = self.choose(cohort, cx)?;
        if cohort.design() != Some(Design::Observational) {
            return Ok(Adjusted { cohort, summary: None, scores: None });
        }
        let (cx, plain) = (&cx.child("adjust"), Weighting::default());
        let (cohort, frame, weighted, propensities) = if cohort.propensity().is_ok() {
            let names = confounders.as_deref().unwrap_or(cohort.covariates().names());
            let (frame, weighted) = (cohort.covariates().select(names)?, iptw(&cohort, plain)?);
            (cohort, frame, weighted, "were given".into())
        } else {
            let fitted = self.propensities(&cohort, confounders, cx)?;
            let weighted = fitted.iptw(plain, cx)?;
            (fitted.cohort, fitted.confounders, weighted, self.describe())
        };
        // Another covariate could be a collider, so the outcome model sees only the confounders.
        let adjusted = cohort.with_covariates(frame)?;
        let means = ArmMeans::cross_fit(&SteadyRegression, &adjusted, Split::KFold(5), cx)
            .map_err(|error| error.within("adjusting for confounders"))?;
        let summary = Adjustment {
            propensities,
            confounders: adjusted.covariates().names().to_vec(),
            graph,
            overlap: Overlap::of(&adjusted, plain)?,
            balance: balance(&adjusted, plain)?,
            crude: iptw(&cohort.with_propensity(vec![0.5; cohort.len()])?, plain)?.benefit,
            weighted,
            effect: means.doubly_robust(&adjusted, Target::Everyone)?,
            in_treated: means.doubly_robust(&adjusted, Target::Treated)?.benefit,
            in_overlap: means.doubly_robust(&adjusted, Target::Overlap)?.benefit,
        };
        Ok(Adjusted { cohort, summary: Some(summary), scores: Some(means.scores(&adjusted)?.0) })
    }

    /// The cohort without the treatment's descendants, and the confounders unless they are all.
    fn choose(
        &self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<(Cohort, Option<Names>, Option<GraphUse>)> {
        let covariates = cohort.covariates();
        let graph = match &self.confounders {
            Confounders::All => return Ok((cohort.clone(), None, None)),
            Confounders::Listed(names) => {
                covariates.select(names).map_err(|error| error.within("confounders"))?;
                return Ok((cohort.clone(), Some(names.clone()), None));
            }
            Confounders::Graph(graph) => graph,
        };
        let mut descendants = graph.descendants_of_treatment()?;
        descendants.retain(|name| covariates.has(name));
        if !descendants.is_empty() {
            cx.note(format!(
                "not predictors, as the treatment affects them: {}",
                list(&descendants)
            ));
        }
        let cohort = cohort.without_covariates(&descendants, Role::Unused)?;
        if cohort.design() != Some(Design::Observational) {
            return Ok((cohort, None, None));
        }
        let (graph, absent) = graph.observing(|name| covariates.has(name));
        if !absent.is_empty() {
            cx.note(format!(
                "taken as unmeasured, as no covariate has the name: {}",
                list(&absent)
            ));
        }
        let sets = graph.back_door_sets()?;
        let Some(first) = sets.first().cloned() else {
            let hint = format!("; no covariate has the name {}", list(&absent));
            return Err(Error::data(format!(
                "the causal graph has no valid adjustment set: a back-door path from the treatment \
                 to the outcome cannot be blocked by anything measured{}",
                if absent.is_empty() { "" } else { &hint }
            )));
        };
        Ok((cohort, Some(first), Some(GraphUse { graph, sets, descendants })))
    }

    /// Training rows with propensities fitted on them alone. They are rows of an adjusted cohort.
    pub(crate) fn within_fold(&self, training: &Cohort, cx: &Context) -> Result<Cohort> {
        let (cohort, confounders, _) = self.choose(training, cx)?;
        // The whole cohort has overlap, so what a fold lacks is slight, and no reason to stop.
        Ok(self.clone().restricted(true).propensities(&cohort, confounders, cx)?.cohort)
    }

    fn propensities(
        &self,
        cohort: &Cohort,
        confounders: Option<Names>,
        cx: &Context,
    ) -> Result<Propensities> {
        let mut propensity = match &self.learner {
            Some(learner) => Propensity::new(learner.clone()),
            None => Propensity::new(SteadyRegression.boxed()).logistic(true),
        };
        if let Some(confounders) = confounders {
            propensity = propensity.confounders(confounders);
        }
        if self.in_sample {
            propensity = propensity.in_sample(true);
        }
        propensity.restricted(self.restricted).fit(cohort, cx)
    }

    fn describe(&self) -> String {
        let model =
            self.learner.as_ref().map_or("penalised logistic regression", |_| "the chosen learner");
        let folds = if self.in_sample { "" } else { ", cross-fitted on five folds" };
        format!("were estimated by {model}{folds}")
    }
}
