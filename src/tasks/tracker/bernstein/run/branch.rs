//! What the run's branch has, and what agents left beside it. A few calls of git tell that for any number of jobs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use super::commits::Commits;
use super::unreached::{self, Unreached};
use super::{RunFiles, RunLog};
use crate::git::program::GitProgram;
use crate::git::{CommitId, Ref, is_commit_id};

/// An agent's work is on its own branch first, and on one of the other two once its worktree is cleared away. Of an
/// agent's refs the last one here counts, since only a salvage branch has the edits that were not committed.
const LEFT_BY_AGENT: [&str; 3] = [
    "refs/heads/agent/",
    "refs/graveyard/",
    "refs/heads/salvage/",
];
/// The approval gate pushes a task's code to the branch of this name and the task's id.
const PUSHED_FOR_REVIEW: &str = "/bernstein/task-";

#[derive(Default)]
pub struct RunBranch {
    /// The commits since the run began, of the branch and of all that was left beside it.
    commits: Commits,
    /// The places of those that the branch has. The line of first parents comes first, from the tip down.
    on_branch: IndexSet<usize>,
    /// These are needed only where some code is beside the branch.
    versions: OnceCell<Versions>,
    left_by_agent: HashMap<String, Ref>,
    pushed_for_task: HashMap<String, Ref>,
    /// The local branches that have had a commit since the run began, and are neither its own nor the orchestrator's.
    pub others: Vec<Ref>,
    pub unreached: Vec<Unreached>,
    /// It is false if the branch has been deleted or renamed.
    pub exists: bool,
}

/// Each content that the branch has given to a file since the run began, by the file's path and the content's id.
type Versions = HashMap<String, HashMap<String, Version>>;

struct Version {
    commit: String,
    /// When that was made. The version that the tip has is later than any time.
    time: f64,
}

impl RunBranch {
    /// Returns `None` if the `files` are in no checkout that has the commit which the run began on.
    pub fn read(files: &RunFiles, log: &RunLog) -> Option<Self> {
        let start = log.git_sha.as_deref().filter(|id| is_commit_id(id))?;
        let git = GitProgram::new(files.top());
        let own_ref = format!("refs/heads/{}", log.git_branch.as_deref()?);
        let pushed = format!("refs/remotes/*{PUSHED_FOR_REVIEW}*");
        let format = "--format=%(refname) %(objectname) %(committerdate:unix)";
        let listing = [
            "for-each-ref",
            format,
            "refs/heads/",
            "refs/graveyard/",
            &pushed,
        ];
        let listing = git.call(&listing).text().ok()?;

        let mut branch = Self::default();
        let mut refs = Vec::new();
        for line in listing.lines() {
            let [name, commit, time] = line.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let found = Ref {
                name: name.to_owned(),
                commit: CommitId::parse(commit).ok()?,
            };
            let is_known = name == own_ref
                || name.contains(PUSHED_FOR_REVIEW)
                || LEFT_BY_AGENT.iter().any(|folder| name.starts_with(folder));
            if !is_known && time.parse().ok() >= log.started_at.map(f64::floor) {
                branch.others.push(found.clone());
            }
            refs.push(found);
        }
        branch.sort_refs(&refs, log);
        // A branch that is gone was renamed, or merged and deleted, so HEAD is where its commits can be.
        let own_tip = refs
            .iter()
            .find(|it| it.name == own_ref)
            .map(|it| it.commit.to_string());
        branch.exists = own_tip.is_some();
        let tip = own_tip.or_else(|| git.call(&["rev-parse", "HEAD"]).text().ok())?;
        branch.unreached = unreached::since(files, log.started_at.unwrap_or(0.0)).ok()?;
        let beside = branch.left_by_agent.values();
        let beside = beside
            .chain(branch.pushed_for_task.values())
            .chain(&branch.others)
            .chain(branch.unreached.iter().map(|it| &it.left));
        let merges = log.merges.values().flatten().filter(|id| is_commit_id(id));
        let tips = beside
            .map(|left| &*left.commit)
            .chain(merges.map(String::as_str));
        branch.commits = Commits::since(files, start, &tip, tips)?;
        branch.follow(&tip);
        Some(branch)
    }

    pub fn left_by(&self, agent: &str) -> Option<&Ref> {
        self.left_by_agent.get(agent)
    }

    pub fn pushed_for(&self, task_id: &str) -> Option<&Ref> {
        self.pushed_for_task.get(task_id)
    }

    /// Whether `commit` was made since the run began, and the branch has it.
    pub fn has(&self, commit: &str) -> bool {
        (self.commits.get(commit)).is_some_and(|it| self.on_branch.contains(&it.place))
    }

