use hte_core::{Categorical, Cohort, Column, Seed};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::write::as_csv;
use crate::write_table;

const PLAIN: &str = "arm,age,crp\ndrug,71,204.5\nplacebo,64,\ndrug,58,-1.25\n";

fn read(text: &str) -> Frame {
    Reader::new().read(text.as_bytes()).unwrap_or_else(|error| panic!("{error} in {text:?}")).0
}

fn refusal(text: &str) -> String {
    Reader::new().read(text.as_bytes()).expect_err(text).to_string()
}

#[test]
fn ordinary_ways_of_saving_give_the_same_table() {
    let european = PLAIN.replace(',', ";").replace('.', ",");
    let forms = [
        PLAIN.replace(',', "\t"),
        PLAIN.replace(',', "|"),
        PLAIN.replace(',', " , "),
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', ",\n"),
        PLAIN.replace('\n', ",\n").replacen(",\n", "\n", 1),
        PLAIN.replace('\n', "\n\n , ,\n  \n"),
        PLAIN.replace(",\n", ",N/A\n").replace('-', "\u{2212}"),
        PLAIN.replace(",\n", ",-\n").replace("drug,58", "DRUG\u{a0},5.8e1"),
        PLAIN.replace(",\n", ",NA\n").replace(',', " "),
        PLAIN.trim_end().into(),
        format!("\u{feff}{PLAIN}"),
        format!("Trial report\n\n{PLAIN}"),
        format!("Trial report,,\nExported,2024,\n,,\n{PLAIN}"),
        format!("# one, two, three, four\n# site: A\n{PLAIN}"),
        format!("Design,Baseline,\n{PLAIN}Total,193,203.25\n"),
        format!("sep=;\n{european}"),
        format!("Ward 4, March\n{european}"),
        ",arm,age,crp\n0,drug,71,204.5\n1,placebo,64,\n2,drug,58,-1.25".into(),
        "arm,age,crp\n\"1\",drug,71,204.5\n\"2\",placebo,64,NA\n\"3\",drug,58,-1.25".into(),
        european,
    ];
    for form in forms {
        assert_eq!(as_csv(&read(&form)), PLAIN, "{form:?}");
    }
    let wide: Vec<u8> =
        format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(as_csv(&Reader::new().read_bytes(&wide).unwrap().0), PLAIN);
}

#[test]
fn the_layout_says_what_was_found() {
    let (_, layout) = Reader::new().read_bytes(b"Title\n\n;a;b\n1;1,5;x\n;;\n2;2;X\n").unwrap();
    assert_eq!(
        layout.to_string(),
        "separated by ';', decimal commas, header on line 3, 1 empty row skipped"
    );
    assert_eq!(layout.notes.len(), 2);
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, expected) in [
        ("a,b\r\n1,2\r\n\r\n3\r\n4,5\r\n", "line 4: the row is ragged"),
        ("a,b\n1,2\n3,4,\n5,6\n", "line 3: the row is ragged"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the row is ragged"),
        ("a,b\n1,2\n3,4,5,6,7,8\n", "line 3: the row is ragged"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "line 3: a quote opens"),
        ("a,b\n1,\"x\n2,y\n3,\"z\n", "line 2: a quote opens"),
        ("a;b\n1;950\n2;1,234\n", "line 3: \"1,234\" in column \"b\" is ambiguous"),
        ("a,b\n1,2.5\n2,\"1,234\"\n", "line 3: \"1,234\" in column \"b\" is ambiguous"),
        ("a;b\n1;1.234\n", "line 2: \"1.234\""),
        ("1,5.5\n2,6\n", "line 1: there are numbers where the names"),
        ("a,a\n1,2\n", "appears twice"),
        ("a,b\n", "no rows"),
        (" \n", "empty"),
    ] {
        assert!(refusal(text).contains(expected), "{text:?} gave {}", refusal(text));
    }
    let latin = Reader::new().read_bytes(b"a,b\n1,x\n2,\xe9\n").unwrap_err().to_string();
    assert!(latin.contains("line 3 is not UTF-8"), "{latin}");
}

