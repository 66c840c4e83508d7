//! Finds what is missing or broken in a client's set-up. It changes nothing.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Client, Edit, FileOutcome, Goal, top};
use crate::error::Result;
use crate::project::{Project, Source};

#[derive(Serialize)]
pub struct Checked {
    pub client: Client,
    pub checks: Vec<Check>,
    /// What only a person may do, and cannot be checked.
    pub step_left: &'static str,
}

#[derive(Serialize)]
pub struct Check {
    /// A program, a file, `tasks`, or `hooks` if one has failed.
    pub subject: &'static str,
    pub ok: bool,
    pub finding: String,
}

/// `path` has the folders that a client would look for a program in.
pub fn check(
    project: &Project,
    client: Client,
    path: &[PathBuf],
    hook_failure: Option<String>,
) -> Result<Checked> {
    let top = top(project, client)?;
    let configuration = client.configuration();
    let programs = ["sdd", "git"].map(|name| (name, program(name, path)));
    let files = configuration.files.iter().map(|(path, content)| {
        let finding = Edit::of(top, path, content, Goal::Add)
            .map_err(|why| format!("{why:#}"))
            .and_then(|edit| match edit.change() {
                FileOutcome::Unchanged if edit.has_users_own => {
                    Ok("set up, with an sdd entry of your own".to_owned())
                }
                FileOutcome::Unchanged => Ok("set up".to_owned()),
                FileOutcome::Created => Err("missing".to_owned()),
                FileOutcome::Changed | FileOutcome::Deleted => {
                    Err("it lacks entries for sdd".to_owned())
                }
            });
        (*path, finding)
    });
    let findings = programs
        .into_iter()
        .chain(files)
        .chain([("tasks", tasks(project).map_err(|error| error.to_string()))])
        .chain(hook_failure.map(|why| ("hooks", Err(why))));
    let check = |(subject, finding): (_, Result<String, String>)| Check {
        subject,
        ok: finding.is_ok(),
        finding: project
            .secrets
            .redacted(finding.unwrap_or_else(|trouble| trouble)),
    };
    Ok(Checked {
        client,
        checks: findings.map(check).collect(),
        step_left: configuration.step_left,
    })
}

fn program(name: &str, path: &[PathBuf]) -> Result<String, String> {
    let mut places = path
        .iter()
        .map(|folder| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)));
    places
        .find(|place| is_executable(place))
        .map(|place| place.display().to_string())
        .ok_or("not on the PATH".to_owned())
}

fn is_executable(place: &Path) -> bool {
    #[cfg(unix)]
    return place.metadata().is_ok_and(|file| {
        file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0
    });
    #[cfg(not(unix))]
    place.is_file()
}

fn tasks(project: &Project) -> Result<String> {
    if project.source() == Source::DefaultPort {
        return Ok(
            "no Bernstein here, so the first task that is added starts a local list".to_owned(),
        );
    }
    project.tracker()?.describe()
}
