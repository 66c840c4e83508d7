//! The other place where checkouts meet: refs under `refs/sdd/` on a git remote. It does not decide what to send.
//!
//! The records are the files of one ref, whose commits only ever add some. Each capture has a ref of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use chrono::Utc;

use crate::git::program::GitProgram;
use crate::git::{Checkout, CommitId, Ref, is_commit_id};
use crate::support::advice::Advice;
use crate::support::error::Error;
use crate::support::record::{new_id, short_digest};
use crate::support::words::some_of;
use crate::work::kept::{REFS, RefName};

const RECORDS: &str = "refs/sdd/records";
/// This is time enough to type a password, and to send a large first capture.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// This many refs fit on a command line of every system.
const REFS_AT_ONCE: usize = 100;

pub struct GitRemote {
    git: GitProgram,
    pub checkout: Checkout,
    /// A remote's name, a URL or a path.
    pub name: String,
    /// It is the name too, unless pushes go to another URL. What was pushed must be read from there.
    pushed_to: String,
    /// Where pushes go.
    pub url: String,
    /// Git would force every ref onto it.
    pub is_mirror: bool,
    pub skips_hook: bool,
    /// The names of all the checkout's remotes.
    all: BTreeSet<String>,
}

pub struct PushFailure {
    pub why: String,
    /// The user's `pre-push` hook said no, and the remote was not asked.
    pub is_by_hook: bool,
}

impl From<anyhow::Error> for PushFailure {
    fn from(error: anyhow::Error) -> Self {
        Self {
            why: format!("{error:#}"),
            is_by_hook: false,
        }
    }
}

/// The remote's refs at one moment.
#[derive(Default)]
pub struct RemoteRefs {
    pub records: Option<String>,
    /// Each name has its commit.
    pub captures: BTreeMap<String, String>,
    branches: BTreeMap<String, String>,
}

impl RemoteRefs {
    /// Whether a sync has changed the remote since `earlier`. Pushes of branches do not count.
    pub fn were_synced_since(&self, earlier: &Self) -> bool {
        self.records != earlier.records || self.captures != earlier.captures
    }
}

impl GitRemote {
    /// As [`Self::find`], for a caller that cannot do without one.
    pub fn open(checkout: &Checkout, name: Option<&str>) -> Result<Self, Error> {
        let none = || Error::invalid("this checkout has no one remote to sync with");
        Self::find(checkout, name)?.ok_or_else(|| none().advise(name_one()))
    }

    /// With no `name` it is where `git push` would go, or else the only remote.
    pub fn find(checkout: &Checkout, name: Option<&str>) -> anyhow::Result<Option<Self>> {
        let remotes = checkout.remotes()?;
        let settings = checkout.settings(r"^(branch|remote)\.")?;
        let all: BTreeSet<String> = remotes.keys().cloned().collect();
        let name = match name {
            Some(name) => Some(name.to_owned()),
            None => push_remote(checkout.branch()?.as_deref(), &settings, &all),
        };
        let Some(name) = name else { return Ok(None) };
        let urls = remotes.get(&name).cloned().unwrap_or_default();
        ensure!(
            urls.push.len() <= 1,
            "{name} pushes to several URLs; name one of them"
        );
        let mirror = settings.get(&format!("remote.{name}.mirror"));
        let other_url = urls.push.first().filter(|url| **url != urls.fetch);
        Ok(Some(Self {
            git: GitProgram {
                patience: PATIENCE,
                may_prompt: true,
                ..GitProgram::new(checkout.top())
            },
            checkout: checkout.clone(),
            pushed_to: other_url.unwrap_or(&name).clone(),
            url: urls.push.first().unwrap_or(&name).clone(),
            is_mirror: mirror.is_some_and(|it| git2::Config::parse_bool(it) == Ok(true)),
            skips_hook: false,
            name,
            all,
        }))
    }

    /// For a sync that runs while someone works in the checkout.
    pub fn without_hooks(mut self) -> Self {
        self.git.runs_hooks = false;
        self.skips_hook = true;
        self.checkout = self.checkout.without_hooks();
        self
    }

    /// Sends the content of the LFS files in `captures`, unless the `pre-push` hook is there to do that.
    pub fn push_lfs_content(&self, captures: &[&CommitId]) -> anyhow::Result<()> {
        if !self.skips_hook {
            return Ok(());
        }
        let captures: Vec<&str> = captures.iter().map(|id| &***id).collect();
        for captures in captures.chunks(REFS_AT_ONCE) {
            let push = self.git.call(&["lfs", "push", "--", &self.name]);
            push.args(captures).bytes()?;
        }
        Ok(())
    }

