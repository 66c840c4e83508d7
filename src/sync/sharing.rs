//! Has a sync carry each checkout's state and its recap, to the remotes for which the user has asked for that.

use std::collections::BTreeMap;

use super::exchange::{self, SyncOptions, Synced};
use super::remote::{self, GitRemote};
use crate::git::{OUR_ADDRESS, Ref};
use crate::notes::{agent, capturing};
use crate::project::Project;
use crate::session::travel;
use crate::support::advice::Advice;
use crate::support::atomic;
use crate::support::error::{Error, Result};
use crate::support::record::short_digest;
use crate::support::words::quoted;
use crate::work::Occasion;
use crate::work::task::{self, Turn};
use crate::work::{Cause, state};

/// It has a digest of each remote's URL, by a digest of its name. A name could come to stand for another place, and
/// either can have a secret.
const SETTING: &str = ".local/session-remotes.json";

fn chosen_remotes(project: &Project) -> BTreeMap<String, String> {
    project.store.read_private(SETTING).unwrap_or_default()
}

pub fn turn(project: &Project, remote: &GitRemote, is_on: bool) -> Result<()> {
    if is_on && remote.checkout.committer_address() == OUR_ADDRESS {
        let why = "sessions are known as yours by git's user.email, and that is not set";
        return Err(
            Error::refused(why).hint("set it with `git config --global user.email ADDRESS`")
        );
    }
    let (name, url) = (short_digest(&remote.name), short_digest(&remote.url));
    let mut remotes = chosen_remotes(project);
    let chosen = remotes.len();
    remotes.retain(|its_name, its_url| *its_name != name && *its_url != url);
    if !is_on && chosen > 0 && remotes.len() == chosen {
        let why = "sessions are on for another remote, and not for this one";
        return Err(Error::refused(why).advise(remote::name_one()));
    }
    remotes.extend(is_on.then_some((name, url)));
    project
        .store
        .write_private(SETTING, |file| atomic::replace(file, &remotes))
}

/// As [`exchange::sync`], with the states if they are to go to that remote.
pub fn sync(
    project: &Project,
    remote: &GitRemote,
    options: SyncOptions<'_>,
) -> Result<(Synced, Option<Error>)> {
    let (chosen, url) = (chosen_remotes(project), short_digest(&remote.url));
    let is_on = chosen.values().any(|it| *it == url);
    let states = if options.pull_only {
        Ok(Vec::new())
    } else if is_on {
        states(project, options.occasion)
    } else if chosen.contains_key(&short_digest(&remote.name)) {
        let why = "they were turned on when this remote had another URL";
        let turn_on = format!("sdd sync {} --sessions on", quoted(&remote.name));
        Err(Error::other(why).advise(Advice::run("run {}, or the same with off", turn_on)))
    } else {
        Ok(Vec::new())
    };
    let options = SyncOptions {
        states: states.as_deref().ok(),
        ..options
    };
    let (mut synced, error) = exchange::sync(project, remote, &options)?;
    synced.sessions = is_on;
    let unsent = states
        .err()
        .map(|it| it.context("the sessions were not sent"));
    Ok((synced, error.or(unsent)))
}

/// In the background a state is what the hooks have last captured, since an agent may be in the middle of a step.
fn states(project: &Project, occasion: Occasion) -> Result<Vec<Ref>> {
    let here = capturing::checkout(project)?;
    let mut states = Vec::new();
    for checkout in here.other_worktrees()?.iter().chain([&here]) {
        let project = &project.seen_from(checkout.top())?;
        if project.workspace.agent().is_some() {
            continue;
        }
        let agent = agent::of_checkout(project)?;
        let recap = travel::pack(project)?;
        let mut recorder =
            project.recorder_unless(occasion == Occasion::DryRun, checkout, &agent)?;
        let is_here = checkout.top() == here.top();
        if occasion != Occasion::Unasked && (is_here || !recap.sessions.is_empty()) {
            let files = recorder.files(None)?;
            task::capture(&mut recorder, &[], &files, Cause::Hook, Turn::Unknown)?;
        }
        if occasion != Occasion::Unasked
            && let Some(operation) = checkout.operation()
        {
            let top = checkout.top().display();
            project.warnings.add(format!("a {operation} is unfinished in {top}, so nothing that was done there since it began is sent"));
        }
        states.extend(state::keep(&mut recorder, recap, is_here)?);
    }
    Ok(states)
}
