//! The two-model learner, and the four response types.

use hte_causal::ArmMeans;
use hte_core::{
    AnyModel, Benefit, Cohort, Column, Context, Direction, Error, Frame, Learner, Load, Loader,
    Mean, Model, Names, Outcome, PatientRows, Result, Saved, distinct_names, find_name,
};
use hte_data::common_levels;
use serde::{Deserialize, Serialize};

/// Fits an outcome learner in each arm, and predicts the difference as a benefit.
///
/// A level that only one arm has enough patients of is a gap to the other arm's model.
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Learner, Model};
/// use hte_models::{Regression, ResponseType, TwoModel};
///
/// // 8 of 10 treated patients and 3 of 10 controls recover.
/// let recovered = (0..20).map(|i| f64::from(!(8..17).contains(&i)));
/// let trial = Cohort::desirable(Frame::empty(20), recovered)?.randomised((0..20).map(|i| i < 10))?;
/// let model = TwoModel(Regression::new()).fit(&trial, &Context::default())?;
/// assert!((model.predict(&Frame::empty(1))?[0] - 0.5).abs() < 1e-6);
/// let types = ResponseType::of(&model.means(&Frame::empty(1))?, trial.outcome())?;
/// assert_eq!(types, [ResponseType::Persuadable]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct TwoModel<L>(pub L);

/// A fitted [`TwoModel`].
#[derive(Debug, Clone)]
pub struct TwoModels<M> {
    /// The controls' model, then the treated's.
    models: [M; 2],
    state: State,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    outcome: Outcome,
    /// For each arm, the columns with the levels that only the other arm had enough patients of.
    unseen: [Vec<(String, Names)>; 2],
}

/// How a patient would fare under both arms. It cannot be observed, only predicted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResponseType {
    /// A good outcome either way.
    SureThing,
    /// A good outcome only if treated.
    Persuadable,
    /// A good outcome only if not treated.
    DoNotDisturb,
    /// A bad outcome either way.
    LostCause,
}

impl ResponseType {
    /// The four types.
    pub const ALL: [Self; 4] =
        [Self::SureThing, Self::Persuadable, Self::DoNotDisturb, Self::LostCause];

    /// Each row's type, where an outcome counts as good if its probability is over one half.
    pub fn of(means: &ArmMeans, outcome: &Outcome) -> Result<Vec<Self>> {
        if !outcome.binary {
            return Err(Error::Mismatch("response types need a binary outcome".into()));
        }
        let good = |&risk: &f64| match outcome.direction {
            Direction::Adverse => risk < 0.5,
            Direction::Desirable => risk > 0.5,
        };
        let kind = |(control, treated)| match (good(control), good(treated)) {
            (true, true) => Self::SureThing,
            (false, true) => Self::Persuadable,
            (true, false) => Self::DoNotDisturb,
            (false, false) => Self::LostCause,
        };
        Ok(means.control.iter().zip(means.treated.iter()).map(kind).collect())
    }

    /// Its name, for a reader.
    pub fn name(self) -> &'static str {
        match self {
            Self::SureThing => "sure thing",
            Self::Persuadable => "persuadable",
            Self::DoNotDisturb => "do not disturb",
            Self::LostCause => "lost cause",
        }
    }
}

impl<L: Learner<Output = Mean>> Learner for TwoModel<L> {
    type Output = Benefit;
    type Model = TwoModels<L::Model>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let fit = |treated: bool, name: &str| -> Result<_> {
            let arm = cohort.arm(treated)?;
            let model = self.0.fit(&arm, &cx.child(name)).map_err(|error| error.within(name))?;
            let unseen = unseen_levels(&arm, cohort, &model.columns())?;
            Ok((model, unseen))
        };
        let (control, treated) = rayon::join(|| fit(false, "controls"), || fit(true, "treated"));
        let (control, treated) = (control?, treated?);
        let state = State { outcome: cohort.outcome().clone(), unseen: [control.1, treated.1] };
        Ok(TwoModels { models: [control.0, treated.0], state })
    }
}

fn unseen_levels(arm: &Cohort, all: &Cohort, used: &[String]) -> Result<Vec<(String, Names)>> {
    let mut unseen = vec![];
    for name in used {
        let Column::Categorical(labels) = all.covariates().column(name)? else { continue };
        let in_arm = common_levels(&arm.covariates().labels(name)?, arm);
        let in_all = common_levels(&labels, all);
        let lacking = (0..in_all.len()).filter(|&code| in_all[code] && !in_arm[code]);
        let lacking: Names = lacking.map(|code| labels.levels()[code].clone()).collect();
        if !lacking.is_empty() {
            unseen.push((name.clone(), lacking));
        }
    }
    Ok(unseen)
}

impl<M: Model<Output = Mean>> TwoModels<M> {
    /// Each row's expected outcome under both arms.
    pub fn means(&self, covariates: &Frame) -> Result<ArmMeans> {
        let predict = |arm: usize| {
            let mut seen = covariates.clone();
            for (name, unseen) in &self.state.unseen[arm] {
                let labels = covariates.labels(name)?;
                let kept =
                    labels.retain(|code| find_name(unseen, &labels.levels()[code]).is_none());
                seen = seen.with(covariates.resolve(name)?, kept)?;
            }
            self.models[arm].predict(&seen)
        };
        Ok(ArmMeans { control: predict(0)?, treated: predict(1)? })
    }
}

impl<M: Model<Output = Mean>> Model for TwoModels<M> {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        Ok(self.means(covariates)?.benefit(&self.state.outcome))
    }

    fn columns(&self) -> Names {
        distinct_names(self.models.iter().flat_map(Model::columns))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self.models.iter().map(|model| model.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(TwoModels::KIND, &self.state)?.with_parts(parts))
    }
}

impl Load for TwoModels<AnyModel<Mean>> {
    const KIND: &'static str = "two_model";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let models = [loader.load(saved.part(0)?)?, loader.load(saved.part(1)?)?];
        Ok(Self { models, state: saved.state()? })
    }
}
