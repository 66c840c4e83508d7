//! The names of commits, trees and branches.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::is_commit_id;

/// An id may come from a file or another machine. One that has been parsed can reach git as nothing but an id.
macro_rules! object_id {
    ($name:ident) => {
        #[derive(
            Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn parse(text: &str) -> anyhow::Result<Self> {
                anyhow::ensure!(is_commit_id(text), "an id of git's is malformed");
                Ok(Self(text.to_owned()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = anyhow::Error;

            fn try_from(text: String) -> anyhow::Result<Self> {
                Self::parse(&text)
            }
        }

        text_of!($name);
    };
}

macro_rules! text_of {
    ($name:ident) => {
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

object_id!(CommitId);
object_id!(TreeId);

/// A local branch, without `refs/heads/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Branch(String);

text_of!(Branch);

impl Branch {
    pub fn new(name: &str) -> Self {
        Self(name.to_owned())
    }

    pub fn of_reference(reference: &str) -> Option<Self> {
        reference.strip_prefix("refs/heads/").map(Self::new)
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{self}")
    }

    pub fn is_valid(&self) -> bool {
        git2::Branch::name_is_valid(self).unwrap_or(false)
    }

    /// Git cannot have both `fix` and `fix/typo`.
    pub fn excludes(&self, other: &Self) -> bool {
        self.starts_with(&format!("{other}/")) || other.starts_with(&format!("{self}/"))
    }
}

/// Gives "the branch main", or the words for no branch.
pub fn branch_in_words(branch: Option<&str>) -> String {
    branch.map_or("a detached HEAD".to_owned(), |name| {
        format!("the branch {name}")
    })
}
