//! What credentials look like, and what only looks like one.

/// A value under a name, in code, configuration, Markdown or escaped JSON.
macro_rules! assignment {
    ($name:literal, $value:literal) => {
        concat!(
            "(?:(?:",
            $name,
            // A type may stand before the sign, or the `value` of XML and Kubernetes.
            r#")["'`*\\\[\]]*(?:(?:: *&?(?:'static )?[\w<>\[\]?]+ | string |\s+value)?[ \t]*(?:[:?]?=>?|[:>]|\|\|)[ \t"'`*\\]*"#,
            // Only a quote comes between them in a call, a `#define` and SQL, and only a space in a command and `.netrc`.
            // A prompt has the word `is`.
            r#"|[,( ] *["']| is ["'`]?)|(?:password|-token|-secret|-api-key|ENV \w*(?:PASSWORD|TOKEN|SECRET|KEY)) )("#,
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
            r"sb_secret_|sbp_|do[opr]_v1_|nfp_|fo1_|fm(?:1[ar]|2)_|vc[pk]_|HRKU-|pscale_|napi_|dapi|",
            // Groq, xAI, Replicate, Perplexity, NVIDIA, LangSmith, Pinecone, Tavily
            r"gsk_|xai-|r8_|pplx-|nvapi-|lsv2_|pcsk_|tvly-|",
            // Vault, Doppler, 1Password, age, Tailscale, Docker, RubyGems, Pulumi, CircleCI
            r"hv[sbr]\.|dp\.(?:pt|st|sa|ct)\.|ops_|AGE-SECRET-KEY-|tskey-|dckr_pat_|rubygems_|pul-|CCIPAT_|",
            // Google OAuth, Stripe webhooks, Shopify, Square, Atlassian, Linear, Notion, Figma, Postman
            r"GOCSPX-|ya29\.|whsec_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|ATATT|lin_api_|ntn_|figd_|PMAK-|",
            // Grafana, Sentry, New Relic, PostHog, Brevo
            r"glsa_|glc_|sntry[su]_|NR(?:AK|II)-|phx_|xkeysib-|",
            // Adobe, Clojars, Duffel, Dynatrace, Flutterwave, Frame.io, Harness, Infracost, 42, OpenShift
            r"p8e-|CLOJARS_|duffel_|dt0c01\.|FLWSECK|fio-u-|[ps]at\.|ico-|s-s4t2|sha256~|",
            // Prefect, ReadMe, Scalingo, SettleMint, Shippo, Sourcegraph, Sonar, Bedrock, Hugging Face, SendGrid
            r"pnu_|rdme_|tk-us-|sm_[aps]at_|shippo_|sgp_|sq[apu]_|bedrock-api-key-|api_org_|SG\."
        )
    };
}

pub struct Shape {
    pub kind: &'static str,
    /// The secret is group 1, or else the whole match.
    pub pattern: &'static str,
    /// Tells a secret from a placeholder or a long name, where the pattern cannot.
    /// It is given the part of the match that leads up to the secret, and the secret.
    pub is_real: fn(&str, &str) -> bool,
    /// In two halves, so that secret scanners leave this file alone.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: [&'static str; 2],
}

