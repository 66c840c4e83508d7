//! Finds credentials in text. A record is redacted once, where it is read: tasks in the tracker or the
//! session, notes in their store and snapshots in theirs. Messages are, where an adapter hands them out.

mod names;
mod shapes;
mod texts;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::{pool::Pool, syntax};
use regex_automata::{Input, MatchKind, PatternSet};

use crate::support::words::without_colour;
pub use names::is_file_of_secrets;
use shapes::{SHAPES, Shape, is_harmless, suspect_lines};
pub use texts::Texts;
pub(crate) use texts::texts;

pub const REDACTED: &str = "[REDACTED]";

/// On a line of a file, this says that what looks like a secret is none.
const MARKER: &str = "gitleaks:allow";

/// A shorter credential is an ordinary word as often as not, so text is not searched for it.
const MIN_KNOWN_LENGTH: usize = 6;

/// Credentials are ASCII, and ASCII classes compile in a fraction of the time of Unicode ones.
fn ascii(shape: &Shape) -> String {
    format!("(?-u){}", shape.pattern)
}

/// One pass over its suspect lines tells that a text is clean, as nearly all are. A shape is compiled alone only on a hit.
static ANY_SHAPE: LazyLock<DFA> = LazyLock::new(|| {
    // A `RegexSet` would also compile a search for literals and one that runs backwards, and neither helps here.
    DFA::builder()
        .configure(DFA::config().match_kind(MatchKind::All))
        .syntax(syntax::Config::new().utf8(false))
        .thompson(
            thompson::Config::new()
                .utf8(false)
                .which_captures(WhichCaptures::None),
        )
        .build_many(&SHAPES.each_ref().map(ascii))
        .expect("the patterns are tested")
});
static CACHES: LazyLock<Pool<Cache>> = LazyLock::new(|| Pool::new(|| ANY_SHAPE.create_cache()));
static EACH_SHAPE: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];

/// The shapes that `text` may have.
fn shapes_in(text: &str) -> PatternSet {
    let suspects = suspect_lines(text);
    if suspects.is_empty() {
        return PatternSet::new(0);
    }
    let mut hits = PatternSet::new(SHAPES.len());
    ANY_SHAPE
        .try_which_overlapping_matches(&mut CACHES.get(), &Input::new(&suspects), &mut hits)
        .expect("the search is not set up to give up");
    hits
}

fn compiled(shape: &Shape) -> Regex {
    Regex::builder()
        .configure(
            Regex::config()
                .auto_prefilter(false)
                .onepass(false)
                .utf8_empty(false),
        )
        .syntax(syntax::Config::new().utf8(false))
        .build(&ascii(shape))
        .expect("the patterns are tested")
}

/// Knows the common shapes of credentials, and the credentials in use.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Vec<String>,
}

impl Secrets {
    pub fn new(in_use: impl IntoIterator<Item = String>) -> Self {
        let mut known = Vec::from_iter(in_use);
        known.retain(|secret| secret.len() >= MIN_KNOWN_LENGTH);
        known.sort();
        known.dedup();
        Self { known }
    }

    pub fn and(&self, in_use: impl IntoIterator<Item = String>) -> Self {
        Self::new(self.known.iter().cloned().chain(in_use))
    }

    /// Compiles the patterns now, for a caller that would otherwise be waiting.
    pub fn prepare() {
        LazyLock::force(&ANY_SHAPE);
    }

