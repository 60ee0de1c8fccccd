//! The contract of `hte-testkit`, on every built-in learner.

use hte::data::*;
use hte::metrics::Loss;
use hte::models::*;
use hte::resample::{Split, Tunable, Tuned};
use hte::solve::sparse_sum::Terms;
use hte::studies::{Method, OutcomeLearner, loader};
use hte::{
    AnyLearner, Benefit, Cohort, Context, Frame, Learner, Mean, Model, Result, Seed, Unchanged,
};
use hte_testkit::proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use hte_testkit::{Clause, Comparable, Contract, Shape, cohorts, raw_trial, trial};

/// A learner, and what it is tested on.
pub(crate) struct Case<O: 'static> {
    pub name: String,
    pub learner: AnyLearner<O>,
    /// Whether it takes gaps and categories.
    raw: bool,
    /// Whether it learns anything that weights could change.
    weighs: bool,
}

fn case<L: Learner + 'static>(name: impl ToString, learner: L) -> Case<L::Output> {
    Case { name: name.to_string(), learner: learner.boxed(), raw: false, weighs: true }
}

impl<O: Comparable> Case<O> {
    fn raw(self) -> Self {
        Self { raw: true, ..self }
    }

    fn unweighted(self) -> Self {
        Self { weighs: false, ..self }
    }

    pub(crate) fn cohort(&self, rows: usize) -> Result<Cohort> {
        if self.raw { raw_trial(rows, Seed(1)) } else { trial(rows, Seed(1)) }
    }

    /// Generated cohorts give an error or a whole prediction.
    fn check_generated(&self) -> std::result::Result<(), String> {
        let config = Config {
            cases: 12,
            max_shrink_iters: 0,
            failure_persistence: None,
            ..Config::default()
        };
        let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let shape = Shape::new().gaps(self.raw).categories(self.raw).weights(true).groups(true);
        let strategy = hte_testkit::proptest::prop_oneof![
            cohorts(shape.clone()),
            cohorts(shape.continuous(true))
        ];
        let verdict = TestRunner::new_with_rng(config, rng).run(&strategy, |cohort| {
            let fitted = self.learner.fit_predict(&cohort, &Context::default());
            assert!(fitted.map_or(true, |(_, output)| output.is_whole(cohort.len())));
            Ok(())
        });
        verdict.map_err(|error| format!("{error:.300}", error = error.to_string()))
    }
}

/// A learner of times, on a cohort without any: the higher a patient's outcome, the sooner the event.
struct Timed<L>(L);

impl<L: Learner> Learner for Timed<L> {
    type Output = L::Output;
    type Model = L::Model;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<L::Model> {
        let times = cohort.y().iter().map(|y| hte::solve::expit(-y));
        let events = vec![hte::Status::Event; cohort.len()];
        self.0.fit(&cohort.with_follow_up(hte::Endpoint::risk(0.4), times, events)?, cx)
    }
}

pub(crate) fn steps() -> Vec<Case<Frame>> {
    vec![
        case("unchanged", Unchanged).raw().unweighted(),
        case("select", Select::new(["x2", "x1"])).raw().unweighted(),
        case("keep available", KeepAvailable(0.88)).raw().unweighted(),
        case("winsorise", Winsorise).raw().unweighted(),
        case("prepare", Prepare).raw(),
        case("encode", Encode).raw().unweighted(),
        case("splines", NaturalSplines::new(3)).raw().unweighted(),
        case("mean imputer", MeanImputer::new().indicators(true)).raw(),
        case("neighbour imputer", KnnImputer::new(3)).raw(),
        case("iterative imputer", IterativeImputer::new(Regression::new())).raw(),
        case("standardise", Standardise).raw(),
        case("median split", MedianSplit).raw(),
        case("lasso selection", LassoSelection::new()).unweighted(),
        case("unchanged last", Standardise.then(Unchanged)).raw(),
        case("unchanged first", Unchanged.then(Standardise)).raw(),
    ]
}

