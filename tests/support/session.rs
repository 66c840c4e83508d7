//! Stands in for a session of a client: a process that can be killed, whose children are its hooks and its commands.
//! The live suite has the real clients.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, with};

const END: &str = "The script has ended with ";

pub struct Session {
    process: Child,
    output: BufReader<ChildStdout>,
    client: &'static str,
    id: String,
    /// The folder that its shell is in.
    cwd: String,
    /// What its start hook said.
    pub brief: String,
}

impl Session {
    pub fn start(project: &Sandbox, client: &'static str) -> Self {
        Self::start_with(project, client, &[])
    }

    pub fn start_with(project: &Sandbox, client: &'static str, variables: &[(&str, &str)]) -> Self {
        let mut command = project.program("xargs");
        command
            .args(["-0", "-n", "1", "bash", "-c"])
            .env("CLAUDE_PROJECT_DIR", &project.root)
            .envs(variables.iter().copied());
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = piped.spawn().unwrap();
        let mut session = Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            id: process.id().to_string(),
            process,
            client,
            cwd: project.root.display().to_string(),
            brief: String::new(),
        };
        session.brief = session.context("start", json!({"source": "startup"}));
        session
    }

    /// Runs `script` with no hook around it. Returns its exit code, and all that it printed.
    pub fn run(&mut self, script: &str) -> (i32, String) {
        let cwd = &self.cwd;
        let wrapped = format!("(set -e; cd '{cwd}'\n{script}\n) 2>&1; printf '\\n{END}%s\\n' $?\0");
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(wrapped.as_bytes()).unwrap();
        let mut text = String::new();
        for line in (&mut self.output).lines().map(Result::unwrap) {
            if let Some(code) = line.strip_prefix(END) {
                return (code.parse().unwrap(), text.trim().to_owned());
            }
            text += &format!("{line}\n");
        }
        panic!("the session has gone: {text}");
    }

    #[track_caller]
    pub fn ok(&mut self, script: &str) -> String {
        let (code, text) = self.run(script);
        assert_eq!(code, 0, "{text}");
        text
    }

    /// The answer of a hook, or null. `event` may have flags after it.
    #[track_caller]
    pub fn hook(&mut self, event: &str, input: Value) -> Value {
        let common = json!({"session_id": self.id, "cwd": self.cwd, "hook_event_name": "Event"});
        let input = with(common, input).to_string();
        let client = self.client;
        let answer = self.ok(&format!("sdd hook {client} {event} <<'END'\n{input}\nEND"));
        match &*answer {
            "" => Value::Null,
            answer => serde_json::from_str(answer).unwrap(),
        }
    }

    /// What a hook puts before the model.
    #[track_caller]
    pub fn context(&mut self, event: &str, input: Value) -> String {
        let answer = self.hook(event, input);
        let text = answer["hookSpecificOutput"]["additionalContext"].as_str();
        text.unwrap_or_default().to_owned()
    }

    pub fn prompt(&mut self, words: &str) -> &mut Self {
        self.hook("prompt", json!({"prompt": words}));
        self
    }

    /// Calls the hook before a shell command, and returns the input of the one after it.
    pub fn begin(&mut self, command: &str) -> Value {
        let input = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        self.hook("shell", input.clone());
        input
    }

    /// The same for an edit.
    pub fn begin_edit(&mut self, path: &str) -> Value {
        let input = json!({"tool_name": "Write", "tool_input": {"file_path": path}});
        self.hook("shell", input.clone());
        input
    }

    /// Runs a shell command as the agent's tool would. Returns what the agent is told after it.
    #[track_caller]
    pub fn shell(&mut self, command: &str) -> String {
        let input = self.begin(command);
        self.ok(command);
        self.context("step", input)
    }

    /// As [`Self::shell`]. Returns the command's exit code and output.
    pub fn attempt(&mut self, command: &str) -> (i32, String) {
        let input = self.begin(command);
        let outcome = self.run(command);
        self.hook("step", input);
        outcome
    }

    /// Writes a file as the agent's tool would. Returns what the agent is told after it.
    pub fn write(&mut self, path: &str, line: &str) -> String {
        let input = self.begin_edit(path);
        self.ok(&format!("echo '{line}' > {path}"));
        self.context("step", input)
    }

    pub fn go_to(&mut self, folder: &str) {
        self.cwd = self.ok(&format!("cd {folder}; pwd"));
        self.hook("step", json!({"tool_name": "EnterWorktree"}));
    }

    /// Ends the turn. Returns why the agent is sent back, if it is.
    pub fn stop(&mut self, reply: &str) -> Option<String> {
        let answer = self.hook("stop", json!({"last_assistant_message": reply}));
        answer["reason"].as_str().map(str::to_owned)
    }

    pub fn end(mut self) {
        self.hook("end", json!({}));
    }

    pub fn kill(self) {}
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
