//! The table of covariates by group.

use hte_metrics::{Baseline, Characteristic, Distribution, LevelRow, Share, Summary};

use crate::words::{count, p_value};
use crate::{Page, Table, Unit};

/// The most covariates in a table. `result.json` has the rest.
const SHOWN: usize = 100;
const HIDDEN: &str = "under 5 patients";

/// Medians with quartiles, and counts with shares, in each group of `baseline`.
pub fn baseline(page: &mut Page, caption: &str, baseline: &Baseline) {
    let groups =
        baseline.groups.iter().map(|group| format!("{} ({})", group.name, count(group.rows)));
    let header = ["Covariate".to_owned()].into_iter().chain(groups).chain(["p".to_owned()]);
    let cut =
        if baseline.characteristics.len() > SHOWN { " Only the first 100 are shown." } else { "" };
    let table = Table::new(format!("{caption} Median (quartiles), or count (share).{cut}"), header);
    page.table(table.rows(baseline.characteristics.iter().take(SHOWN).flat_map(rows)));
}

fn rows(Characteristic { name, distribution, test, .. }: &Characteristic) -> Vec<Vec<String>> {
    let mut rows: Vec<Vec<String>> = match distribution {
        Distribution::Continuous { groups, .. } => {
            vec![[name.clone()].into_iter().chain(groups.iter().map(quartiles)).collect()]
        }
        Distribution::Categorical { levels } => {
            let row = |LevelRow { level, groups, .. }: &LevelRow| {
                [format!("{name} = {level}")].into_iter().chain(groups.iter().map(share)).collect()
            };
            levels.iter().map(row).collect()
        }
    };
    if let Some(first) = rows.first_mut() {
        first.push(p_value(test.as_ref().map(|test| test.p)));
    }
    rows
}

fn quartiles(summary: &Option<Summary>) -> String {
    summary.as_ref().map_or(HIDDEN.into(), |summary| {
        let [low, median, high] = summary.quartiles.map(|value| Unit::PLAIN.number(value));
        format!("{median} ({low} to {high})")
    })
}

fn share(share: &Option<Share>) -> String {
    share.map_or(HIDDEN.into(), |own| {
        format!("{} ({})", count(own.rows), Unit::PERCENT.amount(own.share))
    })
}