    pub fn files_of(&self, commit: &str) -> Option<Vec<&str>> {
        let files = self.commits.get(commit)?.files();
        Some(files.map(|(path, _)| path).collect())
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.versions().contains_key(path)
    }

    /// Whether the branch has given some file a content whose id starts so.
    pub fn has_version(&self, id: &str) -> bool {
        self.versions()
            .values()
            .flat_map(HashMap::keys)
            .any(|it| it.starts_with(id))
    }

    /// The commit on the branch that stands for `commit`. After a rebase that is a copy of it.
    pub fn copy_of<'a>(&'a self, commit: &'a str) -> &'a str {
        let changes = self.commits.get(commit).filter(|_| !self.has(commit));
        let mut files = changes.into_iter().flat_map(|it| it.files());
        let copy = files.find_map(|(path, content)| self.versions().get(path)?.get(content));
        copy.map_or(commit, |version| &version.commit)
    }

    pub fn embeds_a_repository(&self, commit: &str) -> bool {
        (self.commits.get(commit)).is_some_and(|it| it.embeds_a_repository())
    }

    /// The commits on the line of `tip` that the branch lacks, each with its time, and the commit that they fork from.
    pub fn commits_beside<'a>(&'a self, tip: &'a str) -> (Vec<(&'a str, f64)>, &'a str) {
        let (mut own, mut next) = (Vec::new(), tip);
        while let Some(commit) = self.commits.get(next).filter(|_| !self.has(next)) {
            own.push((next, commit.time));
            next = commit.parents().next().unwrap_or_default();
        }
        (own, next)
    }

    /// Whether `commit` is the tip that `merge` has brought in.
    pub fn was_merged_by(&self, merge: &str, commit: &str) -> bool {
        let merge = self.commits.get(merge);
        merge.is_some_and(|merge| merge.parents().skip(1).any(|it| it == commit))
    }

    /// The files that the commits up to `tip` change and the branch does not have so. A squashed or rebased copy of
    /// those commits has the same content, and so counts as having them. A content that came and went before them does not.
    pub fn lacks_of(&self, tip: &str) -> Vec<&str> {
        let mut latest: BTreeMap<&str, (&str, f64)> = BTreeMap::new();
        for (id, time) in self.commits_beside(tip).0 {
            for (path, content) in self.commits.get(id).into_iter().flat_map(|it| it.files()) {
                latest.entry(path).or_insert((content, time));
            }
        }
        latest.retain(|path, (content, time)| {
            let version = self.versions().get(*path).and_then(|it| it.get(*content));
            version.is_none_or(|version| version.time < *time)
        });
        latest.into_keys().collect()
    }

    /// Whether `tip` is a commit that was made since the run began.
    pub fn is_new(&self, tip: &str) -> bool {
        self.commits.get(tip).is_some()
    }

    fn sort_refs(&mut self, refs: &[Ref], log: &RunLog) {
        let agents: HashSet<&str> = log.spawns.iter().map(|(_, agent)| &**agent).collect();
        let task_ids: HashSet<&str> = log.spawns.iter().map(|(id, _)| &**id).collect();
        for folder in LEFT_BY_AGENT {
            for left in refs {
                let name = left.name.strip_prefix(folder).unwrap_or_default();
                // In the graveyard a time follows the agent's name.
                let (without_time, _) = name.rsplit_once('-').unwrap_or_default();
                if let Some(agent) = agents.get(name).or(agents.get(without_time)) {
                    self.left_by_agent.insert((*agent).to_owned(), left.clone());
                }
            }
        }
        for pushed in refs {
            let (_, id) = pushed
                .name
                .split_once(PUSHED_FOR_REVIEW)
                .unwrap_or_default();
            if task_ids.contains(id) {
                self.pushed_for_task.insert(id.to_owned(), pushed.clone());
            }
        }
    }

    fn follow(&mut self, tip: &str) {
        let mut unvisited = vec![tip];
        while let Some(id) = unvisited.pop() {
            if let Some(commit) = self.commits.get(id)
                && self.on_branch.insert(commit.place)
            {
                unvisited.extend(commit.parents().rev());
            }
        }
    }

    fn versions(&self) -> &Versions {
        self.versions.get_or_init(|| {
            let mut all = Versions::new();
            for changes in self.on_branch.iter().filter_map(|it| self.commits.at(*it)) {
                for (path, content) in changes.files() {
                    let versions = all.entry(path.to_owned()).or_default();
                    let time = if versions.is_empty() {
                        f64::MAX
                    } else {
                        changes.time
                    };
                    let commit = changes.id.to_owned();
                    versions
                        .entry(content.to_owned())
                        .or_insert(Version { commit, time });
                }
            }
            all
        })
    }
}
