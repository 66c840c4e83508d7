//! What the orchestrator leaves in `.sdd/` of each agent's end. A file that is missing or torn just tells nothing.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::RunFiles;
use crate::support::{folder, ids, input};

/// This much of the end of a log is searched for secrets, so that a long key is seen from its start.
const TAIL_BYTES: u64 = 16 * 1024;
const DECISION: &str = "Approval gate decision: task=";
/// In such a line an agent or a task is named between the first two texts. The third leads up to the rest of the line.
const CAUSES: [(&str, &str, &str); 4] = [
    ("Merge conflicts for ", " in files: ", "It conflicts in "),
    ("Merge failed for ", ": ", "The merge failed: "),
    (
        "Refusing to merge agent work from ",
        ": ",
        "The merge was refused: ",
    ),
    (
        DECISION,
        " decision=no_pr reason=",
        "No pull request was opened: ",
    ),
];

#[derive(Default)]
pub(super) struct Decisions {
    /// The URL of each task's pull request, or `None` if that could not be opened.
    pub pull_requests: HashMap<String, Option<String>>,
    /// Why code was not merged, by its agent or by the id of its task.
    pub causes: HashMap<String, String>,
}

impl RunFiles {
    pub(super) fn worktree_of(&self, agent: &str) -> PathBuf {
        self.0.join("worktrees").join(agent)
    }

    /// The end of what the agent said, and that of its errors. They are still to be redacted and cut down.
    pub(super) fn last_lines_of(&self, agent: &str) -> Vec<String> {
        if ids::check_agent(agent).is_err() {
            return Vec::new();
        }
        // The logs are copied out of the worktree only when the orchestrator notices a death.
        let folders = [
            self.runtime("agent_logs").join(agent),
            self.worktree_of(agent).join(".sdd/runtime"),
        ];
        let read = |name: String| folders.iter().find_map(|folder| tail(&folder.join(&name)));
        let names = [format!("{agent}.log"), format!("{agent}.stderr.log")];
        names.into_iter().filter_map(read).collect()
    }

    /// The last line of the orchestrator's own log. It is still to be redacted.
    pub fn last_logged_line(&self) -> Option<String> {
        let log = tail(&self.runtime("spawner.log"))?;
        Some(log.trim_end().lines().last()?.trim().to_owned())
    }

    pub(super) fn agents_with_worktrees(&self) -> HashSet<String> {
        HashSet::from_iter(folder::names(&self.0.join("worktrees")).unwrap_or_default())
    }

    /// The ids of the tasks that wait for a person's approval.
    pub(super) fn awaiting_review(&self) -> HashSet<String> {
        let requests = folder::names(&self.runtime("pending_approvals")).unwrap_or_default();
        let task_id = |name: &String| Some(name.strip_suffix(".json")?.to_owned());
        requests.iter().filter_map(task_id).collect()
    }

    /// The ids of the tasks whose last merge failed.
    pub(super) fn failed_merges(&self) -> HashSet<String> {
        #[derive(Deserialize)]
        struct MergeResult {
            labels: Labels,
        }
        #[derive(Deserialize)]
        struct Labels {
            task_id: String,
            success: String,
        }
        let metrics = self.0.join("metrics");
        let mut names = folder::names(&metrics).unwrap_or_default();
        names.retain(|name| name.starts_with("merge_result_"));
        names.sort();
        let mut failed = HashSet::new();
        for line in names.iter().flat_map(|name| lines(&metrics.join(name))) {
            match input::json::<MergeResult>(&line).map(|result| result.labels) {
                Ok(labels) if labels.success == "False" => failed.insert(labels.task_id),
                Ok(labels) => failed.remove(&labels.task_id),
                Err(_) => continue,
            };
        }
        failed
    }

    /// What the orchestrator's own log says of the code that it did not merge.
    pub(super) fn decisions(&self) -> Decisions {
        let mut decisions = Decisions::default();
        for line in lines(&self.runtime("spawner.log")) {
            let line = line.trim_end();
            for (opening, middle, cause) in CAUSES {
                let rest = line.split_once(opening).map(|(_, rest)| rest);
                if let Some((name, detail)) = rest.and_then(|rest| rest.split_once(middle)) {
                    let cause = format!(
                        "{cause}{}",
                        detail.trim_start_matches("pr_create_failed error=")
                    );
                    decisions.causes.insert(name.to_owned(), cause);
                }
            }
            let decision = line.split_once(DECISION).map(|(_, rest)| rest);
            if let Some((id, decision)) = decision.and_then(|it| it.split_once(" decision=")) {
                let url = decision.strip_prefix("pr_created pr_url=");
                if url.is_some() || decision.starts_with("no_pr") {
                    decisions
                        .pull_requests
                        .insert(id.to_owned(), url.map(str::to_owned));
                }
            }
        }
        decisions
    }
}

fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let file = input::open(path).into_iter();
    let lines = file.flat_map(|file| file.split(b'\n').map_while(Result::ok));
    lines.map(|line| String::from_utf8_lossy(&line).into_owned())
}

/// It starts with a whole line, since part of a token would not be known for one.
fn tail(path: &Path) -> Option<String> {
    let length = path.metadata().ok().filter(|file| file.is_file())?.len();
    let start = length.saturating_sub(TAIL_BYTES);
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (_, whole_lines) = text.split_once('\n').unwrap_or_default();
    Some(if start == 0 { &text } else { whole_lines }.to_owned())
}
