#!/usr/bin/env bash
# Runs an experiment as a Slurm job array, and merges the shards once all have finished.
#
#   scripts/slurm.sh SHARDS DIR COMMAND...
#   scripts/slurm.sh 20 study hte simulate prognosis --replicates 100000
#
# Each task runs `COMMAND --shard I/SHARDS --log FILE`, and a last job runs
# `COMMAND --merge FILE... --out DIR`. All nodes must see DIR and the command.
# After a time limit or a failure, give the same line again: every shard resumes from its log.
# Choose resources with Slurm's own variables, such as SBATCH_PARTITION and SBATCH_TIMELIMIT,
# and the cores of each task with CPUS.
set -euo pipefail

role=submit
if [[ ${1-} == --task || ${1-} == --merge ]]; then
  role=${1#--}
  shift
fi
if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SHARDS DIR COMMAND..." >&2
  exit 2
fi
shards=$1 folder=$2
shift 2

case $role in
  submit)
    mkdir -p -- "$folder/logs"
    array=$(sbatch --parsable --job-name=hte --array="1-$shards" --cpus-per-task="${CPUS:-1}" \
      --output="$folder/logs/%a.out" "$0" --task "$shards" "$folder" "$@")
    merge=$(sbatch --parsable --job-name=hte-merge --dependency="afterok:${array%%;*}" \
      --kill-on-invalid-dep=yes --output="$folder/merge.out" "$0" --merge "$shards" "$folder" "$@")
    echo "Submitted the array $array and the merge $merge, which will write $folder/merge.out."
    ;;
  task)
    export RAYON_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
    exec "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --log "$folder/logs/$SLURM_ARRAY_TASK_ID.jsonl"
    ;;
  merge)
    export RAYON_NUM_THREADS=1
    exec "$@" --merge "$folder"/logs/*.jsonl --out "$folder"
    ;;
esac
