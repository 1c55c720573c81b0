package quic

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"

	"github.com/quic-go/quic-go"
)

// resetKey lets a server that crashed and came back tell its old clients so at
// once (RFC 9000, section 10.3). The key must outlive the process, so it comes
// from the certificate's. It must differ between servers, or each could be
// made to reset the others' clients. It is nil if there is no key to read.
func resetKey(config *tls.Config, addr net.Addr) *quic.StatelessResetKey {
	if len(config.Certificates) == 0 {
		return nil
	}
	secret, err := x509.MarshalPKCS8PrivateKey(config.Certificates[0].PrivateKey)
	if err != nil {
		return nil
	}
	host, err := os.Hostname()
	if err != nil {
		return nil
	}
	key, err := hkdf.Key(sha256.New, secret, nil, "evenstep reset "+host+" "+addr.String(), len(quic.StatelessResetKey{}))
	if err != nil {
		return nil
	}
	return (*quic.StatelessResetKey)(key)
}
