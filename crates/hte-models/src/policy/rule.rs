//! A treatment rule as a small flowchart.

use std::fmt;

use hte_core::{Frame, Linear, Names, Result, Term, distinct_names, significant};
use serde::{Deserialize, Serialize};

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
    /// Asks `condition`, unless both answers lead to the same.
    pub fn ask(condition: Term, yes: Rule, no: Rule) -> Self {
        if yes == no { yes } else { Self::If { condition, yes: Box::new(yes), no: Box::new(no) } }
    }

    /// The rule "treat if `score` is above 0", if the score has at most one continuous term and two
    /// indicators. `covariates` tell which numeric columns hold only 0 and 1.
    pub fn from_score(score: &Linear, covariates: &Frame) -> Option<Self> {
        let (mut indicators, mut lines) = (vec![], vec![]);
        for (term, weight) in &score.terms {
            let binary = |name| {
                Some(
                    covariates
                        .numbers(name)
                        .ok()?
                        .iter()
                        .all(|&x| x == 0. || x == 1. || x.is_nan()),
                )
            };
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
            None => Self::ask(condition.clone(), yes, no),
        }
    }

    /// The conditions along each way to "treat".
    fn ways_to_treat(&self) -> Vec<Vec<Term>> {
        let Self::If { condition, yes, no } = self else {
            return vec![vec![]; usize::from(*self == Self::Treat)];
        };
        let condition = rounded(condition);
        let after = |answer: Term, rule: &Rule| {
            let ways = rule.ways_to_treat().into_iter();
            ways.map(move |way| [vec![answer.clone()], way].concat())
        };
        after(condition.clone(), yes).chain(after(Term::Not(Box::new(condition)), no)).collect()
    }
}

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
    let yes = unfold(intercept + weight, &if_yes, line).given(condition, true);
    let no = unfold(intercept, rest, line).given(condition, false);
    // A later threshold on the same column can make this question needless.
    if yes.given(condition, false) == no {
        yes
    } else if no.given(condition, true) == yes {
        no
    } else {
        Rule::ask(condition.clone(), yes, no)
    }
}

/// The answer to a question about a threshold, if it follows from the `answer` to the `known` one.
fn implied(question: &Term, known: &Term, answer: bool) -> Option<bool> {
    // Each threshold as the column, the value that it must be above, and the answer if it is.
    let as_above = |term: &Term| match term {
        Term::Above(name, cut) => Some((name.clone(), *cut, true)),
        Term::Below(name, cut) => Some((name.clone(), cut.next_down(), false)),
        _ => None,
    };
    let (question, known) = (as_above(question)?, as_above(known)?);
    let is_above = answer == known.2;
    let follows = if is_above { question.1 <= known.1 } else { question.1 >= known.1 };
    (question.0 == known.0 && follows).then_some(is_above == question.2)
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

/// Thresholds are shown to four digits.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let join =
            |way: &Vec<Term>| way.iter().map(Term::to_string).collect::<Vec<_>>().join(" and ");
        match &self.ways_to_treat()[..] {
            [] => write!(f, "treat nobody"),
            [only] if only.is_empty() => write!(f, "treat everyone"),
            ways => {
                write!(f, "treat if {}", ways.iter().map(join).collect::<Vec<_>>().join(", or if "))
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
        assert_eq!(
            rule.to_string(),
            "treat if glucose > 7 and crp > 150, or if glucose <= 7 and crp > 250"
        );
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
            (1., -0.01, 2., "treat if crp > 180 and crp < 300, or if crp <= 180 and crp < 100"),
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
    fn two_lines_are_no_rule() {
        let score = Linear::over(&["crp".into(), "glucose".into()], 0., &[1., 1.]);
        assert_eq!(Rule::from_score(&score, &patients()), None);
    }
}
