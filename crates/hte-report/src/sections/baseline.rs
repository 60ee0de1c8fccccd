//! The table of covariates by group.

use hte_core::Estimate;
use hte_metrics::{Baseline, Characteristic, Distribution, LevelRow, Share, Summary};

use super::of_all;
use crate::unit::fixed;
use crate::words::{count, p_value};
use crate::{Page, Table, Unit};

/// The most covariates in a table.
const SHOWN: usize = 100;
const HIDDEN: &str = "–";

/// Medians with quartiles, and counts with shares, in each group of `baseline`, with the standardised
/// difference and the test.
pub fn baseline(page: &mut Page, caption: &str, baseline: &Baseline) {
    let Baseline { groups, characteristics } = baseline;
    let names = groups.iter().map(|group| format!("{} ({})", group.name, count(group.rows)));
    let header =
        ["Covariate".to_owned()].into_iter().chain(names).chain(["SMD".into(), "p".into()]);
    let caption = format!(
        "{caption} Median (quartiles), or count (share){}. The standardised mean difference (SMD) is {}. A dash \
         stands for a figure that would point to under five patients.",
        of_all(characteristics.len().min(SHOWN), characteristics.len()),
        if groups.len() > 2 {
            "the highest group less the lowest"
        } else {
            "the second group less the first"
        }
    );
    page.table(Table::new(caption, header).rows(characteristics.iter().take(SHOWN).flat_map(rows)));
}

fn rows(
    Characteristic { name, gaps, distribution, test, .. }: &Characteristic,
) -> Vec<Vec<String>> {
    let row = |name: String, cells: Vec<String>, difference: &Estimate| {
        let difference = difference.value().map(|value| fixed(value, 2)).unwrap_or_default();
        [vec![name], cells, vec![difference]].concat()
    };
    let mut rows: Vec<Vec<String>> = match distribution {
        Distribution::Continuous { groups, difference, .. } => {
            vec![row(name.clone(), groups.iter().map(quartiles).collect(), difference)]
        }
        Distribution::Categorical { levels } if levels.is_empty() => {
            vec![row(
                name.clone(),
                vec![HIDDEN.into(); gaps.len()],
                &Estimate::undefined("not shown"),
            )]
        }
        Distribution::Categorical { levels } => {
            let level = |LevelRow { level, groups, difference, .. }: &LevelRow| {
                row(format!("{name} = {level}"), groups.iter().map(share).collect(), difference)
            };
            levels.iter().map(level).collect()
        }
    };
    if let Some(first) = rows.first_mut() {
        first.push(p_value(test.as_ref().map(|test| test.p)));
    }
    rows
}

fn quartiles(summary: &Option<Summary>) -> String {
    summary.as_ref().map_or(HIDDEN.into(), |summary| Unit::PLAIN.quartiles(summary))
}

fn share(share: &Option<Share>) -> String {
    share.map_or(HIDDEN.into(), |own| {
        format!("{} ({})", count(own.rows), Unit::PERCENT.amount(own.share))
    })
}
