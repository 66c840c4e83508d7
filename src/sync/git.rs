//! The other place where checkouts meet: refs under `refs/sdd/` on a git remote. It does not decide what to send.
//!
//! The records are the files of one ref, whose commits only ever add some. Each capture has a ref of its own.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use chrono::Utc;

use crate::git::program::{GitCall, GitProgram};
use crate::git::{Checkout, CommitId, OUR_ADDRESS, Ref, committer_address, is_commit_id};
use crate::support::input::MIB;
use crate::support::record::{new_id, short_digest};
use crate::work::kept::{REFS, RefName};

const RECORDS: &str = "refs/sdd/records";
const LARGEST_RECORD: usize = MIB;
/// This is time enough to type a password, and to send a large first capture.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// This many refs fit on a command line of every system.
const REFS_AT_ONCE: usize = 100;

pub struct GitRemote {
    git: GitProgram,
    /// A remote's name, a URL or a path.
    pub name: String,
    /// It is the name too, unless pushes go to another URL. What was pushed must be read from there.
    pushed_to: String,
    /// Where pushes go.
    pub url: String,
    pub skips_hook: bool,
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
#[derive(PartialEq)]
pub struct RemoteRefs {
    pub records: Option<String>,
    /// Each name has its commit.
    pub captures: BTreeMap<String, String>,
}

impl GitRemote {
    /// With no `name` it is where `git push` would go, or else the only remote.
    pub fn open(top: &Path, name: Option<&str>) -> anyhow::Result<Option<Self>> {
        let git = GitProgram {
            patience: PATIENCE,
            may_prompt: true,
            ..GitProgram::new(top)
        };
        let remotes = git.call(&["remote"]).text()?;
        let remotes: Vec<&str> = remotes.lines().collect();
        let Some(name) = name.map(str::to_owned).or(push_remote(&git, &remotes)?) else {
            return Ok(None);
        };
        let (mut pushed_to, mut push_url) = (name.clone(), name.clone());
        if remotes.contains(&&*name) {
            let url = |options: &[&str]| {
                let args = [&["remote", "get-url"], options, &["--", &name]].concat();
                git.call(&args).text()
            };
            let push_urls = url(&["--push", "--all"])?;
            ensure!(
                push_urls.lines().count() == 1,
                "{name} pushes to several URLs; name one of them"
            );
            push_url.clone_from(&push_urls);
            if push_urls != url(&[])? {
                pushed_to = push_urls;
            }
        }
        Ok(Some(Self {
            git,
            name,
            pushed_to,
            url: push_url,
            skips_hook: false,
        }))
    }

