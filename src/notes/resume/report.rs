//! Puts into words what has come of a job's work, what has not, and the way out of a refusal.

use super::request::Delivery;
use super::work::{Here, MissingBase, ResumedWork, WorkState};
use crate::git::{Checkout, Commit, GitStatus, Ref, short};
use crate::notes::job_work::{FoundWork, WorkSource};
use crate::support::advice::Advice;
use crate::support::error::Error;
use crate::support::words::{count, quoted, some_of};
use crate::work::choose::Reason;
use crate::work::resume::{Arrival, Manner, Route};
use crate::work::{
    Capture, Cause, LeftOut, OtherTasksEdit, Refusal, is_state_job, log, stash_advice,
};

const MOST_COMMITS: usize = 10;
/// These make an agent's client or a shell run commands, so whoever wrote them can run code here.
const RUN_COMMANDS: [&str; 9] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".mcp.json",
    ".envrc",
];

pub fn describe(FoundWork { capture, place }: &FoundWork, reason: Reason) -> ResumedWork {
    let caveats = capture.facts.work.as_ref().map(|work| &work.caveats);
    let unfinished = caveats.and_then(|caveats| caveats.unfinished.clone());
    ResumedWork {
        commit: Some(capture.commit.to_string()),
        found_in: Some(*place),
        reason: Some(reason),
        agent: Some(capture.agent.clone()),
        captured_at: chrono::DateTime::from_timestamp(capture.made_at, 0),
        branch: capture.branch().map(ToString::to_string),
        skipped: capture.facts.left_out.iter().map(Into::into).collect(),
        operation: unfinished.or(capture.facts.operation.clone()),
        ..ResumedWork::default()
    }
}

/// The latest of the commits that `new` has and `old` lacks.
pub fn latest_commits(checkout: &Checkout, old: &str, new: &str) -> Vec<Commit> {
    let mut commits = checkout.log_between(old, new).unwrap_or_default();
    commits.truncate(MOST_COMMITS);
    commits
}

/// The files are written, so nothing here may fail the command.
pub fn arrived(
    delivery: &Delivery<'_>,
    checkout: &Checkout,
    found: &FoundWork,
    arrival: Arrival,
    work: &mut ResumedWork,
) {
    let project = delivery.project;
    let capture = &found.capture;
    let is_own = arrival.manner == Manner::Own;
    work.not_brought = left_at_the_givers(capture);
    work.caution = caution(found).filter(|_| !is_own);
    if let Err(error) = follow_remotes(delivery, checkout, capture, &arrival, work) {
        let warning = format!("the branch could not be compared with the remote's: {error:#}");
        project.warnings.add(warning);
    }
    let head_move = arrival.head_move.as_ref();
    if !is_own && let Some(its_head) = capture.head() {
        let before = head_move.map_or(&arrival.position, |it| &it.from);
        let before = before.head.as_deref().unwrap_or_default();
        let commits = latest_commits(checkout, before, its_head);
        if !capture.is_from_archive() {
            work.commits = commits;
        } else if !commits.is_empty() {
            let start = short(its_head);
            work.not_brought.push(format!(
                "The commits up to {start} that the job started from, which HEAD lacks."
            ));
        }
    }

    let (commits_kept, commits_replaced) = if arrival.position.head.as_ref() == capture.head() {
        (0, arrival.further_commits)
    } else {
        (arrival.further_commits, 0)
    };
    work.here = Some(Here {
        branch: arrival.position.branch.as_ref().map(ToString::to_string),
        head: arrival.position.head.as_ref().map(ToString::to_string),
        branch_is_in: match &arrival.manner {
            Manner::AsEdits(worktree) => worktree.clone(),
            _ => None,
        },
        commits_kept,
        commits_replaced,
        old_tip: head_move.and_then(|it| Some(it.branches.first()?.old.as_ref()?.to_string())),
    });
    work.switched = head_move.is_some();
    work.as_edits = matches!(arrival.manner, Manner::AsEdits(_));
    let is_spawned = project.workspace.agent().is_some();
    work.could_switch = work.as_edits
        && delivery.route == Route::Stay
        && !is_spawned
        && capture.branch().is_some()
        && capture.facts.position != arrival.position;

    let written = arrival.written;
    let is_unnamed = |file: &LeftOut| work.skipped.iter().all(|it| it.path != file.path);
    let skipped: Vec<_> = written.skipped.into_iter().filter(is_unnamed).collect();
    if is_own {
        work.skipped.clear();
    }
    work.skipped.extend(skipped);
    if written.files.is_empty() && !work.switched {
        work.state = WorkState::AlreadyHere;
        work.files = arrival.own_changes;
        work.commits.clear();
        return;
    }
    work.state = WorkState::Restored;
    work.files = written.files;
    work.removed = written.removed;
    work.own_edits = arrival.own_edits;
    if found.place == WorkSource::Capture && !is_own {
        warn_of_commands(delivery, checkout, capture, work);
    }
}

