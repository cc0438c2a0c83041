//! TLS, with a certificate that is read again when its files change.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use parking_lot::RwLock;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// The files are compared by content, because a mounted secret is replaced through a symbolic link.
const CHECK_PERIOD: Duration = Duration::from_secs(1);

/// A certificate chain and its key, from PEM files.
pub struct Tls {
    /// The chain's and the key's.
    paths: [PathBuf; 2],
    current: RwLock<Loaded>,
}

struct Loaded {
    contents: [Vec<u8>; 2],
    acceptor: TlsAcceptor,
}

impl Tls {
    /// Reads the files, which may be the same one, and checks that the key fits the certificate.
    pub fn load(certificate: &Path, key: &Path) -> anyhow::Result<Self> {
        let paths = [certificate, key].map(Path::to_owned);
        Ok(Self { current: RwLock::new(parse(&paths, read(&paths)?)?), paths })
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        self.current.read().acceptor.clone()
    }

    /// Gives new connections the certificate that the files hold now. It keeps the old one while they
    /// are unusable, as they are when only one of the two has been replaced.
    pub(crate) async fn reload_forever(self: Arc<Self>) {
        let mut last_error = None;
        loop {
            tokio::time::sleep(CHECK_PERIOD).await;
            let tls = Arc::clone(&self);
            let Ok(reloaded) = tokio::task::spawn_blocking(move || tls.reload()).await else {
                continue;
            };
            let error = reloaded.err().map(|error| format!("{error:#}"));
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!(error, "kept the old certificate");
            }
            last_error = error;
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let contents = read(&self.paths)?;
        if contents != self.current.read().contents {
            *self.current.write() = parse(&self.paths, contents)?;
            tracing::info!("reloaded the certificate");
        }
        Ok(())
    }
}

fn read([certificate, key]: &[PathBuf; 2]) -> anyhow::Result<[Vec<u8>; 2]> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    Ok([read(certificate)?, read(key)?])
}

/// The parser's own errors are left out, because they can quote a line of the key.
fn parse(paths: &[PathBuf; 2], contents: [Vec<u8>; 2]) -> anyhow::Result<Loaded> {
    let [chain_path, key_path] = paths.each_ref().map(|path| path.display());
    let [chain, key] =
        contents.each_ref().map(|it| it.strip_prefix("\u{feff}".as_bytes()).unwrap_or(it));
    let chain: Vec<_> =
        CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!chain.is_empty(), "{chain_path} holds no certificate in PEM format");
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| anyhow!("{key_path} holds no unencrypted private key in PEM format"))?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .with_context(|| {
            format!("the key in {key_path} cannot serve the first certificate in {chain_path}")
        })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Loaded { contents, acceptor: Arc::new(config).into() })
}
