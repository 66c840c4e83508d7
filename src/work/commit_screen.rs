//! Looks for secrets in commits that are about to leave this repository, by a push or in an archive.

use super::screen::{self, FileFilter};
use crate::git::{Checkout, CommitId, TreePath, short};
use crate::secrets::Secrets;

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
    tips: &[&CommitId],
    published: &[CommitId],
) -> anyhow::Result<Findings> {
    let new = checkout.new_objects(tips, published)?;
    let filter = FileFilter::new(checkout, secrets);
    let mut findings = Findings::default();
    for (id, path) in new.objects {
        let Some(object) = checkout.object(&id)? else {
            continue;
        };
        if object.kind == "commit" {
            let kind = secrets.kind_in(&screen::text_of(&object.content));
            findings.secret =
                kind.map(|kind| format!("the message of {} holds {kind}", short(&id)));
        } else if object.kind == "blob" {
            // A secret that the newest published commit has in the same file is no news.
            let committed = new
                .newest_published
                .as_ref()
                .map(|it| format!("{it}:{path}"));
            let file = TreePath(path.as_bytes().to_vec());
            let why = filter.secret_in_commit(&file, &object.content, committed.as_deref())?;
            findings.secret = why.map(|why| format!("a commit has {path}, and {why}"));
        }
        if findings.secret.is_some() {
            break;
        }
        if object.content.starts_with(LFS_POINTER) {
            findings.in_lfs.push(path);
        }
    }
    Ok(findings)
}
