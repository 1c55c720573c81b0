package evenstep

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/evenstep/evenstep/wire"
)

// minSecret is the length, in bytes, that RFC 7518 asks of an HMAC-SHA256 key.
const minSecret = 32

// A guest's credential is "guest-<random>.<signature>". The part before the
// dot is the user id. Stored credentials must verify for ever.
const guestPrefix = "guest-"

// Guests lets anyone in. A client without a token becomes a new user, whose id
// starts with "guest-", and is given a signed credential with which it is that
// user again.
//
// Each key is at least 32 random bytes. The first signs and all verify, so a
// key is rotated by putting a new one in front. With no key, guests last only
// as long as the process: after a restart they come back as new users.
func Guests(keys ...[]byte) Authenticator {
	if len(keys) == 0 {
		return &guests{keys: [][]byte{[]byte(rand.Text() + rand.Text())}, forgetful: true}
	}
	return &guests{keys: keys}
}

type guests struct {
	keys      [][]byte
	forgetful bool
}

func (g *guests) check() error {
	for i, key := range g.keys {
		if len(key) < minSecret {
			return fmt.Errorf("evenstep: key %d of Guests has %d bytes; it needs %d random ones", i+1, len(key), minSecret)
		}
	}
	return nil
}

func (g *guests) Authenticate(_ context.Context, login Login) (Identity, error) {
	if err := g.check(); err != nil {
		return Identity{}, err
	}
	id, _, _ := strings.Cut(login.Token, ".")
	isGuest := strings.HasPrefix(id, guestPrefix)
	for _, key := range g.keys {
		if isGuest && hmac.Equal([]byte(login.Token), []byte(signGuest(key, id))) {
			return Identity{UserID: id, Credential: signGuest(g.keys[0], id)}, nil
		}
	}
	if login.Token == "" || isGuest && g.forgetful {
		id = guestPrefix + strings.ToLower(rand.Text())
		return Identity{UserID: id, Credential: signGuest(g.keys[0], id)}, nil
	}
	return Identity{}, fmt.Errorf("%w: not a guest credential of this server", wire.ErrAuthFailed)
}

func signGuest(key []byte, id string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("evenstep guest 1 " + id))
	return id + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
