name: Judge a run with sdd
description: Takes a snapshot of a Bernstein run, writes the step summary, uploads the snapshot and its report, and fails if a gate does.

inputs:
  wheel:
    description: The path or URL of a wheel of sdd-checkpoint.
    required: true
  goal:
    description: What the run was for.
    default: ${{ github.workflow }}
  fail-on:
    description: The gates, with commas between them. Empty for none.
    default: died,empty,failed,blocked,unfinished,unmerged,auto-completed
  baseline:
    description: The snapshot, or folder of snapshots, that the gate `regressed` compares with.
    default: ""
  with-work:
    description: Set it to true to add the run's commits, notes and unfinished edits, for `sdd plan --restore`. The artifact then holds source code.
    default: "false"
  server:
    description: The URL of a task server, whose token is in BERNSTEIN_AUTH_TOKEN. By default the project's journal is read.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  artifact-name:
    description: The name of the artifact that has the snapshot and the report. By default it is sdd-snapshot, and in a matrix each later job adds its number.
    default: ""

outputs:
  exit-code:
    description: That of `sdd checkpoint`. It is 6 if a gate failed.
    value: ${{ steps.snapshot.outputs.exit-code }}
  folder:
    description: The folder that has the snapshot and the report.
    value: ${{ steps.snapshot.outputs.folder }}

# Inputs reach the shell only through `env`, so they stay text.
runs:
  using: composite
  steps:
    - name: Install sdd
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
      run: |
        : "${WHEEL:?the input wheel is required}"
        python3 -m pip install --quiet --disable-pip-version-check --no-index --upgrade --target "$RUNNER_TEMP/sdd" -- "$WHEEL"
        echo "$RUNNER_TEMP/sdd/bin" >> "$GITHUB_PATH"

    - name: Take the snapshot
      id: snapshot
      shell: bash
      env:
        GOAL: ${{ inputs.goal }}
        FAIL_ON: ${{ inputs.fail-on }}
        BASELINE: ${{ inputs.baseline }}
        WITH_WORK: ${{ inputs.with-work }}
        SERVER: ${{ inputs.server }}
        PROJECT: ${{ inputs.working-directory }}
        NAME: ${{ inputs.artifact-name }}
        JOB: ${{ strategy.job-index }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/sdd-snapshot.XXXXXX")
        if [[ $SERVER ]]; then source=--server=$SERVER; else source=--offline; fi
        for _ in {1..60}; do
          [[ $(sdd status -C="$PROJECT" "$source" 2> /dev/null) == *"still to be merged"* ]] || break
          sleep 2
        done
        options=("$source" --details --goal="$GOAL" --output="$folder/" --format=markdown)
        if [[ $FAIL_ON ]]; then options+=(--fail-on="${FAIL_ON// /}"); fi
        if [[ $BASELINE ]]; then options+=(--baseline="$BASELINE"); fi
        if [[ $WITH_WORK == true ]]; then options+=(--with-work); fi
        code=0
        sdd checkpoint -C="$PROJECT" "${options[@]}" >> "$GITHUB_STEP_SUMMARY" || code=$?
        if [[ $code == 0 || $code == 6 ]]; then
          sdd report -C="$PROJECT" "$folder" --output="$folder/report.html" || echo "::warning::sdd could not write the report"
        fi
        # Two artifacts of one workflow run cannot have the same name.
        if [[ ${JOB:-0} == 0 ]]; then name=sdd-snapshot; else name=sdd-snapshot-$JOB; fi
        printf 'exit-code=%s\nfolder=%s\nname=%s\n' "$code" "$folder" "${NAME:-$name}" >> "$GITHUB_OUTPUT"

    - name: Upload the snapshot and the report
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.snapshot.outputs.name }}
        path: ${{ steps.snapshot.outputs.folder }}
        if-no-files-found: ignore

    - name: Give the verdict
      if: ${{ !cancelled() && steps.snapshot.outcome == 'success' }}
      shell: bash
      env:
        CODE: ${{ steps.snapshot.outputs.exit-code }}
      run: |
        if [[ $CODE == 6 ]]; then
          echo "::error::A gate failed. The step summary says which."
        elif [[ $CODE != 0 ]]; then
          echo "::error::No snapshot could be taken, or its work could not be archived. The step before has the reason."
        fi
        exit "$CODE"
