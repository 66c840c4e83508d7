//! A `git` that stays running and answers one question after another, so that many objects cost one process.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, bail};

use super::program::{GitCall, complaint, spawn};
use crate::support::input::MIB;

const PART: usize = 2 * MIB;
const OVERLAP: usize = 16 * 1024;

pub struct Batch {
    name: String,
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
    errors: File,
}

impl Batch {
    /// The `call` must run no filter and no hook, since it gets no time limit.
    pub(super) fn start(call: GitCall) -> anyhow::Result<Self> {
        let (mut command, name) = (call.command, call.name);
        let errors = tempfile::tempfile().context("cannot make a temporary file")?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = spawn(command.stderr(errors.try_clone()?))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (questions, answers) = pipes.context("cannot talk to the `git` program")?;
        Ok(Self {
            name,
            child,
            questions,
            answers: BufReader::new(answers),
            errors,
        })
    }

    /// Sends the `question` as one line, and returns the first line of the answer.
    pub fn ask(&mut self, question: &[u8]) -> anyhow::Result<String> {
        let mut line = Vec::new();
        let sent = self.questions.write_all(&[question, b"\n"].concat());
        if sent.is_err() || self.answers.read_until(b'\n', &mut line)? == 0 {
            let status = self.child.wait()?;
            bail!(complaint(&self.name, status, &mut self.errors)?);
        }
        Ok(String::from_utf8_lossy(&line).trim_end().to_owned())
    }

    /// Reads what follows that line: `size` bytes, and a line break.
    pub fn content(&mut self, size: usize) -> anyhow::Result<Vec<u8>> {
        let mut content = vec![0; size + 1];
        let read = self.answers.read_exact(&mut content);
        read.context("git cut an object short")?;
        content.pop();
        Ok(content)
    }

    /// The same, in parts. Each starts with the end of the one before it, so that no short text is only seen cut.
    pub fn content_in_parts(
        &mut self,
        mut size: usize,
        mut take: impl FnMut(&[u8]),
    ) -> anyhow::Result<()> {
        let mut part = Vec::new();
        while size > PART {
            (&mut self.answers)
                .take(PART as u64)
                .read_to_end(&mut part)?;
            take(&part);
            part.drain(..part.len().saturating_sub(OVERLAP));
            size -= PART;
        }
        part.extend(self.content(size)?);
        take(&part);
        Ok(())
    }
}

impl Drop for Batch {
    /// It has answered all that it was asked, so nothing is lost by ending it, or by failing to.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
