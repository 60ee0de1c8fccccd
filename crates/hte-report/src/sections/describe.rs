//! The covariates, by group.

use hte_metrics::{Missingness, Profiles, Summary};

use crate::chart::{Axis, HeatMap, Plot};
use crate::words::count;
use crate::{Page, Unit};

/// The most covariates that one figure lists.
const MOST_SHOWN: usize = 30;

/// Boxes of the z-scores of the most distinctive covariates. `by` ends the caption's first sentence.
pub fn z_scores(page: &mut Page, by: &str, profiles: &Profiles) {
    let shown = &profiles.profiles[..profiles.profiles.len().min(MOST_SHOWN / 2)];
    if shown.is_empty() || profiles.groups.len() < 2 {
        return;
    }
    let names = Axis::categories("", shown.iter().map(|profile| &profile.name));
    let mut plot = Plot::new(names, Axis::linear("z-score (standard deviations from the mean)"));
    for (at, profile) in shown.iter().enumerate() {
        for (group, summary) in profiles.groups.iter().zip(&profile.groups) {
            let Some(Summary { quartiles: [q1, median, q3], whiskers: [low, high], .. }) = *summary
            else {
                continue;
            };
            plot = plot.box_at(&group.name, at as f64, [low, q1, median, q3, high]);
        }
    }
    let caption = format!(
        "Continuous covariates by {by}, the most distinctive first{}. Boxes show the quartiles, and \
         whiskers the 5th and 95th percentiles.",
        of_all(shown.len(), profiles.profiles.len())
    );
    page.figure("z-scores", caption, plot.horizontal().reference(0.));
}

/// A heat map of the share of gaps in each covariate and group.
pub fn missingness(page: &mut Page, missingness: &Missingness) {
    let mut columns: Vec<_> = missingness.columns.iter().collect();
    columns.sort_by_key(|column| std::cmp::Reverse(column.gaps.iter().sum::<usize>()));
    columns.retain(|column| column.gaps.iter().any(|&gaps| gaps > 0));
    let (all, groups) = (columns.len(), &missingness.groups);
    if all == 0 {
        return page.paragraph("No covariate has a missing value.");
    }
    columns.truncate(MOST_SHOWN);
    let shown = &groups[..groups.len().min(MOST_SHOWN)];
    let map = HeatMap::new(
        Axis::categories("Group", shown.iter().map(|group| &group.name)),
        Axis::categories("", columns.iter().map(|column| &column.name)),
        Unit::PERCENT.axis("Missing"),
        |group, row| Some(columns[row].gaps[group] as f64 / groups[group].rows as f64),
    );
    let caption = format!(
        "Missing values in the covariates that have any{}, by group{}.",
        of_all(columns.len(), all),
        of_all(shown.len(), groups.len())
    );
    page.figure("missingness", caption, map);
}

/// Says in a caption that a figure shows only some of its items.
pub(crate) fn of_all(shown: usize, all: usize) -> String {
    if shown < all { format!(" (the first {shown} of {})", count(all)) } else { String::new() }
}
