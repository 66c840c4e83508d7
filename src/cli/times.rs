//! Lengths and points of time, as people type them.

use chrono::{
    DateTime, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc,
};

pub fn length(text: &str) -> Result<TimeDelta, &'static str> {
    let length = humantime::parse_duration(text)
        .ok()
        .and_then(|length| TimeDelta::from_std(length).ok());
    length.ok_or("give a length of time such as 90m, 6h or 14d")
}

pub fn past(text: &str) -> Result<DateTime<Utc>, &'static str> {
    moment(text, &Local::now())
}

/// A time in the zone of `now`. A time of day is the last one that has passed.
fn moment<Zone: TimeZone>(text: &str, now: &DateTime<Zone>) -> Result<DateTime<Utc>, &'static str> {
    let time_of_day = |text| {
        ["%H:%M", "%H:%M:%S"]
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(text, format).ok())
    };
    let last_passed = |time: NaiveTime| {
        let today = now.date_naive().and_time(time);
        if today <= now.naive_local() {
            today
        } else {
            today - Days::new(1)
        }
    };
    let dated = || -> Option<NaiveDateTime> {
        let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
        let date = NaiveDate::parse_from_str(date, "%Y-%m-%d").ok()?;
        Some(date.and_time(time_of_day(time)?))
    };
    if let Some(local) = time_of_day(text).map(last_passed).or_else(dated) {
        let time = now.timezone().from_local_datetime(&local).earliest();
        return time
            .map(|time| time.to_utc())
            .ok_or("the clocks skipped that time");
    }
    let ago = || now.to_utc().checked_sub_signed(length(text).ok()?);
    let exact = || Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc());
    ago()
        .or_else(exact)
        .ok_or("give a time such as 6h, 09:00, 2026-03-01 or \"2026-03-01 09:00\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_are_local_and_in_the_past() {
        let now = DateTime::parse_from_rfc3339("2026-03-02T10:00:00+02:00").unwrap();
        for (text, expected) in [
            ("6h", "2026-03-02T02:00:00+00:00"),
            ("09:00", "2026-03-02T07:00:00+00:00"),
            ("23:30", "2026-03-01T21:30:00+00:00"),
            ("2026-03-01", "2026-02-28T22:00:00+00:00"),
            ("2026-03-01 09:00", "2026-03-01T07:00:00+00:00"),
            ("2026-03-01T09:00:00Z", "2026-03-01T09:00:00+00:00"),
        ] {
            assert_eq!(moment(text, &now).unwrap().to_rfc3339(), expected, "{text}");
        }
        for text in ["", "6", "25:00", "yesterday", "9999999years"] {
            assert!(moment(text, &now).is_err(), "{text}");
        }
    }
}
