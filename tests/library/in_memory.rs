//! A crate whose data is in vectors and arrays.

use hte::ndarray::{Array1, Array2};
use hte::prelude::*;
use hte::studies::{FinalModel, ModelFile, loader};
use hte::{Error, PatientRows, Result};
use rand::RngExt;

#[test]
fn arrays_are_fitted_saved_and_loaded_and_a_bad_cell_is_found_in_its_fold() -> Result<()> {
    let (mut rng, cx) = (Seed(1).rng(), Context::default());
    let mut x = Array2::from_shape_fn((400, 3), |_| rng.random_range(-1.0..1.));
    let treated = Array1::from_shape_fn(400, |row| row % 2 == 0);
    let y = &x.column(0) * &treated.mapv(f64::from);
    let cohort =
        |x: &Array2<f64>| Cohort::desirable(Frame::from_array(x)?, &y)?.randomised(&treated);

    let learner = Box::new(hte::models::TwoModel(Regression::new()));
    let trial = cohort(&x)?;
    let model = FinalModel::benefit(learner.fit(&trial, &cx)?);
    let text = ModelFile::new(&model, &trial, PatientRows::Omit)?.to_json()?;
    let loaded = ModelFile::from_json(&text)?.load(&loader())?;
    let benefit = loaded.predict(&Frame::from_array(&[[0.5, 0., 0.]][..])?)?;
    assert!((benefit[0] - 0.5).abs() < 1e-6);

    x[[123, 1]] = f64::NAN;
    let error = cross_fit(&learner, &cohort(&x)?, Split::KFold(3), &cx).err().unwrap();
    assert!(
        matches!(error.root(), Error::Cell { column, row: 123, .. } if column == "x2"),
        "{error}"
    );
    Ok(())
}
