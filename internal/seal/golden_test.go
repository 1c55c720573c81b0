package seal

import (
	"bytes"
	"crypto/ecdh"
	"testing"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/golden"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestAClientOfVersion1AgreesOnTheKeys(t *testing.T) {
	type exchange struct{ KeyID, Enc, Up, Down golden.Bytes }
	private := must(ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{7}, 32)))
	req, rsp := []byte("the hello"), []byte("its answer")
	accept := func(x exchange) *Keys {
		return must(must(Accept([]*ecdh.PrivateKey{private}, x.KeyID, x.Enc)).Finish(req, rsp))
	}
	welcome := frame.Message{ID: 0x302, Body: []byte("welcome")}
	old := golden.Value(t, "agreement-1.json", func() exchange {
		enc, offer, err := Offer(private.PublicKey())
		x := exchange{KeyID: KeyID(private.PublicKey()), Enc: must(enc, err)}
		x.Up = must(offer.Finish(req, rsp)).Seal(nil, &frame.Message{ID: 0x301, Body: []byte("login")})
		x.Down = accept(x).Seal(nil, &welcome)
		return x
	})
	server, login := accept(old), frame.Message{ID: 0x301, Body: old.Up}
	if !server.Open(&login) || string(login.Body) != "login" {
		t.Error("the client's login does not open")
	}
	if got := server.Seal(nil, &welcome); !bytes.Equal(got, old.Down) {
		t.Errorf("the answer is sealed as %x", got)
	}
}
