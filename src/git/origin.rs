//! The few things that `sdd run` does with git as its user would. Bernstein knows no remote but `origin`.

use std::time::Duration;

use super::program::{GitCall, GitProgram};
use super::{Branch, Checkout, CommitId};

const PATIENCE: Duration = Duration::from_secs(120);

impl Checkout {
    /// Whether git can make a commit here.
    pub fn has_identity(&self) -> anyhow::Result<bool> {
        let has = |name| anyhow::Ok(self.git(&["var", name]).run()?.code == Some(0));
        Ok(has("GIT_AUTHOR_IDENT")? && has("GIT_COMMITTER_IDENT")?)
    }

    pub fn switch_to_new(&self, branch: &Branch) -> anyhow::Result<()> {
        self.git(&["switch", "-qc", branch]).bytes().map(drop)
    }

    /// Does nothing unless git is in the middle of merging one of the `refs`.
    pub fn give_up_merge_of(&self, refs: &str) -> anyhow::Result<()> {
        if let Some(merged) = self.commit_of("MERGE_HEAD")?
            && self.refs(&[refs])?.iter().any(|it| it.commit == merged)
        {
            self.git(&["merge", "--abort"]).bytes()?;
        }
        Ok(())
    }

    pub fn url_of_origin(&self) -> anyhow::Result<Option<String>> {
        self.git(&["config", "remote.origin.url"]).text_if_any()
    }

    pub fn push_to_origin(&self, branch: &Branch) -> anyhow::Result<()> {
        self.with_origin("push", &branch.reference())
            .bytes()
            .map(drop)
    }

    pub fn is_on_origin(&self, branch: &Branch) -> anyhow::Result<bool> {
        let listing = self.with_origin("ls-remote", &branch.reference()).text()?;
        Ok(!listing.is_empty())
    }

    /// `name` is the whole name of a ref there, or the id of a commit.
    pub fn fetch_from_origin(&self, name: &str) -> anyhow::Result<CommitId> {
        self.with_origin("fetch", name).bytes()?;
        CommitId::parse(&self.git(&["rev-parse", "FETCH_HEAD"]).text()?)
    }

    fn with_origin(&self, command: &str, name: &str) -> GitCall {
        let git = GitProgram {
            patience: PATIENCE,
            ..GitProgram::new(self.top())
        };
        git.call(&[command, "--quiet", "origin", name])
    }
}
