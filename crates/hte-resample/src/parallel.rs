//! Parallel work whose result does not depend on the threads.

use hte_core::{Context, Result};
use rayon::prelude::*;

/// Runs `work(index, cx)` for each index below `count`, in parallel, and reports it as `task`.
///
/// Each part gets a seed of its own. Results keep their order, and of several errors the first in
/// that order is returned.
pub fn in_parallel<T: Send>(
    task: &str,
    count: usize,
    cx: &Context,
    work: impl Fn(usize, &Context) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (finished, seeds) = (cx.task(task, count), cx.child(task));
    let part = |index| {
        cx.check()?;
        work(index, &seeds.nth(index)).inspect(|_| finished())
    };
    let parts: Vec<Result<T>> = (0..count).into_par_iter().with_max_len(1).map(part).collect();
    parts.into_iter().collect()
}
