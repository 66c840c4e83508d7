//! How far commits are from HEAD. All questions of one command share one bounded walk.

use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;

use git2::Oid;

use super::{Git, is_commit_id, run_text};

/// The most commits that are read. That takes about a tenth of a second.
const MOST_COMMITS: usize = 10_000;
/// How many the `git` program is asked for at once.
const BATCH: usize = 1000;

const FROM_HEAD: u8 = 1;
const FROM_OTHER: u8 = 2;
const FROM_BOTH: u8 = FROM_HEAD | FROM_OTHER;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Distance {
    /// This checkout does not have the commit at all.
    Absent,
    Exact {
        /// Commits that HEAD has and it lacks.
        behind: usize,
        /// Whether it is in HEAD's history.
        is_ancestor: bool,
    },
    /// The walk ran out after this many commits that are newer.
    Beyond(usize),
}

struct Node {
    time: i64,
    parents: Vec<Rc<str>>,
}

pub struct Distances {
    git: Git,
    head: Rc<str>,
    nodes: HashMap<Rc<str>, Rc<Node>>,
    known: HashMap<String, Distance>,
}

impl Distances {
    pub fn new(git: Git) -> Self {
        Self {
            head: git.head().sha.into(),
            git,
            nodes: HashMap::new(),
            known: HashMap::new(),
        }
    }

    pub fn to(&mut self, commit: &str) -> Distance {
        if !self.known.contains_key(commit) {
            let distance = self.measure(commit.into());
            self.known.insert(commit.to_owned(), distance);
        }
        self.known[commit]
    }

    pub fn has(&mut self, commit: &str) -> bool {
        self.node(&commit.into()).is_some()
    }

    /// Walks back from both, newest first, until all that is left to visit is in the history of both.
    fn measure(&mut self, other: Rc<str>) -> Distance {
        let head = self.head.clone();
        if self.node(&head).is_none() || self.node(&other).is_none() {
            return Distance::Absent;
        }
        let mut reached: HashMap<Rc<str>, u8> = HashMap::new();
        let mut queue = BinaryHeap::new();
        let mut arrivals = vec![(head, FROM_HEAD), (other.clone(), FROM_OTHER)];
        // Entries of the queue that only one side had reached.
        let mut one_sided = 0;
        let behind = |reached: &HashMap<_, u8>| {
            reached
                .values()
                .filter(|sides| **sides == FROM_HEAD)
                .count()
        };
        loop {
            while let Some((id, sides)) = arrivals.pop() {
                let before = reached.get(&id).copied().unwrap_or(0);
                if before | sides == before {
                    continue;
                }
                if self.nodes.len() >= MOST_COMMITS && !self.nodes.contains_key(&id) {
                    return Distance::Beyond(behind(&reached));
                }
                // A shallow clone lacks the parents of its oldest commits.
                let Some(node) = self.node(&id) else { continue };
                let sides = before | sides;
                reached.insert(id.clone(), sides);
                one_sided += usize::from(sides != FROM_BOTH);
                // Commits of one second come in any order, so what was visited already must hear of this now.
                if before != 0 {
                    arrivals.extend(
                        node.parents
                            .iter()
                            .filter(|parent| reached.contains_key(*parent))
                            .map(|parent| (parent.clone(), sides)),
                    );
                }
                queue.push((node.time, sides & FROM_HEAD, sides, id));
            }
            let Some((_, _, sides, id)) = queue.pop().filter(|_| one_sided > 0) else {
                break;
            };
            one_sided -= usize::from(sides != FROM_BOTH);
            arrivals.extend(
                self.nodes[&id]
                    .parents
                    .iter()
                    .map(|parent| (parent.clone(), reached[&id])),
            );
        }
        Distance::Exact {
            behind: behind(&reached),
            is_ancestor: reached[&other] == FROM_BOTH,
        }
    }

