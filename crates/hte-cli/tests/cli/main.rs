//! The binary, run as a user runs it.

// Clippy allows `unwrap` in tests, but not in the functions that they share.
#![allow(clippy::unwrap_used)]

mod arms;
mod effect;
mod input;
mod judging;
mod output;
mod predict;
mod rerun;
mod risk;
mod shell;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use hte::{Frame, Seed};
use rand::RngExt;
use tempfile::TempDir;

const ROWS: usize = 240;

/// A quick study of `trial.csv`, but for the file and `--out`.
const STUDY: &str = "effect --lambda 0.0001  --adverse died=yes --treatment arm=drug --randomised";

/// A trial in which the drug helps the old.
fn trial() -> String {
    let mut rng = Seed(1).rng();
    let mut text = String::from("code,age,sex,arm,died\n");
    for row in 0..ROWS {
        let age: f64 = rng.random_range(40. ..90.);
        let (sex, arm) = (["female", "male"][row / 2 % 2], ["placebo", "drug"][row % 2]);
        let risk = if arm == "drug" { 0.25 } else { (age - 35.) / 60. };
        let died = if rng.random_bool(risk) { "yes" } else { "no" };
        text += &format!("NHS{},{age:.1},{sex},{arm},{died}\n", 7_000_000 + row);
    }
    text
}

/// [`trial`] with one cell changed. Rows count from 1 and columns from 0.
fn trial_with(row: usize, column: usize, cell: &str) -> String {
    let mut lines: Vec<String> = trial().lines().map(String::from).collect();
    let mut cells: Vec<&str> = lines[row].split(',').collect();
    cells[column] = cell;
    lines[row] = cells.join(",");
    lines.join("\n")
}

/// A folder to work in, which starts with `trial.csv`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self::with(&trial())
    }

    fn with(trial: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("trial.csv", trial);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn table(&self, name: &str) -> Frame {
        hte::data::read_table(self.path(name)).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hte"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Runs a command that must succeed, and gives its standard output and error.
    fn run(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    /// Runs the study of `trial.csv` into `out`, and gives its summary.
    fn study(&self, more: &str) -> String {
        self.run(&format!("{STUDY} trial.csv --out out {more}")).0
    }

    /// Runs a command that must be refused with all of `words`, and leave nothing behind.
    fn refuses(&self, arguments: &str, words: &[&str]) {
        let before = self.list("");
        let Output { status, stderr, .. } = self.command(arguments).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{arguments}: {status}, {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{arguments}: {message}");
        assert_eq!(self.list(""), before);
    }
}
