//! The parts that Redis and RabbitMQ addresses have in common.

use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::tls::TlsFiles;

/// A URL that may list several hosts. It displays its scheme and its hosts.
#[derive(Clone, PartialEq)]
pub struct ServerUrl {
    scheme: String,
    pub user: Option<String>,
    pub password: Option<String>,
    /// At least one. An IPv6 address has no brackets.
    pub hosts: Vec<(String, u16)>,
    /// Without the slashes around it.
    pub path: String,
    pub tls: TlsFiles,
}

/// The options of a URL that have not been used yet.
pub struct Options(BTreeMap<String, String>);

impl ServerUrl {
    /// Returns `None` if the text is not a URL.
    pub fn parse(text: &str, default_port: u16) -> Option<(Self, Options)> {
        let (scheme, rest) = text.split_once("://")?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let parse = |host| Url::parse(&format!("{scheme}://{login}{host}{tail}")).ok();
        let urls: Vec<_> = hosts.split(',').map(parse).collect::<Option<_>>()?;
        let host = |url: &Url| {
            let name = url.host_str().filter(|name| !name.is_empty())?;
            Some((name.trim_matches(['[', ']']).to_owned(), url.port().unwrap_or(default_port)))
        };
        let url = urls.first().filter(|url| url.fragment().is_none())?;
        let mut options = Options::parse(url.query().unwrap_or_default())?;
        let [ca_file, cert_file, key_file] =
            ["ca_file", "cert_file", "key_file"].map(|name| options.take(name).map(Into::into));
        let parsed = Self {
            scheme: scheme.to_owned(),
            user: Some(decode(url.username())).filter(|user| !user.is_empty()),
            password: url.password().map(decode),
            hosts: urls.iter().map(host).collect::<Option<_>>()?,
            path: decode(url.path().trim_matches('/')),
            tls: TlsFiles { ca_file, cert_file, key_file },
        };
        Some((parsed, options))
    }

    pub fn uses_tls(&self) -> bool {
        matches!(&*self.scheme, "rediss" | "amqps")
    }
}

impl fmt::Display for ServerUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let show = |(host, port): &(String, u16)| match host.contains(':') {
            true => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        };
        write!(
            formatter,
            "{}://{}",
            self.scheme,
            Vec::from_iter(self.hosts.iter().map(show)).join(",")
        )
    }
}

impl Options {
    /// Returns `None` if an option is repeated.
    fn parse(query: &str) -> Option<Self> {
        let mut options = BTreeMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            // A stream's name is decoded like a form. Elsewhere, as in a password, a plus sign is itself.
            let value =
                if name == "stream" { decode(&value.replace('+', " ")) } else { decode(value) };
            if options.insert(decode(name), value).is_some() {
                return None;
            }
        }
        Some(Self(options))
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn are_used_up(&self) -> bool {
        self.0.is_empty()
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
