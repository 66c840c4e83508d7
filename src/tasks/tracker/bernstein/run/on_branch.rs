//! Which of a run's commits its branch has, and which contents.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use indexmap::IndexSet;

use super::commits::{CommitChanges, Commits};
use crate::git::{Checkout, Ref};
use crate::tasks::{Code, CodeState};

pub struct OnBranch {
    /// The commits since the run began, of the branch and of all that was left beside it.
    pub commits: Commits,
    /// The places of those that the branch has. The line of first parents comes first, from the tip down.
    places: IndexSet<usize>,
    /// These are needed only where some code is beside the branch.
    versions: OnceCell<Versions>,
}

/// A place beside the branch where there may be code.
pub struct Left {
    pub name: String,
    pub commit: String,
    /// The files that it has changed, and that the branch does not have so.
    pub lacking: Vec<String>,
    /// Its commit was made there, since the run began.
    pub is_new: bool,
}

/// Each content that the branch has given to a file since the run began, by the file's path and the content's id.
type Versions = HashMap<String, HashMap<String, Version>>;

struct Version {
    commit: String,
    /// When that was made. The version that the tip has is later than any time.
    time: f64,
}

impl Left {
    /// The orchestrator makes such a branch only of a worktree that has uncommitted edits.
    pub fn is_salvaged(&self) -> bool {
        self.name.starts_with("refs/heads/salvage/")
    }
}

impl OnBranch {
    pub fn up_to(tip: &str, commits: Commits) -> Self {
        let mut places = IndexSet::new();
        let mut unvisited = vec![tip];
        while let Some(id) = unvisited.pop() {
            if let Some(commit) = commits.get(id)
                && places.insert(commit.place)
            {
                unvisited.extend(commit.parents().rev());
            }
        }
        Self {
            commits,
            places,
            versions: OnceCell::new(),
        }
    }

    /// A branch that was reset has lost the merge. One that was rewritten or deleted may have it in another form.
    pub fn code_of_merge(&self, id: &str, branch_exists: bool, top: &Path) -> Code {
        let code = |state, commit: &str| Code {
            state,
            commit: Some(commit.to_owned()),
            ..Code::default()
        };
        let Some(merge) = self.commits.get(id) else {
            return code(CodeState::Unknown, id);
        };
        let own = Vec::from_iter(merge.files().map(|(path, _)| path));
        let (mut lacking, mut copy) = (Vec::new(), None);
        if !self.has(merge) {
            lacking = self.lacks_of(id);
            lacking.retain(|path| own.contains(path));
            let mut files = merge.files();
            copy = files.find_map(|(path, content)| self.versions().get(path)?.get(content));
        }
        // An agent's commit in a submodule goes with its worktree, unless somebody has pushed it.
        let is_in_submodule = |(path, commit): (&str, &str)| {
            let submodule = top.join(path);
            submodule.join(".git").exists()
                && Checkout::new(&submodule)
                    .has_commit(commit)
                    .unwrap_or(false)
        };
        let is_untouched = |path: &&str| !self.versions().contains_key(*path);
        let mut code = if branch_exists && lacking.iter().any(is_untouched) {
            code(CodeState::Lost, id)
        } else if !lacking.is_empty() || !merge.pointers().all(is_in_submodule) {
            code(CodeState::Unknown, id)
        } else {
            code(CodeState::Merged, copy.map_or(id, |it| &it.commit))
        };
        code.set_files(&own);
        code
    }

    pub fn left(&self, left: &Ref) -> Left {
        let lacking = self.lacks_of(&left.commit).into_iter();
        Left {
            name: left.name.clone(),
            commit: left.commit.to_string(),
            lacking: lacking.map(str::to_owned).collect(),
            is_new: self.commits.get(&left.commit).is_some(),
        }
    }

    /// Whether the branch has given some file a content whose id starts so.
    pub fn has_version(&self, id: &str) -> bool {
        let mut contents = self.versions().values().flat_map(HashMap::keys);
        contents.any(|it| it.starts_with(id))
    }

    /// The commits on the line of `tip` that the branch lacks, the latest first.
    pub fn beside(&self, tip: &str) -> impl Iterator<Item = CommitChanges<'_>> {
        let line = std::iter::successors(self.commits.get(tip), |commit| {
            self.commits.get(commit.parents().next()?)
        });
        line.take_while(|commit| !self.has(*commit))
    }

    /// The files that the commits up to `tip` change and the branch does not have so. A squashed or rebased copy of
    /// those commits has the same content, and so counts as having them. A content that came and went before them does not.
    fn lacks_of(&self, tip: &str) -> Vec<&str> {
        let mut latest: BTreeMap<&str, (&str, f64)> = BTreeMap::new();
        for commit in self.beside(tip) {
            for (path, content) in commit.files() {
                latest.entry(path).or_insert((content, commit.time()));
            }
        }
        latest.retain(|path, (content, time)| {
            let version = self.versions().get(*path).and_then(|it| it.get(*content));
            version.is_none_or(|version| version.time < *time)
        });
        latest.into_keys().collect()
    }

    fn has(&self, commit: CommitChanges<'_>) -> bool {
        self.places.contains(&commit.place)
    }

    fn versions(&self) -> &Versions {
        self.versions.get_or_init(|| {
            let mut all = Versions::new();
            for changes in self.places.iter().map(|place| self.commits.at(*place)) {
                for (path, content) in changes.files() {
                    let versions = all.entry(path.to_owned()).or_default();
                    let time = if versions.is_empty() {
                        f64::MAX
                    } else {
                        changes.time()
                    };
                    let commit = changes.id().to_owned();
                    versions
                        .entry(content.to_owned())
                        .or_insert(Version { commit, time });
                }
            }
            all
        })
    }
}
