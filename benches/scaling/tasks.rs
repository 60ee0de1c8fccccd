//! What is measured. A learner is fitted on the sample, and then predicts it.

use hte::causal::{ArmMeans, Propensity, Target, Weighting, balance};
use hte::data::*;
use hte::metrics::*;
use hte::models::*;
use hte::resample::{Split, Tunable, Tuned};
use hte::solve::sparse_sum::Terms;
use hte::studies::{Method, OutcomeLearner};
use hte::{Context, Learner, Model, Result};

use crate::sample::Sample;

type Call = Box<dyn Fn(&Sample) -> Result<()>>;

pub(crate) enum Work {
    Library(Call),
    /// The arguments of `hte`, in a folder with the sample's files.
    Command(String),
}

type Task = (String, Work);

pub(crate) fn all() -> Vec<Task> {
    [steps(), outcome_learners(), effect_learners(), metrics(), commands()]
        .into_iter()
        .flatten()
        .collect()
}

fn task<T>(
    name: impl Into<String>,
    work: impl Fn(&Sample, &Context) -> Result<T> + 'static,
) -> Task {
    (
        name.into(),
        Work::Library(Box::new(move |sample| work(sample, &Context::default()).map(drop))),
    )
}

fn learner(name: impl Into<String>, learner: impl Learner + 'static) -> Task {
    task(name, move |sample, cx| {
        learner.fit(&sample.cohort, cx)?.predict(sample.cohort.covariates())
    })
}

fn prepare() -> impl Learner<Output = hte::Frame> {
    MeanImputer::new().then(Encode).then(Standardise)
}

fn steps() -> Vec<Task> {
    vec![
        learner("step: impute, encode, standardise", prepare()),
        learner("step: splines", NaturalSplines::new(3)),
        learner("step: median split", MedianSplit),
        learner("step: neighbour imputer", KnnImputer::new(5)),
        learner("step: regression imputer", IterativeImputer::new(Regression::new())),
        learner("step: forest imputer", IterativeImputer::forest()),
        learner("step: lasso selection", prepare().then(LassoSelection::new())),
    ]
}

fn outcome_learners() -> Vec<Task> {
    let named =
        OutcomeLearner::ALL.map(|named| learner(format!("outcome: {named}"), named.quick()));
    let members = vec![Penalised::ridge().at(0.1).boxed(), Boosting::new().boxed()];
    let stacking = Stacking::new(members, Regression::new(), Split::KFold(3));
    let others = [
        learner(
            "outcome: tuned ridge",
            Tuned::new(prepare(), Penalised::ridge(), Split::KFold(5), Loss),
        ),
        learner("outcome: sparse", prepare().then(SparseRegression::new(Terms::FewLines))),
        learner("outcome: prognosis", Prognosis),
        learner("outcome: stacking", prepare().then(stacking)),
    ];
    named.into_iter().chain(others).collect()
}

fn effect_learners() -> Vec<Task> {
    let named =
        Method::ALL.map(|(method, name)| learner(format!("effect: {name}"), method.learner()));
    named.into_iter().chain([learner("effect: policy tree", PolicyTree::new())]).collect()
}

fn metrics() -> Vec<Task> {
    vec![
        task("metric: c-statistic", |s, _| c_statistic(&s.cohort, &s.risk)),
        task("metric: all of risk", |s, _| Evaluation::risk(&s.cohort, &s.risk)?.performance(0.2)),
        task("metric: AUC-benefit", |s, _| auc_benefit(&s.cohort, &s.benefit)),
        task("metric: AUTOC", |s, _| autoc(&s.cohort, &s.benefit)),
        task("metric: c-for-benefit", |s, _| c_for_benefit(&s.cohort, &s.benefit)),
        task("metric: all of benefit", |s, _| {
            Evaluation::benefit(&s.cohort, &s.benefit)?.performance(0.)
        }),
        task("metric: heterogeneity", |s, cx| {
            heterogeneity(&s.cohort, &s.risk, Scale::Absolute, cx)
        }),
        task("metric: mixed interaction", |s, _| {
            mixed_interaction(&s.cohort, &s.benefit, Centring::WithinTrial)
        }),
        task("metric: baseline table", |s, _| baseline(&s.cohort, By::Arm)),
        task("metric: importance", |s, cx| {
            let model = OutcomeLearner::Lasso.quick().fit(&s.cohort, cx)?;
            Permutation::new().importance(&model, &s.cohort, cx)
        }),
        task("causal: propensities and balance", |s, cx| {
            let cohort = s.cohort.observational(s.cohort.treated()?.iter().copied())?;
            let fitted = Propensity::new(OutcomeLearner::Lasso.quick()).fit(&cohort, cx)?;
            balance(&fitted.cohort, Weighting::default())
        }),
        task("causal: doubly robust effect", |s, cx| {
            ArmMeans::cross_fit(&OutcomeLearner::Lasso.quick(), &s.cohort, Split::KFold(5), cx)?
                .doubly_robust(&s.cohort, Target::Everyone)
        }),
    ]
}

fn commands() -> Vec<Task> {
    let study = |name: &str, flags: &str| {
        let (command, own) = name.split_once(' ').unwrap_or((name, "--seed 1"));
        let roles = "trials.csv --adverse died --treatment arm --group trial";
        let line = format!("{command} {roles} {own} {flags} --out {command} --overwrite");
        (format!("hte {name}"), Work::Command(line))
    };
    let fitted = "--randomised --ignore risk,benefit";
    vec![
        study("effect --method published", fitted),
        study("effect --observational", "--ignore risk,benefit"),
        study("effect", fitted),
        study("risk", fitted),
        study("uplift", fitted),
        study("evaluate --risk risk", "--randomised --ignore benefit"),
        study("evaluate --benefit benefit", "--randomised --ignore risk"),
        study("validate --model model.txt", fitted),
        ("hte predict".into(), Work::Command("predict model.txt trials.csv --out -".into())),
    ]
}
