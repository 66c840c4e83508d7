//! The names of snapshot files. They give the order of writing, even where a clock went back.

use std::fmt;
use std::path::Path;

pub const ENDING: &str = "-checkpoint.json";
const AFTER: &str = "-after-";

/// `1798177422`, then `1798177422_002` in the same second, then `1798173900-after-1798177422_003`
/// from a clock that is behind that second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotName {
    /// The second that it sorts under.
    pub place: u64,
    number: u32,
    /// When it was taken.
    pub second: u64,
}

impl SnapshotName {
    /// `None` for a file that is no snapshot. Other files in the folder are Bernstein's.
    pub fn of_file(file: impl AsRef<Path>) -> Option<Self> {
        let name = file.as_ref().file_name()?.to_string_lossy();
        let id = name.strip_suffix(ENDING)?;
        let leading_number = |text: &str| text.split(['_', '-']).next()?.parse::<u64>().ok();
        let second = leading_number(id)?;
        let place = id
            .split_once(AFTER)
            .and_then(|(_, rest)| leading_number(rest))
            .unwrap_or(second);
        let number = id
            .rsplit_once('_')
            .and_then(|(_, number)| number.parse().ok())
            .unwrap_or(1);
        Some(Self {
            place,
            number,
            second,
        })
    }

    pub fn first_of(second: u64) -> Self {
        Self {
            place: second,
            number: 1,
            second,
        }
    }

    /// The names to try for a snapshot of `second`, each of which sorts after `latest`.
    ///
    /// A `latest` that is newer but not ahead of `now` was just quicker to save, and stays the latest.
    pub fn candidates(second: u64, latest: Option<Self>, now: u64) -> impl Iterator<Item = Self> {
        let (place, first) = match latest {
            Some(latest) if latest.place > now || latest.place == second => {
                (latest.place, latest.number.saturating_add(1))
            }
            _ => (second, 1),
        };
        (first..=u32::MAX).map(move |number| Self {
            place,
            number,
            second,
        })
    }
}

impl fmt::Display for SnapshotName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.second)?;
        if self.place != self.second {
            write!(f, "{AFTER}{}", self.place)?;
        }
        if self.number != 1 {
            write!(f, "_{:03}", self.number)?;
        }
        f.write_str(ENDING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_the_clock_does_names_sort_in_the_order_of_writing(clock in prop::collection::vec(0..6u64, 1..12)) {
            let mut latest = None;
            for now in clock {
                let name = SnapshotName::candidates(now, latest, now).next().unwrap();
                prop_assert!(Some(name) > latest && name.to_string().starts_with(&now.to_string()));
                prop_assert_eq!(SnapshotName::of_file(name.to_string()), Some(name));
                latest = Some(name);
            }
        }
    }
}
