//! The studies that an analysis can run, and how their settings in text meet the table.

use std::path::PathBuf;

use hte_causal::Graph;
use hte_core::{Cohort, Context, Error, Frame, Names, Result, find_name};
use hte_data::Reader;
use hte_metrics::SubgroupBy;
use serde::{Deserialize, Serialize};

use super::data::Data;
use super::roles::{column_and_value, columns};
use crate::{
    Adjust, EffectResult, EffectStudy, EvaluationResult, EvaluationStudy, Findings, FrozenModel,
    MultiArmResult, Plan, PlanResult, PrognosisResult, PrognosisSimulation, Responders, RiskResult,
    RiskStudy, Uplift, UpliftResult, ValidationResult, ValidationStudy, loader,
};

/// A study with its settings. In a file its table is `[study.effect]`, and so on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StudySpec {
    /// `hte effect`
    Effect(EffectStudy),
    /// `hte uplift`
    Uplift(Uplift),
    /// `hte risk`
    Risk(RiskStudy),
    /// `hte evaluate`
    Evaluate(EvaluationStudy),
    /// `hte validate`
    Validate(ValidationStudy),
    /// `hte plan`
    Plan(Plan),
    /// `hte simulate prognosis`
    Prognosis(PrognosisSimulation),
}

/// The result of any study. It is serialised as that result is, to give `result.json`.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum StudyResult {
    /// Of an effect study.
    Effect(Box<EffectResult>),
    /// Of an effect study of several arms.
    Arms(Box<MultiArmResult>),
    /// Of an uplift study.
    Uplift(Box<UpliftResult>),
    /// Of a risk study.
    Risk(Box<RiskResult>),
    /// Of an evaluation.
    Evaluate(Box<EvaluationResult>),
    /// Of a validation.
    Validate(Box<ValidationResult>),
    /// Of the planning of a trial.
    Plan(Box<PlanResult>),
    /// Of the simulation of treatment in prognostic models.
    Prognosis(Box<PrognosisResult>),
}

impl StudySpec {
    /// The result, if the study makes its own data.
    pub(super) fn simulate(&self, cx: &Context) -> Option<Result<StudyResult>> {
        match self {
            Self::Plan(plan) => Some(plan.run(cx).map(|own| StudyResult::Plan(own.into()))),
            Self::Prognosis(study) => {
                Some(study.run(cx).map(|own| StudyResult::Prognosis(own.into())))
            }
            _ => None,
        }
    }

    /// The study, if it is one that takes several arms.
    pub(super) fn of_several_arms(&self) -> Result<&EffectStudy> {
        let Self::Effect(study) = self else {
            let problem = "is only for `hte effect`; here, take one arm at a time, with --treatment \
                           COL=LEVEL --control LEVEL";
            return Err(Error::setting("--arms", problem));
        };
        Ok(study)
    }

    fn adjust(&mut self) -> Option<&mut Adjust> {
        match self {
            Self::Effect(EffectStudy { adjust, .. }) | Self::Uplift(Uplift { adjust, .. }) => {
                Some(adjust)
            }
            Self::Evaluate(EvaluationStudy { judging, .. })
            | Self::Validate(ValidationStudy { judging, .. }) => Some(&mut judging.adjust),
            _ => None,
        }
    }

    /// The files that the settings name.
    pub(super) fn paths(&mut self) -> Vec<&mut PathBuf> {
        match self {
            Self::Effect(own) => {
                own.path.donors.iter_mut().chain(&mut own.adjust.graph_file).collect()
            }
            Self::Validate(own) => {
                own.model.iter_mut().chain(&mut own.judging.adjust.graph_file).collect()
            }
            other => other.adjust().and_then(|own| own.graph_file.as_mut()).into_iter().collect(),
        }
    }

    /// Whether a builder gave it something that has no form in text.
    pub(super) fn holds_objects(&self) -> bool {
        let in_adjust = |own: &mut Adjust| own.graph.is_some() || own.learner.is_some();
        self.clone().adjust().is_some_and(in_adjust)
            || match self {
                Self::Effect(study) => {
                    study.own.is_some()
                        || study.path.donor_rows.is_some()
                        || !study.benchmarks.is_empty()
                }
                Self::Uplift(study) => study.own.is_some() || study.prepare.is_some(),
                Self::Risk(study) => study.has_own_learner(),
                Self::Validate(study) => !study.models.is_empty() || study.imputer.is_some(),
                _ => false,
            }
    }

    /// The study with the graph, donors and models that its files hold.
    pub(super) fn with_files_read(&self, reading: &Reader, cx: &Context) -> Result<Self> {
        let mut study = self.clone();
        if let Some(Adjust { graph_file: Some(path), graph, .. }) = study.adjust() {
            *graph = Some(Graph::read(&*path)?);
        }
        match &mut study {
            Self::Effect(EffectStudy { path, .. }) if path.donors.is_some() => {
                path.donor_rows =
                    path.donors.as_ref().map(|file| reading.read_noting(file, cx)).transpose()?;
            }
            Self::Validate(study) => read_models(study)?,
            _ => {}
        }
        // A result is shared, so its settings name no folder of the user's.
        study
            .paths()
            .into_iter()
            .for_each(|path| *path = path.file_name().unwrap_or_default().into());
        Ok(study)
    }

