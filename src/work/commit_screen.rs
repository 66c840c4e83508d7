//! Looks for secrets in commits that are about to leave this repository, by a push or in an archive.

use super::checkout::Checkout;
use super::entry::TreePath;
use super::screen::{self, FileFilter};
use crate::git::short;
use crate::secrets::Secrets;

/// This many files are held in memory at once.
pub const READ_AT_ONCE: usize = 100;
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

#[derive(Default)]
pub struct Findings {
    /// Where the first secret is, in any message or in any version of any file.
    pub secret: Option<String>,
    /// The files of which git has only a pointer, since their content is in LFS.
    pub in_lfs: Vec<String>,
}

/// Screens all that the commits up to `tips` add to those that are `published`.
pub fn screen_commits(
    checkout: &Checkout,
    secrets: &Secrets,
    tips: &[&str],
    published: &[String],
) -> anyhow::Result<Findings> {
    let walk = |option: &str| {
        let tips = tips.iter().map(|tip| format!("{tip}\n"));
        let published = published.iter().map(|commit| format!("^{commit}\n"));
        let input: String = tips.chain(published).collect();
        let walk = checkout.git(&["rev-list", option, "--stdin"]);
        walk.input(input.into_bytes()).text()
    };
    // A secret that the newest published commit has in the same file is no news.
    let boundary = walk("--boundary")?;
    let since = boundary.lines().find_map(|line| line.strip_prefix('-'));

    let listing = walk("--objects")?;
    let named: Vec<(&str, &str)> = listing
        .lines()
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .collect();
    let filter = FileFilter::new(checkout, secrets);
    let mut findings = Findings::default();
    for named in named.chunks(READ_AT_ONCE) {
        let ids: Vec<&str> = named.iter().map(|(id, _)| *id).collect();
        for (object, (_, path)) in checkout.objects(&ids)?.iter().zip(named) {
            if object.kind == "commit" {
                let kind = secrets.kind_in(&screen::text_of(&object.content));
                let commit = short(&object.id);
                findings.secret = kind.map(|kind| format!("the message of {commit} holds {kind}"));
            } else if object.kind == "blob" {
                let committed = since.map(|commit| format!("{commit}:{path}"));
                let file = TreePath(path.as_bytes().to_vec());
                let why = filter.secret_in_commit(&file, &object.content, committed.as_deref())?;
                findings.secret = why.map(|why| format!("a commit has {path}, and {why}"));
            }
            if findings.secret.is_some() {
                return Ok(findings);
            }
            if object.content.starts_with(LFS_POINTER) {
                findings.in_lfs.push((*path).to_owned());
            }
        }
    }
    Ok(findings)
}
