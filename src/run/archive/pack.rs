//! Writes the archive of a snapshot.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indexmap::IndexSet;

use super::{ArchivedWork, CONTENTS, Contents};
use crate::git::path::names;
use crate::git::{Checkout, Paths};
use crate::notes::job_work::JobWork;
use crate::notes::{capturing, latest};
use crate::project::Project;
use crate::run::snapshot::{PartialState, store};
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::record::FORMAT_VERSION;
use crate::support::words::some_of;
use crate::sync::bundle::Bundle;
use crate::sync::records;
use crate::tasks::tracker::bernstein::spawns::spawns_for;
use crate::tasks::{JobIndex, Phase, Task};
use crate::work::commit_screen::held_back_error;
use crate::work::kept::{self, RefName};
use crate::work::{Capture, Occasion, Unpublished};

/// `copy` is the file that has `state`. The files in `allowed` pass the screen. Returns the path of the bundle.
pub fn pack(
    project: &Project,
    state: &PartialState,
    copy: &Path,
    allowed: &[PathBuf],
) -> Result<PathBuf> {
    let path = store::archive_beside(copy);
    let not_saved = |error: Error| error.context("the snapshot is saved, but its work is not");
    // A file that is to pass may not have been written yet.
    let _absent = capturing::allow(project, allowed, Occasion::Archive).map_err(not_saved)?;
    let uncaptured = latest::capture_all(project, Occasion::Archive).error(&[]);
    write(project, state, &path).map_err(not_saved)?;
    match uncaptured {
        Some(error) => Err(error.context("the archive is written, but lacks the latest edits")),
        None => Ok(path),
    }
}

fn write(project: &Project, state: &PartialState, path: &Path) -> Result<()> {
    let checkout = capturing::checkout(project)?;
    let (mut commits, branch) = commits_of_run(project, &checkout, state)?;
    if let Some(error) = held_back_error(&commits.screen()?) {
        return Err(error
            .context("the run's branch may not go into an archive")
            .hint("if that commit has been pushed, as Bernstein does with each merge, revoke the secret"));
    }

    let tasks = state.all_tasks();
    let (mut work, mut carried) = (Vec::new(), Paths::new());
    for (task, ids) in jobs_with_traces(project, &checkout, tasks)? {
        let mut captures = work_on(project, &checkout, tasks, task, &ids)
            .with_context(|| format!("cannot read the work on task {}", task.id))?;
        // In a run it is the orchestrator that deletes branches, and what its agents left must not be lost with them.
        if state.run_branch().is_none() {
            captures = without_dropped_commits(project, &commits, task, captures)?;
        }
        for (archived, files) in copy_work(project, &mut commits, task, &captures)? {
            work.push(archived);
            carried.extend(files);
        }
    }
    if !commits.in_lfs.is_empty() {
        project.warnings.add(format!(
            "the archive has only LFS pointers for {}; push their content with `git lfs push`",
            some_of(&names(&commits.in_lfs), 5)
        ));
    }

    let contents = Contents {
        format_version: FORMAT_VERSION,
        snapshot: state.timestamp,
        commit: commits.tip.to_string(),
        branch: branch.map(|name| project.secrets.redacted(name)),
        work,
    };
    let mut files = notes_of(project, tasks, &carried)?;
    let listing = serde_json::to_string_pretty(&contents).context("cannot write JSON")?;
    files.push((CONTENTS.to_owned(), listing));
    let mut parents = vec![&*contents.commit];
    parents.extend(contents.work.iter().map(|work| &*work.commit));
    Ok(Bundle::at(path, &checkout)?.write(&files, &parents, &commits.published)?)
}

/// A session with no orchestrator has its commits on HEAD.
fn commits_of_run<'a>(
    project: &'a Project,
    checkout: &'a Checkout,
    state: &PartialState,
) -> Result<(Unpublished<'a>, Option<String>)> {
    let run = state.run.clone().unwrap_or_default();
    let tip = state.run_branch().map(|it| checkout.tip_of(&it));
    let (tip, branch) = match tip.transpose()?.flatten() {
        Some(tip) => (Some(tip), run.git_branch),
        None => (checkout.commit_of("HEAD")?, state.git_branch.clone()),
    };
    let tip = tip.ok_or_else(|| Error::other("this repository has no commit yet"))?;
    let start = run.start_sha.filter(|id| crate::git::is_commit_id(id));
    let start = checkout.those_here(start.as_slice())?.pop();
    let commits = Unpublished::up_to(checkout, &project.secrets, tip, branch.as_deref(), start)?;
    Ok((commits, branch))
}

