//! Cleans up connection strings that were written for Java, Node or a cloud console, so that the
//! Rust driver accepts them.

use std::time::Duration;

use crate::connect_error::ConnectError;

/// Options that the driver understands, and that cannot weaken a guarantee.
const SUPPORTED: &[&str] = &[
    "appname",
    "authmechanism",
    "authmechanismproperties",
    "authsource",
    "connecttimeoutms",
    "directconnection",
    "heartbeatfrequencyms",
    "loadbalanced",
    "localthresholdms",
    "maxconnecting",
    "maxidletimems",
    "maxpoolsize",
    "minpoolsize",
    "replicaset",
    "retryreads",
    "retrywrites",
    "servermonitoringmode",
    "serverselectiontimeoutms",
    "srvmaxhosts",
    "srvservicename",
    "ssl",
    "tls",
    "tlsallowinvalidcertificates",
    "tlscafile",
    "tlscertificatekeyfile",
    "tlsinsecure",
];

const COMPRESSORS: &[&str] = &["snappy", "zlib", "zstd"];

/// Older drivers' names for options.
const RENAMED: &[(&str, &str)] = &[("poolsize", "maxpoolsize"), ("sslca", "tlscafile")];

/// Options that Rushlane sets itself, each with the value that asks for the same.
const FIXED: &[(&str, &str)] = &[
    ("w", "majority"),
    ("journal", "true"),
    ("j", "true"),
    ("readpreference", "primary"),
    ("readconcernlevel", "majority"),
];

/// Values that mean "use the default" to other drivers. The Rust driver would refuse them.
const DEFAULTS: &[(&str, &str)] = &[("authmechanism", "default"), ("maxpoolsize", "0")];

const BAD_CREDENTIALS: &str = "the MongoDB URI is malformed: in a user name or password, write \
                               @ as %40, : as %3A, / as %2F, ? as %3F, # as %23 and % as %25";

/// Whether the text has the scheme of a MongoDB URI.
pub fn is_mongodb_uri(text: &str) -> bool {
    matches!(text.trim().split_once("://"), Some(("mongodb" | "mongodb+srv", _)))
}

/// The URI with this `appName`. It replaces any other, because the last of a repeated option wins.
pub fn with_app_name(uri: &str, app_name: &str) -> String {
    let separator = if uri.contains('?') { '&' } else { '?' };
    format!("{}{separator}appName={app_name}", uri.trim())
}

/// A URI that the driver accepts, and what was taken out of it.
#[derive(Debug, PartialEq)]
pub(crate) struct CleanUri {
    pub uri: String,
    pub pool_wait: Option<Duration>,
    pub warnings: Vec<String>,
}

pub(crate) fn clean(uri: &str) -> Result<CleanUri, ConnectError> {
    let (base, query) = uri.split_once('?').unwrap_or((uri, ""));
    let Some((scheme @ ("mongodb" | "mongodb+srv"), rest)) = base.split_once("://") else {
        let message = "a MongoDB URI must start with mongodb:// or mongodb+srv://";
        return Err(ConnectError::Invalid(message.to_owned()));
    };
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let query = query.replace("&amp;", "&");
    let options = query.split(['&', ';']).filter(|option| !option.is_empty());
    let options: Vec<_> = options.map(|it| it.split_once('=').unwrap_or((it, ""))).collect();

    // If a password has an unescaped reserved character, part of it is parsed as another part of
    // the URI, which error messages would quote.
    let has_unescaped_password = match authority.rsplit_once('@') {
        Some((credentials, _)) => !are_well_formed(credentials),
        None => query.contains('@') && !authority.split(',').all(is_host),
    };
    if has_unescaped_password
        || database.contains('@')
        || options.iter().any(|(name, _)| name.contains('@'))
    {
        return Err(ConnectError::Invalid(BAD_CREDENTIALS.to_owned()));
    }

    // A password after a second `?` would become part of the option before it, which may be logged.
    if query.to_ascii_lowercase().contains("?tlscertificatekeyfilepassword=") {
        let message = "the options of a MongoDB URI must be separated by &, and not by a second ?";
        return Err(ConnectError::Invalid(message.to_owned()));
    }

    let (mut kept, mut warnings, mut pool_wait) = (Vec::new(), Vec::new(), None);
    for (spelling, value) in options {
        let name = spelling.to_ascii_lowercase();
        let name = RENAMED.iter().find(|(old, _)| *old == name).map_or(&*name, |(_, new)| new);
        if name == "waitqueuetimeoutms" {
            let millis = value.parse().map_err(|_| {
                ConnectError::Invalid(format!("{spelling} must be a whole number of milliseconds"))
            })?;
            pool_wait = Some(Duration::from_millis(millis)).filter(|wait| !wait.is_zero());
        } else if DEFAULTS.contains(&(name, &value.to_ascii_lowercase())) {
            set(&mut kept, name, None);
        } else if name == "compressors" {
            set(&mut kept, name, known_compressors(value, &mut warnings).as_deref());
        } else if SUPPORTED.contains(&name)
            || name == "zlibcompressionlevel" && matches!(value.parse(), Ok(-1..=9))
        {
            set(&mut kept, name, Some(value));
        } else if !FIXED.contains(&(name, &value.to_ascii_lowercase())) {
            warnings.push(format!("ignoring {spelling} in the MongoDB URI: {}", reason(name)));
        }
    }
    let separator = if kept.is_empty() { "" } else { "?" };
    let uri = format!("{scheme}://{authority}/{database}{separator}{}", kept.join("&"));
    Ok(CleanUri { uri, pool_wait, warnings })
}

