name: Run and judge agents with sdd
description: Does a Bernstein run or takes a snapshot of one, writes the step summary, uploads the snapshot and its report, and fails if a gate does.

inputs:
  wheel:
    description: The path or URL of a wheel of sdd-checkpoint.
    required: true
  run:
    description: Set it to true to do the run too, with the `bernstein` on the PATH. The job needs the permission to write contents.
    default: "false"
  plan:
    description: The plan to run. By default that is the goal in bernstein.yaml.
    default: ""
  continue:
    description: The folder of an earlier run to go on from.
    default: ""
  time-limit:
    description: Stop the run after this long. By default that is shortly before GitHub would cancel the job.
    default: 330m
  goal:
    description: What the run was for.
    default: ${{ github.workflow }}
  fail-on:
    description: The gates, with commas between them. Empty for none. By default a pull request is green only with `run`.
    default: default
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
    description: That of `sdd run` or `sdd checkpoint`. It is 6 if a gate failed.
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

    - name: Do the run, or take the snapshot
      id: snapshot
      shell: bash
      env:
        RUN: ${{ inputs.run }}
        PLAN: ${{ inputs.plan }}
        EARLIER: ${{ inputs.continue }}
        TIME_LIMIT: ${{ inputs.time-limit }}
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
        # Two artifacts of one workflow run cannot have the same name.
        if [[ ${JOB:-0} == 0 ]]; then name=sdd-snapshot; else name=sdd-snapshot-$JOB; fi
        printf 'folder=%s\nname=%s\n' "$folder" "${NAME:-$name}" >> "$GITHUB_OUTPUT"
        options=(-C="$PROJECT" --goal="$GOAL" --output="$folder/")
        if [[ $FAIL_ON == default && $RUN != true ]]; then FAIL_ON=died,empty,failed,blocked,unfinished,unmerged,auto-completed; fi
        if [[ $FAIL_ON && $FAIL_ON != default ]]; then options+=(--fail-on="${FAIL_ON// /}"); fi
        if [[ $WITH_WORK == true ]]; then options+=(--with-work); fi
        code=0
        if [[ $RUN == true ]]; then
          if ! git -C "$PROJECT" config user.email > /dev/null; then
            git -C "$PROJECT" config user.name 'github-actions[bot]'
            git -C "$PROJECT" config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          fi
          if [[ $EARLIER ]]; then options+=(--continue="$EARLIER"); fi
          if [[ $TIME_LIMIT ]]; then options+=(--time-limit="$TIME_LIMIT"); fi
          if [[ $PLAN == -* ]]; then PLAN=./$PLAN; fi
          # Only this shell hears that the job is cancelled.
          sdd run ${PLAN:+"$PLAN"} "${options[@]}" &
          trap 'kill $!; wait $!' INT TERM
          wait $! || code=$?
          if [[ $code == 6 && ! $FAIL_ON ]]; then code=0; fi
        else
          if [[ $SERVER ]]; then source=--server=$SERVER; else source=--offline; fi
          # The merges come some seconds after the last task.
          for _ in {1..60}; do
            [[ $(sdd status -C="$PROJECT" "$source" --json 2> /dev/null) == *'"state": "pending"'* ]] || break
            sleep 2
          done
          if [[ $BASELINE ]]; then options+=(--baseline="$BASELINE"); fi
          sdd checkpoint "${options[@]}" "$source" --details --format=markdown >> "$GITHUB_STEP_SUMMARY" || code=$?
          if [[ $code == 0 || $code == 6 ]]; then
            for file in report.html junit.xml; do
              sdd report -C="$PROJECT" "$folder" --output="$folder/$file" || echo "::warning::sdd could not write $file"
            done
          fi
        fi
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"

    - name: Upload the snapshot and the report
      if: ${{ always() && steps.snapshot.outputs.folder }}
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
          echo "::error::The run did not start, no snapshot could be taken, or its work could not be archived. The step before has the reason."
        fi
        exit "$CODE"
