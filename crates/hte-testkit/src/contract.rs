//! What every learner promises, as a test.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hte_core::{AnyModel, Cohort, Context, Frame, Learner, Loader, Model, PatientRows, Seed};

use crate::samples::degenerate;
use crate::{Comparable, trial};

/// What sums in another order may differ by.
const ROUNDING: f64 = 1e-9;

/// One promise of a learner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clause {
    /// It fits the cohort and gives one finite prediction per row, the same as `fit_predict` does.
    Fits,
    /// One seed gives the same predictions, on one thread and on three.
    Determinism,
    /// The order of the columns to predict from changes nothing.
    ColumnOrder,
    /// The model needs only the columns that it lists, and an error names any that is absent.
    Columns,
    /// A row's prediction does not depend on the rows beside it, and no rows give no predictions.
    SingleRows,
    /// Multiplying all weights by one number changes nothing.
    WeightScale,
    /// Very unequal weights change the predictions.
    WeightsCount,
    /// The model is saved and loaded, and then lists the same columns and predicts the same bits.
    Saving,
    /// A tiny or degenerate cohort gives an error or finite predictions, and never a panic.
    Degenerate,
}

/// The clauses that a learner broke, each with what happened.
#[derive(Clone, PartialEq, Eq)]
pub struct Breaches(pub Vec<(Clause, String)>);

impl fmt::Display for Breaches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(clause, what)| writeln!(f, "{clause:?}: {what}"))
    }
}

/// The same as `Display`, so that a failed test is readable.
impl fmt::Debug for Breaches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Breaches {}

/// Tests every [`Clause`] on a [`trial`] of 200 patients.
///
/// The `loader` must know the model's kind: `hte::studies::loader()` knows the built-in ones, and
/// [`Loader::with`] adds yours. For a model that cannot be saved, see [`Contract::except`].
pub fn check_learner(
    learner: &impl Learner<Output: Comparable>,
    loader: &Loader,
) -> Result<(), Breaches> {
    Contract::new().loader(loader.clone()).check(learner)
}

/// [`check_learner`] with another cohort or fewer clauses.
#[derive(Clone, Default)]
pub struct Contract {
    loader: Loader,
    cohort: Option<Cohort>,
    waived: Vec<Clause>,
}

impl Contract {
    /// Every clause, on a [`trial`] of 200 patients.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads saved models with this.
    pub fn loader(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    /// Fits on this cohort, such as a [`raw_trial`](crate::raw_trial).
    pub fn cohort(self, cohort: Cohort) -> Self {
        Self { cohort: Some(cohort), ..self }
    }

    /// Leaves a clause out, as [`Clause::Saving`] for a model that cannot be saved.
    pub fn except(mut self, clause: Clause) -> Self {
        self.waived.push(clause);
        self
    }

    /// Tests `learner`. A panic in it is caught, and counts as a breach.
    pub fn check<L: Learner<Output: Comparable>>(&self, learner: &L) -> Result<(), Breaches> {
        let fit = |cohort: &Cohort| -> hte_core::Result<AnyModel<L::Output>> {
            Ok(std::sync::Arc::new(learner.fit(cohort, &context())?))
        };
        let subject = caught(|| {
            let cohort = self.cohort.clone().map_or_else(|| trial(200, Seed(1)), Ok)?;
            let subject = Subject::new(&fit, cohort, self)?;
            let (_, own) = learner.fit_predict(&subject.cohort, &context())?;
            same(&own, &subject.expected, ROUNDING, "fit_predict differs from predict")?;
            Ok(subject)
        });
        subject.map_err(|what| Breaches(vec![(Clause::Fits, what)]))?.check()
    }

    fn asks(&self, clause: Clause) -> bool {
        !self.waived.contains(&clause)
    }
}

type Verdict<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Fit<'a, O> = &'a (dyn Fn(&Cohort) -> hte_core::Result<AnyModel<O>> + Sync);

fn context() -> Context {
    Context::new(Seed(7))
}

fn caught<T>(test: impl FnOnce() -> Verdict<T>) -> Result<T, String> {
    let verdict = catch_unwind(AssertUnwindSafe(test)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        format!("a panic: {}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("?"))
    })?;
    verdict.map_err(|error| error.to_string())
}

fn ensure(holds: bool, breach: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(breach.into().into()) }
}

fn same<O: Comparable>(a: &O, b: &O, tolerance: f64, breach: &str) -> Verdict {
    match a.approx().difference(&b.approx(), tolerance) {
        Some(difference) => Err(format!("{breach} at {difference}").into()),
        None => Ok(()),
    }
}

fn whole<O: Comparable>(output: O, len: usize) -> Verdict<O> {
    ensure(output.is_whole(len), "there is not one finite prediction per row").map(|()| output)
}

/// A learner, with its model of the cohort and that model's predictions.
struct Subject<'a, O> {
    fit: Fit<'a, O>,
    contract: &'a Contract,
    cohort: Cohort,
    model: AnyModel<O>,
    expected: O,
}

