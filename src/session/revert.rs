//! Brings back the files of a capture, and tells what that or an undo has done.

use std::path::PathBuf;

use serde::Serialize;

use super::step_summary::{StepSummary, on_one_line};
use crate::git::{self, TreePath};
use crate::notes::capturing::{self, Writer, tree_path, write_error};
use crate::project::Project;
use crate::secrets::texts;
use crate::support::error::Result;
use crate::support::words::{age, client_name, count};
use crate::work::{Cause, LeftOut, Written, restore};

#[derive(Default, Serialize)]
pub struct Reverted {
    /// Nothing was changed; the rest says what would be.
    pub dry_run: bool,
    /// The capture that was restored, or whose step was taken back. It is null if that was a write which was cut off.
    pub commit: Option<String>,
    pub cause: Option<Cause>,
    /// Every file that was written or removed.
    pub files: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<LeftOut>,
    /// Where HEAD was before the step that was taken back, if that moved it. It is there again.
    pub earlier_head: Option<EarlierHead>,
    /// The steps that were taken back, or with `is_redo` brought back. The oldest comes first.
    pub steps: Vec<StepSummary>,
    pub is_redo: bool,
    pub is_turn: bool,
    /// What became of each branch and stash that changed.
    pub refs: Vec<String>,
    /// What is not taken back besides the `skipped` files, in whole sentences.
    pub stays: Vec<String>,
}

texts!(Reverted {
    commit, files, removed, skipped, earlier_head, steps, refs, stays
} beside { dry_run, cause, is_redo, is_turn });

#[derive(Serialize)]
pub struct EarlierHead {
    pub commit: String,
    pub branch: Option<String>,
}

texts!(EarlierHead { commit, branch } beside {});

impl Reverted {
    pub(super) fn of(written: Written, dry_run: bool) -> Self {
        Self {
            dry_run,
            files: written.files,
            removed: written.removed,
            skipped: written.skipped,
            ..Self::default()
        }
    }

    /// Its steps, in words that can follow "Took back".
    pub fn subject(&self) -> String {
        let Some(last) = self.steps.last() else {
            return "a command that was cut off".to_owned();
        };
        // A person may have ended the turn's last merge.
        let prompted = self.steps.iter().rfind(|it| it.prompt.is_some());
        if let Some(step) = prompted.filter(|_| self.is_turn)
            && let (Some(prompt), Some(at), Some(client)) =
                (&step.prompt, step.prompted_at, &step.client)
        {
            let (prompt, when) = (on_one_line(prompt, 80), age(chrono::Utc::now() - at));
            let client = client_name(client);
            return format!("the turn \"{prompt}\", which {client} began {when}");
        }
        match self.steps.len() {
            1 => last.in_words(),
            steps => format!("{} up to {}", count(steps, "step"), last.in_words()),
        }
    }
}

/// The `paths` are seen from where the command runs, or with `:/` in front from the top of the checkout.
pub fn restore(
    project: &Project,
    agent: &str,
    typed: &str,
    paths: &[PathBuf],
    dry_run: bool,
) -> Result<Reverted> {
    let writer = Writer::new(capturing::checkout(project)?, dry_run)?;
    let capture = capturing::named_capture(&writer.checkout, typed)?;
    let in_checkout =
        |path: &PathBuf| tree_path(&project.workspace.cwd, writer.checkout.top(), path);
    let paths: Vec<TreePath> = paths.iter().map(in_checkout).collect::<Result<_>>()?;
    let what = format!(
        "the capture {} was not restored",
        git::short(&capture.commit)
    );
    let written = restore::restore(&mut writer.recorder(project, agent)?, &capture, &paths);
    let written = written.map_err(|error| write_error(error, &what))?;
    writer.require_done(&written, false)?;
    let reverted = Reverted {
        commit: Some(capture.commit.to_string()),
        cause: Some(capture.facts.cause),
        ..Reverted::of(written, dry_run)
    };
    Ok(project.secrets.redacted_record(reverted))
}
