//! Making a cohort ready for comparing its arms.

mod summary;
#[cfg(test)]
pub(crate) mod tests;

use std::path::PathBuf;

use hte_causal::{Graph, NodeRole, Propensity, Target};
use hte_core::{
    AnyLearner, Cohort, Context, Design, Error, Learner, Mean, Names, Result, Role, distinct_names,
    list,
};
use hte_models::SteadyRegression;
use serde::{Deserialize, Serialize};

pub use summary::{Adjustment, GraphUse};

use crate::{Estimator, exclusive};
use summary::WithPropensities;

/// How the arms are made comparable.
///
/// By default every covariate is a confounder, as is the trial or site, propensities are modelled by
/// [`SteadyRegression`] and outcomes by the [joint model](hte_models::Joint), each on five folds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Comparing arms"))]
pub struct Adjust {
    /// How observed benefits are estimated [default: doubly-robust, or the paper's own if published]
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW"))]
    pub(crate) estimator: Option<Estimator>,
    /// A causal graph in dagitty's syntax: adjust for its smallest back-door set
    #[serde(rename = "graph")]
    #[cfg_attr(feature = "clap", arg(long = "graph", value_name = "FILE"))]
    pub(crate) graph_file: Option<PathBuf>,
    /// The only covariates to adjust for; the others remain predictors [default: all]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    #[cfg_attr(feature = "clap", arg(conflicts_with_all = ["graph_file", "randomised"]))]
    pub(crate) confounders: Option<Vec<String>>,
    /// Whose effect is estimated: everyone's, that in the treated, or that in those who could have had either treatment
    #[cfg_attr(feature = "clap", arg(long, value_name = "WHO", default_value_t))]
    #[cfg_attr(feature = "clap", arg(value_parser = crate::flags::target()))]
    pub(crate) target: Target,
    /// Leave out the patients with too little overlap, so that the effect in the rest is most precise
    #[cfg_attr(feature = "clap", arg(long, conflicts_with_all = ["randomised", "propensity"]))]
    pub(crate) restrict_to_overlap: bool,
    #[cfg_attr(feature = "clap", arg(skip))]
    in_sample: bool,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) graph: Option<Graph>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) learner: Option<AnyLearner<Mean>>,
}

impl Adjust {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Estimates every observed benefit in this way.
    pub fn estimator(self, estimator: Estimator) -> Self {
        Self { estimator: Some(estimator), ..self }
    }

    /// Makes every observed benefit that of `target`, in an observational cohort. By default it is
    /// everyone's.
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Adjusts for exactly these covariates. The others remain as predictors.
    pub fn confounders<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { confounders: Some(distinct_names(columns)), graph: None, ..self }
    }

    /// Adjusts for the smallest back-door set of `graph` among the covariates, and drops the
    /// covariates that descend from the treatment. An exposure or outcome that the graph does not
    /// mark is the node named as that column.
    pub fn graph(self, graph: Graph) -> Self {
        Self { graph: Some(graph), confounders: None, ..self }
    }

    /// Models the propensities with `learner`, which must cope with gaps and categories itself.
    pub fn learner(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { learner: Some(learner.boxed()), ..self }
    }

    /// Whether to fit the propensities without folds.
    pub fn in_sample(self, in_sample: bool) -> Self {
        Self { in_sample, ..self }
    }

    /// Whether to [drop](Propensity::restricted) the patients with too little overlap.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restrict_to_overlap: restricted, ..self }
    }

    /// The cohort with propensities: those of its design, or else cross-fitted ones.
    pub(crate) fn propensities(&self, cohort: &Cohort, cx: &Context) -> Result<WithPropensities> {
        cohort.treated()?;
        if self.target != Target::Everyone && cohort.design() != Some(Design::Observational) {
            let problem = "needs observational data; in a trial both arms stand for everyone";
            return Err(Error::setting("the target", problem));
        }
        exclusive([("graph", self.graph.is_some()), ("confounders", self.confounders.is_some())])?;
        let (cohort, graph) = match &self.graph {
            Some(graph) => apply_graph(&marked(graph, cohort), cohort, cx)?,
            None => (cohort.clone(), None),
        };
        let listed = graph.as_ref().map(|graph| &graph.sets[0]).or(self.confounders.as_ref());
        let names = listed.map_or(cohort.covariates().names(), Vec::as_slice);
        let confounders = cohort.covariates().select(names).map_err(|e| e.within("confounders"))?;
        if cohort.propensity().is_ok() {
            let source = "were given".into();
            return Ok(WithPropensities {
                cohort,
                confounders,
                graph,
                model: None,
                fit: None,
                source,
            });
        }

        let (model, source) = self.model(listed);
        let fit = model.fit(&cohort, cx)?;
        let (cohort, confounders) = (fit.cohort.clone(), fit.confounders.clone());
        Ok(WithPropensities {
            cohort,
            confounders,
            graph,
            model: Some(model),
            fit: Some(fit),
            source,
        })
    }

    /// The model of the propensities, and the end of a sentence that describes it.
    fn model(&self, confounders: Option<&Names>) -> (Propensity<AnyLearner<Mean>>, String) {
        let (mut model, name) = match &self.learner {
            Some(learner) => (Propensity::new(learner.clone()), "the chosen learner"),
            None => (
                Propensity::new(SteadyRegression.boxed()).logistic(true),
                "logistic regression with any steps, curves and products that the data show",
            ),
        };
        if let Some(confounders) = confounders {
            model = model.confounders(confounders);
        }
        let folds = if self.in_sample { "" } else { ", cross-fitted on five folds" };
        let model = model
            .in_sample(self.in_sample)
            .restricted(self.restrict_to_overlap)
            .target(self.target);
        (model, format!("were estimated by {name}{folds}"))
    }
}

/// Where the graph marks no exposure or outcome, they are the nodes named as those columns.
fn marked(graph: &Graph, cohort: &Cohort) -> Graph {
    let mut graph = graph.clone();
    for (role, mark) in [(Role::Treatment, NodeRole::Treatment), (Role::Outcome, NodeRole::Outcome)]
    {
        let column = cohort.column_uses().iter().find(|column| column.role == role);
        if let Some(column) = column.filter(|_| graph.named(mark).is_none()) {
            graph = graph.clone().with_role(&column.name, mark).unwrap_or(graph);
        }
    }
    graph
}

/// The cohort without the treatment's descendants and, if it is observational, what to adjust for.
fn apply_graph(graph: &Graph, cohort: &Cohort, cx: &Context) -> Result<(Cohort, Option<GraphUse>)> {
    let covariates = cohort.covariates();
    let mut descendants = graph.descendants_of_treatment()?;
    descendants.retain(|name| covariates.has(name));
    if !descendants.is_empty() {
        cx.note(format!("not predictors, as the treatment affects them: {}", list(&descendants)));
    }
    let cohort = cohort.without_covariates(&descendants, Role::Unused)?;
    if cohort.design() != Some(Design::Observational) {
        return Ok((cohort, None));
    }

    let (graph, absent) = graph.observing(|name| covariates.has(name));
    let mut hint = String::new();
    if !absent.is_empty() {
        cx.note(format!("taken as unmeasured, as no covariate has the name: {}", list(&absent)));
        hint = format!("; no covariate has the name {}", list(&absent));
    }
    let sets = graph.back_door_sets()?;
    if sets.is_empty() {
        let problem = format!(
            "has no valid adjustment set: a back-door path from the treatment to the outcome \
             cannot be blocked by anything measured{hint}"
        );
        return Err(Error::setting("the causal graph", problem));
    }
    Ok((cohort, Some(GraphUse { graph, sets, descendants })))
}
