//! A treatment rule as a small flowchart.

use std::fmt;

use hte_core::{Frame, Linear, Names, Result, Term, distinct_names, significant};
use serde::{Deserialize, Serialize};

use super::implication::implied;

/// The most yes-or-no terms that a linear score may have and still be shown as a rule.
const MOST_INDICATORS: usize = 2;

/// Whom to treat. It displays as a sentence, such as "treat if crp > 204".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Treat everyone who gets here.
    Treat,
    /// Treat nobody who gets here.
    Withhold,
    /// A question.
    If {
        /// An indicator.
        condition: Term,
        /// The rule where it is 1.
        yes: Box<Rule>,
        /// The rule where it is 0.
        no: Box<Rule>,
    },
}

impl Rule {
    /// Asks `condition`, without any question that cannot change the advice.
    pub(super) fn ask(condition: Term, yes: Rule, no: Rule) -> Self {
        let (yes, no) = (yes.given(&condition, true), no.given(&condition, false));
        // Later questions about the same column can make this one needless.
        if yes.given(&condition, false) == no {
            yes
        } else if no.given(&condition, true) == yes {
            no
        } else {
            Self::branch(condition, yes, no)
        }
    }

    /// Asks `condition`, unless both answers lead to the same.
    fn branch(condition: Term, yes: Rule, no: Rule) -> Self {
        if yes == no { yes } else { Self::If { condition, yes: Box::new(yes), no: Box::new(no) } }
    }

    /// The rule "treat if `score` is above 0", if the score has at most one continuous term and two
    /// indicators. `covariates` tell which numeric columns hold only 0 and 1.
    pub fn from_score(score: &Linear, covariates: &Frame) -> Option<Self> {
        let (mut indicators, mut lines) = (vec![], vec![]);
        let binary = |name| {
            let values = covariates.numbers(name).ok()?;
            Some(values.iter().all(|&x| x == 0. || x == 1. || x.is_nan()))
        };
        for (term, weight) in &score.terms {
            match term {
                Term::Column(name) if binary(name)? => {
                    indicators.push((Term::Level(name.clone(), "1".into()), *weight))
                }
                Term::Column(name) => lines.push((name.as_str(), *weight)),
                Term::Product(_) => return None,
                indicator => indicators.push((indicator.clone(), *weight)),
            }
        }
        (lines.len() <= 1 && indicators.len() <= MOST_INDICATORS)
            .then(|| unfold(score.intercept, &indicators, lines.pop()))
    }

    /// Whether each row is treated. A gap is an error where a question does not provide for it.
    pub fn decide(&self, covariates: &Frame) -> Result<Vec<bool>> {
        self.walk(covariates, &|condition| {
            Linear { intercept: 0., terms: vec![(condition.clone(), 1.)] }.evaluate(covariates)
        })
    }

    /// The same, with such a gap answering "no".
    pub(super) fn follow(&self, covariates: &Frame) -> Result<Vec<bool>> {
        self.walk(covariates, &|condition| condition.evaluate(covariates))
    }

    fn walk(&self, rows: &Frame, answer: &dyn Fn(&Term) -> Result<Vec<f64>>) -> Result<Vec<bool>> {
        let Self::If { condition, yes, no } = self else {
            return Ok(vec![*self == Self::Treat; rows.len()]);
        };
        let (answers, yes, no) =
            (answer(condition)?, yes.walk(rows, answer)?, no.walk(rows, answer)?);
        Ok((0..rows.len()).map(|row| if answers[row] == 1. { yes[row] } else { no[row] }).collect())
    }

    /// The columns that it asks about.
    pub fn columns(&self) -> Names {
        let Self::If { condition, yes, no } = self else { return Names::new() };
        let own = condition.columns().into_iter().map(String::from);
        distinct_names(own.chain(yes.columns()).chain(no.columns()))
    }

    /// The rule without the questions that the `answer` to the `known` one settles.
    fn given(&self, known: &Term, answer: bool) -> Self {
        let Self::If { condition, yes, no } = self else { return self.clone() };
        let (yes, no) = (yes.given(known, answer), no.given(known, answer));
        match implied(condition, known, answer) {
            Some(true) => yes,
            Some(false) => no,
            None => Self::branch(condition.clone(), yes, no),
        }
    }

