package peerlink

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestSignalsProbesAndCredentialsKeepTheirBytes(t *testing.T) {
	from, _ := sealerOf(false, 7)
	packets := map[string][]byte{"ping": from.seal(kindPing, []byte{1}), "pong": from.seal(kindPong, []byte{1})}
	ufrag, password := (&attempt{link: &Link{config: Config{Secret: [32]byte{1}}}, path: Direct, id: 2}).credentials(true)
	packets["ICE credentials"] = []byte(ufrag + ":" + password)
	for name, want := range map[string]signal{
		"a request for an attempt": {path: Relayed},
		"candidates": {Direct, 0x0102030405060708, []candidate{
			{false, netip.MustParseAddrPort("192.0.2.1:4000")}, {true, netip.MustParseAddrPort("[2001:db8::1]:50000")},
		}},
	} {
		packets[name] = want.encode()
		if got, ok := parseSignal(packets[name]); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is read as %+v", name, got)
		}
	}
	golden.Packets(t, "packets.txt", packets)
}
