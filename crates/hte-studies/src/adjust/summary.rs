//! What was adjusted for, and how well.

use hte_causal::{
    ArmMeans, AverageEffect, Balance, Graph, Overlap, Propensities, Propensity, RobustScores,
    Target, Weighting, balance, balance_of_products, iptw,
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
    /// The population that the weights, the balance and the effects are for.
    pub target: Target,
    /// Who was dropped for lack of overlap, in words.
    pub left_out: Vec<String>,
    /// Who was kept, but has next to no part in the target, in words.
    pub outside_target: Vec<String>,
    /// The columns adjusted for.
    pub confounders: Names,
    /// The causal graph that they were derived from, if any.
    pub graph: Option<GraphUse>,
    /// The propensities' histograms, and the effective sample sizes.
    pub overlap: Overlap,
    /// Each confounder's standardised difference, before and after weighting.
    pub balance: Vec<Balance>,
    /// The same for the five squares and products of confounders that are most clearly unbalanced.
    pub balance_of_products: Vec<Balance>,
    /// The plain difference between the arms, as a benefit. It is confounded.
    pub crude: Estimate,
    /// The average effect by inverse-probability weighting.
    pub weighted: AverageEffect,
    /// The doubly robust average effect, with its E-value. By default its `benefit` is a study's `ate`.
    pub effect: AverageEffect,
    /// The doubly robust benefit among those who were treated. It is undefined if the target is the
    /// overlap population, for which the treated need not all have controls like them.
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
        target: Target,
        cx: &Context,
    ) -> Result<Adjustment> {
        let (weighting, observed) = (Weighting::new(target), crate::follow_up::unadjusted(cohort)?);
        let (weighted, left_out, outside_target) = match self.fit.clone() {
            Some(mut fit) => {
                fit.cohort = cohort.clone();
                (fit.iptw(weighting, cx)?, fit.left_out, fit.outside_target)
            }
            None => (iptw(cohort, weighting)?, vec![], vec![]),
        };
        let mut effect = means.doubly_robust(cohort, target)?;
        // A subset rescales the weights as a study's own does, so the two figures agree to the last bit.
        let population = target.population(cohort)?.subset(&Vec::from_iter(0..cohort.len()));
        effect.benefit = Arms::doubly_robust(&population, &scores.benefit)?.average();
        let benefit_in = |other: Target| match (target, other) {
            _ if other == target => Ok(effect.benefit.clone()),
            (Target::Overlap, _) => Ok(Estimate::undefined("its overlap was not checked")),
            _ => means.doubly_robust(cohort, other).map(|effect| effect.benefit),
        };
        let unadjusted = observed.with_propensity(vec![0.5; observed.len()])?;

        Ok(Adjustment {
            propensities: self.source.clone(),
            target,
            left_out,
            outside_target,
            confounders: cohort.covariates().names().to_vec(),
            graph: self.graph.clone(),
            overlap: Overlap::of(cohort, weighting)?,
            balance: balance(cohort, weighting)?,
            balance_of_products: balance_of_products(cohort, weighting)?,
            crude: iptw(&unadjusted, Weighting::default())?.benefit,
            weighted,
            in_treated: benefit_in(Target::Treated)?,
            in_overlap: benefit_in(Target::Overlap)?,
            effect,
        })
    }
}
