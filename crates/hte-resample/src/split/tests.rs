use hte_core::Seed;

use super::*;

fn cohort(groups: usize) -> Cohort {
    let cohort =
        Cohort::adverse(Frame::empty(200), (0..200).map(|i| f64::from(i % 10 == 0))).unwrap();
    cohort.with_groups((0..200).map(|i| (i / 4 % groups) as f64).collect::<Vec<_>>()).unwrap()
}

#[test]
fn the_number_of_groups_picks_the_split() {
    let resolved = [2, 3, 20, 21].map(|groups| Split::LeaveOneGroupOut.resolve(&cohort(groups)));
    assert_eq!(
        resolved,
        [
            Split::KFold(10),
            Split::LeaveOneGroupOut,
            Split::LeaveOneGroupOut,
            Split::GroupedKFold(10)
        ]
    );
}

#[test]
fn folds_and_holdouts_are_stratified() {
    let cohort = cohort(1);
    for split in [Split::KFold(4), Split::Holdout(0.25)] {
        for fold in split.folds(&cohort, &Context::default()).unwrap() {
            let events: f64 = fold.held_out.iter().map(|&row| cohort.y()[row]).sum();
            assert_eq!((fold.held_out.len(), events), (50, 5.));
        }
    }
}

#[test]
fn no_split_parts_the_copies_of_a_patient() {
    let copies = cohort(25).subset(&(0..600).map(|i| i * 7 % 200).collect::<Vec<_>>());
    for split in
        [Split::LeaveOneGroupOut, Split::KFold(7), Split::GroupedKFold(3), Split::Holdout(0.3)]
    {
        for fold in split.folds(&copies, &Context::default()).unwrap() {
            let trained = hte_core::gather(copies.rows(), &fold.training);
            assert_eq!(fold.training.len() + fold.held_out.len(), 600);
            assert!(fold.held_out.iter().all(|&row| !trained.contains(&copies.rows()[row])));
        }
    }
}

#[test]
fn a_patient_in_two_groups_is_refused() {
    let shared =
        cohort(3).with_patients((0..200).map(|i| (i % 100) as f64).collect::<Vec<_>>()).unwrap();
    let error = Split::LeaveOneGroupOut.folds(&shared, &Context::default()).unwrap_err();
    assert!(error.to_string().contains("is in the groups"));
}

/// Clusters of 20 rows, of which so many are `treated`. The first row is in the wrong arm.
fn clustered(clusters: usize, treated: usize, group_of: fn(usize) -> usize) -> Cohort {
    let rows = || 0..20 * clusters;
    let labels = |of: fn(usize) -> usize| Vec::from_iter(rows().map(|row| of(row / 20) as f64));
    Cohort::adverse(Frame::empty(20 * clusters), rows().map(|row| f64::from(row % 31 == 0)))
        .and_then(|cohort| cohort.with_groups(labels(group_of)))
        .and_then(|cohort| cohort.with_clusters(labels(|cluster| cluster)))
        .and_then(|cohort| cohort.randomised(rows().map(|row| row > 0 && row / 20 < treated)))
        .unwrap()
}

#[test]
fn clusters_stay_whole_and_both_sides_of_every_fold_have_both_arms() {
    let groupings: [fn(usize) -> usize; 5] = [|_| 0, |c| c, |c| c % 3, |c| c % 6, |c| c / 4];
    let splits = [
        Split::LeaveOneGroupOut,
        Split::KFold(10),
        Split::KFold(2),
        Split::GroupedKFold(4),
        Split::Holdout(0.1),
        Split::Holdout(0.8),
    ];
    for (clusters, treated) in [(12, 6), (12, 9), (12, 3), (40, 20), (40, 8)] {
        for (at, group_of) in groupings.into_iter().enumerate() {
            let cohort = clustered(clusters, treated, group_of);
            assert_eq!(cohort.len(), 20 * clusters);
            for split in splits {
                for fold in split.folds(&cohort, &Context::new(Seed(at as u64))).unwrap() {
                    for side in [&fold.training, &fold.held_out] {
                        let case = format!("{treated} of {clusters}, grouping {at}, {split}");
                        let arms =
                            [true, false].map(|arm| side.iter().any(|r| (r / 20 < treated) == arm));
                        assert_eq!(arms, [true; 2], "{case}");
                        assert!(side.chunk_by(|a, b| a / 20 == b / 20).all(|own| own.len() == 20));
                    }
                }
            }
        }
    }
}

#[test]
fn blocks_stay_whole() {
    for size in [2, 4] {
        let trial = cohort(1)
            .with_groups(Vec::from_iter((0..200).map(|row| f64::from(row / size))))
            .and_then(|cohort| cohort.randomised((0..200).map(|row| row % 2 == 0)))
            .unwrap();
        for split in [Split::KFold(5), Split::Holdout(0.2)] {
            for fold in split.folds(&trial, &Context::default()).unwrap() {
                let size = size as usize;
                let mut blocks = fold.held_out.chunk_by(|a, b| a / size == b / size);
                assert!(blocks.all(|block| block.len() == size));
                let events: f64 = fold.held_out.iter().map(|&row| trial.y()[row]).sum();
                assert_eq!((fold.held_out.len(), events), (40, 4.));
            }
        }
    }
}

#[test]
fn a_fold_of_under_five_patients_does_not_carry_their_label() {
    let sites = (0..200).map(|row| if row < 8 { "tiny" } else { ["a", "b"][row % 2] });
    let cohort = cohort(1)
        .with_patients(Vec::from_iter(
            (0..200).map(|row| f64::from(if row < 8 { row % 2 } else { row })),
        ))
        .and_then(|cohort| cohort.with_groups(sites.collect::<Vec<_>>()))
        .unwrap();
    let folds = Split::LeaveOneGroupOut.folds(&cohort, &Context::default()).unwrap();
    assert_eq!(Vec::from_iter(folds.iter().map(|fold| &fold.label)), ["a", "b", "(small 1)"]);
}

#[test]
fn a_small_arm_reaches_every_fold() {
    for events in 0..6 {
        let y = (0..43).map(|row| f64::from(row < events || row % 4 == 3));
        let trial =
            Cohort::adverse(Frame::empty(43), y).unwrap().randomised((0..43).map(|row| row < 5));
        for fold in Split::KFold(5).folds(&trial.unwrap(), &Context::default()).unwrap() {
            assert_eq!(fold.held_out.iter().filter(|&&row| row < 5).count(), 1);
        }
    }
}