#[test]
fn the_column_or_the_table_settles_what_a_mark_means() {
    for (text, expected) in [
        ("a,b\n0,1.234\n", 1.234),
        ("a;b\n0,5;1,234\n", 1.234),
        ("a;b\n0,5;1.234\n", 1234.),
        ("a,b\n0.5,\"1,234\"\n", 1234.),
        ("a,b\n0,\"1,234\"\n0,\"2,000.5\"\n", 1234.),
        ("a;b\n0;1\u{a0}234,5\n", 1234.5),
        ("b\n1,5\n2,25\n", 1.5),
    ] {
        assert_eq!(read(text).numbers("b").unwrap()[0], expected, "{text:?}");
    }
    let told = |decimal| Reader::new().decimal(decimal).read_bytes(b"a;b\n0;1,234\n").unwrap().0;
    assert_eq!(Decimal::BOTH.map(|mark| told(mark).numbers("b").unwrap()[0]), [1234., 1.234]);
    assert!(read("a,codes\n0.5,1\n1.5,\"1,2\"\n").numbers("codes").is_err());
}

#[test]
fn a_stray_cell_is_named_also_among_decimal_commas() {
    for stray in ["<5", "inf", "1e999"] {
        let row = |i: usize| {
            format!("{};{}\n", i % 2, if i == 7 { stray.into() } else { format!("{i},5") })
        };
        let frame = read(&format!("died;crp\n{}", (0..30).map(row).collect::<String>()));
        let message = Cohort::builder(frame).adverse("died", "1").build().unwrap_err().to_string();
        assert!(message.contains("row 8") && message.contains(stray), "{message}");
    }
}

#[test]
fn identifiers_do_not_collapse() {
    let frame = read("long,padded\n12345678901234567890,007\n12345678901234567891,7\n");
    assert_eq!(frame.labels("long").unwrap().levels().len(), 2);
    assert_eq!(frame.labels("padded").unwrap().levels(), ["007", "7"]);
}

#[test]
fn none_is_a_level_unless_it_cannot_be_an_amount() {
    let frame = read("pain,doses,score,sign\nNone,None,None,-\nmild,1,0,+\nNA,2,3.5,+\n");
    assert_eq!(as_csv(&frame), "pain,doses,score,sign\nNone,None,,'-\nmild,1,0,'+\n,2,3.5,'+\n");
    let (frame, _) =
        Reader::new().missing(["-99"]).read_bytes(b"region,x\nNA,-99\nEU,1\n").unwrap();
    assert_eq!(as_csv(&frame), "region,x\nNA,\nEU,1\n");
}

#[test]
fn data_is_never_taken_for_a_title_or_totals() {
    assert_eq!(read("a,b,,d\nw,x,y,z\nw,x,y,z\n").names(), ["a", "b", "column 3", "d"]);
    assert_eq!(read("#,age\n1,50\n2,60\n").len(), 2);
    assert_eq!(read("resection,age\npartial,50\ntotal,60\ntotal,70\n").len(), 3);
}

#[test]
fn what_is_written_reads_back_to_the_same_bits() {
    let mut rng = Seed(1).rng();
    let mut draw = |row: usize| match row % 4 {
        0 => Some(f64::from_bits(rng.random())).filter(|v| v.is_finite()).unwrap_or(-0.),
        1 => f64::from(rng.random::<i32>()) / 10_f64.powi(rng.random_range(0..9)),
        2 => rng.random(),
        _ => f64::NAN,
    };
    let values: Vec<f64> = (0..4_000).map(&mut draw).collect();
    let texts = ["=1+1", "@x", "a,\"b\"\nc", "<script>", "-1", "'=2"];
    let labels = Categorical::new((0..4_000).map(|row| texts[row % texts.len()]));
    let frame =
        Frame::new([("+x", values.clone())]).unwrap().with("label", labels.clone()).unwrap();
    let text = as_csv(&frame);
    assert!(text.starts_with("'+x,label\n") && text.contains(",'=1+1\n") && !text.contains(",=1"));
    let bits = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
    assert_eq!(bits(&read(&text).numbers("+x").unwrap()), bits(&values));
    assert_eq!(read(&text).labels("label").unwrap(), labels);
    assert_eq!(read(&as_csv(&frame.select(&["+x"]).unwrap())).len(), 4_000);
}

#[test]
fn pieces_join_across_cells_of_several_lines_and_late_text() {
    let note = "line\n".repeat(20);
    let rows: String =
        (0..30_000).map(|row| format!("{row},\"{note}{}\",{row}\n", row % 3)).collect();
    let frame = read(&format!("n,note,late\n{rows}30000,,x\n"));
    assert!(frame.numbers("n").unwrap().iter().enumerate().all(|(row, &n)| n == row as f64));
    assert_eq!(frame.labels("note").unwrap().counts(), [10_000; 3]);
    assert!(matches!(frame.column("late").unwrap(), Column::Categorical(_)));
}

