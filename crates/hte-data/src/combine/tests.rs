use hte_core::{Context, Frame, Result, Seed};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::Reader;
use crate::write::as_csv;

fn frame(text: &str) -> Frame {
    Reader::new().read_bytes(text.as_bytes()).unwrap().0
}

fn derived(expression: &str) -> Result<String> {
    let table = frame("x,body mass,sex\n0,20,f\n4,NA,m\nNA,30,NA\n").derive("y", expression)?;
    Ok(as_csv(&table.select(&["y"])?)
        .lines()
        .skip(1)
        .collect::<Vec<_>>()
        .join(" ")
        .replace("\"\"", "_"))
}

#[test]
fn expressions_follow_the_usual_precedence_and_carry_gaps() {
    for (expression, expected) in [
        ("1 + 2 * x - 3 - 1", "-3 5 _"),
        ("-2^2 + 2^3^2 / 2^-1 * 1e-1 * 10", "1020 1020 1020"),
        ("`body mass` / (X + 1)", "20 _ _"),
        ("x > 1 or `body mass` > 25", "0 1 1"),
        ("x > 1 and `body mass` < 25", "0 _ 0"),
        ("not sex == 'F'", "0 1 _"),
        ("if(x > 0, sqrt(1 / x), '')", "_ 0.5 _"),
        ("if(missing(x), 'unmeasured', sex)", "f m unmeasured"),
        ("max(x, 2)", "2 4 _"),
    ] {
        assert_eq!(derived(expression).unwrap(), expected, "{expression}");
    }
}

#[test]
fn mistakes_in_expressions_are_named() {
    let deep = "(".repeat(100_000);
    for (expression, expected) in [
        ("log(x) < 0", "row 1: the value is undefined"),
        ("sex + 1", "\"f\" is not a finite number"),
        ("sex == 'female'", "no level \"female\""),
        ("sexx", "did you mean \"sex\""),
        ("1 < x < 3", "do not chain"),
        ("x +", "ends where"),
        ("x y", "needs an operator at \"y\""),
        ("lg(x)", "no function"),
        (&deep, "nests deeper"),
    ] {
        let message = derived(expression).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn recoding_swaps_at_once_and_gives_numbers_where_it_can() {
    let table = frame("a,crp\n1,<5\n2,12.5\n9,7\n");
    let recoded = table.recode("a", [("1", "2"), ("2", "1"), ("9", ""), ("99", "")]).unwrap();
    let recoded = recoded.recode("crp", [("<5", "2.5")]).unwrap().derive("crp", "2 * crp").unwrap();
    assert_eq!(as_csv(&recoded), "a,crp\n2,5\n1,25\n,14\n");
    assert!(table.recode("a", [("3", "x")]).is_err());
    assert!(table.rename("a", "CRP").is_err() && table.filter("a").is_err());
}

const MAPPING: &str = "[study.south]
rename = { AGE_Y = 'age' }
recode.sex = { 1 = 'Male', 2 = 'female' }
filter = 'age < 90'
derive.crp = 'crp * 10'
drop = ['note']

[all]
filter = 'age >= 18'
";

fn stack(mapping: &str) -> Result<Stack> {
    let north = frame("id,died,age,sex,crp,urea\n1,0,17,male,50,4\n2,1,70,male,200,9\n");
    let south = frame("ID,Died,AGE_Y,sex,crp,note\n1,1,95,1,3,x\n2,0,60,2,8,y\n2,0,61,1,9,z\n");
    let studies = [("north", north), ("data/south.csv", south)];
    Stack::builder(studies).mapping(mapping.parse()?).id("id").build(&Context::default())
}

#[test]
fn studies_are_edited_stacked_and_traceable() {
    let stack = stack(MAPPING).unwrap();
    let expected = "id,died,age,sex,crp,urea,study\n1:2,1,70,male,200,9,north\n\
                    2:2,0,60,female,80,,data/south.csv\n2:2,0,61,male,90,,data/south.csv\n";
    assert_eq!(as_csv(stack.table()), expected);
    assert_eq!([stack.origin(0), stack.origin(2)], [(0, 1), (1, 2)]);
    let cohort = stack.cohort().adverse("died", "1").build().unwrap();
    assert_eq!((cohort.units().1, cohort.groups().unwrap().counts()), (2, vec![2, 1]));
}

#[test]
fn mistakes_in_a_mapping_name_their_line() {
    for (old, new, expected) in [
        ("study.south", "study.west", "line 1 of the mapping: there is no study \"west\""),
        ("AGE_Y", "AGE_X", "line 2 of the mapping: there is no column \"AGE_X\"; did you mean"),
        ("2 = 'female'", "3 = 'female'", "line 3 of"),
        ("2 = 'female'", "2.5 = 'female'", "line 3 of"),
        ("filter = 'age <", "fliter = 'age <", "line 4 of the mapping: unknown field `fliter`"),
        (
            "crp * 10",
            "1 / (crp - 9)",
            "line 5 of the mapping: data/south.csv: column \"1 / (crp - 9)\", row 3",
        ),
        ("['note']", "[note]", "line 6 of"),
        ("age >= 18", "age > 200", "line 9 of the mapping: the filter leaves no rows"),
        (
            "recode.sex",
            "#",
            "holds numbers in \"data/south.csv\" but text in \"north\" (row 1: \"male\"",
        ),
    ] {
        let message = stack(&MAPPING.replace(old, new)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn another_unit_or_coding_is_noted_and_other_patients_are_not() {
    let study = |age: f64, temperature: fn(f64) -> f64, code: f64| {
        let column = |f: &dyn Fn(f64) -> f64| (0..20).map(|row| f(row.into())).collect::<Vec<_>>();
        let temperature = column(&|row| temperature(36. + row / 5.));
        Frame::new([
            ("age", column(&|row| age + row)),
            ("temp", temperature),
            ("sex", column(&|row| code + row % 2.)),
        ])
        .unwrap()
    };
    let studies = [
        ("a", study(40., |c| c, 0.)),
        ("b", study(70., |c| 1.8 * c + 32., 0.)),
        ("c", study(50., |c| c, 1.)),
    ];
    let cx = Context::default();
    Stack::builder(studies).build(&cx).unwrap();
    let notes: Vec<String> = cx.notes().into_iter().map(|note| note.text).collect();
    assert_eq!(notes.len(), 2, "{notes:?}");
    assert!(notes[0].starts_with("column \"sex\" is on a very different scale in \"c\""));
    assert!(notes[1].starts_with("column \"temp\" is on a very different scale in \"b\""));
}

#[test]
fn mutated_mappings_never_panic() {
    let inserts = [
        "'", "\"", "(", ")", "-", "e", "é", "`", "\n", "=", ".", "if(", ",", "not ", "1e", "[", "",
    ];
    let mut rng = Seed(1).rng();
    let works = |_: &usize| {
        let (mut text, start) = (MAPPING.to_owned(), rng.random_range(0..MAPPING.len() - 2));
        text.replace_range(
            start..start + rng.random_range(0..3),
            inserts.choose(&mut rng).unwrap(),
        );
        stack(&text).is_ok()
    };
    assert!((1..500).contains(&(0..1_000).filter(works).count()));
}