const fn shape(kind: &'static str, pattern: &'static str, example: [&'static str; 2]) -> Shape {
    Shape {
        kind,
        pattern,
        is_real: |_, _| true,
        example,
    }
}

impl Shape {
    const fn only_if(mut self, is_real: fn(&str, &str) -> bool) -> Self {
        self.is_real = is_real;
        self
    }
}

#[rustfmt::skip]
pub const SHAPES: [Shape; 25] = [
    shape("a private key",
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z0-9 ]+-----|(?:\s|\\n|[\w-]+: [^\n]*)*[A-Za-z0-9+/]{16}.*)",
        ["-----BEGIN RSA PRIVATE", " KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"]),
    shape("an AWS access key", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b", ["AKIA", "Q7PLMN2WXYZ4RSTU"]),
    shape("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}", ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"]),
    shape("a GitHub token", r"github_pat_\w{22,}", ["github_pat", "_11AAAAAAA0a1B2c3D4e5F6_g7H8i9J0"]),
    shape("a GitLab token", r"(?:gl(?:pat|rt|dt|ptt|cbt|ft|ffct|imt|agent|oas|soat)-|GR1348941|_gitlab_session=)[\w-]{20,}(?:\.\w+)*", ["glpat", "-a1B2c3D4e5F6g7H8i9J0"]),
    shape("a Slack token", r"(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{9,}", ["xoxb", "-1234567890-a1B2c3D4e5F6"]),
    shape("a webhook", r"(?:hooks\.slack\.com/[a-z]+|/IncomingWebhook|discord\.com/api/webhooks)/([\w+/-]{30,})",
        ["hooks.slack.com/services", "/T0A1B2/B0C3D4/a1B2c3D4e5F6g7H8i9J0k1L2"]).only_if(|_, value| is_generated(value)),
    shape("a Stripe key", r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16,}", ["sk_live", "_a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("an Anthropic key", r"sk-ant-[\w-]{20,}", ["sk-ant", "-api03-a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("an OpenAI key", r"\bsk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})",
        ["sk-proj", "-a1B2c3D4e5F6g7H8i9J0k1L2"]),
    shape("a Google API key", r"AIza[\w-]{35,}", ["AIza", "Sya1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q"]),
    shape("an npm token", r"npm_[A-Za-z0-9]{36,}", ["npm", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"]),
    shape("a PyPI token", r"pypi-AgE[\w-]{30,}", ["pypi", "-AgEa1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"]),
    shape("a Hugging Face token", r"\bhf_[A-Za-z0-9]{30,}", ["hf", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7"]),
    // One pattern serves all these vendors, since each further pattern adds to the time that every command takes to start.
    shape("a vendor's key", concat!(r"\b(?:", vendor_prefixes!(), r")[\w.+/=~-]{16,}"), ["sb_secret", "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6"])
        .only_if(|_, value| has_a_generated_part(value)),
    // Terraform Cloud, Azure, Telegram and Facebook have their mark after an id.
    shape("a vendor's key", r"[\w~.]*(?:\.atlasv1\.|\dQ~|\d{5}(?::A|\|))[\w.=~-]{27,}", ["123456789:A", "Aa1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q"])
        .only_if(|_, value| is_generated(value)),
    // These marks also turn up inside base64, so they count only at the start of it.
    // They are those of Alibaba, Artifactory, Bedrock, EasyPost, Grafana, an encoded JWT, Facebook, Twilio, Airtable, Octopus, 1Password and Cloudflare.
    shape("a vendor's key", r"(?:^|[^\w+/.-])((?:LTAI|AKCp|cmVmd|ABSK|EZ[AT]K|eyJrIjoi|ZXlK|EAA[MC][A-Za-z0-9]{76}|SK[0-9a-fA-F]{8}|pat\w{14}\.|API-[A-Z0-9]{6}|A3-\w{6}-|v1\.0-[0-9a-f]{24}-)[\w+/=-]{20,})",
        ["LTAI", "a1B2c3D4e5F6g7H8i9J0"]).only_if(|_, value| is_generated(value)),
    shape("a JWT", r"ey[\w-]{9,}\.ey[\w/-]{5,}\.[\w/-]*", ["eyJhbGciOiJIUzI1NiJ9", ".eyJzdWIiOiIxIn0.a1B2c3D4e5F6"])
        .only_if(|_, value| is_generated(value)),
    // `\xEF` starts the character that stands for a byte of a binary file.
    shape("a password in a URL", r#"://[^\x00- \xEF:/?#"]*:([^\x00- \xEF/?#"]+)@"#, ["postgres://app", ":hunter2@db.example/shop"])
        .only_if(is_no_placeholder),
    shape("a password in a URL", r#"://[\w.-]*:([^\x00- \xEF/"]{8,})@"#, ["postgres://app", ":q7#Lm2?xV9@db.example/shop"])
        .only_if(|_, value| is_generated_password(value)),
    shape("a token in a URL", r"://([\w-]{20,})(?::[^\s@/]*)?@", ["https://", "a1B2c3D4e5F6g7H8i9J0k1L2@git.example/repo"])
        .only_if(|_, value| is_generated(value)),
    shape("a password in a command", r#"curl(?:.|\\\r?\n)*?\s(?:-[a-zA-Z]*u *|--user[ =])["']?[\w.@${}-]*:["']?([^\s"'`\\]+)"#, ["curl -u app", ":hunter2"])
        .only_if(is_no_placeholder),
    shape("an authorization header", r"(?i:bearer|authorization[\x22']?: *[\x22']?(?:basic|token)) +([\w.~+/-]{16,}=*)",
        ["Authorization: Bearer", " a1B2c3D4e5F6g7H8i9J0"])
        // These are the three ways in which base64 ends if the password is `password`.
        .only_if(|_, value| mixes_letters_and_digits(value) && !any_of("OnBhc3N3b3Jk pwYXNzd29yZA== 6cGFzc3dvcmQ=", |end| value.ends_with(end))),
    shape("a password or key assignment",
        assignment!(r"(?i:passw|pwd|passphrase|secret|token|credential|(?:api|access|account|app|auth|license|private|signing|encryption|master)[ _.-]?key)[\w-]*|[A-Z]+_KEY|(?i:auth|pass)",
            r"[\w+/=~.-][\w+/=~.:|%-]{8,}[\w+/=~-]\(?"),
        ["DEPLOY_TOKEN", "=a1B2c3D4e5F6g7H8i9J0k1L2"]).only_if(is_assigned_secret),
    shape("a password or key assignment", assignment!(r"(?i:password|passwd|pwd|passphrase|secret(?:_?key)?)", r#"[^\x00- \xEF"'`]{10,}"#),
        ["password", ": q7!Lm2#xV9&bR4"]).only_if(|_, value| is_generated_password(value)),
];

/// The lines that could hold any of the shapes. Prose and code have few, and this is far cheaper than the patterns.
pub fn suspect_lines(text: &str) -> String {
    // What follows these marks need not look generated.
    let mut marks = vec!["://", "curl", "-u", "-----", "AKIA", "ASIA"];
    marks.retain(|mark| text.contains(mark));
    let is_odd = |word: &str| {
        let mut parts = word.split(['=', ':', '>', '"', '\'', '`']);
        has(word, u8::is_ascii_digit)
            || parts.any(|part| part.len() >= 10 && is_generated(part) || has_a_long_run(part))
    };
    let (mut suspects, mut before) = (String::new(), "");
    for line in text.split_inclusive('\n') {
        // A name may stand on the line before its value.
        let earlier = std::mem::replace(&mut before, line);
        let words = line.split_ascii_whitespace();
        if words.filter(|word| word.len() >= 10).any(is_odd)
            || marks.iter().any(|mark| line.contains(mark))
        {
            suspects.extend([earlier, line]);
            before = "";
        }
    }
    suspects
}

/// The examples of a vendor's manual, a prefix that is filled up with x, and the hash of a password.
pub fn is_harmless(value: &str) -> bool {
    let hashes = "$1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2 $scrypt $pbkdf2 pbkdf2 scrypt: {bcrypt} sha256: sha512-";
    any_of("EXAMPLE xxxxxxxx XXXXXXXX", |mark| value.contains(mark))
        || any_of(hashes, |mark| value.starts_with(mark))
}

pub fn any_of(words: &str, test: impl FnMut(&str) -> bool) -> bool {
    words.split(' ').any(test)
}

fn letters_of(text: &str) -> String {
    text.replace(|c: char| !c.is_alphabetic(), "")
        .to_lowercase()
}

/// A password is a dummy if it repeats the user, with which `lead` ends, or only says what it is.
fn is_no_placeholder(lead: &str, value: &str) -> bool {
    let word = letters_of(value);
    let word = ["your", "my", "db"]
        .iter()
        .find_map(|owner| word.strip_prefix(owner))
        .unwrap_or(&word);
    let dummies = "pass passwd pwd pw token abc xxx xxxx test postgres root admin";
    let is_dummy = any_of(dummies, |dummy| word == dummy)
        || word.len() <= 16 && any_of("ssword secret changeme", |end| word.ends_with(end))
        || word.starts_with("replace")
        || lead.trim_end_matches(':').ends_with(value);
    value.len() > 3 && !is_dummy && !value.starts_with(['<', '$', '{', '[', '*', '…'])
}

fn is_assigned_secret(lead: &str, value: &str) -> bool {
    let name = letters_of(lead);
    let name_has = |words| any_of(words, |word| name.contains(word));
    // So long a name is a piece of base64. A short token is mostly an id, and a short `0x` a constant.
    let is_something_else = name.len() > 40
        || name_has("public hash digest tokenid tokeniz")
        || value.len() < 16 && (name_has("token") || value.starts_with("0x"))
        || value.ends_with('(')
        || value.contains("://");
    // Even a value that a person made up is a secret, unless it may be a name in code or a path.
    let is_literal =
        lead.ends_with(['"', '\'']) || !has(lead, u8::is_ascii_lowercase) || !mixes_cases(value);
    let is_made_up = name_has("passw secret api access authtoken")
        && is_literal
        && value.len() >= 16
        && !value.contains(['/', '.', ':'])
        && mixes_letters_and_digits(value);
    !is_something_else && (is_generated(value) || is_made_up && is_no_placeholder(lead, value))
}

/// Names in code are short words joined up.
fn is_a_joined_name(value: &str) -> bool {
    value.contains(['_', '.', '-']) && value.split(['_', '.', '-']).all(|word| word.len() < 12)
}

fn mixes_letters_and_digits(value: &str) -> bool {
    !is_a_joined_name(value)
        && has(value, u8::is_ascii_digit)
        && has(value, u8::is_ascii_alphabetic)
}

fn mixes_cases(value: &str) -> bool {
    has(value, u8::is_ascii_lowercase) && has(value, u8::is_ascii_uppercase)
}

/// Whether neighbouring characters are more often such as chance puts together than such as words have.
fn is_generated(value: &str) -> bool {
    let oddness = |pair: &[u8]| {
        let [a, b] = [pair[0], pair[1]].map(|byte| byte.to_ascii_lowercase());
        let either_in = |letters: &[u8]| letters.contains(&a) || letters.contains(&b);
        match (pair[0], pair[1]) {
            _ if !a.is_ascii_alphanumeric() || !b.is_ascii_alphanumeric() => -1,
            (b'0'..=b'9', b'0'..=b'9') => 0,
            (b'0'..=b'9', _) | (_, b'0'..=b'9') => 3,
            (b'a'..=b'z', b'A'..=b'Z') => 2,
            _ if either_in(b"jqz") => 2,
            _ if either_in(b"aeiouy") => -1,
            // Words have these pairs of consonants.
            _ if a == b || b"lnrs".contains(&a) || b"hlrst".contains(&b) => 0,
            _ => 2,
        }
    };
    value.as_bytes().windows(2).map(oddness).sum::<i64>() > 2
}

/// Some prefixes also start ordinary names, such as `napi_create_reference_error`, which are short words throughout.
fn has_a_generated_part(value: &str) -> bool {
    let is_random = |part: &str| part.len() >= 12 && is_generated(part);
    has_a_long_run(value)
        || is_generated(value) && value.split(['_', '-', '.', '/', '=', '+']).any(is_random)
}

fn has_a_long_run(value: &str) -> bool {
    value.len() >= 30
        && value
            .as_bytes()
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(|run| run.len() >= 30)
}

fn is_generated_password(value: &str) -> bool {
    let may_be_code = value.contains(['.', '(', '[', '{', '<']) || !has(value, u8::is_ascii_digit);
    has(value, |byte| b"!#$%&*?@^".contains(byte))
        && mixes_cases(value)
        && (!may_be_code || is_generated(value))
}

fn has(value: &str, test: fn(&u8) -> bool) -> bool {
    value.as_bytes().iter().any(test)
}
