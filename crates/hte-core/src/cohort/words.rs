//! What a column's name says about its contents.

/// Words for a person.
const PERSON: &str = "patient pat pt subject subj usubj participant person respondent individual";
/// Other words that start the name of an identifier.
const RECORD: &str = "p record case study row seq serial";
/// Words that end the name of an identifier.
const NUMBER: &str = "id idnum no nr num number index code key n";
/// Words that name a site by themselves.
const SITE: &str = "site hospital centre center clinic region country trial ward village facility institution surgeon";
/// Words that name a site or a carer only before a [`NUMBER`], since alone they may be a count.
const NUMBERED_SITE: &str = "hosp ctr practice school provider physician doctor";
/// Words beside which a site is still a site.
const QUALIFIER: &str = "study name recruiting enrolling treating admitting";
/// Words that name a time of follow-up.
const FOLLOW_UP: &str = "time follow followup fu fup futime survival surv survtime stime rtime dtime tte lenfol os pfs dfs rfs efs";
/// Words for a length of time.
const DURATION: &str = "t day days week weeks month months year years yrs duration length";
/// Words for what ends follow-up.
const ENDING: &str =
    "event death died dead relapse recurrence progression failure censoring censor contact";
/// Words beside which a time of follow-up is still one.
const LINKING: &str = "to up of in or until last overall free total observed obs";

/// The words of a column's name, in lower case.
pub(super) struct Words(Vec<String>);

impl Words {
    pub(super) fn of(name: &str) -> Self {
        let (mut spaced, mut after_lower) = (String::new(), false);
        for c in name.chars() {
            if after_lower && c.is_uppercase() {
                spaced.push(' ');
            }
            spaced.extend(if c.is_alphabetic() { c } else { ' ' }.to_lowercase());
            after_lower = c.is_lowercase();
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    pub(super) fn include(&self, list: &str) -> bool {
        list.split(' ').any(|word| self.0.iter().any(|own| own == word))
    }

    /// True for `patient_no` and `SUBJID`, and false for `patient_age` and `body mass index`.
    pub(super) fn name_identifiers(&self) -> bool {
        let whole = self.0.concat();
        let bare = whole != "code" && NUMBER.split(' ').any(|word| word == whole);
        let built = bare || self.name_patients() || self.are_one_of(RECORD, true);
        self.include("id mrn uuid identifier") || (whole.len() > 2 && built)
    }

    /// True for `subject` and `patient_id`.
    pub(super) fn name_patients(&self) -> bool {
        self.0.concat().len() > 2 && self.are_one_of(PERSON, true)
    }

    /// True for `centre`, `hospital_id` and `study_site`, and false for `hospital_days`.
    pub(super) fn name_sites(&self) -> bool {
        let rest = self.without(QUALIFIER);
        rest.are_one_of(SITE, true) || rest.are_one_of(NUMBERED_SITE, false)
    }

    /// True for `study` and `cohort_name`, and false for `study_id`, which is mostly the patient's.
    pub(super) fn name_studies(&self) -> bool {
        ["study", "cohort"].contains(&self.without("name").0.concat().as_str())
    }

    /// True for `time`, `os_months` and `days_to_death`, and false for `prothrombin_time`,
    /// `time_to_treatment` and, even if the `outcome` is a stroke, `stroke_days`.
    pub(super) fn name_follow_up(&self, outcome: &Self) -> bool {
        let rest = self.without(FOLLOW_UP).without(DURATION).without(ENDING).without(LINKING);
        let until = self.include("to until")
            && self.include(DURATION)
            && (self.include(ENDING) || !rest.0.is_empty());
        (self.include(FOLLOW_UP) || until) && rest.0.iter().all(|word| outcome.0.contains(word))
    }

    /// True for `days` and `t_death`, and false for `days_ill`.
    pub(super) fn name_durations(&self) -> bool {
        self.include(DURATION)
            && self.without(DURATION).without(ENDING).without(LINKING).0.is_empty()
    }

    fn without(&self, list: &str) -> Self {
        Self(
            self.0.iter().filter(|own| list.split(' ').all(|word| word != *own)).cloned().collect(),
        )
    }

    /// Whether the name is one of `starts` followed by a [`NUMBER`] or, if it may stand `alone`, by nothing.
    fn are_one_of(&self, starts: &str, alone: bool) -> bool {
        let whole = self.0.concat();
        let ends =
            |rest: &str| (alone && rest.is_empty()) || NUMBER.split(' ').any(|end| end == rest);
        starts.split(' ').filter_map(|start| whole.strip_prefix(start)).any(ends)
    }
}
