//! How an agent that the orchestrator did not spawn keeps its task.
//!
//! The orchestrator fails every claimed task that is not its own, and leaves a blocked one alone. So such
//! a task is claimed and then blocked. The block's reason repeats the claim, which a server restart forgets.

const OPENING: &str = "Held through sdd by ";
const SINCE: &str = ", who claimed it at ";
const CLOSING: &str = ". The block keeps the orchestrator from failing it.";

#[derive(Debug, PartialEq)]
pub struct Reservation {
    pub agent: String,
    /// When the task was claimed, in Unix seconds by the server's clock.
    pub claimed_at: f64,
}

impl Reservation {
    pub fn reason(&self) -> String {
        format!("{OPENING}{}{SINCE}{}{CLOSING}", self.agent, self.claimed_at)
    }

    /// Returns `None` for the reason of any block that is not ours.
    pub fn from_reason(reason: &str) -> Option<Self> {
        let (agent, time) = reason
            .strip_prefix(OPENING)?
            .strip_suffix(CLOSING)?
            .split_once(SINCE)?;
        Some(Self {
            agent: agent.to_owned(),
            claimed_at: time.parse().ok().filter(|time: &f64| time.is_finite())?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Running servers and journals hold these words, so they must not change.
    #[test]
    fn the_reason_gives_the_claim_back_exactly() {
        let reason = "Held through sdd by web-1.a, who claimed it at 1798194007.1234567. \
                      The block keeps the orchestrator from failing it.";
        let reservation = Reservation {
            agent: "web-1.a".to_owned(),
            claimed_at: 1_798_194_007.123_456_7,
        };
        assert_eq!(reservation.reason(), reason);
        assert_eq!(Reservation::from_reason(reason), Some(reservation));
        assert_eq!(Reservation::from_reason("Held up by the review."), None);
    }
}