    /// The commits here that the remote has. If a branch there is at a commit that this clone lacks, it is taken to have
    /// gone on from where git last saw it.
    pub fn published(&self, there: &RemoteRefs) -> anyhow::Result<Vec<CommitId>> {
        let mut published = Vec::new();
        for (name, id) in there.branches.iter().chain(&there.captures) {
            let branch = name
                .strip_prefix("refs/heads/")
                .filter(|_| self.pushed_to == self.name);
            let tracked = branch.map(|branch| format!("refs/remotes/{}/{branch}", self.name));
            published.extend(match self.checkout.commit_of(id)? {
                None => tracked.map_or(Ok(None), |it| self.checkout.commit_of(&it))?,
                here => here,
            });
        }
        Ok(published)
    }

    /// Fetches from this remote if it has a name, and from `origin`. A stale ref would say that a remote has what it lacks.
    pub fn fetch_branches(&self) -> anyhow::Result<()> {
        for remote in &self.all {
            if [&*self.name, "origin"].contains(&&**remote) {
                let fetch = ["fetch", "--quiet", "--prune", "--end-of-options", remote];
                self.git.call(&fetch).bytes()?;
            }
        }
        Ok(())
    }

    pub fn list(&self) -> anyhow::Result<RemoteRefs> {
        let list = ["ls-remote", "--refs", "--end-of-options", &self.pushed_to];
        let call = self.git.call(&list).args(&["refs/sdd/*", "refs/heads/*"]);
        let name = &self.name;
        let lines = match call.text() {
            Err(error) if !self.all.contains(name) && !name.contains(['/', ':']) => {
                let names = some_of(&Vec::from_iter(&self.all), 10);
                bail!("{name} is none of this clone's remotes ({names}): {error:#}")
            }
            Err(error) if self.pushed_to != *name => bail!(
                "{name} is read at its push URL, so give another URL if that one takes only pushes: {error:#}"
            ),
            lines => lines?,
        };
        let mut refs = RemoteRefs::default();
        for (id, name) in lines.lines().filter_map(|line| line.split_once('\t')) {
            ensure!(is_commit_id(id), "the remote has listed a malformed id");
            if name == RECORDS {
                refs.records = Some(id.to_owned());
            } else if RefName(name).is_valid() {
                refs.captures.insert(name.to_owned(), id.to_owned());
            } else if name.starts_with("refs/heads/") {
                refs.branches.insert(name.to_owned(), id.to_owned());
            }
        }
        Ok(refs)
    }

    /// The id of each record's content, by its path.
    pub fn records(&self, there: &RemoteRefs) -> anyhow::Result<BTreeMap<String, String>> {
        let Some(commit) = &there.records else {
            return Ok(BTreeMap::new());
        };
        if !self.is_tracking(commit)? {
            self.fetch(&self.pushed_to, &[], &[RECORDS])?;
        }
        self.checkout.plain_files_of(commit)
    }

    /// Fetches those of the captures `there` that have these `names`.
    pub fn fetch_captures(&self, there: &RemoteRefs, names: &[&str]) -> anyhow::Result<()> {
        // As in a push, one pattern is much quicker than many names.
        if names.len() == there.captures.len() && names.len() > REFS_AT_ONCE / 2 {
            let all = format!("{REFS}/task-*:{REFS}/task-*");
            return self.fetch(&self.pushed_to, &[], &[all]);
        }
        let refspecs: Vec<String> = names.iter().map(|name| format!("{name}:{name}")).collect();
        self.fetch(&self.pushed_to, &[], &refspecs)
    }

    /// Sends `captures` and the commit of `records`, and then removes some refs. It is all or nothing, as far as one
    /// command line has room for the removals.
    pub fn push(
        &self,
        records: Option<&str>,
        captures: &[&Ref],
        removed: &[String],
    ) -> Result<(), PushFailure> {
        // Git compares each refspec with every ref, so many captures go faster as copies that one pattern matches.
        let copies = (captures.len() > REFS_AT_ONCE / 2)
            .then(|| format!("refs/sdd/outgoing/{}/", new_id(Utc::now())));
        let mut refspecs = match &copies {
            Some(copies) => {
                let copy =
                    |it: &&Ref| format!("create {} {}\n", copy_of(&it.name, copies), it.commit);
                self.update_refs(captures.iter().map(copy).collect())?;
                vec![format!("{copies}*:{REFS}/*")]
            }
            None => Vec::from_iter(
                captures
                    .iter()
                    .map(|it| format!("{}:{}", it.commit, it.name)),
            ),
        };
        refspecs.extend(records.map(|commit| format!("{commit}:{RECORDS}")));
        refspecs.extend(removed.iter().map(|name| format!(":{name}")));
        let mut batches = refspecs.chunks(REFS_AT_ONCE);
        let pushed = batches.try_for_each(|batch| self.push_batch(batch));
        if let Some(copies) = &copies {
            let delete = |it: &&Ref| format!("delete {}\n", copy_of(&it.name, copies));
            self.update_refs(captures.iter().map(delete).collect())?;
        }
        pushed
    }

