//! Lets a client certificate of X.509 version 1 be used, as kubectl does.
//!
//! `openssl x509 -req` writes that version unless it is given extensions. rustls refuses it only
//! because it parses the certificate to compare it with the key. It skips that comparison for a key
//! that does not tell its public half, and the server makes the comparison anyway.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, KeyProvider, ring};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};

/// Makes every TLS client of this process load its keys that way.
#[expect(deprecated, reason = "kube uses ring too, since it builds with no more than a C compiler")]
pub fn install() {
    // This fails only if it has been done already.
    _ = CryptoProvider { key_provider: &OpaqueKeys, ..ring::default_provider() }.install_default();
}

#[derive(Debug)]
struct OpaqueKeys;

impl KeyProvider for OpaqueKeys {
    fn load_private_key(
        &self,
        key: PrivateKeyDer<'static>,
    ) -> Result<Arc<dyn SigningKey>, rustls::Error> {
        Ok(Arc::new(OpaqueKey(ring::sign::any_supported_type(&key)?)))
    }
}

#[derive(Debug)]
struct OpaqueKey(Arc<dyn SigningKey>);

impl SigningKey for OpaqueKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        self.0.choose_scheme(offered)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        self.0.algorithm()
    }
}
