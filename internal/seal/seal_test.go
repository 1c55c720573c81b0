package seal

import (
	"bytes"
	"crypto/ecdh"
	"reflect"
	"testing"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/vectors"
	"github.com/evenstep/evenstep/wire"
)

func keysOf(key [16]byte) *Keys { return &Keys{out: GCM(key), in: GCM(key)} }

func TestGoldenBodies(t *testing.T) {
	for _, v := range vectors.Load[struct {
		Name          string
		Secret, Bytes vectors.Hex
		Counter       uint64
		Message       struct {
			frame.Message
			Body vectors.Hex
		}
	}](t, "sealed_bodies") {
		k, m := keysOf([16]byte(v.Secret)), v.Message.Message
		k.sent = [3]uint64{v.Counter - 1, v.Counter - 1, v.Counter - 1}
		m.Body = v.Message.Body
		if m.Body = k.Seal(nil, &m); !bytes.Equal(m.Body, v.Bytes) {
			t.Errorf("%s: got %x", v.Name, m.Body)
		}
		if !k.Open(&m) || !bytes.Equal(m.Body, v.Message.Body) {
			t.Errorf("%s does not open", v.Name)
		}
	}
}

func TestEachDirectionHasItsOwnKey(t *testing.T) {
	private, err := ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{7}, 32))
	if err != nil {
		t.Fatal(err)
	}
	enc, offer, _ := Offer(private.PublicKey())
	accepted, err := Accept([]*ecdh.PrivateKey{private}, KeyID(private.PublicKey()), enc)
	if err != nil {
		t.Fatal(err)
	}
	client, _ := offer.Finish(nil, nil)
	server, _ := accepted.Finish(nil, nil)
	sealed := client.Seal(nil, &frame.Message{})
	if client.Open(&frame.Message{Body: bytes.Clone(sealed)}) || !server.Open(&frame.Message{Body: sealed}) {
		t.Error("a message must open at the other end, and not when it is reflected")
	}
}

// FuzzOpen checks that nothing opens but the one record that was sealed.
func FuzzOpen(f *testing.F) {
	plain := frame.Message{ID: 0x01000103, Sealed: true, Class: wire.Soft, Seat: 1, Keyed: true, Key: 2, Stamp: 3, Body: []byte("secret")}
	sealed := plain
	sealed.Body = keysOf([16]byte{}).Seal(nil, &plain)
	f.Add(frame.AppendRecord(nil, &sealed))
	f.Fuzz(func(t *testing.T, record []byte) {
		var m frame.Message
		if frame.ParseRecord(&m, bytes.Clone(record)) == 0 || !m.Sealed || m.Fragment {
			return
		}
		if keysOf([16]byte{}).Open(&m) && !reflect.DeepEqual(m, plain) {
			t.Fatalf("%+v opened", m)
		}
	})
}
