package trunk

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"strconv"

	"github.com/evenstep/evenstep/internal/fleet"
)

// certificate wraps a key and a claim to be a node. Nobody checks its signature
// or dates: TLS proves the key, and Lookup says whose it is.
func certificate(self fleet.NodeID, key ed25519.PrivateKey) tls.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: strconv.FormatUint(uint64(self), 10)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err) // the template and the type of key are constant
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// tlsConfig serves both ends. A handshake fails unless the peer holds the key
// of a certificate that verify accepts.
func (m *Mesh) tlsConfig(verify func(*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{m.cert},
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // there is no authority; verify replaces it
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return reasonWrongKey.because("the peer has no certificate")
			}
			return verify(state.PeerCertificates[0])
		},
	}
}

// claim returns the node that cert says it is, or 0.
func claim(cert *x509.Certificate) fleet.NodeID {
	id, err := strconv.ParseUint(cert.Subject.CommonName, 10, 32)
	if err != nil || id > fleet.MaxNodeID {
		return 0
	}
	return fleet.NodeID(id)
}

func (m *Mesh) lookup(ctx context.Context, id fleet.NodeID) (fleet.Node, error) {
	if id != 0 {
		if node, ok := m.config.Lookup(ctx, id); ok {
			return node, nil
		}
	}
	return fleet.Node{}, reasonUnknown.because("node %d is not in the cluster", id)
}

func checkKey(cert *x509.Certificate, id fleet.NodeID, want ed25519.PublicKey) error {
	if claim(cert) != id || !want.Equal(cert.PublicKey) {
		return reasonWrongKey.because("the peer is not node %d", id)
	}
	return nil
}
