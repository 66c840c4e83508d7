#!/usr/bin/env bash
# Runs the benchmark against a real Bernstein, Backlog.md and jj.
# Give `rivals`, `night`, `history`, `report`, `notes`, `work`, `hand-overs`, `local`, `sync`, `sessions` or `growth` for one part of it.
set -euo pipefail
cd "$(dirname "$0")/.."

SDD_BERNSTEIN_ENV=$(scripts/install-bernstein.sh)
SDD_BACKLOG=$(scripts/install-from-npm.sh backlog backlog.md@1.52.0)
SDD_JJ=$PWD/.tools/jj/bin/jj
[[ -x $SDD_JJ ]] || micromamba create --quiet --yes --prefix "$PWD/.tools/jj" -c conda-forge jujutsu=0.40
export SDD_BERNSTEIN_ENV SDD_BACKLOG SDD_JJ
exec cargo bench --bench speed -- "$@"
