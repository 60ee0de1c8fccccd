//! What the answer to one question says about another.

use hte_core::{Column, Frame, Term};

/// The answer to `question`, if it follows from the `answer` to the `known` one.
///
/// Both are put to one value from every part into which they cut their column. A gap is among those
/// only if one of them speaks of gaps.
pub(super) fn implied(question: &Term, known: &Term, answer: bool) -> Option<bool> {
    let [name] = question.columns()[..] else { return None };
    if known.columns() != [name] {
        return None;
    }
    let mut probes = Probes::default();
    probes.add(question);
    probes.add(known);
    let frame = Frame::new([(name, probes.column()?)]).ok()?;

    let (asked, given) = (question.evaluate(&frame).ok()?, known.evaluate(&frame).ok()?);
    let possible = asked.iter().zip(given).filter(|&(_, given)| (given == 1.) == answer);
    let mut answers = possible.map(|(&asked, _)| asked == 1.);
    let first = answers.next()?;
    answers.all(|other| other == first).then_some(first)
}

/// Values of one column that tell some questions apart.
#[derive(Default)]
struct Probes {
    numbers: Vec<f64>,
    labels: Vec<String>,
    gap: bool,
}

impl Probes {
    fn add(&mut self, term: &Term) {
        match term {
            Term::Above(_, cut) | Term::Below(_, cut) => {
                self.numbers.extend([cut.next_down(), *cut, cut.next_up()]);
            }
            Term::Level(_, level) => {
                self.labels.extend([level.clone(), format!("other than {level}")])
            }
            Term::Not(inner) => self.add(inner),
            Term::OrMissing(inner) => {
                self.gap = true;
                self.add(inner);
            }
            Term::Missing(_) => self.gap = true,
            _ => {}
        }
    }

    /// There is none for a column that is asked about both as numbers and as labels.
    fn column(mut self) -> Option<Column> {
        if self.labels.is_empty() {
            self.numbers.push(0.);
            self.numbers.extend(self.gap.then_some(f64::NAN));
            return Some(self.numbers.into());
        }
        self.labels.extend(self.gap.then(String::new));
        self.numbers.is_empty().then(|| self.labels.into())
    }
}
