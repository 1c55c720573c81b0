// Package datagram is the packet of the lane's floor: AES-GCM under a key for
// each client and direction, and nothing else.
//
//	| client u32 | number u64 | ciphertext | tag
package datagram

import (
	"crypto/cipher"
	"encoding/binary"

	"github.com/evenstep/evenstep/internal/seal"
)

// HeaderSize is also the size of the nonce, which the header is.
const HeaderSize = 12

// Keys are one client's. They guard nothing: the server is on loopback.
type Keys struct{ Up, Down cipher.AEAD }

// KeysOf returns the keys of a client.
func KeysOf(client uint32) Keys {
	var up, down [16]byte
	binary.LittleEndian.PutUint32(up[:], client)
	binary.LittleEndian.PutUint32(down[:], ^client)
	return Keys{seal.GCM(up), seal.GCM(down)}
}
