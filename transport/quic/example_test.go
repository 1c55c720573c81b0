package quic_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/transport/quic"
	"github.com/evenstep/evenstep/wire"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	cert, _, err := quic.DevCertificate()
	if err != nil {
		log.Fatal(err)
	}
	ln, err := quic.Listen("127.0.0.1:0", quic.Config{TLS: &tls.Config{Certificates: []tls.Certificate{cert}}})
	if err != nil {
		log.Fatal(err)
	}
	srv := evenstep.NewServer(evenstep.Config{})
	go func() { _ = srv.Serve(ctx, ln) }()

	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	c := client.New(client.Config{
		URL:     "quic://" + ln.Addr().String(), // or https://, for WebTransport
		Dialers: map[string]wire.Dialer{"quic": quic.Dial, "https": quic.Dial},
		TLS:     &tls.Config{RootCAs: roots},
	})
	defer c.Close()
	if err := c.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.State())
	// Output: connected
}