    /// The settings that list columns.
    pub(super) fn column_lists(&mut self) -> Vec<&mut Names> {
        match self {
            Self::Uplift(own) => {
                own.adjust.confounders.iter_mut().chain([&mut own.doses]).collect()
            }
            Self::Risk(own) => vec![&mut own.keep, &mut own.durations],
            other => other.adjust().and_then(|own| own.confounders.as_mut()).into_iter().collect(),
        }
    }

    /// Builds the cohort, without the columns that the study reads for itself.
    pub(super) fn cohort(&mut self, data: &mut Data) -> Result<Cohort> {
        let builder = match self {
            Self::Effect(study) => data.builder()?.ignore(read_scores(study, data)?),
            Self::Evaluate(study) => data.builder()?.ignore(study.columns()),
            Self::Risk(study) => {
                data.table = label_responders(study, &data.table)?;
                data.builder()?
            }
            _ => data.builder()?,
        };
        builder.build()
    }

    /// Runs the study on the `cohort` that was built from `table`.
    pub(super) fn run(
        self,
        cohort: &Cohort,
        table: &Frame,
        cx: &Context,
    ) -> Result<Findings<StudyResult>> {
        Ok(match self {
            Self::Effect(study) => study.run(cohort, cx)?.map(StudyResult::Effect),
            Self::Uplift(study) => {
                study.run(&with_columns(cohort, &study.doses, table)?, cx)?.map(StudyResult::Uplift)
            }
            Self::Risk(study)
                if !study.durations.is_empty() && cohort.covariates().has(Responders::COLUMN) =>
            {
                return Err(Error::setting(
                    "--durations",
                    "labels the outcome; add --desirable response",
                ));
            }
            Self::Risk(study) => study.run(cohort, cx)?.map(StudyResult::Risk),
            Self::Evaluate(study) => study.run(cohort, table, cx)?.map(StudyResult::Evaluate),
            Self::Validate(study) => study.run(cohort, cx)?.map(StudyResult::Validate),
            Self::Plan(_) | Self::Prognosis(_) => {
                return Err(Error::setting("a simulation", "reads no data"));
            }
        })
    }
}

/// Reads the effect study's `subgroups` and `score`, and gives the columns of the scores.
fn read_scores(study: &mut EffectStudy, data: &Data) -> Result<Vec<String>> {
    let table = &data.table;
    let group = data.roles.group.as_ref().and_then(|name| table.resolve(name).ok());
    let by = |text: &String| {
        Ok(match column_and_cut(text, table)? {
            (name, Some(cut)) => SubgroupBy::cut(name, cut),
            (name, None) if Some(name) == group => SubgroupBy::Group,
            (name, None) => SubgroupBy::column(name),
        })
    };
    for list in study.subgroups.clone() {
        let by = columns(&[list], table).iter().map(by).collect::<Result<Vec<_>>>()?;
        *study = study.clone().subgroups(by);
    }

    let mut names = vec![];
    for text in study.score.clone() {
        let (name, cut) = column_and_cut(&text, table)?;
        let cut =
            cut.ok_or_else(|| Error::setting("--score", format!("needs a cut, as {name}=CUT")))?;
        *study = study.clone().outside_score(name, table.numbers(name)?.to_vec(), cut);
        names.push(name.into());
    }
    Ok(names)
}

/// Reads `COL[=CUT]`.
fn column_and_cut<'a>(text: &str, table: &'a Frame) -> Result<(&'a str, Option<f64>)> {
    let (name, cut) = column_and_value(text, table);
    let number = |cut: &str| {
        let finite = cut.trim().parse().ok().filter(|cut: &f64| cut.is_finite());
        finite.ok_or_else(|| {
            Error::column(name, format!("cannot be cut at {cut:?}, which is no number"))
        })
    };
    Ok((table.resolve(name)?, cut.map(number).transpose()?))
}

/// Everybody enrolled, with these columns among the covariates whether or not they were listed.
fn with_columns(cohort: &Cohort, names: &[String], table: &Frame) -> Result<Cohort> {
    let cohort = cohort.enrolled();
    let mut covariates = cohort.covariates().clone();
    for name in names {
        let column = table.column(name)?.subset(cohort.rows());
        covariates = covariates.with(table.resolve(name)?, column)?;
    }
    cohort.with_covariates(covariates)
}

fn label_responders(study: &RiskStudy, table: &Frame) -> Result<Frame> {
    if study.durations.is_empty() && study.death.is_none() && study.severity.is_none() {
        return Ok(table.clone());
    }
    let mut rule = Responders::new(study.durations.clone());
    if let Some(text) = &study.death {
        let (column, level) = column_and_value(text, table);
        rule = rule.death(column, level.unwrap_or("1"));
    }
    study.severity.iter().fold(rule, |rule, column| rule.severity(column)).label(table)
}

fn read_models(study: &mut ValidationStudy) -> Result<()> {
    for path in &study.model {
        study.models.push(FrozenModel::read(path, &loader())?);
    }
    let names: Vec<String> = study.models.iter().map(|model| model.name.clone()).collect();
    for pair in &study.developed_in {
        let malformed =
            || Error::setting("--developed-in", format!("must be MODEL=DATASET, not {pair:?}"));
        let (name, dataset) = pair.split_once('=').ok_or_else(malformed)?;
        let at = find_name(&names, name).ok_or_else(|| Error::unknown("model", name, &names))?;
        study.models[at].developed_in.push(dataset.into());
    }
    Ok(())
}
