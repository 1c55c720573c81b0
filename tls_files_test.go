package evenstep_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
)

func TestARenewedCertificateIsServedAndAHalfWrittenOneIsNot(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	simulate(t, func(t *testing.T) {
		roots := x509.NewCertPool()
		// issue writes the certificate, and returns what writes its key.
		issue := func(serial int64) func() {
			public, private, _ := ed25519.GenerateKey(nil)
			template := &x509.Certificate{SerialNumber: big.NewInt(serial), DNSNames: []string{"game.test"}, NotAfter: time.Now().Add(time.Hour)}
			der, err := x509.CreateCertificate(nil, template, template, public, private)
			must(t, err)
			chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
			roots.AppendCertsFromPEM(chain)
			must(t, os.WriteFile(certFile, append([]byte("\uFEFF"), chain...), 0o600)) // as Notepad may save it
			key, err := x509.MarshalPKCS8PrivateKey(private)
			must(t, err)
			return func() {
				must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
			}
		}
		writeKey := issue(1)
		if _, err := evenstep.LoadTLS(certFile, keyFile); err == nil || !strings.Contains(err.Error(), keyFile) {
			t.Errorf("without a key LoadTLS returned %v", err)
		}
		writeKey()
		config, err := evenstep.LoadTLS(certFile, keyFile)
		must(t, err)
		r := newRig(t, evenstep.Config{TLS: config})
		wantServed := func(user string, want int64) *player {
			t.Helper()
			pass(10 * time.Second)
			var serial int64
			p := r.player(client.Config{URL: "tls://game.test:1", Token: user, TLS: &tls.Config{RootCAs: roots, VerifyConnection: func(s tls.ConnectionState) error {
				serial = s.PeerCertificates[0].SerialNumber.Int64()
				return nil
			}}}).connect()
			wantEqual(t, "the serial number that "+user+" got", serial, want)
			return p
		}
		ann := wantServed("ann", 1)
		writeKey = issue(2)
		wantServed("bob", 1)
		writeKey()
		wantServed("cat", 2)
		must(t, os.Remove(certFile))
		wantServed("dan", 2)
		ann.echo("still here")
		ann.states.want()
	})
}
