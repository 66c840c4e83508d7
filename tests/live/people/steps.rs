//! What people do with files and git. Git may refuse any of it, and they give up whatever ends in a conflict.

use super::files::{self, Files, SLOTS};
use super::world::World;

pub const COMMIT: &str = "git add -A; git commit -q --allow-empty -m \"Work $RANDOM\"";
pub const WIPE: &str = "git reset -q --hard; git clean -qfd";
pub const STASH: &str = "git add -A; git stash -q";
const GIVE_UP: &str =
    "for operation in rebase merge cherry-pick revert; do git $operation --abort && break; done
    git rebase --quit || true; if [ -n \"$(git ls-files --unmerged)\" ]; then git reset -q --hard; fi";

impl World {
    /// One step that leaves HEAD on its branch.
    pub fn use_git(&mut self) {
        match self.dice.u32(..20) {
            0..=4 => self.write(),
            5 => self.delete(),
            6 => self.rename(),
            7..=9 => {
                let some = "git commit -q --allow-empty -am Some";
                let script = self.one_of(&[COMMIT, COMMIT, some, "git add -A"]);
                self.ok(script);
            }
            10 | 11 => self.rewrite_history(),
            12 if self.has_new_history() => self.try_to("git revert --no-edit HEAD"),
            12 | 13 => self.pick_a_commit(),
            14 => {
                let script = self.one_of(&[WIPE, STASH, "git checkout -q .", "git reset -q"]);
                self.ok(script);
            }
            15 => self.try_to("git stash pop -q"),
            16 | 17 => self.pull(),
            18 => self.push(),
            _ => self.clock_minutes[self.here] = self.dice.i32(-90..90),
        }
    }

    /// Writes something that no checkout has had.
    pub fn write(&mut self) {
        let script = self.edit_of(&self.files());
        self.ok(&script);
    }

    /// Few new files have a name that another checkout may use too.
    fn edit_of(&mut self, files: &Files) -> String {
        let id = self.fresh();
        let common_name = format!("new{}", id / 10);
        match self.dice.choice(files.keys()) {
            Some(name) if !self.one_in(4) => {
                let line = self.dice.choice(SLOTS).unwrap();
                format!("sed -i '{line}s/.*/Text {id}/' {name}")
            }
            _ if files.contains_key(&common_name) => files::creation(&format!("file{id}"), id),
            _ => files::creation(&common_name, id),
        }
    }

    fn delete(&mut self) {
        if let Some(name) = self.dice.choice(self.files().into_keys()) {
            self.ok(&format!("rm {name}"));
        }
    }

    fn rename(&mut self) {
        if let Some(name) = self.dice.choice(self.files().into_keys()) {
            let new_name = format!("moved{}", self.fresh());
            self.ok(&format!("git mv {name} {new_name} || mv {name} {new_name}"));
        }
    }

    fn rewrite_history(&mut self) {
        let rewrite = self.one_of(&[
            "git add -A; git commit -q --allow-empty --amend -m Amended",
            "git reset -q HEAD~",
            "git reset -q --soft HEAD~",
            "git reset -q --hard HEAD~",
        ]);
        if self.has_new_history() {
            self.ok(rewrite);
        }
    }

    /// The commit that all began with must be neither dropped nor reverted.
    fn has_new_history(&self) -> bool {
        !self
            .look("git rev-list HEAD --not aside-$SDD_AGENT")
            .is_empty()
    }

    fn pick_a_commit(&mut self) {
        self.push_to_main();
        self.try_to("git fetch -q; git cherry-pick origin/main");
    }

    pub fn pull(&mut self) {
        if !self.one_in(4) {
            self.push_to_main();
        }
        let manner = self.one_of(&["--rebase", "--no-rebase --no-edit"]);
        self.try_to(&format!("git pull -q --autostash {manner} origin main"));
    }

    fn push_to_main(&mut self) {
        let edit = self.edit_of(&self.files_on_main());
        self.as_maintainer(&format!("{edit}; commit Upstream; git push -q origin main"));
    }

    /// The maintainer may merge the branch, and nobody pulls that.
    fn push(&mut self) {
        let branch = self.state().branch.replace("main", "from-main");
        self.ok(&format!("git push -qf origin HEAD:refs/heads/{branch}"));
        if self.one_in(2) {
            let merge = self.one_of(&["--ff", "--no-ff", "--squash", "--squash"]);
            self.as_maintainer(&format!(
                "git fetch -q origin {branch}; git merge -q --no-edit {merge} FETCH_HEAD || git reset -q --hard
                git diff --quiet --cached || commit Squashed; git push -q origin main"
            ));
        }
    }

    /// Commits a line that conflicts with `main`. Returns false if it has no file that `main` has too.
    pub fn commit_a_conflict(&mut self) -> bool {
        let on_main = self.files_on_main();
        let mut names = self.files().into_keys();
        let Some(name) = names.find(|name| on_main.contains_key(name)) else {
            return false;
        };
        let [ours, theirs] = [self.fresh(), self.fresh()];
        let edit = |id| format!("sed -i '{}s/.*/Text {id}/' {name}", SLOTS[0]);
        self.as_maintainer(&format!(
            "{}; commit; git push -q origin main",
            edit(theirs)
        ));
        self.ok(&format!("{}; {COMMIT}", edit(ours)));
        true
    }

    /// A hook may see the conflict before it is given up.
    pub fn try_to(&mut self, script: &str) {
        self.run(script);
        if self.is_in_a_conflict() {
            if self.one_in(2) {
                self.ok("stop");
                self.captured = None;
            }
            self.give_up_conflict();
        }
    }

    pub fn give_up_conflict(&mut self) {
        self.ok(GIVE_UP);
    }

    pub fn is_in_a_conflict(&self) -> bool {
        let signs = "git ls-files --unmerged; cd $(git rev-parse --git-dir)
            ls -d rebase-merge MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD || true";
        !self.look(signs).is_empty()
    }
}
