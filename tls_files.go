package evenstep

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/textfile"
)

const rereadCertificate = 10 * time.Second

// LoadTLS returns a [Config.TLS] that serves the certificate chain and key in two
// PEM files, and follows their renewal: a handshake rereads them, at most every
// 10 seconds. While they are missing or do not match, the last good pair is
// served and a warning goes to slog.Default().
func LoadTLS(certFile, keyFile string) (*tls.Config, error) {
	f := &certificateFiles{certFile: certFile, keyFile: keyFile}
	if err := f.read(); err != nil {
		return nil, fmt.Errorf("evenstep: cannot load the certificate %s with the key %s: %w", certFile, keyFile, err)
	}
	return &tls.Config{GetCertificate: f.get}, nil
}

type certificateFiles struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]

	mu     sync.Mutex
	readAt time.Time
	chain  []byte // as it is in the file
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if f.mu.TryLock() { // a slow disk holds up one handshake only
		defer f.mu.Unlock()
		if time.Since(f.readAt) >= rereadCertificate {
			if err := f.read(); err != nil {
				slog.Warn("the certificate was not reloaded; the old one is served", "certificate", f.certFile, "key", f.keyFile, "error", err)
			}
		}
	}
	return f.current.Load(), nil
}

// read compares contents, since a file's time survives a copy or a swapped link.
func (f *certificateFiles) read() error {
	f.readAt = time.Now()
	chain, chainErr := textfile.Read(f.certFile)
	key, keyErr := textfile.Read(f.keyFile)
	if err := errors.Join(chainErr, keyErr); err != nil || f.chain != nil && bytes.Equal(chain, f.chain) {
		return err
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err == nil {
		f.chain = chain
		f.current.Store(&cert)
	}
	return err
}
