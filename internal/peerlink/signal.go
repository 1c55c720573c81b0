package peerlink

import (
	"encoding/binary"
	"net/netip"

	"github.com/evenstep/evenstep/internal/addrscope"
)

// A signal is all that one end has to say about one path, so any may be lost or
// repeated. Candidates are numbers, which leaves no room for a name to resolve
// or a related address to leak.
//
//	0   1      2         10
//	| 1 | path | attempt | (reflexive, address, port)...
//	                        1 byte     16       2
type signal struct {
	path       Path
	attempt    uint64 // 0 asks for a new one
	candidates []candidate
}

type candidate struct {
	reflexive bool
	addr      netip.AddrPort
}

const (
	signalVersion = 1
	signalHeader  = 10
	candidateSize = 19
	maxCandidates = 16 // of one end in one attempt
)

func (s signal) encode() []byte {
	b := binary.LittleEndian.AppendUint64([]byte{signalVersion, byte(s.path)}, s.attempt)
	for _, c := range s.candidates {
		var reflexive byte
		if c.reflexive {
			reflexive = 1
		}
		ip := c.addr.Addr().As16()
		b = binary.LittleEndian.AppendUint16(append(append(b, reflexive), ip[:]...), c.addr.Port())
	}
	return b
}

func parseSignal(b []byte) (s signal, ok bool) {
	size := len(b) - signalHeader
	if size < 0 || size%candidateSize != 0 || size > maxCandidates*candidateSize ||
		b[0] != signalVersion || Path(b[1]) != Relayed && Path(b[1]) != Direct {
		return s, false
	}
	s = signal{path: Path(b[1]), attempt: binary.LittleEndian.Uint64(b[2:])}
	for b = b[signalHeader:]; len(b) > 0; b = b[candidateSize:] {
		if b[0] > 1 {
			return s, false
		}
		ip := netip.AddrFrom16([16]byte(b[1:17])).Unmap()
		s.candidates = append(s.candidates, candidate{b[0] == 1, netip.AddrPortFrom(ip, binary.LittleEndian.Uint16(b[17:]))})
	}
	return s, true
}

// usable reports whether ip may be an end of a path. Private addresses are, for
// two players in one house.
func usable(ip netip.Addr, loopback bool) bool {
	if loopback {
		return addrscope.Of(ip) == addrscope.Loopback
	}
	return addrscope.Of(ip) >= addrscope.Private
}

// minPort keeps checks away from well-known services. No system picks a port
// below it, and NATs keep to the range of the port that they map (RFC 4787).
const minPort = 1024

func (c candidate) allowed(loopback bool) bool {
	return c.addr.Port() >= minPort && usable(c.addr.Addr(), loopback)
}