pub fn refused(
    delivery: &Delivery<'_>,
    checkout: &Checkout,
    refusal: &Refusal,
    work: &mut ResumedWork,
) -> anyhow::Result<Error> {
    work.state = WorkState::Conflict;
    work.files = refusal.files().to_vec();
    let commit = work.commit.clone().unwrap_or_default();
    let stash = stash_advice(&GitStatus::of_watched_files(checkout)?);
    // Bernstein merges only the branch that it gave to a spawned agent.
    let is_spawned = delivery.project.workspace.agent().is_some();
    let on_new_branch = on_new_branch(delivery, work.branch.as_deref(), &short(&commit));
    let error = Error::refused(format!("the work was not brought, since {refusal}"));
    Ok(match refusal {
        Refusal::Edits(_) | Refusal::Staged(_) => error.advise(stash),
        Refusal::OtherTask(task_id, files) => {
            let edit = |path: &String| OtherTasksEdit {
                path: path.clone(),
                task_id: task_id.clone(),
            };
            work.of_other_tasks = files.iter().map(edit).collect();
            error.advise(stash)
        }
        Refusal::Behind(branch, start) => {
            work.missing_base = Some(MissingBase {
                commit: start.to_string(),
                branch: Some(branch.to_string()),
            });
            let words =
                "take in the commits that the work starts from with {}, and then resume again";
            let merge = Advice::run(words, format!("git merge --no-edit {start}"));
            error
                .advise((!is_spawned).then_some(on_new_branch))
                .advise(merge)
        }
        Refusal::Commits(_) | Refusal::EarlierWork if is_spawned => {
            let words =
                "merge it yourself: run {}, settle any conflict, and save a note before you commit";
            // A squash would also bring the commits that archived work started from, which people may have taken out.
            let capture = Capture::read(checkout, &commit)?;
            let merge = match capture.head().filter(|_| capture.is_from_archive()) {
                Some(start) if checkout.has_beyond(start, &["HEAD"])? => "cherry-pick --no-commit",
                _ => "merge --squash",
            };
            error
                .advise(stash)
                .advise(Advice::run(words, format!("git {merge} {commit}")))
        }
        Refusal::Commits(_)
        | Refusal::EarlierWork
        | Refusal::InUse(..)
        | Refusal::Diverged(_)
        | Refusal::BranchName(_) => error.advise(on_new_branch),
        _ => error.advise(refusal.way_out()),
    })
}

/// The `resume` that was refused, with a new branch. A checkout's state has no task, and is named by its capture.
fn on_new_branch(delivery: &Delivery<'_>, branch: Option<&str>, capture: &str) -> Advice {
    let is_state = is_state_job(&delivery.task.task_id);
    let mut command = "sdd resume".to_owned();
    if !is_state {
        command += &format!(" {}", quoted(&delivery.task.task_id));
    }
    if delivery.options.approver.is_some() {
        command += " --take";
    }
    if is_state || delivery.options.capture.is_some() {
        command += &format!(" --capture {capture}");
    }
    let name = format!("{}-{capture}", branch.unwrap_or("work").replace('/', "-"));
    Advice::run(
        "{} gives the work on a new branch",
        format!("{command} --branch {}", quoted(&name)),
    )
}

