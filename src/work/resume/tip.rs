//! Decides which commit the work's branch ends on here.

use crate::git::{Checkout, CommitId};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tip {
    OfTheWork,
    /// The branch stays where it is, and the work's edits are merged on top.
    AsItIs,
    Refused,
}

/// How the branch here stands to the work's HEAD, in commits.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing {
    /// The branch has these, and the work does not.
    pub further: usize,
    /// Those of them that were not handed over.
    own: usize,
    /// Those of them again that no remote has.
    unpushed: usize,
    contains_work: bool,
}

impl Standing {
    /// `handed` is HEAD of the capture that this checkout handed over.
    pub fn read(
        checkout: &Checkout,
        local: &CommitId,
        work: &CommitId,
        handed: Option<&CommitId>,
    ) -> anyhow::Result<Self> {
        let mut standing = Self {
            further: checkout.count_beyond(local, &[work])?,
            ..Self::default()
        };
        let handed = handed.unwrap_or(work);
        if standing.further > 0 {
            standing.own = checkout.count_beyond(local, &[work, handed])?;
        }
        if standing.own > 0 {
            standing.contains_work = checkout.is_ancestor(work, local)?;
            standing.unpushed = checkout.count_beyond(local, &[work, handed, "--remotes"])?;
        }
        Ok(standing)
    }

    pub fn tip(self) -> Tip {
        let has_dropped_commits = self.further > self.own;
        if self.own == 0 {
            Tip::OfTheWork
        } else if self.contains_work && !has_dropped_commits {
            Tip::AsItIs
        } else if self.unpushed == 0 {
            Tip::OfTheWork
        } else {
            Tip::Refused
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_gives_way_unless_it_would_lose_a_commit_of_its_own() {
        for (story, further, own, unpushed, contains_work, tip) in [
            ("it is behind", 0, 0, 0, false, Tip::OfTheWork),
            ("the work was amended", 1, 0, 0, false, Tip::OfTheWork),
            ("the work was reset", 1, 0, 0, true, Tip::OfTheWork),
            ("it has gone on", 2, 2, 2, true, Tip::AsItIs),
            ("it was pulled", 2, 2, 0, true, Tip::AsItIs),
            (
                "both went on, by a pull here",
                2,
                2,
                0,
                false,
                Tip::OfTheWork,
            ),
            ("reset there, pulled here", 3, 2, 0, true, Tip::OfTheWork),
            ("reset there, committed here", 2, 1, 1, true, Tip::Refused),
            ("both have committed", 1, 1, 1, false, Tip::Refused),
        ] {
            let standing = Standing {
                further,
                own,
                unpushed,
                contains_work,
            };
            assert_eq!(standing.tip(), tip, "{story}");
        }
    }
}
