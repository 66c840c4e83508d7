//! What files of secrets are called.

use super::shapes::any_of;

const NAMES: &str = "credentials kubeconfig .envrc .netrc _netrc .pgpass .pypirc .htpasswd .git-credentials .vault-token .s3cfg .dev.vars";
const ENDINGS: &str = "env pem key p8 p12 pfx ppk jks keystore kdbx tfstate tfvars";
/// Anything may follow these, as in `.env-prod` and `id_rsa_work`.
const STARTS: &str = ".env. .env- .env_ .envrc. id_rsa id_dsa id_ecdsa id_ed25519";
const COPIES: &str = "bak backup old orig save swp tmp copy local dev staging prod production";
const EXAMPLES: &str = "example sample template tmpl tpl dist pub";
const DATA: &str = "json yaml yml toml";
const SOURCES: &str = "c h cpp cs go java kt js mjs cjs jsx ts tsx py rb rs swift md html";

/// Whether a file of this name, which is given without folders, usually holds secrets.
pub fn is_file_of_secrets(name: &str) -> bool {
    let is_in = |list: &str, word: &str| any_of(list, |it| it == word);
    let whole = name.trim_matches(['~', '#']).to_lowercase();
    let mut name = whole.as_str();
    while let Some((rest, last)) = name.rsplit_once(['.', '-', '_', ' '])
        && (is_in(COPIES, last) || last.bytes().all(|byte| byte.is_ascii_digit()))
    {
        name = rest;
    }
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let holds_data = ["secrets", "credentials"].contains(&stem.split('.').next().unwrap_or(stem))
        || stem.starts_with("client_secret")
        || stem.ends_with(".tfvars");
    let is_suspect = is_in(NAMES, name)
        || is_in(ENDINGS, ending)
        || any_of(STARTS, |start| name.starts_with(start))
        || holds_data && is_in(DATA, ending);
    // Only the last two words count, since `example.com.key` is no example.
    let mut last_words = name.rsplit(['.', '-', '_']).take(2);
    is_suspect && !is_in(SOURCES, ending) && !last_words.any(|word| is_in(EXAMPLES, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_secrets_are_known_with_their_copies_and_variants() {
        let names = ".env .ENV.local .env~ .env-prod .env_qa .env.bak .env.production.local #.env# ..env.swp \
            prod.env prod.tfvars prod.auto.tfvars.json terraform.tfstate terraform.tfstate.backup \
            terraform.tfstate.1700000000.backup id_ed25519 id_rsa_work id_rsa.old server.pem tls.key \
            example.com.key .netrc _netrc .netrc.orig credentials credentials.json.bak secrets.prod.yaml";
        for name in names.split(' ') {
            assert!(is_file_of_secrets(name), "{name}");
        }
    }

    #[test]
    fn their_examples_and_source_files_are_not() {
        let names = ".env.example .env-sample .env.local.example .env.example.bak example.env id_rsa.pub \
            terraform.tfvars.example secrets.example.yaml env.rs key.rs .env.d.ts id_rsa.go credentials.py \
            environment.yml .environment keys.md key env main.tf 2024 ~";
        for name in names.split(' ') {
            assert!(!is_file_of_secrets(name), "{name}");
        }
    }
}