pub(crate) fn outcome_learners() -> Result<Vec<Case<Mean>>> {
    let members = || vec![Regression::new().boxed(), Penalised::ridge().at(0.1).boxed()];
    let model = Regression::new().boxed().fit(&trial(100, Seed(2))?, &Context::default())?;
    let mut cases = vec![
        case("regression", Regression::new()),
        case("steady regression", SteadyRegression).raw(),
        case("sparse regression", SparseRegression::new(Terms::FewLines)),
        case("tuned lasso", Tuned::new(Standardise, Penalised::lasso(), Split::KFold(3), Loss)),
        case("prognosis", Prognosis).raw(),
        case("cox", Timed(Cox)),
        case("cox lasso", Timed(PenalisedCox(Penalised::lasso()).at(0.01))),
        case("svm", Svm::new()),
        case("neighbours", Knn::new()),
        case("network", Network::new().units(2).networks(2)),
        case("forest", Encode.then(Forest::new().trees(4).depth(3))).raw(),
        case("boosting", Encode.then(Boosting::new().rounds(5).leaves(3))).raw(),
        case(
            "trees by arm",
            Strategy::Model.around(hte::models::ByArm(Forest::new().trees(2).depth(2))),
        ),
        case("unshrunk lasso", Strategy::Model.around(Penalised::lasso().at(0.05))),
        case("voting", Voting::chosen(members(), Split::KFold(3))),
        case("stacking", Stacking::new(members(), Regression::new(), Split::KFold(3))),
        case("recalibration", Recalibrate { model, update: Update::InterceptAndSlope }),
    ];
    cases.extend(Strategy::ALL.map(|strategy| case(strategy, strategy.around(Regression::new()))));
    cases.extend(
        OutcomeLearner::ALL.map(|named| case(format!("quick {named}"), named.quick()).raw()),
    );
    Ok(cases)
}

pub(crate) fn effect_learners() -> Result<Vec<Case<Benefit>>> {
    let mut cases = vec![
        case("risk model", EffectModel::risk().at(0.01)),
        case("two models", TwoModel(Regression::new())),
        case("balanced by sampling", Balanced::sampled(TwoModel(Regression::new()))),
        case("small causal forest", Encode.then(CausalForest::new().trees(4))).raw(),
        case("policy tree", PolicyTree::new()).raw(),
    ];
    for number in 1..=8 {
        cases.push(case(format!("effect-{number}"), EffectModel::variant(number)?.at(0.01)));
    }
    cases.extend(Method::ALL.map(|(method, name)| case(name, method.learner()).raw()));
    Ok(cases)
}

fn check<O: Comparable>(cases: Vec<Case<O>>) -> Result<()> {
    let mut breaches = String::new();
    for case in cases {
        let mut contract = Contract::new().loader(loader()).cohort(case.cohort(160)?);
        if !case.weighs {
            contract = contract.except(Clause::WeightsCount);
        }
        let kept = contract.check(&case.learner).map_err(|breaches| breaches.to_string());
        for breach in [kept, case.check_generated()].into_iter().filter_map(|verdict| verdict.err())
        {
            breaches += &format!("\n{}\n{breach}", case.name);
        }
    }
    assert!(breaches.is_empty(), "{breaches}");
    Ok(())
}

#[test]
fn steps_keep_the_contract() -> Result<()> {
    check(steps())
}

#[test]
fn outcome_learners_keep_the_contract() -> Result<()> {
    check(outcome_learners()?)
}

#[test]
fn effect_learners_keep_the_contract() -> Result<()> {
    check(effect_learners()?)
}

#[test]
fn a_chain_that_ends_unchanged_gives_all_its_columns() -> Result<()> {
    let cohort = trial(20, Seed(1))?;
    let model = Standardise.then(Unchanged.then(Unchanged)).fit(&cohort, &Context::default())?;
    assert_eq!(model.predict(cohort.covariates())?.names(), ["x1", "x2", "x3"]);
    assert_eq!(model.columns(), ["x1", "x2", "x3"]);
    Ok(())
}
