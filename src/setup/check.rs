//! Finds what is missing or broken in a client's set-up. It changes nothing.

use std::path::PathBuf;

use serde::Serialize;

use super::{Client, FileOutcome, Goal, Setup, program};
use crate::project::{Project, Source};
use crate::support::error::Result;
use crate::work::log;

/// What was found, which is an error if it is not in order.
type Finding = std::result::Result<String, String>;

#[derive(Serialize)]
pub struct Checked {
    pub client: Client,
    pub checks: Vec<Check>,
    /// What only a person may do, and cannot be checked.
    pub step_left: &'static str,
}

#[derive(Serialize)]
pub struct Check {
    /// A program, a file, `tasks`, or else `captures` or `hooks` if something is wrong with those.
    pub subject: String,
    pub ok: bool,
    pub finding: String,
}

/// `path` has the folders that a client would look for a program in.
pub fn check(
    project: &Project,
    setup: &Setup,
    path: &[PathBuf],
    hook_failure: Option<String>,
) -> Result<Checked> {
    let sdd = program::anothers_sdd(path).map_or_else(|| program("sdd", path), Err);
    let mut findings = vec![
        ("sdd".to_owned(), sdd),
        ("git".to_owned(), program("git", path)),
    ];
    findings.extend(files(project, setup)?);
    if project.workspace.is_a_project() || setup.home.is_none() {
        let tasks = tasks(project).map_err(|error| error.to_string());
        findings.push(("tasks".to_owned(), tasks));
    }
    if program::find("git", path).is_some() {
        findings.extend(early_expiry(project)?.map(|why| ("captures".to_owned(), Err(why))));
    }
    findings.extend(hook_failure.map(|why| ("hooks".to_owned(), Err(why))));
    let check = |(subject, finding): (_, Finding)| Check {
        subject,
        ok: finding.is_ok(),
        finding: project
            .secrets
            .redacted(finding.unwrap_or_else(|trouble| trouble)),
    };
    Ok(Checked {
        client: setup.client,
        checks: findings.into_iter().map(check).collect(),
        step_left: setup.configuration(true).step_left,
    })
}

/// A set-up is in order with the reminder or without it.
fn files(project: &Project, setup: &Setup) -> Result<Vec<(String, Finding)>> {
    let top = setup.top(project)?;
    let [with, without] = [true, false].map(|reminds| setup.configuration(reminds).files);
    let mut findings = Vec::new();
    for ((path, with), (_, without)) in with.iter().zip(&without) {
        let edit = |content| setup.edit(top, path, content, Goal::Add);
        let unchanged = edit(without).ok();
        let unchanged = unchanged.filter(|edit| edit.change() == FileOutcome::Unchanged);
        let edit = unchanged.map_or_else(|| edit(with), Ok);
        let edit = edit.map_err(|why| format!("{why:#}"));
        let finding = edit.and_then(|edit| match edit.change() {
            FileOutcome::Unchanged if edit.has_users_own => {
                Ok("set up, with an sdd entry of your own".to_owned())
            }
            FileOutcome::Unchanged => Ok("set up".to_owned()),
            FileOutcome::Created => Err("missing".to_owned()),
            FileOutcome::Changed | FileOutcome::Deleted => {
                Err("it lacks entries for sdd, or has old ones".to_owned())
            }
        });
        findings.push((setup.name_of(top, path), finding));
    }
    Ok(findings)
}

/// Most captures are only in a reflog, which `git gc` cuts as the user's settings say.
fn early_expiry(project: &Project) -> Result<Option<String>> {
    let until = project
        .checkout()
        .map(|it| it.logs_expire_until())
        .transpose()?;
    let is_early = until.flatten() > Some(log::oldest_kept().unsigned_abs());
    let days = log::MOST_DAYS;
    Ok(is_early.then(|| format!(
        "with your gc.reflogExpire settings, `git gc` drops steps before their {days} days are over; \
         `git config 'gc.refs/sdd/*.reflogExpireUnreachable' never` keeps them"
    )))
}

fn program(name: &str, path: &[PathBuf]) -> Finding {
    let place = program::find(name, path).ok_or("not on the PATH")?;
    Ok(place.display().to_string())
}

fn tasks(project: &Project) -> Result<String> {
    if project.source() == Source::DefaultPort {
        return Ok(
            "no Bernstein here, so the first task that is added starts a local list".to_owned(),
        );
    }
    project.tracker()?.describe()
}
