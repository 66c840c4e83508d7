//! The branch that a night merges into.

use chrono::Utc;

use crate::git::{Branch, Checkout, CommitId, GitStatus};
use crate::notes::capturing;
use crate::project::Project;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::night::{BranchChanges, Night};
use crate::support::error::Result;
use crate::support::record;
use crate::support::words::some_of;
use crate::tasks::CodeState;

/// Stays only on a branch that is known not to be the default one.
pub fn enter(project: &Project) -> Result<()> {
    let checkout = capturing::checkout(project)?;
    let defaults = checkout.default_branches()?;
    let is_own = |branch: Branch| {
        !defaults.is_empty()
            && defaults.iter().all(|(default, _)| *default != branch)
            && !["main", "master"].contains(&&*branch)
    };
    if !checkout.branch()?.is_some_and(is_own) {
        // The jobs of a matrix start in the same second.
        let id = record::new_id(Utc::now());
        let time = Utc::now().format("%Y%m%d-%H%M");
        let name = format!("sdd/run-{time}-{}", &id[id.len() - 4..]);
        checkout.switch_to_new(&Branch::new(&name))?;
    }
    Ok(())
}

/// The files that have uncommitted edits in the run's own checkout.
pub fn edited_files(project: &Project) -> Result<Vec<String>> {
    Ok(GitStatus::of(&capturing::checkout(project)?)?.uncommitted())
}

/// An agent that writes to a file by its whole path edits this checkout, and not its worktree. Nothing merges that.
pub fn doubt_jobs_without_code(
    project: &Project,
    state: &mut PartialState,
    edited_before: &[String],
) -> Result<()> {
    let mut files = edited_files(project)?;
    files.retain(|path| !edited_before.contains(path));
    if files.is_empty() {
        return Ok(());
    }
    let files = project.secrets.redacted(some_of(&files, 5));
    for task in state.tasks.iter_mut().flatten().filter(|it| !it.is_carried) {
        if let Some(code) = &mut task.code
            && code.state == CodeState::NothingToMerge
        {
            code.state = CodeState::Unknown;
            task.reason = Some(format!(
                "Its agent merged nothing, and may have made the uncommitted edits in {files}."
            ));
        }
    }
    Ok(())
}

pub fn has_merged_code(state: &PartialState) -> bool {
    let mut tasks = state.tasks.iter().flatten();
    tasks.any(|task| task.code_state() == CodeState::Merged)
}

/// What the run's branch adds to a default branch, or else to the commit that was checked out at the `start`.
pub fn changes(
    checkout: &Checkout,
    state: &PartialState,
    start: Option<&CommitId>,
) -> anyhow::Result<Option<BranchChanges>> {
    let tip = state.run_branch().map(|branch| checkout.tip_of(&branch));
    let Some(tip) = tip.transpose()?.flatten() else {
        return Ok(None);
    };
    let defaults = Vec::from_iter(checkout.default_branches()?.into_iter().map(|it| it.1));
    let Some(base) = checkout.merge_base(&tip, &defaults)?.or(start.cloned()) else {
        return Ok(None);
    };
    let old = checkout.tree_of(Some(&base))?;
    let files = checkout.changed_lines(&old, &checkout.tree_of(Some(&tip))?)?;
    Ok(Some(BranchChanges {
        files: files.len(),
        lines_added: files.iter().map(|(added, _)| added).sum(),
        lines_removed: files.iter().map(|(_, removed)| removed).sum(),
    }))
}

/// Bernstein pushes after each merge, and only logs a refusal. So the proof that `origin` has the code is one more push.
pub fn push(
    project: &Project,
    state: &PartialState,
    own_hosts: &[Option<String>; 2],
    night: &mut Night,
) -> Result<()> {
    let checkout = capturing::checkout(project)?;
    let Some((url, branch)) = checkout.url_of_origin()?.zip(state.run_branch()) else {
        return Ok(());
    };
    let error = checkout.push_to_origin(&branch).err();
    night.is_pushed = Some(error.is_none());
    night.push_error = error.map(|error| project.secrets.redacted(format!("{error:#}")));
    night.site = site(&url, own_hosts);
    Ok(())
}

/// The host at the end of a URL that has no path.
fn host_of(url: &str) -> Option<&str> {
    url.rsplit(['@', '/']).next()?.split(':').next()
}

fn site(url: &str, [github, gitlab]: &[Option<String>; 2]) -> Option<String> {
    let (_, rest) = url.split_once("://").unwrap_or(("", url));
    let (authority, path) = rest.split_once(if rest == url { ':' } else { '/' })?;
    let path = path.trim_matches('/').trim_end_matches(".git");
    let hosts = [
        (Some("https://github.com"), ""),
        (Some("https://gitlab.com"), "/-"),
        (github.as_deref(), ""),
        (gitlab.as_deref(), "/-"),
    ];
    hosts.into_iter().find_map(|(site, before_pages)| {
        let site = site.filter(|site| host_of(site) == host_of(authority))?;
        Some(format!("{site}/{path}{before_pages}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_host_has_a_site_and_that_has_no_credentials() {
        let own = [None, Some("https://git.example.com:8443".to_owned())];
        for (url, expected) in [
            ("git@github.com:a/b.git", Some("https://github.com/a/b")),
            (
                "https://x:word@github.com/a/b/",
                Some("https://github.com/a/b"),
            ),
            (
                "ssh://git@gitlab.com:22/a/b/c.git",
                Some("https://gitlab.com/a/b/c/-"),
            ),
            (
                "git@git.example.com:a/b",
                Some("https://git.example.com:8443/a/b/-"),
            ),
            ("https://github.com.example.org/a/b", None),
            ("../origin.git", None),
        ] {
            assert_eq!(site(url, &own).as_deref(), expected, "{url}");
        }
    }
}
