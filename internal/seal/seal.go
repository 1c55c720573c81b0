// Package seal encrypts single messages under a session's keys, which HPKE
// agrees with the server's pinned key. docs/protocol.md, "Sealing", is its
// specification. It does no I/O.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

// Overhead bounds what sealing adds to a body.
const Overhead = 32

const (
	info         = "evenstep seal"
	systemSeries = 255
)

// ErrUnknownKey means that the client pinned a key that the server lacks.
var ErrUnknownKey = errors.New("seal: no key has that id")

// KeyID returns the id by which a hello names key.
func KeyID(key *ecdh.PublicKey) []byte {
	sum := sha256.Sum256(key.Bytes())
	return sum[:4]
}

// An Agreement is one side of HPKE, waiting for both hellos.
type Agreement struct {
	hpke interface {
		Export(context string, length int) ([]byte, error)
	}
	client bool
}

// Offer begins a client's side, and returns the key to encapsulate in its hello.
func Offer(server *ecdh.PublicKey) (enc []byte, _ *Agreement, _ error) {
	key, err := hpke.NewDHKEMPublicKey(server)
	if err != nil {
		return nil, nil, err
	}
	enc, sender, err := hpke.NewSender(key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(info))
	return enc, &Agreement{hpke: sender, client: true}, err
}

// Accept begins a server's side.
func Accept(keys []*ecdh.PrivateKey, id, enc []byte) (*Agreement, error) {
	for _, private := range keys {
		if !bytes.Equal(KeyID(private.PublicKey()), id) {
			continue
		}
		key, err := hpke.NewDHKEMPrivateKey(private)
		if err != nil {
			return nil, err
		}
		recipient, err := hpke.NewRecipient(enc, key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(info))
		return &Agreement{hpke: recipient}, err
	}
	return nil, ErrUnknownKey
}

// Finish derives the keys. Both hellos go in whole, so the server's nonce makes
// a recorded login worthless, and nothing in either can be altered.
func (a *Agreement) Finish(helloReq, helloRsp []byte) (*Keys, error) {
	req, rsp := sha256.Sum256(helloReq), sha256.Sum256(helloRsp)
	context := sha256.Sum256(append(req[:], rsp[:]...))
	secret, err := a.hpke.Export(string(context[:]), 32)
	if err != nil {
		return nil, err
	}
	out, in := GCM([16]byte(secret)), GCM([16]byte(secret[16:]))
	if !a.client {
		out, in = in, out
	}
	return &Keys{out: out, in: in}, nil
}

// GCM returns AES-128-GCM under key.
func GCM(key [16]byte) cipher.AEAD {
	block, _ := aes.NewCipher(key[:]) // fails only on another size of key
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err) // only in FIPS-only mode, which forbids counters as nonces
	}
	return aead
}

// Keys are one end's. They are not safe for concurrent use.
type Keys struct {
	out, in      cipher.AEAD
	sent, opened [3]uint64 // the counters of control, notice and module 0
	// Here, because what goes through an interface cannot stay on the stack.
	nonce [12]byte
	data  [38]byte
}

// counterOf returns the index of m's counters, or -1 if its stamp serves.
func counterOf(m *frame.Message) int {
	switch {
	case m.ID.Module() == 0:
		return 2
	case m.Class == wire.Control:
		return 0
	case m.Class == wire.Notice:
		return 1
	}
	return -1
}

func (k *Keys) prepare(m *frame.Message, counter uint64) {
	series := uint32(m.Class)
	if m.ID.Module() == 0 {
		series = systemSeries
	}
	le := binary.LittleEndian
	le.AppendUint64(le.AppendUint32(k.nonce[:0], series), counter)
	data := append(le.AppendUint32(k.data[:0], uint32(m.ID)), bit(m.Error), bit(m.Keyed))
	for _, n := range [...]uint64{m.Call, m.Seat, m.Key, m.Stamp} {
		data = le.AppendUint64(data, n)
	}
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// Seal appends the sealed form of m's body. Each stamp must be sealed only once.
func (k *Keys) Seal(dst []byte, m *frame.Message) []byte {
	counter := m.Stamp
	if i := counterOf(m); i >= 0 {
		k.sent[i]++
		counter = k.sent[i]
	}
	k.prepare(m, counter)
	return k.out.Seal(binary.AppendUvarint(dst, counter), k.nonce[:], m.Body, k.data[:])
}

// Open decrypts m's body in place. It reports false, and spoils the body, if m
// is forged, altered or replayed, or k is nil. The replay check of realtime and
// soft is that of their stamps, which is the caller's.
func (k *Keys) Open(m *frame.Message) bool {
	counter, n := binary.Uvarint(m.Body)
	i := counterOf(m)
	if k == nil || n <= 0 || m.Codec != 0 || i >= 0 && counter <= k.opened[i] || i < 0 && counter != m.Stamp {
		return false
	}
	k.prepare(m, counter)
	plain, err := k.in.Open(m.Body[n:n], k.nonce[:], m.Body[n:], k.data[:])
	if err != nil {
		return false
	}
	if m.Body = plain; i >= 0 {
		k.opened[i] = counter
	}
	return true
}
