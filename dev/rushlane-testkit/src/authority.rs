//! A private certificate authority.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use tempfile::TempDir;

/// An authority with one certificate for a server on the loopback address, and one for a client. They are in
/// PEM files, which are deleted with it.
pub struct Authority {
    /// The file with the authority's own certificate.
    pub ca_file: String,
    /// For `127.0.0.1`.
    pub server: Issued,
    /// Its subject is `O=clients,CN=app`.
    pub client: Issued,
    _folder: TempDir,
}

/// The files of a certificate.
pub struct Issued {
    /// The certificate.
    pub cert_file: String,
    /// Its private key.
    pub key_file: String,
    /// Both.
    pub combined_file: String,
}

impl Authority {
    /// Creates one that nobody trusts yet.
    pub fn generate() -> Self {
        let folder = TempDir::new().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
            path.display().to_string()
        };
        let mut own = parameters("authority", "authorities");
        (own.is_ca, own.key_usages) =
            (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate().unwrap()).unwrap();
        let issue = |name: &str, organisation| {
            let key = KeyPair::generate().unwrap();
            let certificate =
                parameters(name, organisation).signed_by(&key, &issuer).unwrap().pem();
            Issued {
                cert_file: write(&format!("{name}.crt"), &certificate),
                key_file: write(&format!("{name}.key"), &key.serialize_pem()),
                combined_file: write(&format!("{name}.pem"), &(key.serialize_pem() + &certificate)),
            }
        };
        let (server, client) = (issue("server", "servers"), issue("app", "clients"));
        Self { ca_file: write("ca.pem", &issuer.pem()), server, client, _folder: folder }
    }

    /// The options of a Redis or RabbitMQ address with which a client trusts it and shows its certificate.
    pub fn client_options(&self) -> String {
        let Issued { cert_file, key_file, .. } = &self.client;
        format!("ca_file={}&cert_file={cert_file}&key_file={key_file}", self.ca_file)
    }
}

fn parameters(name: &str, organisation: &str) -> CertificateParams {
    let mut parameters = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.distinguished_name.push(DnType::OrganizationName, organisation);
    parameters
}