impl<'a, O: Comparable> Subject<'a, O> {
    fn new(fit: Fit<'a, O>, cohort: Cohort, contract: &'a Contract) -> Verdict<Self> {
        let model = fit(&cohort)?;
        let expected = whole(model.predict(cohort.covariates())?, cohort.len())?;
        Ok(Self { fit, contract, cohort, model, expected })
    }

    fn check(&self) -> Result<(), Breaches> {
        let tests: [(Clause, &dyn Fn() -> Verdict); _] = [
            (Clause::Determinism, &|| self.determinism()),
            (Clause::ColumnOrder, &|| self.column_order()),
            (Clause::Columns, &|| self.columns()),
            (Clause::SingleRows, &|| self.single_rows()),
            (Clause::WeightScale, &|| self.weight_scale()),
            (Clause::WeightsCount, &|| self.weights_count()),
            (Clause::Saving, &|| self.saving()),
            (Clause::Degenerate, &|| self.degenerate()),
        ];
        let asked = tests.into_iter().filter(|&(clause, _)| self.contract.asks(clause));
        let breaches: Vec<_> =
            asked.filter_map(|(clause, test)| Some((clause, caught(test).err()?))).collect();
        if breaches.is_empty() { Ok(()) } else { Err(Breaches(breaches)) }
    }

    fn covariates(&self) -> &Frame {
        self.cohort.covariates()
    }

    fn determinism(&self) -> Verdict {
        let (fit, cohort) = (self.fit, &self.cohort);
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            let again = pool.install(|| fit(cohort)?.predict(cohort.covariates()))?;
            same(&again, &self.expected, 0., &format!("a fit on {threads} threads differs"))?;
        }
        Ok(())
    }

    fn column_order(&self) -> Verdict {
        let reversed: Vec<&String> = self.covariates().names().iter().rev().collect();
        let output = self.model.predict(&self.covariates().select(&reversed)?)?;
        same(&output, &self.expected, 0., "reversed columns give other predictions")
    }

    fn columns(&self) -> Verdict {
        let listed = self.covariates().select(&self.model.columns())?;
        let output = self.model.predict(&listed)?;
        if !self.model.passes_through() {
            same(&output, &self.expected, 0., "the listed columns alone give other predictions")?;
        }
        for name in listed.names() {
            let error = self.model.predict(&listed.without(&[name])?).err();
            let named = error.is_some_and(|error| error.to_string().contains(name));
            ensure(named, format!("no error names the absent column {name:?}"))?;
        }
        Ok(())
    }

    fn single_rows(&self) -> Verdict {
        let len = self.cohort.len();
        let singles = (0..len).step_by(len.div_ceil(10)).map(|row| vec![row]);
        for rows in singles.chain([(0..len).rev().collect(), vec![]]) {
            let output = whole(self.model.predict(&self.covariates().subset(&rows))?, rows.len())?;
            let breach = format!("a batch of {} rows differs from the whole", rows.len());
            same(&output, &self.expected.rows(&rows), ROUNDING, &breach)?;
        }
        Ok(())
    }

    fn weighted(&self, weight: impl Fn(usize) -> f64) -> Verdict<O> {
        let cohort = self.cohort.with_weights((0..self.cohort.len()).map(weight))?;
        Ok((self.fit)(&cohort)?.predict(self.covariates())?)
    }

    fn weight_scale(&self) -> Verdict {
        // A power of two scales without rounding, which could tip a choice between equals.
        let times = |factor: f64| self.weighted(|row| factor * (1 + row % 3) as f64);
        same(&times(1.)?, &times(1024.)?, 0., "scaled weights give other predictions")
    }

    fn weights_count(&self) -> Verdict {
        let (y, mean) = (self.cohort.y(), self.cohort.mean(self.cohort.y()));
        let heavy = |row: usize| y[row] > mean && !row.is_multiple_of(3);
        let (equal, unequal) =
            (self.weighted(|_| 1.)?, self.weighted(|row| if heavy(row) { 8. } else { 1. })?);
        ensure(same(&equal, &unequal, ROUNDING, "").is_err(), "weights change no prediction")
    }

    fn saving(&self) -> Verdict {
        let text = serde_json::to_string(&self.model.save(PatientRows::Keep)?)?;
        let loaded = self.contract.loader.load::<O>(&serde_json::from_str(&text)?)?;
        ensure(loaded.columns() == self.model.columns(), "the loaded model lists other columns")?;
        same(&loaded.predict(self.covariates())?, &self.expected, 0., "the loaded model differs")
    }

    fn degenerate(&self) -> Verdict {
        // A model that cannot be saved is reported once, and not again for each cohort.
        let saves = self.contract.asks(Clause::Saving) && caught(|| self.saving()).is_ok();
        let mut breaches = vec![];
        for (description, cohort) in degenerate(&self.cohort)? {
            let verdict = caught(|| {
                let Ok(model) = (self.fit)(&cohort) else { return Ok(()) };
                let Ok(output) = model.predict(cohort.covariates()) else { return Ok(()) };
                let subject =
                    Subject { expected: whole(output, cohort.len())?, cohort, model, ..*self };
                if saves { subject.saving() } else { Ok(()) }
            });
            breaches.extend(verdict.err().map(|what| format!("with {description}, {what}")));
        }
        ensure(breaches.is_empty(), breaches.join("; "))
    }
}
