//! What was adjusted for, and how well.

use hte_causal::{
    ArmMeans, AverageEffect, Balance, Graph, Overlap, Propensities, Propensity, RobustScores,
    Target, Weighting, balance, iptw,
};
use hte_core::{AnyLearner, Cohort, Context, Estimate, Frame, Mean, Names, Result};
use hte_metrics::Arms;
use serde::Serialize;

/// How an observational cohort was adjusted. It holds no patient's row.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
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
    /// The doubly robust average effect, with its E-value. By default its `benefit` is a study's `ate`.
    pub effect: AverageEffect,
    /// The doubly robust benefit among those who were treated.
    pub in_treated: Estimate,
    /// The doubly robust benefit among those who could have had either treatment.
    pub in_overlap: Estimate,
}

/// What a causal graph implied.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GraphUse {
    /// The graph, in which nodes that the data lack are latent.
    pub graph: Graph,
    /// Every minimal back-door set. The first was used.
    pub sets: Vec<Names>,
    /// The covariates that were dropped because the treatment affects them.
    pub descendants: Names,
}

/// A cohort with propensities, and where they came from.
pub(crate) struct WithPropensities {
    pub(crate) cohort: Cohort,
    pub(crate) confounders: Frame,
    /// The model of the propensities and its fit, unless they were known.
    pub(crate) model: Option<Propensity<AnyLearner<Mean>>>,
    pub(super) fit: Option<Propensities>,
    pub(super) graph: Option<GraphUse>,
    pub(super) source: String,
}

impl WithPropensities {
    /// `cohort` has the confounders as its covariates, and its chances of being observed.
    pub(crate) fn summary(
        &self,
        cohort: &Cohort,
        means: &ArmMeans,
        scores: &RobustScores,
        cx: &Context,
    ) -> Result<Adjustment> {
        let (plain, observed) = (Weighting::default(), cohort.observed_only());
        let weighted = match self.fit.clone() {
            Some(mut fit) => {
                fit.cohort = cohort.clone();
                fit.iptw(plain, cx)?
            }
            None => iptw(cohort, plain)?,
        };
        let mut effect = means.doubly_robust(cohort, Target::Everyone)?;
        effect.benefit = Arms::doubly_robust(cohort, &scores.benefit)?.average();

        Ok(Adjustment {
            propensities: self.source.clone(),
            confounders: cohort.covariates().names().to_vec(),
            graph: self.graph.clone(),
            overlap: Overlap::of(cohort, plain)?,
            balance: balance(cohort, plain)?,
            crude: iptw(&observed.with_propensity(vec![0.5; observed.len()])?, plain)?.benefit,
            weighted,
            effect,
            in_treated: means.doubly_robust(cohort, Target::Treated)?.benefit,
            in_overlap: means.doubly_robust(cohort, Target::Overlap)?.benefit,
        })
    }
}
