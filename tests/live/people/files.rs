//! The files of the model, and a merge of them that owes nothing to git or sdd.
//!
//! Every file has the same number of lines. Its first tells it from all others, also after a rename. People change only
//! a few lines that lie well apart, so two edits conflict exactly if they are on the same line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The numbers of the lines that people change.
pub const SLOTS: [usize; 3] = [4, 8, 12];
const LINES: usize = 15;

pub type File = Vec<String>;
/// They are all in the top folder, and the key is the name.
pub type Files = BTreeMap<String, File>;

#[derive(Debug)]
pub struct Conflict;

/// The command that makes the file with this `id`.
pub fn creation(name: &str, id: usize) -> String {
    format!("seq -f 'File {id}, line %g' {LINES} > {name}")
}

pub fn on_disk(top: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(top).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_file() && !name.starts_with('.') {
            let text = fs::read_to_string(&path).unwrap();
            files.insert(name.to_owned(), text.lines().map(str::to_owned).collect());
        }
    }
    files
}

/// Reads the output of `git grep '' COMMIT`.
pub fn in_commit(output: &str) -> Files {
    let mut files = Files::new();
    for line in output.lines() {
        let [_, name, text] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
            panic!("git printed {line}");
        };
        if !name.starts_with('.') {
            let file = files.entry(name.to_owned()).or_default();
            file.push(text.to_owned());
        }
    }
    files
}

/// Follows each file through a rename.
pub fn merge(ancestor: &Files, ours: &Files, theirs: &Files) -> Result<Files, Conflict> {
    let sides = [ancestor, ours, theirs].map(|side| by_old_name(ancestor, side));
    let mut merged = Files::new();
    for old_name in BTreeSet::from_iter(sides.iter().flat_map(BTreeMap::keys)) {
        let found = sides.each_ref().map(|side| side.get(old_name));
        let name = changed_one(found.map(|it| it.map(|(name, _)| *name)))?;
        let file = merge_file(found.map(|it| it.map(|(_, file)| *file)))?;
        if let Some((name, file)) = name.zip(file)
            && merged.insert(name.clone(), file).is_some()
        {
            return Err(Conflict);
        }
    }
    Ok(merged)
}

/// A new file that begins like one that is gone has been renamed.
fn by_old_name<'a>(old: &'a Files, new: &'a Files) -> BTreeMap<&'a String, (&'a String, &'a File)> {
    let mut files = BTreeMap::new();
    for (name, file) in new {
        let is_gone = |it: &&String| !new.contains_key(*it) && !files.contains_key(it);
        let source = old.keys().filter(is_gone).find(|it| old[*it][0] == file[0]);
        let source = source.filter(|_| !old.contains_key(name));
        files.insert(source.unwrap_or(name), (name, file));
    }
    files
}

/// The versions are the ancestor's, ours and theirs. `None` stands for no file.
pub fn merge_file(versions: [Option<&File>; 3]) -> Result<Option<File>, Conflict> {
    let [Some(ancestor), Some(ours), Some(theirs)] = versions else {
        return Ok(changed_one(versions)?.cloned());
    };
    let line = |at: usize| changed_one([&ancestor[at], &ours[at], &theirs[at]]).cloned();
    (0..LINES).map(line).collect::<Result<_, _>>().map(Some)
}

/// The lines that `one` has and `other` lacks, for a message.
pub fn only_in(one: &Files, other: &Files) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, file) in one {
        match other.get(name) {
            None => lines.push(name.clone()),
            Some(others) => {
                let only_here = file.iter().filter(|line| !others.contains(line));
                lines.extend(only_here.map(|line| format!("{name}: {line}")));
            }
        }
    }
    lines
}

fn changed_one<T: PartialEq>([ancestor, ours, theirs]: [T; 3]) -> Result<T, Conflict> {
    if ours == ancestor {
        Ok(theirs)
    } else if theirs == ancestor || theirs == ours {
        Ok(ours)
    } else {
        Err(Conflict)
    }
}
