//! Times the logistic lasso path on the workloads that glmnet and adelie are timed on.
//!
//! `cargo bench --bench peer_path -- DIR` fits each workload in `DIR/index.csv` on one thread,
//! prints `NAME,hte,SECONDS` (the best of three) and writes `DIR/NAME.hte.beta`: for each λ the
//! intercept and then the weights, as little-endian `f64`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use hte::ndarray::{Array2, ShapeBuilder};
use hte::solve::{ElasticNet, Family, Problem};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let Some(folder) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        eprintln!("usage: cargo bench --bench peer_path -- DIR");
        return Ok(());
    };
    let folder = Path::new(&folder);
    for workload in csv::Reader::from_path(folder.join("index.csv"))?.deserialize() {
        let (name, rows, columns, intercept): (String, usize, usize, u8) = workload?;
        let file = |extension: &str| folder.join(format!("{name}.{extension}"));
        let x = Array2::from_shape_vec((rows, columns).f(), read(&file("x"))?)?;
        let (y, lambdas) = (read(&file("y"))?, read(&file("lambda"))?);

        let (mut best, mut path) = (f64::INFINITY, Vec::new());
        for _ in 0..3 {
            let start = Instant::now();
            let problem = Problem::new(x.view(), &y, Family::Logistic).intercept(intercept == 1);
            path = ElasticNet::lasso().path(&problem, &lambdas)?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{name},hte,{best:.5}");
        let values =
            path.into_iter().flat_map(|fit| [fit.intercept].into_iter().chain(fit.weights));
        fs::write(file("hte.beta"), values.flat_map(f64::to_le_bytes).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<f64>> {
    let bytes = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
}
