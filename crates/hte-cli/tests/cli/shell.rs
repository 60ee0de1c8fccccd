//! Help, completions, pipes and signals.

use std::io::pipe;

use crate::{Desk, STUDY};

#[test]
fn every_command_has_an_example_and_completes() {
    let desk = Desk::new();
    let ((help, _), (completions, _)) = (desk.run("--help"), desk.run("completions bash"));
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"predict"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        assert!(desk.run(&format!("{command} --help")).0.contains(&format!("\n  hte {command} ")));
        assert!(completions.contains(command));
    }
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_pipe_gets_no_progress_bar() {
    let (desk, (_, writer)) = (Desk::new(), pipe().unwrap());
    let output =
        desk.command(&format!("{STUDY} trial.csv --out out")).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    assert!(desk.path("out/report.html").exists());
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_nothing_behind() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let (desk, (reader, mut writer)) = (Desk::new(), pipe().unwrap());
    let child = desk
        .command(&format!("{STUDY} - --out out"))
        .stdin(reader)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so it returns only once the command is reading.
    writer.write_all(&vec![b'\n'; 1 << 21]).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(130), &b"error: cancelled\n"[..]));
    assert_eq!(desk.list(""), ["trial.csv"]);
}
