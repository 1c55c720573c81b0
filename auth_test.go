package evenstep_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

var (
	secret      = []byte("thirty-two bytes, only for tests")
	otherSecret = []byte("another thirty-two bytes of test")
)

// signJWT signs a good token for ann, with changes; a nil one drops the claim.
func signJWT(t *testing.T, algorithm string, key any, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"sub": "ann", "exp": time.Now().Add(time.Hour).Unix(), "iss": "accounts", "aud": "game"}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token, err := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), claims).SignedString(key)
	must(t, err)
	return token
}

func authenticate(auth evenstep.Authenticator, token string) (evenstep.Identity, error) {
	return auth.Authenticate(context.Background(), evenstep.Login{Token: token})
}

func wantRefused(t *testing.T, what string, auth evenstep.Authenticator, token string) {
	t.Helper()
	if who, err := authenticate(auth, token); !errors.Is(err, wire.ErrAuthFailed) {
		t.Errorf("%s: got %+v and the error %v, want a refusal", what, who, err)
	}
}

func TestJWTAcceptsTheAlgorithmsOfItsKeysAndNoOthers(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	edPublic, edKey, err := ed25519.GenerateKey(nil)
	must(t, err)
	public := []crypto.PublicKey{rsaKey.Public(), ecKey.Public(), edPublic}
	all := evenstep.JWT(evenstep.JWTConfig{Secret: secret, PublicKeys: public})
	for algorithm, key := range map[string]any{
		"HS256": secret, "HS384": secret, "HS512": secret, "RS256": rsaKey, "PS512": rsaKey, "ES256": ecKey, "EdDSA": edKey,
	} {
		who, err := authenticate(all, signJWT(t, algorithm, key, nil))
		must(t, err)
		wantEqual(t, algorithm, who.UserID, "ann")
	}

	rsaBytes, err := x509.MarshalPKIXPublicKey(rsaKey.Public())
	must(t, err)
	for _, auth := range []evenstep.Authenticator{all, evenstep.JWT(evenstep.JWTConfig{PublicKeys: public})} {
		wantRefused(t, "an RSA public key as the secret", auth, signJWT(t, "HS256", rsaBytes, nil))
		wantRefused(t, "an Ed25519 public key as the secret", auth, signJWT(t, "HS256", []byte(edPublic), nil))
		wantRefused(t, "an empty secret", auth, signJWT(t, "HS256", []byte{}, nil))
		wantRefused(t, "no signature", auth, signJWT(t, "none", jwt.UnsafeAllowNoneSignatureType, nil))
	}
}

func TestJWTChecksItsClaims(t *testing.T) {
	auth := evenstep.JWT(evenstep.JWTConfig{Secret: secret, Issuer: "accounts", Audience: "game", Attrs: []string{"level", "guild"}})
	for what, changes := range map[string]jwt.MapClaims{
		"expired": {"exp": time.Now().Add(-time.Minute).Unix()}, "no expiry": {"exp": nil},
		"not yet valid":  {"nbf": time.Now().Add(time.Hour).Unix()},
		"another issuer": {"iss": "other"}, "no issuer": {"iss": nil},
		"another audience": {"aud": "forum"}, "no audience": {"aud": nil},
		"no subject": {"sub": nil}, "a long subject": {"sub": strings.Repeat("x", 257)},
	} {
		wantRefused(t, what, auth, signJWT(t, "HS256", secret, changes))
	}
	wantRefused(t, "another key", auth, signJWT(t, "HS256", otherSecret, nil))
	wantRefused(t, "no token", auth, "")

	who, err := authenticate(auth, signJWT(t, "HS256", secret, jwt.MapClaims{"level": 9007199254740993, "role": "admin"}))
	must(t, err)
	if want := map[string]string{"level": "9007199254740993"}; !maps.Equal(who.Attrs, want) {
		t.Errorf("the attributes are %v, want %v", who.Attrs, want)
	}
}

func TestSessionOutlivesItsToken(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Auth: evenstep.JWT(evenstep.JWTConfig{Secret: secret})})
		token := signJWT(t, "HS256", secret, nil)
		ann := r.login(token)
		pass(2 * time.Hour)
		ann.link.Cut()
		ann.echo("resumed")
		wantError(t, r.player(client.Config{Token: token}).tryConnect(time.Minute), wire.ErrAuthFailed)
		ann.echo("not replaced by a refused login")
	})
}

func TestGuestIsTheSameUserWithItsCredential(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Auth: evenstep.Guests()})
		kept := make(chan string, 1)
		first := r.player(client.Config{OnCredential: func(credential string) { kept <- credential }}).connect()
		first.Close()
		wantEqual(t, "user", r.login(<-kept).UserID(), first.UserID())
		if r.login("").UserID() == first.UserID() {
			t.Error("two guests are one user")
		}
	})
}

func TestGuestKeysRotateAndForgeriesFail(t *testing.T) {
	old, err := authenticate(evenstep.Guests(secret), "")
	must(t, err)
	renewed, err := authenticate(evenstep.Guests(otherSecret, secret), old.Credential)
	must(t, err)
	retired := evenstep.Guests(otherSecret)
	who, err := authenticate(retired, renewed.Credential)
	must(t, err)
	wantEqual(t, "user", who.UserID, old.UserID)

	wantRefused(t, "a retired key", retired, old.Credential)
	wantRefused(t, "no signature", retired, who.UserID)
	for i := range who.Credential {
		forged := []byte(who.Credential)
		forged[i] ^= 1
		wantRefused(t, string(forged), retired, string(forged))
	}

	stranger, err := authenticate(evenstep.Guests(), old.Credential)
	must(t, err)
	if stranger.UserID == old.UserID {
		t.Error("a server without keys took a credential that it cannot verify")
	}
}

func TestFirstOfGoesOnOnlyAfterARefusal(t *testing.T) {
	auth := evenstep.FirstOf(evenstep.JWT(evenstep.JWTConfig{Secret: secret}), evenstep.Guests(secret))
	for token, prefix := range map[string]string{signJWT(t, "HS256", secret, nil): "ann", "": "guest-"} {
		who, err := authenticate(auth, token)
		must(t, err)
		wantEqual(t, who.UserID+" starts with "+prefix, strings.HasPrefix(who.UserID, prefix), true)
	}
	wantRefused(t, "neither", auth, "nonsense")

	down := errors.New("the account service is down")
	broken := evenstep.AuthFunc(func(context.Context, evenstep.Login) (evenstep.Identity, error) { return evenstep.Identity{}, down })
	_, err := authenticate(evenstep.FirstOf(broken, evenstep.Guests()), "")
	wantError(t, err, down)
}

func TestFailingAuthenticatorIsRetriedAndItsErrorStaysInTheLog(t *testing.T) {
	simulate(t, func(t *testing.T) {
		attempts := make(chan func() (evenstep.Identity, error), 4)
		attempts <- func() (evenstep.Identity, error) { return evenstep.Identity{}, errors.New("database is down") }
		attempts <- func() (evenstep.Identity, error) { panic("oops") }
		attempts <- func() (evenstep.Identity, error) { return evenstep.Identity{}, nil }
		attempts <- func() (evenstep.Identity, error) { return evenstep.Identity{UserID: "ann"}, nil }
		r := newRig(t, evenstep.Config{Auth: evenstep.AuthFunc(func(context.Context, evenstep.Login) (evenstep.Identity, error) {
			return (<-attempts)()
		})})
		wantEqual(t, "user", r.login("").UserID(), "ann")
		r.wantMetric(`connections_closed_total{reason="evenstep.internal"}`, 3)
		r.wantLog("database is down")
	})
}