    /// The questions and answers along each path to "treat".
    fn paths_to_treat(&self) -> Vec<Path> {
        let Self::If { condition, yes, no } = self else {
            return vec![vec![]; usize::from(*self == Self::Treat)];
        };
        let after = |answer: bool, rule: &Rule| {
            let paths = rule.paths_to_treat().into_iter();
            paths.map(move |path| [vec![(condition.clone(), answer)], path].concat())
        };
        after(true, yes).chain(after(false, no)).collect()
    }

    /// The same, without the answers that a path does not need and the paths that others cover.
    fn shortest_paths(&self) -> Vec<Path> {
        let mut paths: Vec<Path> = vec![];
        for mut path in self.paths_to_treat() {
            for at in (0..path.len()).rev() {
                let others = path[..at].iter().chain(&path[at + 1..]);
                let advice =
                    others.fold(self.clone(), |rule, (known, answer)| rule.given(known, *answer));
                if advice == Self::Treat {
                    path.remove(at);
                }
            }
            if !paths.iter().any(|wider| covers(wider, &path)) {
                paths.retain(|narrower| !covers(&path, narrower));
                paths.push(path);
            }
        }
        paths
    }
}

/// Questions, each with its answer.
type Path = Vec<(Term, bool)>;

/// Whether everyone on the `narrower` path is on the `wider` one.
fn covers(wider: &Path, narrower: &Path) -> bool {
    wider.iter().all(|(question, wanted)| {
        narrower.iter().any(|(known, answer)| implied(question, known, *answer) == Some(*wanted))
    })
}

/// The rule "treat if `intercept` plus the `indicators` plus the `line` is above 0".
fn unfold(intercept: f64, indicators: &[(Term, f64)], line: Option<(&str, f64)>) -> Rule {
    let Some(((condition, weight), rest)) = indicators.split_first() else {
        return match line {
            None if intercept > 0. => Rule::Treat,
            None => Rule::Withhold,
            Some((name, slope)) => {
                let side = if slope > 0. { Term::Above } else { Term::Below };
                Rule::ask(side(name.into(), -intercept / slope), Rule::Treat, Rule::Withhold)
            }
        };
    };
    let excluded = |other: &Term| matches!((condition, other), (Term::Level(a, _), Term::Level(b, _)) if a == b);
    let if_yes: Vec<_> = rest.iter().filter(|(other, _)| !excluded(other)).cloned().collect();
    Rule::ask(
        condition.clone(),
        unfold(intercept + weight, &if_yes, line),
        unfold(intercept, rest, line),
    )
}

fn rounded(condition: &Term) -> Term {
    match condition {
        Term::Above(name, cut) => Term::Above(name.clone(), significant(*cut, 4)),
        Term::Below(name, cut) => Term::Below(name.clone(), significant(*cut, 4)),
        Term::Not(inner) => Term::Not(Box::new(rounded(inner))),
        Term::OrMissing(inner) => Term::OrMissing(Box::new(rounded(inner))),
        other => other.clone(),
    }
}