/// The jobs that may have work off the run's branch, each with the ids that it may be under. Looking for work takes
/// several calls of git, so a job that nobody has begun is passed over.
fn jobs_with_traces<'a>(
    project: &Project,
    checkout: &Checkout,
    tasks: &'a [Task],
) -> Result<Vec<(&'a Task, Vec<String>)>> {
    let index = JobIndex::of(tasks);
    let mut jobs = Vec::new();
    for job in &index.jobs {
        if job.is_unfinished() || job.task.code_state().is_unmerged() {
            let ids = index.ids_behind(job.task).into_iter().map(str::to_owned);
            jobs.push((job.task, ids.collect::<Vec<_>>()));
        }
    }
    let all_ids: Vec<String> = jobs.iter().flat_map(|(_, ids)| ids.clone()).collect();
    let spawns = spawns_for(&all_ids, &project.workspace, &project.warnings);
    let mut keys: HashSet<String> = project.notes().keys()?;
    keys.extend(spawns.iter().map(|spawn| ids::task_key(&spawn.task_id)));
    for kept in kept::refs(checkout, None)? {
        keys.insert(RefName(&kept.name).key().to_owned());
    }
    jobs.retain(|(task, ids)| {
        task.code.is_some() || ids.iter().any(|id| keys.contains(&ids::task_key(id)))
    });
    Ok(jobs)
}

/// The work that `resume` would bring, and then any that it would name beside that.
fn work_on(
    project: &Project,
    checkout: &Checkout,
    tasks: &[Task],
    task: &Task,
    ids: &[String],
) -> anyhow::Result<Vec<Capture>> {
    let tasks_of = |agent: &str| {
        let is_its =
            |task: &&Task| task.phase() == Phase::InFlight && task.holder.as_deref() == Some(agent);
        Ok(tasks
            .iter()
            .filter(is_its)
            .map(|task| task.id.clone())
            .collect())
    };
    let work = JobWork::gather(project, checkout, ids, &tasks_of)?;
    if let Some(note) = &work.elsewhere {
        project.warnings.add(format!(
            "the archive lacks the edits that {} made for task {}, which are not in this repository",
            note.author, note.task_id
        ));
    }
    let mut captures = Vec::new();
    let code = task.code.as_deref().cloned().unwrap_or_default();
    let mut commits = IndexSet::new();
    match work.choose() {
        Some(choice) => {
            let chosen = std::iter::once(choice.current).chain(choice.others);
            captures.extend(chosen.map(|found| found.capture.clone()));
        }
        // The agent of a done job may have gone on to another in the same worktree, or its code may have been pushed for review.
        None => commits.extend(code.commit),
    }
    commits.extend(code.strays);
    for head in captures.iter().filter_map(Capture::head) {
        commits.shift_remove(&**head);
    }
    let holder = task.holder.as_deref();
    let agent = holder.filter(|name| ids::check_agent(name).is_ok());
    for commit in commits {
        let tip = Capture::find(checkout, &commit)?;
        captures.extend(tip.map(|tip| tip.into_work_of(agent.unwrap_or("sdd"), None)));
    }
    Ok(captures)
}

/// As with a sync, work stays here if its commit has since been taken off its branch.
fn without_dropped_commits(
    project: &Project,
    commits: &Unpublished<'_>,
    task: &Task,
    captures: Vec<Capture>,
) -> Result<Vec<Capture>> {
    let mut kept = Vec::new();
    for capture in captures {
        match commits.door.dropped_commit(&capture)? {
            Some(finding) => project.warnings.add(format!(
                "the archive leaves out work on task {}, since {finding}",
                task.id
            )),
            None => kept.push(capture),
        }
    }
    Ok(kept)
}

/// Each copy comes with its files.
fn copy_work(
    project: &Project,
    commits: &mut Unpublished<'_>,
    task: &Task,
    captures: &[Capture],
) -> Result<Vec<(ArchivedWork, Paths)>> {
    // A capture must not sort before the task's latest note, or that note's own capture would be looked for.
    let latest_note = project.notes().task(&task.id).ranks()?.pop();
    let noted = latest_note.map(|rank| rank.claimed_at_ms);
    let claimed_at_ms = task.claimed_at_ms().max(noted).unwrap_or(0);
    let mut work = Vec::new();
    for (place, capture) in captures.iter().enumerate() {
        let Some((kept, leaving)) = commits.copy(capture, &task.id, claimed_at_ms, place == 0)?
        else {
            continue;
        };
        let stays = names(leaving.stays.iter().map(|file| &file.path));
        if !stays.is_empty() {
            project.warnings.add(format!(
                "the archive leaves {} out of the work on task {}",
                some_of(&stays, 10),
                task.id
            ));
        }
        let archived = ArchivedWork {
            task_id: task.id.clone(),
            commit: kept.commit.to_string(),
            reference: kept.name,
        };
        work.push((archived, leaving.files));
    }
    Ok(work)
}

/// The path and the text of every note on `tasks`, and on the tasks of earlier runs that they go on from.
fn notes_of(project: &Project, tasks: &[Task], carried: &Paths) -> Result<Vec<(String, String)>> {
    let store = project.notes();
    let keys = store.keys()?;
    let own_ids = tasks.iter().map(|task| &*task.id);
    let ids: IndexSet<&str> = own_ids
        .chain(tasks.iter().flat_map(Task::planned_from))
        .collect();
    let mut notes = Vec::new();
    for id in ids
        .into_iter()
        .filter(|id| keys.contains(&ids::task_key(id)))
    {
        for path in store.task(id).paths()? {
            match records::read(project, &path, carried) {
                Ok((records::RecordKind::Note, text)) => notes.push((path, text)),
                Ok(_) => {}
                Err(why) => project
                    .warnings
                    .add(format!("the archive lacks {path}: {why}")),
            }
        }
    }
    Ok(notes)
}