    fn node(&mut self, id: &Rc<str>) -> Option<Rc<Node>> {
        // An id may come from a file, and must not reach the program as an option.
        if !self.nodes.contains_key(id) && is_commit_id(id) {
            let batch = if self.nodes.len() < MOST_COMMITS {
                BATCH
            } else {
                1
            };
            self.nodes.extend(
                read(&self.git, id, batch)?
                    .into_iter()
                    .map(|(id, node)| (id, Rc::new(node))),
            );
        }
        self.nodes.get(id).cloned()
    }
}

/// The commit `id`, and from the program up to `batch` of its ancestors too.
fn read(git: &Git, id: &Rc<str>, batch: usize) -> Option<Vec<(Rc<str>, Node)>> {
    match git {
        Git::Library(repository) => {
            let commit = repository.find_commit(Oid::from_str(id).ok()?).ok()?;
            let parents = commit
                .parent_ids()
                .map(|parent| parent.to_string().into())
                .collect();
            Some(vec![(
                id.clone(),
                Node {
                    time: commit.time().seconds(),
                    parents,
                },
            )])
        }
        Git::Program(top) => {
            let lines = run_text(
                top,
                &[
                    "rev-list",
                    "--timestamp",
                    "--parents",
                    &format!("--max-count={batch}"),
                    id,
                    "--",
                ],
            )?;
            let node = |line: &str| {
                let mut words = line.split(' ');
                let (time, id) = (words.next()?.parse().ok()?, words.next()?.into());
                Some((
                    id,
                    Node {
                        time,
                        parents: words.map(Rc::from).collect(),
                    },
                ))
            };
            lines.lines().map(node).collect()
        }
        Git::Absent => None,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use proptest::prelude::*;

    /// Commit `n` has the given parents, and the time `n / per_second`.
    fn distances(parents: &[Vec<usize>], per_second: usize, head: usize) -> Distances {
        let id = |n: &usize| Rc::from(n.to_string());
        let node = |(n, parents): (usize, &Vec<usize>)| {
            (
                id(&n),
                Rc::new(Node {
                    time: (n / per_second) as i64,
                    parents: parents.iter().map(id).collect(),
                }),
            )
        };
        Distances {
            git: Git::Absent,
            head: id(&head),
            nodes: parents.iter().enumerate().map(node).collect(),
            known: HashMap::new(),
        }
    }

    fn history(parents: &[Vec<usize>], commit: usize) -> BTreeSet<usize> {
        parents[commit]
            .iter()
            .flat_map(|parent| history(parents, *parent))
            .chain([commit])
            .collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_walk_counts_as_sets_of_ancestors_do(
            links in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 1..3), 1..12),
            head: prop::sample::Index,
            other: prop::sample::Index,
        ) {
            let later = links.iter().enumerate().map(|(n, links)| links.iter().map(|link| link.index(n + 1)).collect());
            let parents: Vec<Vec<usize>> = std::iter::once(Vec::new()).chain(later).collect();
            let (head, other) = (head.index(parents.len()), other.index(parents.len()));
            let (ours, theirs) = (history(&parents, head), history(&parents, other));
            let expected = Distance::Exact { behind: ours.difference(&theirs).count(), is_ancestor: ours.contains(&other) };
            prop_assert_eq!(distances(&parents, 1, head).to(&other.to_string()), expected);
        }
    }

    #[test]
    fn a_line_of_commits_from_one_second_is_counted_right() {
        let line: Vec<Vec<usize>> = (0..20_usize)
            .map(|n| n.checked_sub(1).into_iter().collect())
            .collect();
        assert_eq!(
            distances(&line, 100, 15).to("9"),
            Distance::Exact {
                behind: 6,
                is_ancestor: true
            }
        );
        assert_eq!(
            distances(&line, 100, 9).to("15"),
            Distance::Exact {
                behind: 0,
                is_ancestor: false
            }
        );
        assert_eq!(distances(&line, 100, 9).to("99"), Distance::Absent);
    }
}