/// It names only the conditions that are needed, with thresholds to four digits.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spell = |(question, answer): &(Term, bool)| match answer {
            true => rounded(question).to_string(),
            false => Term::Not(Box::new(rounded(question))).to_string(),
        };
        let join = |path: &Path| path.iter().map(spell).collect::<Vec<_>>().join(" and ");
        match &self.shortest_paths()[..] {
            [] => write!(f, "treat nobody"),
            [only] if only.is_empty() => write!(f, "treat everyone"),
            paths => {
                write!(
                    f,
                    "treat if {}",
                    paths.iter().map(join).collect::<Vec<_>>().join(", or if ")
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patients() -> Frame {
        let crp = (0..40).map(|i| 10.5 * f64::from(i)).collect::<Vec<_>>();
        Frame::new([("crp", crp), ("glucose", (0..40).map(|i| f64::from(4 + i % 7)).collect())])
            .unwrap()
    }

    #[test]
    fn one_line_is_one_threshold() {
        let score = Linear::over(&["crp".into()], -2.04, &[0.01]);
        assert_eq!(
            Rule::from_score(&score, &patients()).unwrap().to_string(),
            "treat if crp > 204"
        );
        assert_eq!(
            Rule::from_score(&score.scaled(-1.), &patients()).unwrap().to_string(),
            "treat if crp < 204"
        );
        assert_eq!(
            Rule::from_score(&Linear::default(), &patients()).unwrap().to_string(),
            "treat nobody"
        );
    }

    #[test]
    fn an_indicator_moves_the_threshold_and_the_rule_agrees_with_the_score() {
        let terms =
            vec![(Term::Column("crp".into()), 0.01), (Term::Above("glucose".into(), 7.), 1.)];
        let score = Linear { intercept: -2.5, terms };
        let rule = Rule::from_score(&score, &patients()).unwrap();
        assert_eq!(rule.to_string(), "treat if glucose > 7 and crp > 150, or if crp > 250");
        let signs: Vec<bool> =
            score.evaluate(&patients()).unwrap().iter().map(|&s| s > 0.).collect();
        assert_eq!(rule.decide(&patients()).unwrap(), signs);
    }

    #[test]
    fn a_step_in_the_line_s_own_column_leaves_only_the_questions_that_matter() {
        let cases = [
            (-4., 0.01, 4.5, "treat if crp > 180"),
            (-4., 0.01, 1., "treat if crp > 300"),
            (-1., 0.01, 1., "treat if crp > 100"),
            (1., -0.01, -1., "treat if crp < 100"),
            (1., -0.01, 2., "treat if crp > 180 and crp < 300, or if crp < 100"),
        ];
        for (intercept, slope, step, expected) in cases {
            let terms =
                vec![(Term::Column("crp".into()), slope), (Term::Above("crp".into(), 180.), step)];
            let score = Linear { intercept, terms };
            let rule = Rule::from_score(&score, &patients()).unwrap();
            assert_eq!(rule.to_string(), expected);
            let signs = score.evaluate(&patients()).unwrap().into_iter().map(|score| score > 0.);
            assert_eq!(rule.decide(&patients()).unwrap(), signs.collect::<Vec<_>>());
        }
    }

    #[test]
    fn no_rule_repeats_itself() {
        use Rule::{Treat, Withhold};
        let older = |age: f64| Term::Above("age".into(), age);
        let site = |level: &str| Term::Level("site".into(), level.into());
        let or_missing = |term| Term::OrMissing(Box::new(term));
        let treat_if = |term| Rule::ask(term, Treat, Withhold);
        let unless = |term| Rule::ask(term, Withhold, Treat);
        let cases = [
            (older(49.5), treat_if(older(52.5)), Withhold, "treat if age > 52.5"),
            (
                older(49.5),
                treat_if(older(52.5)),
                treat_if(site("a")),
                "treat if age > 52.5, or if age <= 49.5 and site = a",
            ),
            (older(60.), Treat, treat_if(site("a")), "treat if age > 60, or if site = a"),
            (site("a"), Withhold, treat_if(site("b")), "treat if site = b"),
            (site("a"), unless(site("b")), Treat, "treat everyone"),
            (
                or_missing(older(40.)),
                treat_if(or_missing(older(70.))),
                Withhold,
                "treat if age > 70 (or missing)",
            ),
            (
                Term::Missing("age".into()),
                Withhold,
                unless(or_missing(older(70.))),
                "treat if age <= 70",
            ),
        ];
        for (condition, yes, no, expected) in cases {
            assert_eq!(Rule::ask(condition, yes, no).to_string(), expected);
        }
        assert_eq!(Rule::ask(older(49.5), treat_if(older(52.5)), Withhold), treat_if(older(52.5)));
    }

    #[test]
    fn two_lines_are_no_rule() {
        let score = Linear::over(&["crp".into(), "glucose".into()], 0., &[1., 1.]);
        assert_eq!(Rule::from_score(&score, &patients()), None);
    }
}
