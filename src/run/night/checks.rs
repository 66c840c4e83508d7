//! Finds what would waste a night, before it starts.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use super::bernstein;
use crate::notes::capturing;
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::{git_folder, lock};
use crate::tasks::tracker::bernstein::run::RunFiles;
use crate::work::Refusal;

/// With these Bernstein stops its server once the tasks are done, which can be before the last merge.
const WAITING: [&str; 3] = ["--wait", "--quiet", "-q"];

pub fn arguments(arguments: &[OsString]) -> Result<()> {
    for argument in arguments.iter().map(|it| it.to_string_lossy()) {
        if WAITING.contains(&argument.split('=').next().unwrap_or_default()) {
            let why = format!("with {argument} Bernstein can lose the last merge");
            return Err(Error::invalid(why).hint("leave it out; --time-limit ends a long run"));
        }
    }
    Ok(())
}

/// A linked worktree, or a subfolder with its own `bernstein.yaml`, is part of another project until it has a journal.
pub fn of_this_checkout(project: &Project) -> Result<Project> {
    let workspace = &project.workspace;
    let is_in_checkout = git_folder::top_of(&workspace.root) == workspace.git_top.as_deref();
    let root = match is_in_checkout {
        _ if workspace.cwd.join("bernstein.yaml").exists() => &workspace.cwd,
        true => &workspace.root,
        false => workspace.checkout(),
    };
    if root == workspace.root {
        return Ok(project.clone());
    }
    crate::support::atomic::replace_content(&root.join(".sdd/runtime/tasks.jsonl"), "")?;
    project.seen_from(workspace.checkout())
}

/// A second night here must not even write its failure, since that may be into the folder of the first.
pub fn lock(project: &Project) -> Result<File> {
    let path = project.workspace.runtime("sdd-run.lock");
    let lock = fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| lock::acquire(&path, Duration::ZERO))
        .with_context(|| format!("cannot lock {}", path.display()))?;
    lock.ok_or_else(|| {
        Error::refused("another `sdd run` is going in this project")
            .advise(Advice::run("{} follows it", "sdd watch"))
    })
}

pub fn before_start(project: &Project, plan: Option<&Path>) -> Result<()> {
    let checkout = capturing::checkout(project)?;
    if let Some((name, pid)) = RunFiles(project.workspace.sdd()).living_daemons().first() {
        let why = format!("Bernstein's {name} is still running here, as process {pid}");
        return Err(Error::refused(why).hint("`bernstein stop` ends it"));
    }
    if checkout.commit_of("HEAD")?.is_none() {
        return Err(Error::refused("this repository has no commit yet"));
    }
    if let Some(operation) = checkout.operation() {
        let why = format!("git is in the middle of a {operation}");
        return Err(Error::refused(why).advise(Refusal::Operation(operation).way_out()));
    }
    if !checkout.has_identity()? {
        let why = "git has no name and address to commit under, so every merge would fail";
        return Err(Error::refused(why).hint(
            "set them with `git config user.name NAME` and `git config user.email ADDRESS`",
        ));
    }
    plan.map_or(Ok(()), |plan| bernstein::validate(project, plan))
}
