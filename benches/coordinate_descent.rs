//! Criterion benchmarks of coordinate descent and of the regression that shares its kernels.

use criterion::Criterion;
use hte::ndarray::{Array1, Array2, ShapeBuilder};
use hte::solve::{ElasticNet, Family, Firth, Problem, expit, regress};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Equally correlated columns, and a binary outcome that depends on the first two.
fn simulate(rows: usize, columns: usize) -> (Array2<f64>, Vec<f64>) {
    let mut rng = hte::Seed(1).rng();
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let shared = Array1::from_shape_simple_fn(rows, &mut normal);
    let x = Array2::from_shape_fn((rows, columns).f(), |(i, _)| 0.5 * shared[i] + normal());
    let y =
        (0..rows).map(|i| f64::from(rng.random_bool(expit(x[[i, 0]] - x[[i, 1]] - 1.)))).collect();
    (x, y)
}

fn main() -> hte::Result<()> {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for (rows, columns) in [(1_300, 24), (13_000, 35), (200, 2_000)] {
        let (x, y) = simulate(rows, columns);
        // A Gaussian path reads the rows only to set up, so it times the descent itself.
        for family in [Family::Gaussian, Family::Logistic] {
            let problem = Problem::new(x.view(), &y, family);
            let least = 0.01 * ElasticNet::lasso().largest_lambda(&problem)?;
            for (name, net) in [("lasso", ElasticNet::lasso()), ("ridge", ElasticNet::ridge())] {
                let grid = Array1::geomspace(net.largest_lambda(&problem)?, least, 50);
                let lambdas = grid.expect("both ends are positive").to_vec();
                let id = format!("{name}/{family:?}/{rows}x{columns}");
                criterion.bench_function(&id, |b| b.iter(|| net.path(&problem, &lambdas)));
            }
        }
    }
    for (rows, columns) in [(1_000, 4), (1_000_000, 10)] {
        let (x, y) = simulate(rows, columns);
        let problem = Problem::new(x.view(), &y, Family::Logistic);
        let id = format!("regress/{rows}x{columns}");
        criterion.bench_function(&id, |b| b.iter(|| regress(&problem, Firth::IfSeparated)));
    }
    criterion.final_summary();
    Ok(())
}
