//! What credentials look like, and what only looks like one.

use std::sync::LazyLock;

use regex::Regex;

/// `NAME = VALUE`, in any quotes, Markdown or escaped JSON.
macro_rules! assignment {
    ($name:literal, $value:literal) => {
        concat!(
            "(?i:",
            $name,
            r#")["'`*\\]* *(?::=|=>|[:=])[ "'`*\\]*("#,
            $value,
            ")"
        )
    };
}

/// The marks that well-known vendors put at the start of their secret keys.
macro_rules! vendor_prefixes {
    () => {
        concat!(
            // Supabase, DigitalOcean, Netlify, Fly.io, Vercel, Heroku, PlanetScale, Neon, Databricks
            r"sb_secret_|sbp_|do[opr]_v1_|nfp_|fo1_|fm2_|vc[pk]_|HRKU-|pscale_|napi_|dapi|",
            // Groq, xAI, Replicate, Perplexity, NVIDIA, LangSmith, Pinecone, Tavily
            r"gsk_|xai-|r8_|pplx-|nvapi-|lsv2_|pcsk_|tvly-|",
            // Vault, Doppler, 1Password, age, Tailscale, Docker, RubyGems, Pulumi, CircleCI
            r"hv[sbr]\.|dp\.(?:pt|st|sa|ct)\.|ops_|AGE-SECRET-KEY-|tskey-|dckr_pat_|rubygems_|pul-|CCIPAT_|",
            // Google OAuth, Stripe webhooks, Shopify, Square, Atlassian, Linear, Notion, Figma, Postman
            r"GOCSPX-|ya29\.|whsec_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|ATATT|lin_api_|ntn_|figd_|PMAK-|",
            // Grafana, Sentry, New Relic, PostHog, Brevo
            r"glsa_|glc_|sntry[su]_|NRAK-|phx_|xkeysib-"
        )
    };
}

pub struct Shape {
    pub kind: &'static str,
    /// The secret is group 1, or else the whole match.
    pub pattern: &'static str,
    /// Tells a secret from a placeholder or a long name, where the pattern cannot.
    pub is_real: fn(&str) -> bool,
    /// In two halves, so that secret scanners leave this file alone.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: [&'static str; 2],
}

