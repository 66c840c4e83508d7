//! Random working trees are captured in one checkout and restored in another, to the byte.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// So few that files and folders often take each other's place.
const NAMES: [&[u8]; 8] = [
    b"a",
    b"b",
    b"with space",
    b"\"quo\\te",
    b"line\nbreak",
    b"-*",
    "é日".as_bytes(),
    // The file system of macOS takes only UTF-8.
    if cfg!(target_os = "linux") {
        b"\xff"
    } else {
        b"c"
    },
];

#[derive(Debug, Clone, PartialEq)]
enum Node {
    File {
        content: Vec<u8>,
        is_executable: bool,
    },
    Link(PathBuf),
}

/// `None` removes what is there.
type Edit = (PathBuf, Option<Node>);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let name = || {
        prop_oneof![2 => 0..2_usize, 1 => 0..NAMES.len()]
            .prop_map(|at| OsStr::from_bytes(NAMES[at]))
    };
    let path = || prop::collection::vec(name(), 1..4).prop_map(PathBuf::from_iter);
    let content = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..200),
        "[ab\r\n]{0,6}".prop_map(String::into_bytes)
    ];
    let file = (content, any::<bool>()).prop_map(|(content, is_executable)| Node::File {
        content,
        is_executable,
    });
    let node = prop_oneof![4 => file, 1 => path().prop_map(Node::Link)];
    prop::collection::vec((path(), prop::option::weighted(0.8, node)), 0..10)
}

fn apply(top: &Path, edits: &[Edit]) {
    for (path, node) in edits {
        let mut place = top.to_owned();
        for name in path {
            // A file or a link where a folder is needed.
            let _ = fs::remove_file(&place);
            fs::create_dir_all(&place).unwrap();
            place.push(name);
        }
        let _ = fs::remove_file(&place).or_else(|_| fs::remove_dir_all(&place));
        match node {
            Some(Node::Link(target)) => symlink(target, &place).unwrap(),
            Some(Node::File {
                content,
                is_executable,
            }) => {
                fs::write(&place, content).unwrap();
                fs::set_permissions(
                    &place,
                    fs::Permissions::from_mode(if *is_executable { 0o755 } else { 0o644 }),
                )
                .unwrap();
            }
            None => {}
        }
    }
}

fn read(top: &Path) -> BTreeMap<PathBuf, Node> {
    let (mut tree, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)
            .unwrap()
            .flatten()
            .filter(|entry| !entry.file_name().as_bytes().starts_with(b"."))
        {
            let (place, file) = (entry.path(), entry.metadata().unwrap());
            let node = match fs::read_link(&place) {
                Ok(target) => Node::Link(target),
                Err(_) if file.is_dir() => {
                    folders.push(place);
                    continue;
                }
                Err(_) => Node::File {
                    content: fs::read(&place).unwrap(),
                    is_executable: file.permissions().mode() & 0o100 != 0,
                },
            };
            tree.insert(place.strip_prefix(top).unwrap().to_owned(), node);
        }
    }
    tree
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 24, failure_persistence: None, max_shrink_iters: 200, ..Config::default() })]

    #[test]
    fn a_working_tree_goes_to_another_checkout_and_back(shared in edits(), unpushed in edits(), staged in edits(), loose in edits(), further in edits()) {
        let project = Sandbox::new();
        let (here, there) = (project.root.clone(), project.root.with_file_name("there"));
        project.write_journal(&[held("t", "a")]);
        project.write(".gitignore", ".sdd/\n");
        let sdd = |folder: &str, line: &str| project.sdd(&format!("{line} -C {folder} --offline --agent a")).ok();
        apply(&here, &shared);
        project.shell("git add -A; git commit -qm Shared; git worktree add -q ../there; git switch -qc work").ok();
        apply(&here, &unpushed);
        project.shell("git add -A; git commit -q --allow-empty -m Unpushed").ok();
        apply(&here, &staged);
        project.git("add -A");
        apply(&here, &loose);

        let saved = read(&here);
        sdd(".", "note save --progress One");
        for _ in 0..2 {
            sdd("../there", "resume");
            prop_assert_eq!(&read(&there), &saved);
        }
        prop_assert_eq!(&read(&here), &saved);

        apply(&there, &further);
        sdd("../there", "note save --progress Two");
        project.shell("git -C ../there switch -q --detach; git reset -q").ok();
        sdd(".", "resume");
        prop_assert_eq!(read(&here), read(&there));
    }
}