#[test]
fn tables_past_a_limit_are_refused() {
    let header = |columns: usize| (0..columns).map(|c| format!("x{c},")).collect::<String>() + "\n";
    assert!(refusal(&(header(limits::COLUMNS + 1) + "1")).contains("20000 columns"));
    assert!(refusal(&(header(10_000) + &"1\n".repeat(13_000))).contains("cells"));
    let row = |bytes: usize| format!("a,b\n1,2\n1,{}\n", "x".repeat(bytes - 2));
    assert!(refusal(&row(limits::ROW_BYTES + 1)).contains("bytes in a row"));
    assert_eq!(read(&row(limits::ROW_BYTES)).len(), 2);
}

#[cfg(feature = "xlsx")]
#[test]
fn a_workbook_that_would_unpack_past_a_limit_is_refused_unopened() {
    let original = include_bytes!("../../tests/trial.xlsx");
    for (part, size, expected) in [
        ("xl/sharedStrings.xml", limits::SHARED_TEXT_BYTES + 1, "shared text"),
        ("xl/styles.xml", limits::STYLE_BYTES + 1, "styles"),
        ("xl/worksheets/sheet1.xml", limits::WORKBOOK_BYTES, "unpacked"),
        ("xl/worksheets/sheet1.xml", 10, "not a readable"),
    ] {
        // In the directory, which comes last, a part's size stands 22 bytes before its name.
        let at = original.windows(part.len()).rposition(|own| own == part.as_bytes()).unwrap() - 22;
        let mut bytes = original.to_vec();
        bytes[at..at + 4].copy_from_slice(&(size as u32).to_le_bytes());
        let message = Reader::new().read_bytes(&bytes).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_text_file_may_have_any_line_ends_and_an_old_encoding_is_named() {
    let path = std::env::temp_dir().join(format!("hte-text-{}", std::process::id()));
    let text = |bytes: &[u8]| std::fs::write(&path, bytes).map(|()| read_text(&path, 99)).unwrap();
    let wide: Vec<u8> = "\u{feff}a\r\né\rb".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(text(&wide).unwrap(), "a\né\nb");
    assert!(text(b"a\n\xe9").unwrap_err().to_string().starts_with("line 2 is not UTF-8"));
    assert!(text(&[b'a'; 100]).unwrap_err().to_string().contains("at most 99 bytes"));
    std::fs::remove_file(path).unwrap();
}

/// Reads seeded mutations of `original`, and counts those that are read.
fn survivors(original: &[u8], rounds: usize) -> usize {
    let inserts = [
        ",", ";", "\t", "\"", "\n", "\r", " ", "\0", "\0\0", ".", "-", "e", "0", "é", "\u{feff}",
        "#", "total", "1,234", "sep=", "NA",
    ];
    let mut rng = Seed(2).rng();
    let survives = |_: &usize| {
        let mut bytes = original.to_vec();
        for _ in 0..rng.random_range(1..6) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + [0, 0, 1, 3, 40].choose(&mut rng).unwrap());
            bytes.splice(start..end, inserts.choose(&mut rng).unwrap().bytes());
        }
        let read = Reader::new().read_bytes(&bytes);
        read.is_ok_and(|(frame, _)| write_table(&frame, std::io::sink()).is_ok())
    };
    (0..rounds).filter(survives).count()
}

#[test]
fn mutated_files_are_read_or_refused_without_a_panic() {
    let rounds = std::env::var("HTE_FUZZ_ROUNDS").map_or(1_000, |rounds| rounds.parse().unwrap());
    for original in [PLAIN, "Title\n;a;\"b\"\n1;1,5;\"x\ny\"\n2;1.234,5;z\nTotal;3;\n", "x\n1\n"] {
        assert!((rounds / 50..rounds).contains(&survivors(original.as_bytes(), rounds)));
    }
}

#[cfg(feature = "xlsx")]
#[test]
fn a_workbook_is_read_from_its_largest_sheet() {
    let bytes = include_bytes!("../../tests/trial.xlsx");
    let (frame, layout) = Reader::new().read_bytes(bytes).unwrap();
    let expected = "id,arm,crp,seen,smoker\n007,\"drug, high\",1.234,2021-03-04,true\n008,placebo,,2021-03-15,false\n";
    assert_eq!(as_csv(&frame), expected);
    assert_eq!(layout.to_string(), "sheet \"Patients\", header on line 3");
    assert_eq!(Reader::new().sheet("notes").read_bytes(bytes).unwrap().0.names(), ["remark"]);
    assert!(survivors(bytes, 100) < 100);
}