/// Other drivers let the last of a repeated option win; this one would refuse the URI.
fn set(options: &mut Vec<String>, name: &str, value: Option<&str>) {
    let prefix = format!("{name}=");
    options.retain(|earlier| !earlier.starts_with(&prefix));
    options.extend(value.map(|value| prefix + value));
}

/// Other drivers skip a compressor that they lack; this one would refuse the URI.
fn known_compressors(list: &str, warnings: &mut Vec<String>) -> Option<String> {
    let list = list.to_ascii_lowercase().replace("%2c", ",");
    let asked = list.split(',').filter(|name| !["", "none", "disabled"].contains(name));
    let (known, unknown): (Vec<_>, Vec<_>) = asked.partition(|name| COMPRESSORS.contains(name));
    if !unknown.is_empty() {
        let offered = COMPRESSORS.join(", ");
        warnings.push(format!("ignoring compressors in the MongoDB URI other than {offered}"));
    }
    (!known.is_empty()).then(|| known.join(","))
}

fn are_well_formed(credentials: &str) -> bool {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    !credentials.contains(['@', '#', '[', ']'])
        && credentials.matches(':').count() <= 1
        && credentials.split('%').skip(1).all(is_escape)
}

fn is_host(host: &str) -> bool {
    host.ends_with(']') || host.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok())
}

fn reason(name: &str) -> &'static str {
    if FIXED.iter().any(|(fixed, _)| *fixed == name) || name.starts_with("readpreference") {
        "Rushlane reads from the primary and writes to a majority; only import and consume can lower that, with --write-concern"
    } else if name.ends_with("timeoutms") {
        "Rushlane applies deadlines of its own"
    } else if name == "zlibcompressionlevel" {
        "it must be from -1 to 9"
    } else {
        "the Rust driver has no such option"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_uris_are_cleaned() {
        let java = "mongodb://app:p%40ss@a:1,b:2/shop?replicaSet=rs0&amp;socketTimeoutMS=500;\
                    waitQueueTimeoutMS=250&w=1&readPreference=secondaryPreferred&maxLifeTimeMS=9";
        let cleaned = clean(java).unwrap();
        assert_eq!(cleaned.uri, "mongodb://app:p%40ss@a:1,b:2/shop?replicaset=rs0");
        assert_eq!(cleaned.pool_wait, Some(Duration::from_millis(250)));
        assert_eq!(cleaned.warnings.len(), 4);

        let atlas = clean("mongodb+srv://u:p@c.example?retryWrites=true&w=majority&poolSize=5");
        let uri = "mongodb+srv://u:p@c.example/?retrywrites=true&maxpoolsize=5".to_owned();
        assert_eq!(atlas.unwrap(), CleanUri { uri, pool_wait: None, warnings: Vec::new() });
        let defaults = clean("mongodb://host/?authMechanism=DEFAULT&maxPoolSize=0").unwrap();
        assert_eq!(defaults.uri, "mongodb://host/");
        let repeated = clean("mongodb://host:1/?appName=a&appname=a@b").unwrap();
        assert_eq!(repeated.uri, "mongodb://host:1/?appname=a@b");
    }

    #[test]
    fn the_compressors_that_the_driver_has_are_kept_in_their_order() {
        for (options, kept, warnings) in [
            ("compressors=ZSTD%2Csnappy", "?compressors=zstd,snappy", 0),
            (
                "compressors=lz4,zlib&zlibCompressionLevel=9",
                "?compressors=zlib&zlibcompressionlevel=9",
                1,
            ),
            ("compressors=zlib&zlibCompressionLevel=10", "?compressors=zlib", 1),
            ("compressors=zlib&compressors=disabled", "", 0),
        ] {
            let cleaned = clean(&format!("mongodb://host/?{options}")).unwrap();
            assert_eq!(cleaned.uri, format!("mongodb://host/{kept}"));
            assert_eq!(cleaned.warnings.len(), warnings, "{options}");
        }
    }

    #[test]
    fn a_password_after_a_second_question_mark_is_refused() {
        let error = clean("mongodb://a/?replicaSet=rs?tlsCertificateKeyFilePassword=s3cret");
        let error = error.unwrap_err().to_string();
        assert!(error.contains("separated by &") && !error.contains("s3cret"), "{error}");
    }

    #[test]
    fn an_unescaped_password_is_explained_and_not_quoted() {
        for password in
            ["s@cret", "s:cret", "s/cret", "1/cret", "s?cret", "s?c=ret", "s#cret", "s%cret"]
        {
            let error = clean(&format!("mongodb://app:{password}@host/shop")).unwrap_err();
            assert_eq!(error.to_string(), BAD_CREDENTIALS, "{password}");
        }
    }

    #[tokio::test]
    async fn cleaning_a_fuzzed_uri_is_idempotent() {
        let seeds = [
            "mongodb://app:p%40ss@a:1,[::1]:2/shop?replicaSet=rs0&amp;w=1;waitQueueTimeoutMS=250&maxPoolSize=5",
            "mongodb://a/?compressors=zstd,lz4%2Czlib&zlibCompressionLevel=1",
        ];
        for case in rushlane_testkit::mutations(&seeds) {
            if let Ok(CleanUri { uri, .. }) = clean(&case.text()) {
                let again = clean(&uri).unwrap();
                assert_eq!((&again.uri, again.warnings), (&uri, Vec::new()));
                _ = mongodb::options::ClientOptions::parse(uri).await;
            }
        }
    }
}
