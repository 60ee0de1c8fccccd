//! One question has one answer, whichever study asks it.

use hte::data::Generator;
use hte::prelude::*;
use hte::solve::expit;
use hte::studies::{
    Adjust, EvaluationStudy, FrozenModel, Judging, Nesting, Overview, Prepared, Uplift,
    ValidationStudy,
};
use hte::{Direction, Result};

const BRIEF: Nesting = Nesting { resamples: 2, populations: 0, splits: 1, split: Split::KFold(2) };

/// Three sites of a trial, or a confounded cohort, with so many outcomes missing.
fn study(randomised: bool, lost: usize) -> Result<(Frame, Cohort)> {
    let patients =
        Generator::new(600).groups("site", [1; 3]).normal("x", 0., 1.).normal("z", 0., 1.);
    let patients =
        if randomised { patients } else { patients.observational(|x| expit(0.6 * x["x"])) };
    let drawn = patients
        .risk("died", Direction::Adverse, |x, t| expit(x["x"] - f64::from(t) * (0.3 + x["z"])))
        .draw(Seed(1))?
        .cohort;
    let mut died = drawn.y().to_vec();
    died.iter_mut().step_by(7).take(lost).for_each(|outcome| *outcome = f64::NAN);
    let table =
        drawn.covariates().clone().with("died", died)?.with("arm", drawn.treated()?.to_vec())?;
    let table = table.with("site", drawn.groups().unwrap().clone())?;
    let builder =
        Cohort::builder(table.clone()).adverse("died", "1").treatment("arm", "1").group("site");
    Ok((table, if randomised { builder.randomised() } else { builder.observational() }.build()?))
}

fn assert_same(found: &Overview, effect: &Overview, names: &[&str]) {
    for &name in names {
        assert_eq!(found.metrics[name], effect.metrics[name], "{name} of {}", found.study);
    }
}

#[test]
fn every_study_gives_the_same_figures_for_the_same_scores() -> Result<()> {
    let cx = &Context::new(Seed(5));
    for (randomised, lost) in [(true, 0), (true, 60), (false, 0), (false, 60)] {
        let (table, cohort) = study(randomised, lost)?;
        let findings = EffectStudy::new().lambda(0.005).policy_depth(0).run(&cohort, cx)?;
        let (effect, rule) =
            (&findings.result.overview, &findings.result.decisions.threshold.value);
        let ate = &effect.metrics["ate"];
        assert_eq!(*ate, Prepared::new(&cohort, &Adjust::new(), cx)?.average()?);
        assert_eq!(*ate, findings.result.held_out.average.benefit);
        assert_eq!(*rule, findings.result.held_out.rule);
        assert!((rule.treat_none.value()? - rule.treat_all.value()? - ate.value()?).abs() < 1e-12);

        let uplift = Uplift::new("logistic", Regression::new()).nesting(BRIEF).run(&cohort, cx)?;
        let model = FrozenModel::from_text("predicts: benefit\nform: direct\n0.1 * z")?;
        let validated = ValidationStudy::new([model]).run(&cohort, cx)?;
        assert_same(&uplift.result.overview, effect, &["ate"]);
        assert_same(&validated.result.overview, effect, &["ate"]);
        if !randomised {
            assert_eq!(*ate, findings.result.adjustment.unwrap().effect.benefit);
            continue;
        }

        let scored =
            table.clone().with("model", validated.predictions.columns.column("benefit")?)?;
        let evaluated = EvaluationStudy::benefit("model").run(&cohort, &scored, cx)?;
        assert_eq!(evaluated.result.overview.metrics, validated.result.overview.metrics);

        for (study, predictions) in
            [(effect, &findings.predictions), (&uplift.result.overview, &uplift.predictions)]
        {
            let scored = table.clone().with("score", predictions.columns.column("benefit")?)?;
            let scored = scored.with("fold", predictions.columns.column("fold")?)?;
            let evaluated =
                EvaluationStudy::benefit("score").folds("fold").run(&cohort, &scored, cx)?;
            let shared: Vec<&str> = study.metrics.keys().map(String::as_str).collect();
            assert_same(&evaluated.result.overview, study, &shared);
        }
    }
    Ok(())
}

#[test]
fn the_published_preset_is_the_plain_difference_of_the_observed() -> Result<()> {
    let (table, cohort) = study(true, 60)?;
    let study = EvaluationStudy::benefit("z").judging(Judging::new().published(true));
    let overview = study.run(&cohort, &table, &Context::default())?.result.overview;
    let rate = |arm| cohort.arm(arm).map(|arm| arm.mean(arm.y()));
    assert!((overview.metrics["ate"].value()? - (rate(false)? - rate(true)?)).abs() < 1e-12);
    assert_eq!((overview.data.rows, overview.data.lost), (540, 0));
    Ok(())
}
