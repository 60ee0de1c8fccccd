//! Times the Cox lasso path on the workloads that `benches/peers/cox_glmnet.R` writes to a folder.
//!
//! `cargo bench --bench peer_cox -- DIR` prints `NAME,hte,SECONDS,QUALITY`. The seconds are CPU time
//! on one thread, the best of three. The quality is the worst violation of the optimality (KKT)
//! conditions along the path, over the largest λ, beside that of glmnet.

use std::error::Error;
use std::fs;
use std::path::Path;

use hte::ndarray::{Array1, Array2, ShapeBuilder};
use hte::solve::{Coefficients, CoxProblem, ElasticNet};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Workload {
    x: Array2<f64>,
    time: Vec<f64>,
    event: Vec<bool>,
    lambdas: Vec<f64>,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let Some(folder) = arguments.next() else {
        eprintln!("usage: cargo bench --bench peer_cox -- DIR [TOLERANCE]");
        return Ok(());
    };
    let lasso = match arguments.next() {
        Some(tolerance) => ElasticNet::lasso().tolerance(tolerance.parse()?),
        None => ElasticNet::lasso(),
    };
    let folder = Path::new(&folder);
    for workload in csv::Reader::from_path(folder.join("index.csv"))?.deserialize() {
        let (name, rows, columns): (String, usize, usize) = workload?;
        let read = |extension: &str| read(&folder.join(format!("{name}.{extension}")));
        let work = Workload {
            x: Array2::from_shape_vec((rows, columns).f(), read("x")?)?,
            time: read("time")?,
            event: read("status")?.iter().map(|&status| status == 1.).collect(),
            lambdas: read("lambda")?,
        };

        let (mut best, mut path) = (f64::INFINITY, Vec::new());
        for _ in 0..3 {
            let start = cpu_seconds()?;
            let problem = CoxProblem::new(work.x.view(), &work.time, &work.event);
            path = lasso.cox_path(&problem, &work.lambdas)?;
            best = best.min(cpu_seconds()? - start);
        }
        let own = work.violation(path.iter().map(|fit| &fit.weights[..]))?;
        let glmnet = work.violation(read("glmnet.beta")?.chunks(columns))?;
        println!("{name},hte,{best:.5},KKT {own:.1e} against {glmnet:.1e}");
    }
    Ok(())
}

impl Workload {
    fn violation<'a>(&self, path: impl Iterator<Item = &'a [f64]>) -> Result<f64> {
        let mut order: Vec<usize> = (0..self.time.len()).collect();
        order.sort_by(|&a, &b| self.time[a].total_cmp(&self.time[b]));
        let mut worst = 0f64;
        for (weights, lambda) in path.zip(&self.lambdas) {
            let fit = Coefficients { intercept: 0., weights: weights.to_vec() };
            let residuals = self.residuals(&order, &fit.predictor(self.x.view())?.mapv(f64::exp));
            for (column, &weight) in self.x.columns().into_iter().zip(weights) {
                let score = column.dot(&residuals) / order.len() as f64;
                worst = worst.max(match weight {
                    0. => score.abs() - lambda,
                    _ => (score - lambda * weight.signum()).abs(),
                });
            }
        }
        Ok(worst / self.lambdas[0])
    }

    /// The martingale residuals under Efron's ties, computed apart from the solver that they judge.
    fn residuals(&self, order: &[usize], risks: &Array1<f64>) -> Array1<f64> {
        let times: Vec<&[usize]> = order.chunk_by(|&a, &b| self.time[a] == self.time[b]).collect();
        let (mut at_risk, mut total) = (Vec::new(), 0.);
        for rows in times.iter().rev() {
            total += rows.iter().map(|&row| risks[row]).sum::<f64>();
            at_risk.push(total);
        }
        let (mut residuals, mut hazard) = (Array1::zeros(order.len()), 0.);
        for (&rows, at_risk) in times.iter().zip(at_risk.iter().rev()) {
            let events = || rows.iter().filter(|&&row| self.event[row]);
            let (count, dying) = (events().count(), events().map(|&row| risks[row]).sum::<f64>());
            let mut spared = 0.;
            for gone in (0..count).map(|gone| gone as f64 / count as f64) {
                hazard += 1. / (at_risk - gone * dying);
                spared += gone / (at_risk - gone * dying);
            }
            for &row in rows {
                let status = f64::from(self.event[row]);
                residuals[row] = status - risks[row] * (hazard - status * spared);
            }
        }
        residuals
    }
}

fn cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

fn read(path: &Path) -> Result<Vec<f64>> {
    let bytes = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
}
