//! Certificates for servers on the loopback address.

/// A certificate and its private key, as PEM.
pub struct Identity {
    /// A client must trust this certificate itself, because no authority has signed it.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl Identity {
    /// A new certificate for `127.0.0.1`.
    pub fn self_signed() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }
}
