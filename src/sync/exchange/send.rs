//! Pushes a parcel: at once, or part by part where the remote refuses some of it.

use super::parcel::Parcel;
use super::{GitExchange, HeldBack, Synced, Tally};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::some_of;
use crate::sync::remote::{PushFailure, RemoteRefs};
use crate::work::kept::RefName;

impl GitExchange<'_> {
    /// Sends the whole parcel in one push, or nothing of it.
    pub(super) fn push_at_once(
        &self,
        refs: &RemoteRefs,
        parcel: &Parcel,
    ) -> Result<Result<(), PushFailure>> {
        let commit = || {
            self.checkout
                .commit_texts(refs.records.as_deref(), &[], &parcel.records)
        };
        let commit = (!parcel.records.is_empty()).then(commit).transpose()?;
        let captures = Vec::from_iter(parcel.captures.iter().map(|it| &it.reference));
        let pushed = self
            .remote
            .push(commit.as_deref(), &captures, &parcel.removed);
        if pushed.is_ok() {
            self.track(commit.as_deref());
        }
        Ok(pushed)
    }

    /// Sends each part by itself, so that one which the remote refuses holds up no other. Returns why the remote lacks
    /// something, and the commit of records that it should have now.
    pub(super) fn push_in_parts(
        &self,
        refs: &RemoteRefs,
        parcel: &Parcel,
        synced: &mut Synced,
    ) -> Result<(Option<Error>, Option<String>)> {
        let mut failure = None;
        let mut removed = parcel.removed.clone();
        for capture in &parcel.captures {
            let name = &capture.reference.name;
            match self.remote.push(None, &[&capture.reference], &[]) {
                Ok(()) => capture.report(synced),
                Err(PushFailure { why, .. }) => {
                    removed.retain(|old| RefName(old).key() != RefName(name).key());
                    failure = Some(Error::other(format!("{name}: {why}")));
                    synced.held_back.push(HeldBack {
                        capture: name.clone(),
                        reason: why,
                    });
                }
            }
        }
        let mut records = refs.records.clone();
        let sent = synced.sent.get_or_insert_with(Tally::default);
        let failure = self.push_records(&mut records, parcel, sent)?.or(failure);
        match self.remote.push(None, &[], &removed) {
            Ok(()) => synced.removed.extend(removed),
            Err(it) => self.warn(format!("old captures stay on the remote: {}", it.why)),
        }
        Ok((failure, records))
    }

    /// Halves what the remote refuses, down to single records. `tip` follows the remote's commit of records.
    fn push_records(
        &self,
        tip: &mut Option<String>,
        parcel: &Parcel,
        sent: &mut Tally,
    ) -> Result<Option<Error>> {
        let mut push = |records: &[(String, String)]| -> Result<Option<String>> {
            let commit = self.checkout.commit_texts(tip.as_deref(), &[], records)?;
            let refusal = self.remote.push(Some(&commit), &[], &[]).err();
            if refusal.is_none() {
                *tip = Some(commit.to_string());
            }
            Ok(refusal.map(|it| it.why))
        };
        let all = 0..parcel.records.len();
        let mut parts = Vec::from_iter(Some(all.clone()).filter(|all| !all.is_empty()));
        let mut refused = Vec::new();
        while let Some(part) = parts.pop() {
            let Some(why) = push(&parcel.records[part.clone()])? else {
                parcel.kinds[part].iter().for_each(|kind| sent.count(*kind));
                continue;
            };
            if part.len() == 1 {
                refused.push(format!("{} ({why})", parcel.records[part.start].0));
                continue;
            }
            // A remote that refuses even a commit with nothing new takes no record at all.
            if part == all && push(&[])?.is_some() {
                let pull = Advice::run(
                    "where the remote may only be read, use {}",
                    "sdd sync --pull",
                );
                return Ok(Some(Error::other(why).advise(pull)));
            }
            let middle = part.start.midpoint(part.end);
            parts.extend([middle..part.end, part.start..middle]);
        }
        let error = || Error::other(format!("the remote refuses {}", some_of(&refused, 3)));
        Ok((!refused.is_empty()).then(error))
    }
}
