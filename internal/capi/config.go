package capi

// #include "bridge.h"
import "C"

import (
	"crypto/ecdh"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"unsafe"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/transport/quic"
	"github.com/evenstep/evenstep/wire"
)

const (
	minQueue     = 4 << 10
	defaultQueue = 1 << 20
	maxQueue     = 1 << 30
)

func (a *arguments) config(c *C.evenstep_config) client.Config {
	a.flags("config", c.flags, C.EVENSTEP_NO_LANE|C.EVENSTEP_ASK_TOKEN)
	need(a, "url", c.url)
	if c.queue_bytes != 0 && (c.queue_bytes < minQueue || c.queue_bytes > maxQueue) {
		a.refuse("queue_bytes is %d; use %d to %d, or 0", c.queue_bytes, minQueue, maxQueue)
	}
	config := client.Config{
		URL: a.text("url", c.url), Fallbacks: strings.Fields(a.text("fallbacks", c.fallbacks)),
		Token: a.text("token", c.token), Version: uint32(c.version), TLS: a.tls(c),
		Compression: strings.Fields(a.text("compression", c.compression)), NoLane: c.flags&C.EVENSTEP_NO_LANE != 0,
		Dialers: map[string]wire.Dialer{"kcp": kcp.Dial, "kcps": kcp.Dial, "quic": quic.Dial, "https": quic.Dial},
	}
	if c.server_key != nil {
		var err error
		if config.ServerKey, err = ecdh.X25519().NewPublicKey(C.GoBytes(unsafe.Pointer(c.server_key), 32)); err != nil {
			a.refuse("server_key: %v", err)
		}
	}
	return config
}

func (a *arguments) tls(c *C.evenstep_config) *tls.Config {
	config := &tls.Config{ServerName: a.text("tls_server_name", c.tls_server_name)}
	// Roots that are given but empty must not turn into the system's.
	if c.tls_roots != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(a.text("tls_roots", c.tls_roots))) {
			a.refuse("tls_roots holds no certificate in PEM")
		}
	}
	if c.tls_certificate != nil || c.tls_key != nil {
		own, err := tls.X509KeyPair([]byte(a.text("tls_certificate", c.tls_certificate)), []byte(a.text("tls_key", c.tls_key)))
		if err != nil {
			a.refuse("tls_certificate and tls_key: %v", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config
}
