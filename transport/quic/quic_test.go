package quic

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/evenstep/evenstep/internal/transport"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen(t *testing.T, config Config) (net.Listener, *tls.Config) {
	cert, _, err := DevCertificate()
	if err != nil {
		t.Fatal(err)
	}
	config.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	ln := must(Listen("127.0.0.1:0", config))
	t.Cleanup(func() { ln.Close() })
	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	return ln, &tls.Config{RootCAs: roots}
}

func eachScheme(t *testing.T, test func(t *testing.T, ln net.Listener, client, server net.Conn)) {
	for _, scheme := range []string{"quic", "https"} {
		t.Run(scheme, func(t *testing.T) {
			ln, trust := listen(t, Config{})
			client := must(Dial(t.Context(), &url.URL{Scheme: scheme, Host: ln.Addr().String()}, trust))
			defer client.Close()
			must(client.Write([]byte{1}))
			server := must(ln.Accept())
			defer server.Close()
			must(server.Read(make([]byte, 1)))
			if _, ok := server.(transport.FromPage); ok != (scheme == "https") {
				t.Errorf("has a request: %v", ok)
			}
			test(t, ln, client, server)
		})
	}
}

func TestBytesWrittenJustBeforeCloseArrive(t *testing.T) {
	eachScheme(t, func(t *testing.T, ln net.Listener, client, server net.Conn) {
		ln.Close()
		want := bytes.Repeat([]byte("last"), 50_000)
		go func() {
			must(server.Write(want))
			server.Close()
		}()
		if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("read %d of %d bytes: %v", len(got), len(want), err)
		}
	})
}

func TestTheLargestLaneDatagramCrossesBothWays(t *testing.T) {
	eachScheme(t, func(t *testing.T, _ net.Listener, client, server net.Conn) {
		want := bytes.Repeat([]byte{7}, 1150)
		for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			pair[0].(transport.Datagrams).SendDatagram(want)
			if got, err := pair[1].(transport.Datagrams).ReceiveDatagram(ctx); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("received %d bytes: %v", len(got), err)
			}
		}
	})
}

func TestCloseEndsEveryWaitingCall(t *testing.T) {
	eachScheme(t, func(t *testing.T, _ net.Listener, _, server net.Conn) {
		errs := make(chan error)
		go func() { _, err := server.Read(make([]byte, 1)); errs <- err }()
		go func() { _, err := server.Write(make([]byte, 4<<20)); errs <- err }()
		go func() { _, err := server.(transport.Datagrams).ReceiveDatagram(t.Context()); errs <- err }()
		server.Close()
		for range 3 {
			if err := <-errs; !errors.Is(err, net.ErrClosed) {
				t.Error(err)
			}
		}
	})
}

func TestOneAddressCannotHoldEveryHandshake(t *testing.T) {
	ln, trust := listen(t, Config{MaxHandshakes: 4})
	u := &url.URL{Scheme: "quic", Host: ln.Addr().String()}
	first := must(Dial(t.Context(), u, trust))
	defer first.Close()
	_, err := Dial(t.Context(), u, trust)
	if refusal, ok := errors.AsType[*quic.TransportError](err); !ok || refusal.ErrorCode != quic.ConnectionRefused {
		t.Fatalf("the second handshake: %v", err)
	}
}

func TestDevCertificateMeetsTheBrowsersRules(t *testing.T) {
	cert, hash, err := DevCertificate("game.test")
	if err != nil {
		t.Fatal(err)
	}
	leaf := cert.Leaf
	if hash != sha256.Sum256(leaf.Raw) || leaf.PublicKeyAlgorithm != x509.ECDSA || leaf.NotAfter.Sub(leaf.NotBefore) >= 14*24*time.Hour {
		t.Errorf("%v, from %v to %v", leaf.PublicKeyAlgorithm, leaf.NotBefore, leaf.NotAfter)
	}
	if err := leaf.VerifyHostname("game.test"); err != nil {
		t.Error(err)
	}
}