    fn update_refs(&self, script: String) -> anyhow::Result<()> {
        let update = self.git.call(&["update-ref", "--stdin"]);
        update.input(script).bytes().map(drop)
    }

    /// Fetches this many more commits behind those that a shallow clone has.
    pub fn deepen(&self, commits: u32) -> anyhow::Result<()> {
        let deeper = match commits {
            u32::MAX => "--unshallow".to_owned(),
            _ => format!("--deepen={commits}"),
        };
        self.fetch(&self.name, &[&deeper], &["HEAD"])
            .context("cannot deepen this shallow clone")
    }

    /// The options keep the user's settings from touching any other ref.
    fn fetch(
        &self,
        from: &str,
        more_options: &[&str],
        refspecs: &[impl AsRef<str>],
    ) -> anyhow::Result<()> {
        let options = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--refmap=",
            "--no-filter",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--stdin",
        ];
        let args = [&options, more_options, &["--end-of-options", from]].concat();
        let lines: String = refspecs.iter().flat_map(|it| [it.as_ref(), "\n"]).collect();
        self.git.call(&args).input(lines).bytes().map(drop)
    }

    fn push_batch(&self, refspecs: &[String]) -> Result<(), PushFailure> {
        let mut args = vec![
            // Git would otherwise hold ten large files at once, to look for differences between them.
            "-c",
            "core.bigFileThreshold=4m",
            "-c",
            "pack.windowMemory=16m",
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        args.extend((refspecs.len() > 1).then_some("--atomic"));
        args.extend(self.skips_hook.then_some("--no-verify"));
        args.extend(["--end-of-options", &self.name]);
        let ended = self.git.call(&args).args(refspecs).run()?;
        if ended.code == Some(0) {
            return Ok(());
        }
        let output = String::from_utf8_lossy(&ended.output);
        let refusal = output.lines().find(|line| line.starts_with("!\t"));
        let verdict = refusal.and_then(|line| line.rsplit('\t').next());
        let has_reached_remote = refusal.is_some() || ended.complaint.contains("remote end");
        let is_by_hook = ended.code == Some(1) && !has_reached_remote && self.runs_hook();
        // What a hook prints last is likeliest to say why it refused.
        let verdict = verdict.or(output.trim_end().lines().last().filter(|_| is_by_hook));
        Err(PushFailure {
            is_by_hook,
            why: ended.complaint + &verdict.map(|it| format!("; {it}")).unwrap_or_default(),
        })
    }

    fn runs_hook(&self) -> bool {
        let path = self
            .git
            .call(&["rev-parse", "--git-path", "hooks/pre-push"]);
        !self.skips_hook && path.text().is_ok_and(|it| self.git.top.join(it).is_file())
    }

    /// Keeps the remote's commit of records in a ref, so that the next fetch gets only what is new.
    pub fn track(&self, commit: &str) -> anyhow::Result<()> {
        if !self.is_tracking(commit)? {
            self.checkout
                .set_ref(&self.tracking_ref(), &CommitId::parse(commit)?)?;
        }
        Ok(())
    }

    fn is_tracking(&self, commit: &str) -> anyhow::Result<bool> {
        Ok(self.checkout.commit_of(&self.tracking_ref())?.as_deref() == Some(commit))
    }

    fn tracking_ref(&self) -> String {
        format!("refs/sdd/remotes/{}", short_digest(&self.name))
    }
}

pub fn name_one() -> Advice {
    Advice::run("name one, by its name or URL: {}", "sdd sync REMOTE")
}

fn copy_of(capture: &str, folder: &str) -> String {
    capture.replacen(&format!("{REFS}/"), folder, 1)
}

/// The settings are tried in the order that `git push` has. One that names a URL counts as it does there.
fn push_remote(
    branch: Option<&str>,
    settings: &BTreeMap<String, String>,
    remotes: &BTreeSet<String>,
) -> Option<String> {
    let branch = branch.unwrap_or_default();
    let keys = [
        format!("branch.{branch}.pushremote"),
        "remote.pushdefault".to_owned(),
        format!("branch.{branch}.remote"),
    ];
    // A dot stands for this repository.
    let named = keys
        .iter()
        .find_map(|key| settings.get(key).filter(|it| *it != "."));
    let only = remotes.first().filter(|_| remotes.len() == 1);
    named.or(only).or(remotes.get("origin")).cloned()
}
