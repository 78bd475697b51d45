//! HTTP requests that a host makes. Credentials travel in frames, never in an argv.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{FileAttributes, Unsupported};
use crate::base::secrets;
use crate::modules::{Change, Content, Probe, Status};
use crate::remote::files::WriteOptions;
use crate::remote::{Output, Script, scripts};
use crate::{request, script};

pub static HTTP: Script = script!("distgl_http", &scripts::READ, &scripts::WRITE);

request! {
    Ask<'a> = HTTP.ask(request: &'a Request, wants_body: bool) -> Response;
    Save<'a> =
        HTTP.download(request: &'a Request, target: &'a Download, options: WriteOptions) -> Response;
}

/// The arguments that `get_url` and `uri` share.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Client {
    /// The user for basic or digest authentication.
    #[serde(alias = "username", alias = "user")]
    pub url_username: Option<String>,
    /// That user's password.
    #[serde(alias = "password")]
    pub url_password: Option<String>,
    /// Send the credentials with the first request, without waiting for a 401.
    pub force_basic_auth: bool,
    /// Take credentials from `~/.netrc` on the host. Default: true.
    pub use_netrc: Option<bool>,
    /// Headers to send.
    pub headers: BTreeMap<String, String>,
    /// The headers that are not sent again after a redirect.
    pub unredirected_headers: Vec<String>,
    /// The `User-Agent`. Default: `ansible-httpget`.
    pub http_agent: Option<String>,
    /// Use the proxy that the environment names. Default: true.
    pub use_proxy: Option<bool>,
    /// Check the server's certificate. Default: true.
    pub validate_certs: Option<bool>,
    /// A PEM file on the host with the client's certificate, and perhaps its key.
    pub client_cert: Option<String>,
    /// A PEM file on the host with the client's key.
    pub client_key: Option<String>,
    /// The TLS ciphers to offer, by OpenSSL's names.
    pub ciphers: Vec<String>,
    /// Unpack a response whose `Content-Encoding` is gzip. Default: true.
    pub decompress: Option<bool>,
    /// Not supported: Kerberos.
    pub use_gssapi: Unsupported,
    #[serde(rename = "..")]
    pub attributes: FileAttributes,
}

#[derive(Clone, Default, Serialize)]
pub struct Request {
    /// Without any user and password that it came with.
    pub url: String,
    pub method: String,
    pub headers: BTreeMap<String, String>,
    pub timeout: u32,
    pub follow: bool,
    pub modified_since: Option<f64>,
    pub body_file: Option<String>,
    pub ca_path: Option<String>,
    pub unix_socket: Option<String>,
    username: Option<String>,
    password: Option<String>,
    force_basic_auth: bool,
    use_netrc: bool,
    unredirected_headers: Vec<String>,
    use_proxy: bool,
    validate_certs: bool,
    client_cert: Option<String>,
    client_key: Option<String>,
    ciphers: Vec<String>,
    decompress: bool,
    environment: BTreeMap<String, String>,
}

/// Where a response is saved.
#[derive(Default, Serialize)]
pub struct Download {
    /// A file, or a folder in which the server or the URL names one.
    pub path: String,
    pub accepted: Vec<i32>,
    /// An algorithm, and the digest that the content must have.
    pub checksum: Option<(String, String)>,
    pub spool: Option<String>,
    pub backup_suffix: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Response {
    /// -1 if there was no response.
    pub status: i32,
    reason: String,
    /// After redirects.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub cookies: Vec<(String, String)>,
    body: String,
    pub saved: Option<Saved>,
}

#[derive(Deserialize)]
pub struct Saved {
    pub path: String,
    pub old_sha1: Option<String>,
    pub sha1: String,
    pub md5: String,
}

impl Client {
    /// A GET that follows redirects.
    pub async fn request(&self, host: &Probe, url: &str, timeout: u32) -> Result<Request> {
        let (url, login) = without_login(url);
        let given = self.url_username.clone().map(|user| (user, self.url_password.clone()));
        let (username, password) = given.or(login).unzip();
        let password = password.flatten().inspect(|password| secrets::register(password));
        let mut request = Request {
            url,
            method: "GET".to_owned(),
            headers: self.headers.clone(),
            timeout,
            follow: true,
            username,
            password,
            force_basic_auth: self.force_basic_auth,
            use_netrc: self.use_netrc.unwrap_or(true),
            unredirected_headers: self.unredirected_headers.clone(),
            use_proxy: self.use_proxy.unwrap_or(true),
            validate_certs: self.validate_certs.unwrap_or(true),
            client_cert: host.optional_path(&self.client_cert).await?,
            client_key: host.optional_path(&self.client_key).await?,
            ciphers: self.ciphers.clone(),
            decompress: self.decompress.unwrap_or(true),
            environment: host.task.environment.clone(),
            ..Request::default()
        };
        request.suggest("User-Agent", self.http_agent.as_deref().unwrap_or("ansible-httpget"));
        Ok(request)
    }

