#!/usr/bin/env bash
#SBATCH --job-name=saljob
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#
# From the checkout, with saljob's environment active:
#     sbatch --ntasks=64 --time=2:00:00 deploy/saljob.sbatch IMAGES --method dsp --out STORE
# The arguments go to `saljob run`. If time runs out, submit the same line again.
# From elsewhere, set SALJOB_DEPLOY to this folder. SALJOB_INTERFACE picks a network interface, such as ib0.
set -euo pipefail
deploy=${SALJOB_DEPLOY:-$SLURM_SUBMIT_DIR/deploy}
network=(${SALJOB_INTERFACE:+--interface "$SALJOB_INTERFACE"})

# A key for this job alone, where all nodes see it and no other user does.
SALJOB_TLS=$(mktemp -d "$SLURM_SUBMIT_DIR/.saljob-$SLURM_JOB_ID-XXXXXX")
export SALJOB_TLS
trap 'rm -rf "$SALJOB_TLS"; kill $(jobs -p) 2>/dev/null || true' EXIT
"$deploy/make-certificate"

address_file=$SALJOB_TLS/scheduler.json
"$deploy/scheduler" --port 0 --scheduler-file "$address_file" "${network[@]}" &
until [ -s "$address_file" ]; do
    kill -0 $!
    sleep 0.2
done
srun --kill-on-bad-exit=0 "$deploy/worker" --nworkers 1 --scheduler-file "$address_file" "${network[@]}" &
"$deploy/with-tls" saljob run --scheduler "$address_file" "$@"
