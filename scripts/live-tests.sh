#!/usr/bin/env bash
# Runs the live tests against a real Bernstein, real agent clients and Chromium. Arguments go to the test harness, as filters.
set -euo pipefail
cd "$(dirname "$0")/.."

SDD_BERNSTEIN_ENV=$(scripts/install-bernstein.sh)
SDD_CLIENTS=$(scripts/install-from-npm.sh clients \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0)
SDD_PLAYWRIGHT=$(scripts/install-from-pypi.sh playwright playwright==1.66.1)
SDD_PRE_COMMIT=$(scripts/install-from-pypi.sh pre-commit pre-commit==4.7.0)
export SDD_BERNSTEIN_ENV SDD_CLIENTS SDD_PLAYWRIGHT SDD_PRE_COMMIT
# These tests wait for about half of their time, on ticks and timers.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(nproc)))}
exec cargo test --test live -- "$@"