    /// The kind of the first secret in `text`.
    pub fn kind_in(&self, text: &str) -> Option<&'static str> {
        self.locate(self.uncoloured_if_secret(text).as_deref().unwrap_or(text))
            .first()
            .map(|(_, kind)| *kind)
    }

    /// The text and the kind of each secret in a file, except those that start on a line with the marker.
    pub fn in_file(&self, text: &str) -> Vec<(String, &'static str)> {
        let plain = self.uncoloured_if_secret(text);
        let text = plain.as_deref().unwrap_or(text);
        let mut found = self.locate(text);
        found.dedup_by_key(|(range, _)| range.clone());
        let (mut lines, mut end, mut is_marked) = (text.split_inclusive('\n'), 0, false);
        found.retain(|(range, _)| {
            while end <= range.start
                && let Some(line) = lines.next()
            {
                (end, is_marked) = (end + line.len(), line.contains(MARKER));
            }
            !is_marked
        });
        let with_text = |(range, kind): (Range<usize>, _)| (text[range].to_owned(), kind);
        found.into_iter().map(with_text).collect()
    }

    /// Replaces every secret in `text`, and returns the kind of the first.
    pub fn redact(&self, text: &mut String) -> Option<&'static str> {
        if let Some(plain) = self.uncoloured_if_secret(text) {
            *text = plain;
        }
        let found = self.locate(text);
        let (_, kind) = *found.first()?;
        let mut clean = String::new();
        let mut end = 0;
        for (range, _) in found {
            if range.start >= end {
                clean.push_str(&text[end..range.start]);
                clean.push_str(REDACTED);
            }
            end = end.max(range.end);
        }
        *text = clean + &text[end..];
        Some(kind)
    }

    /// Replaces every secret in `record`, and returns the kinds that it found.
    pub fn redact_all(&self, record: &mut impl Texts) -> BTreeSet<&'static str> {
        let mut kinds = BTreeSet::new();
        record.each_text(&mut |text| kinds.extend(self.redact(text)));
        kinds
    }

    pub fn redacted_record<T: Texts>(&self, mut record: T) -> T {
        self.redact_all(&mut record);
        record
    }

    pub fn redacted(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.redact(&mut text);
        text
    }

    /// Colour codes can split a secret, as `grep --color` does, and a terminal joins it up again.
    fn uncoloured_if_secret(&self, text: &str) -> Option<String> {
        text.contains('\x1b')
            .then(|| without_colour(text))
            .filter(|plain| !self.locate(plain).is_empty())
    }

    /// Where the secrets are, from left to right. They may overlap.
    fn locate(&self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let mut found = Vec::new();
        for secret in self.known.iter().filter(|secret| text.contains(*secret)) {
            let places = text
                .match_indices(secret)
                .map(|(at, _)| at..at + secret.len());
            found.extend(places.map(|range| (range, "a credential of the task server")));
        }
        for index in shapes_in(text).iter().map(|pattern| pattern.as_usize()) {
            let shape = &SHAPES[index];
            let regex = EACH_SHAPE[index].get_or_init(|| compiled(shape));
            let (mut at, mut groups) = (0, regex.create_captures());
            loop {
                regex.search_captures(&Input::new(text).range(at..), &mut groups);
                let Some(whole) = groups.get_match() else {
                    break;
                };
                let range = groups.get_group(1).unwrap_or(whole.span()).range();
                let lead = text.get(whole.start()..range.start).unwrap_or_default();
                let is_real = |value| (shape.is_real)(lead, value) && !is_harmless(value);
                at = whole.end();
                if text.get(range.clone()).is_some_and(is_real) {
                    found.push((range, shape.kind));
                } else {
                    // The next name may be at the end of this value. Going back only so far keeps the time linear.
                    at = at
                        .saturating_sub(40)
                        .max(range.start)
                        .max(whole.start() + 1);
                }
            }
        }
        found.sort_by_key(|(range, _)| range.start);
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_shape_finds_its_example() {
        for shape in &SHAPES {
            let mut text = format!("before {} after", shape.example.concat());
            assert_eq!(
                Secrets::default().redact(&mut text),
                Some(shape.kind),
                "{text}"
            );
            assert!(
                text.starts_with("before ") && text.ends_with(" after"),
                "{text}"
            );
            assert!(!text.contains(shape.example[1]), "{text}");
        }
    }

    #[test]
    fn lookalikes_stay() {
        for text in [
            "revert 55fb1072fa72e9b24d41a3bb0748b4b7f31fa59b",
            "task d3198f2c43fd",
            "Authorization: Bearer <TOKEN>",
            "handle apiKey == \"\"",
            "api_key = settings.stripe_key_v2",
            "password: validate_password_sha256",
            "postgres://app:${DB_PASSWORD}@db/shop and https://user:<password>@host",
            "http://localhost:8052/tasks?owner=a@b.example",
            "ssh://git@host:22/repo",
            "task-scheduler-with-a-rather-long-name-2",
            "strip the -----BEGIN PRIVATE KEY----- line",
            "Bearer authentication/authorization",
            "postgres://user:pass@host/db and mysql://root:YOUR_PASSWORD@host",
            "secret: payments/prod/stripe-v2",
            "secret = base64UrlDecodeString(raw)",
            "signing_key: Ed25519PrivateKey",
            "token = refreshOAuth2AccessToken",
            "napi_create_reference_error and ops_dashboard_refresh_interval_30s",
            "xai-sdk-python-client-library, phx_live_view_socket_connect",
            "dapi/internal/handlers/v2/orders.go, napi_getValueStringUtf8Length",
            "sb_secret_<YOUR_KEY> and sb_publishable_a1B2c3D4e5F6g7H8i9J0k1L2",
            "postgresql://postgres:postgres@db/app and amqp://shop:shop@queue",
            "password: hashPasswordWithArgon2id",
            "password: '$2b$10$q7Lm2x.V9bR4tZ8cW1nK5pD3hG6sJ0yFe/a1B2c3D4e5F6g7H8i9J'",
            "password = $argon2id$v=19$m=65536,t=3,p=4$q7Lm2xV9bR4$tZ8cW1nK5pD3hG6s+J0yFea1B2c3D4e5",
            "const SET_PASS = 0x40a87c47",
            "password_hash: 5e884898da28047151d0e56f8dc62927",
            "PUBLIC_KEY=a1B2c3D4e5F6g7H8i9J0, token_url: https://a1b2c3d4.example/oauth2",
            "Authorization: Basic dXNlcm5hbWU6cGFzc3dvcmQ=",
            "docker run -u 1000:2000 app; curl -u \"$USER:$TOKEN\" host",
            "const apiKey: string = process.env.API_KEY_V2;",
            "x://\u{fffd}:\u{fffd}7@ pwd=a\u{fffd}Z!7\u{fffd}q",
            "tokenizer: bert-base-multilingual-uncased",
            "password = os.environ[DB_PASSWORD]?.trim()",
            "ssh://continuous-integration-2@host/repo",
            concat!("AKIA", "IOSFODNN7EXAMPLE"),
            concat!(
                "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/",
                "bPxRfiCYEXAMPLEKEY"
            ),
            &format!(
                "ghp_{0} sk-ant-api03-{0} hf_{1}",
                "x".repeat(36),
                "X".repeat(34)
            ),
        ] {
            assert_eq!(Secrets::default().redacted(text), text);
        }
    }

    #[test]
    fn the_usual_ways_to_assign_a_secret_are_known() {
        let secret = ["q7Lm2xV", "9bR4tZ8"].concat();
        for form in [
            "MYSQL_ROOT_PASSWORD: %",
            "<password>%</password>",
            "const apiKey: string = \"%\"",
            "const API_KEY: &'static str = \"%\";",
            "var apiKey string = \"%\"",
            "char password[] = \"%\";",
            "#define API_KEY \"%\"",
            "os.environ['DB_PASS'] = '%'",
            "define('DB_PASSWORD', '%');",
            "source.setPassword(\"%\");",
            "process.env.SECRET || '%'",
            "<add key=\"Password\" value=\"%\" />",
            "- name: DB_PASSWORD\n  value: %",
            "ENV API_KEY %",
            "STRIPE_KEY ?= %",
            "CREATE ROLE app PASSWORD '%';",
            "machine host login app password %",
            "login --password %",
            "curl -u user:% https://host",
            "curl host \\\n  -X POST \\\n  -v \\\n  --user 'user:%'",
            "_auth=%",
            "credentials: settings.db_password: %",
        ] {
            let clean = Secrets::default().redacted(form.replace('%', &secret));
            assert_eq!(clean, form.replace('%', REDACTED));
        }
    }

    #[test]
    fn a_token_with_punctuation_goes_whole() {
        let random = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q";
        for token in [
            format!("q7Lm2xV9bR4tZ8.atlasv1.{random}{random}"),
            format!("1234567890:AA{random}"),
            format!("x.b8Q~{random}"),
        ] {
            for form in ["token = \"%\"", "use % here"] {
                let clean = Secrets::default().redacted(form.replace('%', &token));
                assert_eq!(clean, form.replace('%', REDACTED));
            }
        }
    }

    #[test]
    fn the_marker_allows_what_starts_on_its_line_of_a_file() {
        let (secrets, key) = (Secrets::default(), SHAPES[0].example.concat());
        let text = format!("a://b:first1@c # {MARKER}\na://b:second2@c\n{key} # {MARKER}");
        let expected = [
            ("second2".to_owned(), "a password in a URL"),
            (key.clone(), "a private key"),
        ];
        assert_eq!(secrets.in_file(&text), expected);
        assert_eq!(secrets.in_file(&format!("/* {MARKER} */ {key}")), []);
        assert!(!secrets.redacted(text).contains("first1"));
    }

    #[test]
    fn a_private_key_that_was_cut_short_is_still_one() {
        let text = [
            "key: -----BEGIN OPENSSH PRIVATE",
            " KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA\nBG5vbmU",
        ]
        .concat();
        assert_eq!(Secrets::default().redacted(text), "key: [REDACTED]");
    }

    #[test]
    fn colour_codes_do_not_hide_a_secret() {
        let text = "found \x1b[01;31m\x1b[Kghp_\x1b[m\x1b[Ka1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
        assert_eq!(Secrets::default().redacted(text), "found [REDACTED]");
        assert_eq!(Secrets::default().redacted("\x1b[31mred"), "\x1b[31mred");
    }

    #[test]
    fn a_password_with_an_at_sign_goes_whole() {
        let text = Secrets::default().redacted("redis://:p@ss-wörd@cache:6379");
        assert_eq!(text, "redis://:[REDACTED]@cache:6379");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_random_key_is_found_however_it_is_written_down(key in "[A-Za-z0-9]{32}", halves in ["[A-Z][a-z][A-Za-z0-9]{6}", "[0-9][A-Za-z0-9]{5}"]) {
            let password = format!("{}!{}#{}", halves[0], halves[1], &key[..4]);
            let forms = [
                "api_key: `%`", "**password**: %", "**Token:** %", r#"{\"api_key\": \"%\"}"#, "DEPLOY_TOKEN=%", "SECRET_KEY_BASE=%",
                "https://host/path?token=%&page=2", "Server=db;Pwd=%;", "https://%@host/repo", "https://%:x-oauth-basic@host", "API key: %",
            ];
            let keys = forms.map(|form| (form.replace('%', &key), &key));
            let passwords = ["password: {}", "DB_PASSWORD='{}'", "redis://app:{}@cache"].map(|form| (form.replace("{}", &password), &password));
            for (text, secret) in keys.into_iter().chain(passwords) {
                prop_assert!(!Secrets::default().redacted(&text).contains(&secret[..8]), "{text}");
            }
        }

        #[test]
        fn a_key_with_a_vendors_prefix_is_found(
            prefix in "sb_secret_|sbp_|dop_v1_|gsk_|xai-|r8_|hvs[.]|dckr_pat_|shpat_|lin_api_|whsec_|GOCSPX-|glsa_",
            key in "[A-Za-z]{32}|[A-Za-z0-9]{32}|[0-9a-f]{40}",
        ) {
            prop_assert_eq!(Secrets::default().redacted(format!("use {prefix}{key} here")), "use [REDACTED] here");
        }

        #[test]
        fn no_secret_survives_and_a_second_pass_changes_nothing(
            pieces in prop::collection::vec(("\\PC{0,12}", 0..SHAPES.len(), any::<bool>()), 1..5),
        ) {
            let secrets = Secrets::new(["token-in-use".to_owned()]);
            let text: String = pieces
                .iter()
                .map(|(noise, shape, known)| {
                    let secret = if *known { "token-in-use".to_owned() } else { SHAPES[*shape].example.concat() };
                    format!("{noise} {secret} ")
                })
                .collect();
            let clean = secrets.redacted(text);
            prop_assert!(!clean.contains("token-in-use"));
            prop_assert!(SHAPES.iter().all(|shape| !clean.contains(shape.example[1])), "{clean}");
            prop_assert_eq!(secrets.redacted(clean.clone()), clean);
        }
    }
}
