//! The certificates with which a client connects.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

/// PEM files. By default, a client trusts the system's authorities and shows no certificate.
#[derive(Clone, Default, PartialEq)]
pub struct TlsFiles {
    /// The authorities that may have signed the server's certificate.
    pub ca_file: Option<PathBuf>,
    /// The client's own certificate chain.
    pub cert_file: Option<PathBuf>,
    /// That certificate's private key.
    pub key_file: Option<PathBuf>,
}

/// The contents of [`TlsFiles`].
pub(crate) struct TlsPem {
    pub authorities: Option<String>,
    /// The certificate chain and its key.
    pub identity: Option<(String, String)>,
}

impl TlsFiles {
    /// Reads the files. It refuses them without TLS, because the user then expects a protection that is not there.
    pub(crate) fn read(&self, uses_tls: bool) -> anyhow::Result<TlsPem> {
        ensure!(
            uses_tls || *self == Self::default(),
            "certificates need an address with TLS: https://, rediss:// or amqps://"
        );
        let identity = match (&self.cert_file, &self.key_file) {
            (Some(certificate), Some(key)) => {
                Some((read(certificate, "CERTIFICATE")?, read(key, "PRIVATE KEY")?))
            }
            (None, None) => None,
            _ => bail!("a client certificate needs both its file and its key's file"),
        };
        let authorities =
            self.ca_file.as_deref().map(|path| read(path, "CERTIFICATE")).transpose()?;
        Ok(TlsPem { authorities, identity })
    }
}

fn read(path: &Path, label: &str) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    ensure!(
        text.contains(&format!("{label}-----")),
        "{} holds no {} in PEM",
        path.display(),
        label.to_lowercase()
    );
    Ok(text)
}
