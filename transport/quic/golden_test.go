package quic

import (
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestRawQUICKeepsItsName(t *testing.T) {
	golden.Packets(t, "handshake.txt", map[string][]byte{"alpn": []byte(alpn)})
}
