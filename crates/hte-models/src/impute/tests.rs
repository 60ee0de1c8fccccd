use hte_core::Categorical;

use super::*;

/// A number, its double and its third as a label, each with gaps if `gappy`.
fn table(gappy: bool) -> Frame {
    let x = |row: usize| (row * 37 % 300) as f64 / 100.;
    let double = (0..300).map(|row| if gappy && row % 7 == 0 { f64::NAN } else { 2. * x(row) });
    let band = (0..300)
        .map(|row| if gappy && row % 5 == 0 { "" } else { ["a", "b", "c"][x(row) as usize] });
    let numbers =
        Frame::new([("x", (0..300).map(x).collect::<Vec<_>>()), ("double", double.collect())]);
    numbers.unwrap().with("band", Categorical::new(band)).unwrap()
}

fn fitted(y: impl Fn(u32) -> f64) -> IterativeImputation {
    let cohort = Cohort::adverse(table(true), (0..300).map(y)).unwrap();
    IterativeImputer::forest().every_column().fit(&cohort, &Context::default()).unwrap()
}

#[test]
fn recovers_numbers_and_labels_whatever_the_outcome() {
    let (filled, truth) = (fitted(|_| 0.).predict(&table(true)).unwrap(), table(false));
    let (ours, theirs) = (filled.numbers("double").unwrap(), truth.numbers("double").unwrap());
    assert!(ours.iter().zip(theirs.iter()).map(|(a, b)| (a - b).abs()).sum::<f64>() / 43. < 0.35);
    assert_eq!(fitted(f64::from).predict(&table(true)).unwrap().numbers("double").unwrap(), ours);
    let (ours, theirs) = (filled.labels("band").unwrap(), truth.labels("band").unwrap());
    assert!((0..300).filter(|&row| ours.label(row) != theirs.label(row)).count() <= 4);
}

#[test]
fn a_row_is_filled_alone_as_in_a_batch_also_once_saved() {
    let model = fitted(|_| 0.);
    let loaded = crate::loader().load::<Frame>(&model.save(PatientRows::Omit).unwrap()).unwrap();
    let new = table(true).with("x", vec![f64::NAN; 300]).unwrap();
    let batch = model.predict(&new).unwrap();
    for row in [0, 5, 7, 8] {
        let alone = loaded.predict(&new.subset(&[row])).unwrap();
        for name in ["x", "double"] {
            assert_eq!(alone.numbers(name).unwrap()[0], batch.numbers(name).unwrap()[row]);
        }
        assert_eq!(
            alone.labels("band").unwrap().label(0),
            batch.labels("band").unwrap().label(row)
        );
    }
}

#[test]
fn among_many_columns_those_that_tell_are_found() -> Result<()> {
    let mut rng = hte_core::Seed(1).rng();
    let noise = ndarray::Array2::from_shape_fn((300, 200), |_| rand::RngExt::random(&mut rng));
    let mut wide = Frame::from_array(noise.view())?;
    let (gappy, truth) = (table(true), table(false));
    wide = wide.with("band", truth.column("band")?)?.with("x", truth.column("x")?)?;
    let cohort = Cohort::adverse(wide.with("double", gappy.column("double")?)?, [0.; 300])?;
    let imputer = IterativeImputer::new(crate::Regression::new());
    let (model, filled) = imputer.fit_predict(&cohort, &Context::default())?;
    let read = model.fillers[0].encode.columns();
    assert!(read.len() == 30 && read.ends_with(&["band".into(), "x".into()]), "{read:?}");
    let (ours, theirs) = (filled.numbers("double")?, truth.numbers("double")?);
    approx::assert_abs_diff_eq!(ours[..], theirs[..], epsilon = 1e-6);
    Ok(())
}
