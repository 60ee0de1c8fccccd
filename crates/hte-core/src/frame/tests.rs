use ndarray::array;

use super::*;

fn frame() -> Frame {
    let frame = Frame::new([("Age", vec![50., 60., f64::NAN])]).unwrap();
    frame.with("site", Categorical::new(["b", "A", "c"])).unwrap()
}

#[test]
fn subsets_of_subsets_compose() {
    let twice = frame().subset(&[2, 1, 1, 0]).subset(&[3, 1]);
    assert_eq!(twice.matrix(&["age"]).unwrap(), array![[50.], [60.]]);
    let wider = twice.with("z", vec![1., 2.]).unwrap();
    assert_eq!(wider.labels("site").unwrap().label(1), Some("A"));
}

#[test]
fn levels_sort_numbers_by_value_and_text_without_case() {
    let labels = Categorical::new(["b", "10", "", "A", "9", "C"]);
    assert_eq!(labels.levels(), ["9", "10", "A", "b", "C"]);
    assert_eq!(labels.label(2), None);
}

#[test]
fn errors_name_the_cause() {
    let message = |result: Result<Frame>| result.unwrap_err().to_string();
    assert!(message(frame().select(&["sight"])).contains("\"Age\", \"site\""));
    assert!(message(frame().select(&["sites"])).contains("did you mean \"site\""));
    assert!(message(frame().with("z", vec![0., f64::INFINITY, 0.])).contains("row 2"));
    assert!(message(frame().with("z", vec![0.])).contains("has 1 rows"));
    assert!(message(Frame::new([("a", vec![0.]), ("a", vec![1.])])).contains("twice"));
    assert!(frame().matrix(&["Age"]).unwrap_err().to_string().contains("row 3"));
}

#[test]
fn a_level_unseen_in_training_becomes_a_gap() {
    let masked = frame().subset(&[0, 2]).with_levels_of(&frame().subset(&[0, 1])).unwrap();
    let site = masked.labels("site").unwrap();
    assert_eq!((site.label(0), site.label(1)), (Some("b"), None));
}

#[test]
fn every_usual_container_makes_a_column() {
    let matrix = array![[1., 2.], [0., 3.]];
    let frame = Frame::from_named_array(&["a", "b"], &matrix)
        .and_then(|frame| frame.with("view", matrix.column(1)))
        .and_then(|frame| frame.with("flag", vec![true, false]))
        .and_then(|frame| frame.with("gap", vec![None, Some(4.)]))
        .and_then(|frame| frame.with("text", vec!["", "x"]));
    assert_eq!(
        format!("{:?}", frame.unwrap().subset(&[0])),
        r#"{"a": [1.0], "b": [2.0], "view": [2.0], "flag": [1.0], "gap": [NaN], "text": [""]}"#
    );
}