    /// For a sync that runs while someone works in the checkout.
    pub fn run_no_hooks(&mut self) {
        self.git.runs_hooks = false;
        self.skips_hook = true;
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

    /// The commits here that the remote has. If a branch there is at a commit that `checkout` lacks, it is taken to have
    /// gone on from where git last saw it.
    pub fn published(&self, checkout: &Checkout) -> anyhow::Result<Vec<CommitId>> {
        let patterns = ["refs/heads/*", "refs/sdd/work/*"];
        let lines = self.ask(&["ls-remote", "--refs"], &patterns).text()?;
        let mut published = Vec::new();
        for (id, name) in lines.lines().filter_map(|line| line.split_once('\t')) {
            let branch = name
                .strip_prefix("refs/heads/")
                .filter(|_| self.pushed_to == self.name);
            let tracked = branch.map(|branch| format!("refs/remotes/{}/{branch}", self.name));
            published.extend(match checkout.commit_of(id)? {
                None => tracked.map_or(Ok(None), |it| checkout.commit_of(&it))?,
                here => here,
            });
        }
        Ok(published)
    }

    /// Fetches from this remote if it has a name, and from `origin`. A stale ref would say that a remote has what it lacks.
    pub fn fetch_branches(&self) -> anyhow::Result<()> {
        let remotes = self.git.call(&["remote"]).text()?;
        for remote in remotes
            .lines()
            .filter(|it| [&*self.name, "origin"].contains(it))
        {
            self.git
                .call(&["fetch", "--quiet", "--prune", "--end-of-options", remote])
                .bytes()?;
        }
        Ok(())
    }

    pub fn list(&self) -> anyhow::Result<RemoteRefs> {
        let lines = self.ask(&["ls-remote", "--refs"], &["refs/sdd/*"]).text()?;
        let refs = lines
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .filter(|(id, _)| is_commit_id(id));
        let (records, others): (Vec<_>, Vec<_>) = refs.partition(|(_, name)| *name == RECORDS);
        let records = records.first().map(|(id, _)| (*id).to_owned());
        Ok(RemoteRefs {
            records,
            captures: (others.into_iter())
                .filter(|(_, name)| RefName(name).is_valid())
                .map(|(id, name)| (name.to_owned(), id.to_owned()))
                .collect(),
        })
    }

    /// The id of each record's content, by its path.
    pub fn records(&self, there: &RemoteRefs) -> anyhow::Result<BTreeMap<String, String>> {
        let Some(commit) = &there.records else {
            return Ok(BTreeMap::new());
        };
        let tracked = ["rev-parse", "--verify", "-q", &self.tracking_ref()];
        if self.git.call(&tracked).text_if_any()?.as_ref() != Some(commit) {
            self.fetch(&self.pushed_to, &[], &[RECORDS])?;
        }
        files_of(&self.git, commit)
    }

    pub fn read(&self, ids: &[&str]) -> anyhow::Result<Vec<Option<String>>> {
        read_texts(&self.git, ids)
    }

    /// Makes the commit that adds `records`, each a plain path and its text, to those of `parent`.
    pub fn commit_records(
        &self,
        parent: Option<&str>,
        records: &[(String, String)],
    ) -> anyhow::Result<String> {
        commit_files(&self.git, parent.as_slice(), None, records)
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
        update.input(script.into_bytes()).bytes().map(drop)
    }

    /// Git would force every ref onto a mirror.
    pub fn is_mirror(&self) -> bool {
        let key = format!("remote.{}.mirror", self.name);
        let mirror = self.git.call(&["config", "--type=bool", &key]).text();
        mirror.is_ok_and(|mirror| mirror == "true")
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
        self.git.call(&args).input(lines.into()).bytes().map(drop)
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

    fn ask(&self, command: &[&str], refs: &[&str]) -> GitCall {
        self.git
            .call(&[command, &["--end-of-options", &self.pushed_to], refs].concat())
    }

    /// Keeps the remote's commit of records in a ref, so that the next fetch gets only what is new.
    pub fn track(&self, commit: &str) -> anyhow::Result<()> {
        let update = ["update-ref", &self.tracking_ref(), commit];
        self.git.call(&update).bytes().map(drop)
    }

    fn tracking_ref(&self) -> String {
        format!("refs/sdd/remotes/{}", short_digest(&self.name))
    }
}

fn copy_of(capture: &str, folder: &str) -> String {
    capture.replacen(&format!("{REFS}/"), folder, 1)
}

/// The settings are tried in the order that `git push` has. One that names a URL counts as it does there.
fn push_remote(git: &GitProgram, remotes: &[&str]) -> anyhow::Result<Option<String>> {
    let branch = git.call(&["symbolic-ref", "--short", "-q", "HEAD"]);
    let branch = branch.text_if_any()?.unwrap_or_default();
    for key in [
        format!("branch.{branch}.pushRemote"),
        "remote.pushDefault".to_owned(),
        format!("branch.{branch}.remote"),
    ] {
        let name = git.call(&["config", &key]).text_if_any()?;
        // A dot stands for this repository.
        if let Some(name) = name.filter(|name| name != ".") {
            return Ok(Some(name));
        }
    }
    Ok(match remotes {
        [only] => Some((*only).to_owned()),
        _ => remotes.contains(&"origin").then(|| "origin".to_owned()),
    })
}

/// The id of the content of each plain file in `commit`, by its path.
pub fn files_of(git: &GitProgram, commit: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let files = git.call(&["ls-tree", "-r", "-z", commit]).text()?;
    let plain = files
        .split('\0')
        .filter_map(|line| line.strip_prefix("100644 blob ")?.split_once('\t'));
    Ok(plain
        .map(|(id, path)| (path.to_owned(), id.to_owned()))
        .collect())
}

/// Reads these blobs. One that is too large or is not text comes back as `None`.
pub fn read_texts(git: &GitProgram, ids: &[&str]) -> anyhow::Result<Vec<Option<String>>> {
    let ask = |option, ids: &[&str]| {
        let lines: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
        git.call(&["cat-file", option]).input(lines.into())
    };
    let sizes = ask("--batch-check=%(objectsize)", ids).text()?;
    let sizes: Vec<Option<usize>> = sizes
        .lines()
        .map(|size| size.parse().ok().filter(|size| *size <= LARGEST_RECORD))
        .collect();
    let small: Vec<&str> = ids
        .iter()
        .zip(&sizes)
        .filter(|(_, size)| size.is_some())
        .map(|(id, _)| *id)
        .collect();
    let contents = ask("--batch=-", &small).bytes()?;
    // Each is the line `-`, the content, and a line break.
    let mut rest = &contents[..];
    let mut next = |size: usize| {
        let (whole, after) = rest.split_at_checked(size + 3)?;
        rest = after;
        String::from_utf8(whole[2..size + 2].to_vec()).ok()
    };
    Ok(sizes.into_iter().map(|size| next(size?)).collect())
}

/// Makes a commit, on no ref, of the first parent's files and `files`. `start` is a command of `git fast-import` that
/// comes before them.
pub fn commit_files(
    git: &GitProgram,
    parents: &[&str],
    start: Option<&str>,
    files: &[(String, String)],
) -> anyhow::Result<String> {
    let now = Utc::now().timestamp();
    let address = committer_address(&git.top);
    let mut script = "commit refs/sdd/unkept\nmark :1\n".to_owned();
    script += &format!("author sdd <{OUR_ADDRESS}> {now} +0000\n");
    script += &format!("committer sdd <{address}> {now} +0000\ndata 12\nAdd records\n");
    for (place, parent) in parents.iter().enumerate() {
        let command = if place == 0 { "from" } else { "merge" };
        script += &format!("{command} {parent}\n");
    }
    script.extend(start.map(|command| format!("{command}\n")));
    for (path, text) in files {
        script += &format!("M 100644 inline {path}\ndata {}\n{text}\n", text.len());
    }
    script += "\nget-mark :1\nreset refs/sdd/unkept\n\ndone\n";
    let import = git.call(&["fast-import", "--quiet", "--done"]);
    let commit = import.input(script.into_bytes()).text()?;
    ensure!(is_commit_id(&commit), "git did not name the commit");
    Ok(commit)
}
