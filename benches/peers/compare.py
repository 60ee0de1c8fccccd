"""Times hte and every peer in one run, and prints the ratios as a Markdown table.

usage: compare.py SHARED RSCRIPT [GROUP...]

SHARED holds data/ and peers/. Run this with the Python that has the peers, from the root of the
workspace, on an idle machine. The groups are paths, cox, learners, studies, simulation and
reading.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

OWN = Path(__file__).resolve().parent
SHARED, RSCRIPT = Path(sys.argv[1]).resolve(), sys.argv[2]
PEERS, GUSTO, IST = SHARED / "peers", SHARED / "data/gusto.csv", SHARED / "data/ist.csv"
# Our columns of the table, and the cap on the instruction set of each.
SIMD = {"hte": "", "AVX2": "avx2"}
# The R script takes two minutes for all replicates, and its time is linear in them.
R_REPLICATES = 200

Word = str | Path
# For each task and program, the seconds and the quality of the answer.
times: dict[str, dict[str, tuple[float, str]]] = defaultdict(dict)


def run(*command: Word, simd: str = "", folder: Path | None = None) -> str:
    """What the command prints, on both streams."""
    environment = os.environ | {"HTE_SIMD": simd, "RAYON_NUM_THREADS": "2"}
    return subprocess.check_output(
        command, cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
    )


def record(output: str, program: str | None = None) -> None:
    """Takes the lines of the form task,program,seconds[,quality]."""
    for fields in (line.split(",") for line in output.splitlines()):
        if len(fields) in (3, 4) and fields[2].replace(".", "", 1).isdigit():
            times[fields[0]][program or fields[1]] = (float(fields[2]), "".join(fields[3:]))


def bench(name: str, *arguments: Word) -> None:
    for column, simd in SIMD.items():
        record(run("cargo", "bench", "-q", "--bench", name, "--", *arguments, simd=simd), column)


def clock(task: str, program: str, *command: Word, simd: str = "") -> None:
    start = time.perf_counter()
    run(*command, simd=simd)
    times[task][program] = (time.perf_counter() - start, "")


def command(task: str, scratch: Path, *arguments: Word) -> None:
    for column, simd in SIMD.items():
        output = ("--out", scratch / task, "--overwrite")
        clock(task, column, "target/release/hte", *arguments, *output, simd=simd)


def paths(scratch: Path) -> None:
    run(sys.executable, PEERS / "workloads.py", scratch, "2")
    bench("peer_path", scratch)
    record(run(RSCRIPT, PEERS / "path_glmnet.R", scratch))
    record(run(sys.executable, PEERS / "path_adelie.py", scratch))


def cox(scratch: Path) -> None:
    record(run(RSCRIPT, OWN / "cox_glmnet.R", scratch))
    bench("peer_cox", scratch)


def learners(_: Path) -> None:
    bench("peer_trees", "speed", GUSTO)
    bench("peer_data", "knn", GUSTO)
    record(run(sys.executable, PEERS / "learners.py"))
    bench("peer_learners", GUSTO)
    record(run(sys.executable, OWN / "learners.py", GUSTO))
    record(run(RSCRIPT, OWN / "learners.R", GUSTO))
    bench("peer_mixed", GUSTO)
    bench("peer_metrics", "delong_interval_1e6", "autoc_interval_2e4")
    record(run(RSCRIPT, "peers/learners.R", folder=SHARED))
    record(run(RSCRIPT, OWN / "autoc.R"))


def studies(scratch: Path) -> None:
    pneumonia = scratch / "pneumonia.csv"
    run(sys.executable, PEERS / "pneumonia_trials.py", pneumonia)
    cohorts: dict[str, list[Word]] = {
        "pneumonia": [pneumonia, "died=1", "steroid=1", "trial"],
        "ist": [IST, "DEAD_OR_DEPENDENT=Y", "RXASP=Y", "REGION", "--ignore", "COUNTRY"],
    }
    for name, roles in cohorts.items():
        file, outcome, arm, group, *others = roles
        flags = ("--adverse", outcome, "--treatment", arm, "--randomised", "--group", group)
        effect = ("effect", file, *flags, *others)
        command(f"published_study_{name}", scratch, *effect, "--method", "published")
        clock(
            f"published_study_{name}", "python", sys.executable, PEERS / "effect_study.py", *roles
        )
    command("default_study_ist", scratch, *effect)
    record(run(RSCRIPT, OWN / "grf_ist.R", IST))


def simulation(scratch: Path) -> None:
    command("treatment_in_prognosis", scratch, "simulate", "prognosis")
    output = run(RSCRIPT, PEERS / "treatment_in_prognosis.R", str(R_REPLICATES))
    seconds = float(output.split("seconds=")[1].split()[0]) * 1000 / R_REPLICATES
    times["treatment_in_prognosis"]["R"] = (seconds, "")


def reading(scratch: Path) -> None:
    """A million rows: 35 columns with four decimals, 10 of whole numbers and 5 of labels."""
    file, rng, rows = scratch / "table.csv", np.random.default_rng(1), 1_000_000
    columns = [
        *rng.normal(size=(35, rows)).round(4),
        *rng.integers(0, 100, (10, rows)),
        *rng.choice(["none", "mild", "moderate", "severe"], (5, rows)),
    ]
    pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)}).to_csv(file, index=False)
    bench("peer_data", "read", file)
    laps = [time.perf_counter()]
    for _ in range(3):
        pd.read_csv(file)
        laps.append(time.perf_counter())
    times["read_table"]["pandas"] = (float(np.diff(laps).min()), "")


def report() -> None:
    for task, programs in times.items():
        peers = [name for name in programs if name not in SIMD]
        if peers and "hte" in programs:
            peer = min(peers, key=lambda name: programs[name][0])
            (own, quality), (theirs, their_quality) = programs["hte"], programs[peer]
            ratios = " | ".join(f"{theirs / programs[column][0]:.1f}×" for column in SIMD)
            qualities = f"{quality} against {their_quality}" if their_quality else quality
            row = f"| {task} | {own:.3g} s | {peer}, {theirs:.3g} s | {ratios} | {qualities} |"
            print(row, flush=True)
    times.clear()


def main() -> None:
    every = (paths, cox, learners, studies, simulation, reading)
    groups = {group.__name__: group for group in every}
    run("cargo", "build", "--release", "--bins", "--bench", "peer_*")
    print("| task | hte | fastest peer | ratio | with AVX2 | quality |\n|" + " --- |" * 6)
    for name in sys.argv[3:] or groups:
        with tempfile.TemporaryDirectory() as scratch:
            groups[name](Path(scratch))
        report()


if __name__ == "__main__":
    main()