    /// The body at `url`, which must answer with 200: `Client::default().get(host, url)`.
    pub async fn get(&self, host: &Probe, url: &str) -> Result<Vec<u8>> {
        let request = self.request(host, url, 30).await?;
        let response = request.ask(host, true).await?;
        ensure!(response.status == 200, "cannot download {}: {}", request.url, response.message());
        response.body()
    }
}

/// Splits `user:password@` off a URL.
pub fn without_login(url: &str) -> (String, Option<(String, Option<String>)>) {
    let split = url.split_once("://").filter(|(scheme, _)| scheme.starts_with("http"));
    let Some((scheme, rest)) = split else { return (url.to_owned(), None) };
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let Some((login, _)) = authority.rsplit_once('@') else { return (url.to_owned(), None) };
    let (user, password) = login.split_once(':').map_or((login, None), |it| (it.0, Some(it.1)));
    secrets::register(password.unwrap_or_default());
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let bare = format!("{scheme}://{}", &rest[login.len() + 1..]);
    (bare, Some((decode(user), password.map(decode))))
}

impl Request {
    /// Adds a header unless the user gave it.
    pub fn suggest(&mut self, name: &str, value: &str) {
        if !self.headers.keys().any(|given| given.eq_ignore_ascii_case(name)) {
            self.headers.insert(name.to_owned(), value.to_owned());
        }
    }

    /// For a request that changes nothing.
    pub async fn ask(&self, host: &Probe, wants_body: bool) -> Result<Response> {
        host.query_in_turn(Ask { request: self, wants_body }).await
    }

    /// The change that sends this. `Response::of` reads its output.
    pub fn send(&self, body: Option<Content>, wants_body: bool) -> Change {
        Change::primitive(Ask { request: self, wants_body }, body)
    }

    /// As `send`, saving the response unless the file has that content already.
    pub async fn download(
        &self,
        host: &Probe,
        body: Option<Content>,
        target: &Download,
        (wanted, old): (&FileAttributes, Option<&Status>),
    ) -> Result<Change> {
        let attributes = wanted.for_file(host, old).await?;
        let unsafe_writes = wanted.unsafe_writes;
        let options = WriteOptions { attributes, unsafe_writes, ..WriteOptions::default() };
        Ok(Change::primitive(Save { request: self, target, options }, body))
    }
}

impl Response {
    pub fn of(outputs: &[Output]) -> Result<Self> {
        Ok(serde_json::from_slice(&outputs.last().context("no response")?.stdout)?)
    }

    pub fn body(&self) -> Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.body)?)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.as_str())
    }

    /// In Ansible's words, which playbooks search.
    pub fn message(&self) -> String {
        match self.status {
            -1 => format!("Request failed: {}", self.reason),
            200..300 => {
                format!("OK ({} bytes)", self.header("content-length").unwrap_or("unknown"))
            }
            status => format!("HTTP Error {status}: {}", self.reason),
        }
    }
}

impl Saved {
    pub fn changed(&self) -> bool {
        self.old_sha1.as_ref() != Some(&self.sha1)
    }
}