/// What the checkout that made the capture had beside it.
fn left_at_the_givers(capture: &Capture) -> Vec<String> {
    let agent = &capture.agent;
    let facts = &capture.facts;
    let caveats = facts.work.clone().unwrap_or_default().caveats;
    let mut lines = Vec::new();
    let unnamed = facts.left_out_count.saturating_sub(facts.left_out.len());
    if unnamed > 0 {
        let files = count(unnamed, "changed file");
        lines.push(format!(
            "{files} that {agent} kept back. `sdd sync` on that machine sends each, or says why it cannot."
        ));
    }
    for stash in &caveats.stashes {
        lines.push(format!("A stash that {agent} made: {stash}"));
    }
    if let Some(operation) = &caveats.unfinished {
        lines.push(format!(
            "A {operation} that {agent} had begun. The work is from before it, and nothing that was done since has come."
        ));
    }
    if let Some(operation) = &facts.operation {
        lines.push(format!(
            "The rest of a {operation}, so the files may have conflict markers."
        ));
    }
    for branch in &caveats.earlier_branches {
        lines.push(format!(
            "The commits on {branch}, where {agent} had this task before."
        ));
    }
    lines
}

/// Only a hand-over shows that no later capture was made, or was held back.
fn caution(FoundWork { capture, place }: &FoundWork) -> Option<String> {
    let work = capture.facts.work.as_ref();
    let state = match capture.facts.cause {
        _ if *place != WorkSource::Capture => return None,
        _ if work.is_some_and(|work| work.caveats.is_mid_turn) => "was in the middle of a turn",
        _ if capture.recap().is_some() => "last synced",
        Cause::HandOver | Cause::Archive => return None,
        _ => "had not released the task",
    };
    let agent = &capture.agent;
    Some(format!(
        "{agent} {state} at that capture, so it may have later work that has not come."
    ))
}

/// Gives a new branch its upstream, as `git switch` would, and names what the remotes have beyond the work.
fn follow_remotes(
    delivery: &Delivery<'_>,
    checkout: &Checkout,
    capture: &Capture,
    arrival: &Arrival,
    work: &mut ResumedWork,
) -> anyhow::Result<()> {
    let (Some(branch), Some(its_head)) = (capture.branch(), capture.head()) else {
        return Ok(());
    };
    let on_remotes = checkout.on_remotes(branch)?;
    let mut known = vec![&**its_head];
    known.extend(arrival.position.head.as_deref());
    for Ref { name, commit } in &on_remotes {
        let further = checkout.count_beyond(commit, &known)?;
        if further > 0 {
            let commits = count(further, "commit");
            work.not_brought
                .push(format!("{commits} that {name} has beyond the work."));
        }
    }
    if let [upstream] = &on_remotes[..]
        && let Some(head_move) = &arrival.head_move
        && head_move
            .branches
            .first()
            .is_some_and(|it| it.name == *branch && it.old.is_none())
        && !delivery.options.dry_run
    {
        checkout.set_upstream(branch, &upstream.name)?;
    }
    Ok(())
}

fn warn_of_commands(
    delivery: &Delivery<'_>,
    checkout: &Checkout,
    capture: &Capture,
    work: &ResumedWork,
) {
    let runs_commands = |path: &&String| {
        let from_root = format!("/{}", path.to_lowercase());
        let is_such = |name: &&str| from_root.ends_with(&format!("/{name}"));
        RUN_COMMANDS.iter().any(is_such) && !work.removed.contains(path)
    };
    let files: Vec<&String> = work.files.iter().filter(runs_commands).collect();
    let was_made_here =
        || log::logged(checkout, usize::MAX).is_ok_and(|own| own.contains(&capture.commit));
    if !files.is_empty() && !was_made_here() {
        delivery.project.warnings.add(format!(
            "this work from another clone has {}; such files make programs run commands, so read them first",
            some_of(&files, 10)
        ));
    }
}
