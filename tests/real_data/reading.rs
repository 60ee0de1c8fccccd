//! The public data sets are read with their published counts.

use hte::data::{Decimal, Reader, read_table};
use hte::{Cohort, Column, Role};

use crate::shared;

/// The events and patients among the treated, then among the controls.
fn counts(trial: &Cohort) -> [(f64, usize); 2] {
    let arm = |treated| trial.arm(treated).expect("an arm");
    [arm(true), arm(false)].map(|arm| (arm.y().iter().sum(), arm.len()))
}

#[test]
#[ignore = "needs the shared data"]
fn ist_has_its_published_counts() {
    let ist = Cohort::builder(read_table(shared("data/ist.csv")).unwrap());
    let ist = ist.adverse("DEAD_OR_DEPENDENT", "Y").treatment("RXASP", "Y").randomised();
    let ist = ist.group("REGION").ignore(["COUNTRY"]).build().unwrap();
    assert_eq!(counts(&ist), [(6_000., 9_639), (6_125., 9_646)]);
    assert_eq!((ist.dropped()[0].rows.len(), ist.covariates().names().len()), (150, 20));
}

#[test]
#[ignore = "needs the shared data"]
fn gusto_has_its_published_counts() {
    let gusto = Cohort::builder(read_table(shared("data/gusto.csv")).unwrap());
    let gusto = gusto.adverse("day30", "1").treatment("tx", "tPA").randomised().build().unwrap();
    assert_eq!(counts(&gusto), [(653., 10_348), (1_475., 20_162)]);
}

#[test]
#[ignore = "needs the shared data"]
fn rhc_has_semicolons_decimal_commas_and_an_index() {
    let (rhc, layout) = Reader::new().read_path(shared("data/rhc.csv")).unwrap();
    assert_eq!((layout.separator, layout.decimal), (Some(';'), Decimal::Comma));
    assert_eq!((rhc.len(), rhc.names().len()), (5_735, 13));
    assert!(rhc.columns().all(|(_, column)| matches!(column, Column::Numeric(_))));
    assert_eq!(rhc.numbers("age").unwrap()[0], 70.250_976_6);
}

#[test]
#[ignore = "needs the shared data"]
fn screening_leaves_out_identifiers_and_nothing_else() {
    for (file, outcome, rows, expected) in
        [("actg175", "treat", 2_139, &["pidnum"][..]), ("nhefs", "death", 1_566, &[])]
    {
        let table = read_table(shared(&format!("data/{file}.csv"))).unwrap();
        let table = table.without(&["arms"]).unwrap_or(table);
        let cohort = Cohort::builder(table).adverse(outcome, "1").build().unwrap();
        let unused = cohort.column_uses().iter().filter(|column| column.role == Role::Unused);
        assert_eq!(unused.map(|column| &column.name).collect::<Vec<_>>(), expected);
        assert_eq!(cohort.len(), rows);
    }
}
