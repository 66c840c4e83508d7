//! Scales with round ticks. Places are percentages, so a chart fits any width while its text keeps its size.

use chrono::{Local, Offset, Timelike};

use crate::run::snapshot::time_of;

const MOST_TICKS: f64 = 6.0;
const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;

pub struct Tick {
    pub at: String,
    pub label: String,
}

pub struct Axis {
    start: f64,
    span: f64,
    pub ticks: Vec<Tick>,
    pub name: String,
}

impl Axis {
    /// From zero to at least `most`, upward.
    pub fn of_counts(most: usize, name: &str) -> Self {
        Self::of_amounts(most as f64, name, 1.0, |count| count.to_string())
    }

    /// As [`Self::of_counts`], with a round number of `unit` from tick to tick.
    pub fn of_amounts(most: f64, name: &str, unit: f64, label: impl Fn(f64) -> String) -> Self {
        let step = round_step(most / unit / 4.0) * unit;
        let steps = (most / step).ceil().max(1.0);
        let top = steps * step;
        let mut axis = Self::new(top, -top, name.to_owned());
        for amount in (0..=steps as usize).map(|n| n as f64 * step) {
            axis.add_tick(amount, label(amount));
        }
        axis
    }

    /// Both in Unix seconds.
    pub fn of_times(first: f64, last: f64) -> Self {
        let margin = (last - first).max(10.0) / 50.0;
        let start = first - margin;
        let span = (last - first).max(10.0) + 2.0 * margin;
        let steps = [
            2.0, 5.0, 10.0, 30.0, MINUTE, 120.0, 300.0, 600.0, 1800.0, 3600.0, 7200.0, 21_600.0,
            43_200.0,
        ];
        let step = steps
            .into_iter()
            .find(|step| span / step < MOST_TICKS)
            .unwrap_or(round_step(span / DAY / MOST_TICKS) * DAY);
        let local = |seconds| time_of(seconds).with_timezone(&Local);
        let label = |seconds| {
            let time = local(seconds);
            let form = match step {
                _ if step >= DAY || time.num_seconds_from_midnight() == 0 => "%b %-d",
                _ if step >= MINUTE => "%H:%M",
                _ => "%H:%M:%S",
            };
            time.format(form).to_string()
        };
        let name = format!("Time, from {}", local(first).format("%-d %B %Y (UTC%:z)"));
        let offset = f64::from(local(first).offset().fix().local_minus_utc());
        let mut axis = Self::new(start, span, name);
        for n in 0..=MOST_TICKS as usize {
            let time = (((start + offset) / step).ceil() + n as f64) * step - offset;
            // A label at the very edge would be cut.
            if (4.0..96.0).contains(&axis.percent(time)) {
                axis.add_tick(time, label(time));
            }
        }
        axis
    }

    fn new(start: f64, span: f64, name: String) -> Self {
        Self {
            start,
            span,
            ticks: Vec::new(),
            name,
        }
    }

    pub fn percent(&self, value: f64) -> f64 {
        ((value - self.start) / self.span * 100.0).abs()
    }

    fn add_tick(&mut self, value: f64, label: String) {
        let at = format!("{:.2}%", self.percent(value));
        self.ticks.push(Tick { at, label });
    }
}

/// The least of 1, 2, 5, 10, 20 and so on that reaches `wanted`.
fn round_step(wanted: f64) -> f64 {
    let power = 10_f64.powf(wanted.max(1.0).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= wanted)
        .unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_go_in_round_steps_from_zero() {
        let labels = |most| {
            Axis::of_counts(most, "")
                .ticks
                .into_iter()
                .map(|tick| tick.label)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(
            [0, 3, 13, 20_000].map(labels),
            ["0 1", "0 1 2 3", "0 5 10 15", "0 5000 10000 15000 20000"]
        );
    }

    #[test]
    fn any_span_of_time_has_a_few_ticks() {
        for span in (0..45).map(|n| 1.6_f64.powi(n) - 1.0) {
            let ticks = Axis::of_times(1_772_355_607.0, 1_772_355_607.0 + span)
                .ticks
                .len();
            assert!((1..=6).contains(&ticks), "{span}: {ticks}");
        }
    }
}
