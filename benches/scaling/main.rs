//! The processor time and peak memory of every learner, metric, reader and command, by size of data.
//!
//! ```text
//! cargo bench --bench scaling -- [ROWSxCOLUMNS...] [PART_OF_A_TASK_NAME...]
//! ```
//!
//! Each cell is a process of its own, so its memory includes the data. Unix only.

mod sample;
mod tasks;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::time::TimeValLike;
use sample::{Sample, Shape};
use tasks::Work;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SHAPES: [&str; 5] = ["500x10", "20000x10", "100000x10", "1000000x10", "500x2000"];
/// A cell is given up after this much processor time.
const MOST_SECONDS: u64 = 1800;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    match &arguments[..] {
        [flag, task, shape, folder] if flag == "--cell" => {
            cell(task, shape.parse()?, Path::new(folder))
        }
        _ => table(&arguments),
    }
}

fn table(arguments: &[String]) -> Result<()> {
    let (mut shapes, names): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|word| word.parse::<Shape>().is_ok());
    if shapes.is_empty() {
        shapes = SHAPES.into();
    }
    let folder = tempfile::tempdir()?;
    println!("| task | {} |\n|{}", shapes.join(" | "), " --- |".repeat(shapes.len() + 1));
    for (task, _) in tasks::all() {
        if !names.is_empty() && !names.iter().any(|name| task.contains(name)) {
            continue;
        }
        let mut cells = vec![];
        for shape in &shapes {
            let mut child = Command::new(std::env::current_exe()?);
            child.args(["--cell", &task, shape]).arg(folder.path());
            let output = child.output()?;
            cells.push(match output.status.success() {
                true => String::from_utf8(output.stdout)?,
                false => {
                    String::from_utf8(output.stderr)?.lines().next().unwrap_or("stopped").into()
                }
            });
        }
        println!("| {task} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn cell(task: &str, shape: Shape, folder: &Path) -> Result<()> {
    setrlimit(Resource::RLIMIT_CPU, MOST_SECONDS, MOST_SECONDS)?;
    let (_, work) = tasks::all().into_iter().find(|(name, _)| name == task).ok_or("no task")?;
    let sample = Sample::new(shape)?;
    match work {
        Work::Library(work) => measure(UsageWho::RUSAGE_SELF, || Ok(work(&sample)?)),
        Work::Command(arguments) => {
            let folder = folder.join(shape.to_string());
            sample.write_once(&folder)?;
            // A child starts with the memory of its parent on its account.
            drop(sample);
            let mut command = Command::new(binary()?);
            command.args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null());
            measure(UsageWho::RUSAGE_CHILDREN, || match command.status()? {
                status if status.success() => Ok(()),
                status => Err(format!("{task}: {status}").into()),
            })
        }
    }
}

fn measure(who: UsageWho, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let before = getrusage(who)?;
    work()?;
    let after = getrusage(who)?;
    let time = after.user_time() + after.system_time() - before.user_time() - before.system_time();
    let seconds = time.num_microseconds() as f64 / 1e6;
    let decimals = (1. - seconds.max(1e-3).log10().floor()).max(0.) as usize;
    print!("{seconds:.decimals$} s, {} MB", after.max_rss() / 1024);
    Ok(())
}

/// The `hte` command of the same build.
fn binary() -> Result<PathBuf> {
    let path = std::env::current_exe()?.ancestors().nth(2).ok_or("no build folder")?.join("hte");
    Ok(if path.exists() { path } else { Err("run `cargo build --release` first")? })
}
