//! Finding the server and the credentials.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::support::stand_in::StandIn;
use crate::support::*;

#[test]
fn a_url_may_have_a_path_or_a_slash_or_no_scheme() {
    let server = StandIn::new(many(1, &["open"]));
    let (project, url) = (Sandbox::new(), &server.url);
    for (given, location) in [
        (format!("{url}/"), url.clone()),
        (format!("{url}/api/v1/"), format!("{url}/api/v1")),
        (url.replace("http://", ""), url.clone()),
        (
            url.replace("://", "://user:proxy-password@") + "?key=1",
            url.clone(),
        ),
    ] {
        assert_eq!(
            project.json(&format!("checkpoint --server '{given}'"))["source"]["location"],
            location
        );
    }
    assert_eq!(server.state().hits("/api/v1/tasks"), 1);
    project
        .sdd("checkpoint --server ftp://user:pw-in-url@localhost")
        .fails(2, "http or https")
        .never_says("pw-in-url");
}

#[test]
fn the_projects_port_and_token_files_are_found_from_a_subdirectory() {
    let server = StandIn::new(many(1, &["open"]));
    let project = Sandbox::new();
    project.write(
        ".sdd/runtime/server.port",
        format!("{}\r\n", server.url.rsplit(':').next().unwrap()),
    );
    project.write(".sdd/runtime/auth.token", format!("{TOKEN}\n"));
    project.write("src/deep/file", "");
    let mut command = project.command("checkpoint -C src/deep");
    Run::of(
        command
            .env("BERNSTEIN_SERVER_URL", "")
            .env_remove("BERNSTEIN_AUTH_TOKEN"),
    )
    .ok();
    assert_eq!(project.snapshots().len(), 1);
}

#[test]
fn without_a_port_file_the_configured_port_is_used() {
    let server = StandIn::new(many(1, &["open"]));
    let (project, port) = (Sandbox::new(), server.url.rsplit(':').next().unwrap());
    let with_config = |config: String| {
        project.write(".sdd/config.yaml", config);
        Run::of(
            project
                .command("checkpoint")
                .env_remove("BERNSTEIN_SERVER_URL"),
        )
    };
    with_config(format!(
        "# A demo\nserver_port: {port} # not the usual one\nmax_workers: 2\n"
    ))
    .ok();
    with_config(format!("{{\"server_port\": \"{port}\"}}")).ok();
    for damaged in ["server_port: 99999", "server_port: [1", "server_port: soon"] {
        with_config(damaged.to_owned()).fails(1, "config.yaml does not hold a port number");
    }
}

#[test]
fn a_named_tenant_goes_with_every_request() {
    let server = StandIn::new(many(30, &["open"]));
    server.sandbox().sdd("checkpoint --tenant acme").ok();
    assert!(
        server
            .state()
            .requests
            .iter()
            .all(|request| request.headers["x-tenant-id"] == "acme")
    );
}

#[test]
fn the_token_file_beats_the_variable_which_beats_the_projects_file() {
    let project = StandIn::new(many(1, &["open"])).sandbox();
    project.write(".sdd/runtime/auth.token", "stale-token");
    project.sdd("checkpoint").ok();
    project.write("right", format!("\u{feff}{TOKEN}\r\n"));
    Run::of(
        project
            .command("checkpoint --token-file right")
            .env("BERNSTEIN_AUTH_TOKEN", "wrong-token"),
    )
    .ok();
    Run::of(
        project
            .command("checkpoint")
            .env("BERNSTEIN_AUTH_TOKEN", "wrong-token"),
    )
    .fails(4, "the token came from BERNSTEIN_AUTH_TOKEN")
    .never_says("wrong-token");
    project.write("two-lines", "first-line\nsecond-line");
    project
        .sdd("checkpoint --token-file two-lines")
        .fails(2, "line break")
        .never_says("first-line");
    project
        .sdd("checkpoint --token-file absent")
        .fails(1, "absent");
}

#[test]
fn cloudflare_access_headers_are_sent_when_both_are_set() {
    let server = StandIn::new(Vec::new());
    let project = server.sandbox();
    let header = |name: &str| {
        server
            .state()
            .requests
            .last()
            .unwrap()
            .headers
            .get(name)
            .cloned()
    };
    let mut command = project.command("checkpoint");
    Run::of(command.env("CF_ACCESS_CLIENT_ID", "the-id")).ok();
    assert_eq!(header("cf-access-client-id"), None);
    Run::of(command.env("CF_ACCESS_CLIENT_SECRET", "the-secret")).ok();
    assert_eq!(
        [
            header("cf-access-client-id").unwrap(),
            header("cf-access-client-secret").unwrap()
        ],
        ["the-id", "the-secret"]
    );
}

#[test]
fn a_proxy_never_sees_a_request_to_this_machine() {
    let proxy = StandIn::new(Vec::new());
    let project = StandIn::new(many(1, &["open"])).sandbox();
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy.url));
    Run::of(project.command("checkpoint").envs(variables))
        .ok()
        .says("0 of 1 job");
    assert!(proxy.state().requests.is_empty());
}

#[test]
fn https_needs_a_trusted_certificate() {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(
        vec![certificate.der().clone()],
        key.serialize_der().try_into().unwrap(),
    );
    let server = StandIn::start(Some(Arc::new(tls.unwrap())), many(1, &["open"]), |_, _| {
        None
    });
    let project = server.sandbox();
    project.write("ca.pem", authority.pem());
    project.write(
        "other.pem",
        rcgen::generate_simple_self_signed(["other".to_owned()])
            .unwrap()
            .cert
            .pem(),
    );
    project.write("junk.pem", "no certificate");

    project
        .sdd("checkpoint --ca-file other.pem")
        .fails(3, "is not trusted")
        .warns("--ca-file");
    project
        .sdd("checkpoint --ca-file junk.pem")
        .fails(2, "no PEM certificate");
    assert!(server.state().requests.is_empty() && project.snapshots().is_empty());
    project
        .sdd("checkpoint --ca-file ca.pem")
        .ok()
        .says("https://");
    if cfg!(target_os = "linux") {
        Run::of(
            project
                .command("checkpoint")
                .env("SSL_CERT_FILE", "other.pem"),
        )
        .fails(3, "is not trusted");
        Run::of(project.command("checkpoint").env("SSL_CERT_FILE", "ca.pem")).ok();
    }
}

#[test]
fn plain_http_needs_no_root_certificates() {
    let project = StandIn::new(Vec::new()).sandbox();
    Run::of(
        project
            .command("checkpoint")
            .env("SSL_CERT_FILE", "absent")
            .env("SSL_CERT_DIR", "absent"),
    )
    .ok();
}
