package peerlink

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"

	"github.com/evenstep/evenstep/internal/replay"
	"github.com/evenstep/evenstep/internal/seal"
)

// A datagram is
//
//	0      1         9        15
//	| 0x06 | link id | number | kind, body | tag
//	                          \- encrypted -/
//
// The key depends on the link id, which is random, so a link that is opened
// again under the same secret may count from 1 again.
const (
	datagramType = 0x06 // STUN has 0 to 3, the lane 5, TURN's channels and QUIC 64 and up
	headerSize   = 15
	overhead     = headerSize + 1 + 16

	kindData = 0
	kindPing = 1
	kindPong = 2

	// maxSenders bounds the peer's links. None is forgotten, or its datagrams
	// could be replayed.
	maxSenders = 256
)

type linkID [8]byte

type sender struct {
	aead cipher.AEAD
	seen replay.Window
}

// A sealer is one end's keys. It does no I/O.
type sealer struct {
	secret      [32]byte
	controlling bool
	id          linkID
	aead        cipher.AEAD
	number      uint64 // 48 bits last nine years at a million a second
	senders     map[linkID]*sender
	dropped     func(Drop)
}

func newSealer(secret [32]byte, controlling bool, id linkID, dropped func(Drop)) *sealer {
	return &sealer{
		secret: secret, controlling: controlling, id: id, dropped: dropped,
		aead: datagramKey(secret, controlling, id), senders: map[linkID]*sender{},
	}
}

// derive returns 16 bytes for one purpose of one end.
func derive(secret [32]byte, purpose string, controlling bool, salt []byte) []byte {
	role := " controlled"
	if controlling {
		role = " controlling"
	}
	key, err := hkdf.Key(sha256.New, secret[:], salt, "evenstep p2p 1 "+purpose+role, 16)
	if err != nil {
		panic(err) // only for a bad length
	}
	return key
}

func datagramKey(secret [32]byte, controlling bool, id linkID) cipher.AEAD {
	return seal.GCM([16]byte(derive(secret, "datagram", controlling, id[:])))
}

func (s *sealer) seal(kind byte, body []byte) []byte {
	s.number++
	var nonce [12]byte
	binary.LittleEndian.PutUint64(nonce[:], s.number)
	b := append(make([]byte, 0, overhead+len(body)), datagramType)
	b = append(append(b, s.id[:]...), nonce[:6]...)
	b = append(append(b, kind), body...)
	return b[:headerSize+len(s.aead.Seal(b[headerSize:headerSize], nonce[:], b[headerSize:], b[:headerSize]))]
}

// open decrypts b in place.
func (s *sealer) open(b []byte) (kind byte, body []byte, ok bool) {
	refuse := func(why Drop) (byte, []byte, bool) {
		s.dropped(why)
		return 0, nil, false
	}
	if len(b) < overhead || len(b) > MaxSealed || b[0] != datagramType {
		return refuse(Malformed)
	}
	var nonce [12]byte
	copy(nonce[:], b[9:headerSize])
	id, number := linkID(b[1:9]), binary.LittleEndian.Uint64(nonce[:])
	from := s.senders[id]
	if from == nil {
		if len(s.senders) == maxSenders {
			return refuse(TooManyLinks)
		}
		from = &sender{aead: datagramKey(s.secret, !s.controlling, id)}
	}
	if !from.seen.Fresh(number) {
		return refuse(Duplicate)
	}
	plain, err := from.aead.Open(b[headerSize:headerSize], nonce[:], b[headerSize:], b[:headerSize])
	if err != nil {
		return refuse(Forged)
	}
	from.seen.Mark(number)
	s.senders[id] = from
	return plain[0], plain[1:], true
}
