//! The page of any study's result.

use hte_studies::StudyResult;

use crate::{Page, Report};

impl Report for StudyResult {
    fn page(&self) -> Page {
        match self {
            Self::Effect(result) => result.page(),
            Self::Arms(result) => result.page(),
            Self::Uplift(result) => result.page(),
            Self::Risk(result) => result.page(),
            Self::Evaluate(result) => result.page(),
            Self::Validate(result) => result.page(),
            Self::Prognosis(result) => result.page(),
            Self::Plan(result) => {
                let mut page = result.power.page();
                page.finding(format!("This rests on the trial that was assumed. {}", result.trial));
                page
            }
        }
    }
}