const fn shape(kind: &'static str, pattern: &'static str, example: [&'static str; 2]) -> Shape {
    Shape {
        kind,
        pattern,
        is_real: |_| true,
        example,
    }
}

impl Shape {
    const fn only_if(mut self, is_real: fn(&str) -> bool) -> Self {
        self.is_real = is_real;
        self
    }
}

#[rustfmt::skip]
pub const SHAPES: [Shape; 24] = [
    shape("a private key",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z0-9 ]+-----|(?:\s|\\n|[\w-]+: [^\n]*)*[A-Za-z0-9+/]{16}.*)",
        ["-----BEGIN RSA PRIVATE", " KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"]),
    shape("an AWS access key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b", ["AKIA", "Q7PLMN2WXYZ4RSTU"]),
    shape("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}", ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"]),
    shape("a GitHub token", r"github_pat_\w{22,}", ["github_pat", "_11AAAAAAA0a1B2c3D4e5F6_g7H8i9J0"]),
    shape("a GitLab token", r"gl(?:pat|rt|dt|ptt|cbt)-[\w-]{20,}(?:\.\w+)*", ["glpat", "-a1B2c3D4e5F6g7H8i9J0"]),
    shape("a Slack token", r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}", ["xoxb", "-1234567890-a1B2c3D4e5F6"]),
    shape("a Slack webhook", r"hooks\.slack\.com/services/(T\w+/B\w+/\w{16,})",
        ["hooks.slack.com/services", "/T0A1B2/B0C3D4/a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("a Stripe key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}", ["sk_live", "_a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("an Anthropic key", r"sk-ant-[\w-]{20,}", ["sk-ant", "-api03-a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("an OpenAI key", r"\bsk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})",
        ["sk-proj", "-a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("a Google API key", r"AIza[\w-]{35,}", ["AIza", "Sya1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q"]),
    shape("an npm token", r"npm_[A-Za-z0-9]{36,}", ["npm", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"]),
    shape("a PyPI token", r"pypi-AgE[\w-]{30,}", ["pypi", "-AgEa1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"]),
    shape("a Hugging Face token", r"\bhf_[A-Za-z0-9]{30,}", ["hf", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7"]),
    shape("a SendGrid key", r"\bSG\.[\w-]{20,}\.[\w-]{20,}", ["SG", ".a1B2c3D4e5F6g7H8i9J0k1.L2m3N4o5P6q7R8s9T0u1V2"]),
    // One pattern serves all these vendors, since each further pattern adds to the time that every command takes to start.
    shape("a vendor's key", concat!(r"\b(?:", vendor_prefixes!(), r")[\w.+/=-]{20,}"), ["sb_secret", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"])
        .only_if(has_a_generated_part),
    shape("a JWT", r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*", ["eyJhbGciOiJIUzI1NiJ9", ".eyJzdWIiOiIxIn0.a1B2c3D4e5F6"]),
    shape("a password in a URL", r#"://[^\s:/?#"]*:([^\s/?#"]+)@"#, ["postgres://app", ":hunter2@db.example/shop"])
        .only_if(is_no_placeholder),
    shape("a password in a URL", r#"://[\w.-]*:([^\s/"]{8,})@"#, ["postgres://app", ":q7#Lm2?xV9@db.example/shop"])
        .only_if(is_generated_password),
    shape("a token in a URL", r"://([\w-]{20,})(?::[^\s@/]*)?@", ["https://", "a1B2c3D4e5F6g7H8i9J0k1L2@git.example/repo"])
        .only_if(is_generated),
    shape("an authorization header", r"(?i:bearer|authorization: *basic) +([\w.~+/-]{16,}=*)",
        ["Authorization: Bearer", " a1B2c3D4e5F6g7H8i9J0"]).only_if(mixes_letters_and_digits),
    // Under these names even a value that a person made up is a secret, unless it is a call or a path.
    shape("a password or key assignment",
        assignment!(r"password|passwd|secret|(?:api|access|secret)[_-]?key|(?:api|auth|access)[_-]?token", r"[\w+/-]{16,}=*\(?"),
        ["aws_secret_access_key", " = a1B2c3D4e5F6g7H8i9J0/k1L2m3N4o5P6q7R8s9T"])
        .only_if(|value| mixes_letters_and_digits(value) && !(value.contains(['/', '(']) && is_made_of_words(value))),
    shape("a password or key assignment",
        assignment!(r"(?:passw|pwd|passphrase|secret|token|credential|(?:api|access|private|signing|encryption|master)[ _-]?key)[\w-]{0,20}", r"[\w+/-]{16,}=*"),
        ["DEPLOY_TOKEN", "=a1B2c3D4e5F6g7H8i9J0k1L2"]).only_if(is_generated),
    shape("a password or key assignment", assignment!(r"password|passwd|pwd|passphrase|secret", r#"[^\s"'`]{10,}"#),
        ["password", ": q7!Lm2#xV9&bR4"]).only_if(is_generated_password),
];

/// The examples of a vendor's manual, and a prefix that is filled up with x.
pub fn is_an_example(value: &str) -> bool {
    ["EXAMPLE", "xxxxxxxx", "XXXXXXXX"]
        .iter()
        .any(|mark| value.contains(mark))
}

fn is_no_placeholder(value: &str) -> bool {
    let word = value.to_lowercase().replace(['_', '-'], "");
    let word = ["your", "my", "db"]
        .iter()
        .find_map(|owner| word.strip_prefix(owner))
        .unwrap_or(&word);
    !value.starts_with(['<', '$', '{', '[', '*', '…'])
        && !matches!(
            word,
            "..." | "pass" | "password" | "passwd" | "pwd" | "secret" | "token" | "xxx" | "xxxx"
        )
}

/// Names in code are short words joined up.
fn is_a_joined_name(value: &str) -> bool {
    value.contains(['_', '.']) && value.split(['_', '.']).all(|word| word.len() < 12)
}

fn mixes_letters_and_digits(value: &str) -> bool {
    !is_a_joined_name(value)
        && has(value, u8::is_ascii_digit)
        && has(value, u8::is_ascii_alphabetic)
}

fn mixes_cases(value: &str) -> bool {
    has(value, u8::is_ascii_lowercase) && has(value, u8::is_ascii_uppercase)
}

fn is_generated(value: &str) -> bool {
    (mixes_letters_and_digits(value) || mixes_cases(value) && !is_a_joined_name(value))
        && !is_made_of_words(value)
}

/// Some prefixes also start ordinary names, such as `napi_create_reference_error`, which are short words throughout.
fn has_a_generated_part(value: &str) -> bool {
    let is_random = |part: &str| part.len() >= 30 || (part.len() >= 12 && is_generated(part));
    value.split(['_', '-', '.', '/', '=', '+']).any(is_random)
}

fn is_generated_password(value: &str) -> bool {
    let may_be_code = value.contains(['.', '(', '[', '{', '<']) || !has(value, u8::is_ascii_digit);
    has(value, |byte| b"!#$%&*?@^".contains(byte))
        && mixes_cases(value)
        && !(may_be_code && is_made_of_words(value))
}

fn has(value: &str, test: fn(&u8) -> bool) -> bool {
    value.as_bytes().iter().any(test)
}

/// Whether most of `value` can be pronounced, as `base64UrlDecodeString` can, with few numbers in between.
fn is_made_of_words(value: &str) -> bool {
    static PIECES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+|[0-9]+").expect("the pattern is tested"));
    let is_vowel = |c: char| "aeiouyAEIOUY".contains(c);
    let is_word = |piece: &&str| {
        piece.len() >= 3
            && piece.contains(is_vowel)
            && piece
                .split(is_vowel)
                .all(|consonants| consonants.len() <= 3)
    };
    let pieces = PIECES.find_iter(value).map(|piece| piece.as_str());
    let (numbers, letters): (Vec<&str>, Vec<&str>) =
        pieces.partition(|piece| has(piece, u8::is_ascii_digit));
    let (words, rest): (Vec<&str>, Vec<&str>) = letters.into_iter().partition(is_word);
    // Letters at random change case every second time.
    let has_long_pieces = value.len() >= 3 * (numbers.len() + words.len() + rest.len());
    numbers.len() <= 2 && has_long_pieces && words.concat().len() > rest.concat().len()
}
