//! What the user sees and presses: text, progress and Ctrl-C.

use std::io::{ErrorKind, Write, stderr, stdout};
use std::sync::{LazyLock, Mutex, PoisonError};

use hte::report::words::printable;
use hte::{Context, Error, Result};
use indicatif::{ProgressBar, ProgressStyle};

/// It draws on standard error, and only if that is a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} {elapsed}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
});

/// Held while anything unfinished is on disk.
static WRITING: Mutex<()> = Mutex::new(());

/// Shows the progress of work under `cx`, and lets Ctrl-C end it.
pub(crate) fn attach(cx: Context) -> Result<Context> {
    let running = cx.clone();
    // Exiting here is prompt even in a read from standard input, which cancelling cannot end.
    let interrupt = move || {
        running.cancel();
        uninterrupted(|| std::process::exit(fail(&Error::Cancelled).into()))
    };
    ctrlc::set_handler(interrupt).map_err(|why| Error::Io(why.to_string()))?;
    Ok(cx.on_progress(|task, done, total| {
        BAR.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
        BAR.set_message(printable(task));
    }))
}

/// Makes Ctrl-C wait until `work` has finished or cleaned up after itself.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Writes to standard output. A reader that has left, such as `head`, is no error.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    BAR.finish_and_clear();
    match stdout().write_all(text.as_ref()).and_then(|()| stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::from(error).within("standard output"))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub(crate) fn tell(line: &str) {
    BAR.finish_and_clear();
    // If standard error is closed too, nobody is left to tell.
    let _ = writeln!(stderr(), "{}", printable(line));
}

/// Reports `error` and gives the exit status.
pub(crate) fn fail(error: &Error) -> u8 {
    tell(&format!("error: {error}"));
    if *error == Error::Cancelled { 130 } else { 1 }
}
