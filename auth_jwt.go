package evenstep

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/evenstep/evenstep/wire"
)

// JWTConfig says which tokens [JWT] accepts. Set Secret, PublicKeys or both.
type JWTConfig struct {
	// Secret verifies HS256, HS384 and HS512. It is at least 32 random bytes.
	Secret []byte
	// PublicKeys verify the other algorithms. Each is an *rsa.PublicKey, an
	// *ecdsa.PublicKey or an ed25519.PublicKey.
	PublicKeys []crypto.PublicKey
	// Issuer and Audience, if set, must match the token's.
	Issuer, Audience string
	// Attrs names the claims to copy into the session's attributes, as text.
	Attrs []string
}

// jwtLeeway allows for the issuer's clock.
const jwtLeeway = 30 * time.Second

// JWT accepts signed JSON Web Tokens. The "sub" claim is the user id, and
// "exp" is required. A session outlives the token that opened it.
func JWT(config JWTConfig) Authenticator {
	a := &jwtAuth{attrs: config.Attrs}
	// Only the algorithms of the keys given, so that a token cannot choose to
	// have a public key used as a secret.
	var methods []string
	add := func(key any, algorithms string) {
		a.keys.Keys = append(a.keys.Keys, key)
		methods = append(methods, strings.Fields(algorithms)...)
	}
	if len(config.Secret) >= minSecret {
		add(config.Secret, "HS256 HS384 HS512")
	} else if len(config.Secret) > 0 || len(config.PublicKeys) == 0 {
		a.err = fmt.Errorf("evenstep: JWTConfig.Secret has %d bytes; give it %d random ones, or set only PublicKeys", len(config.Secret), minSecret)
	}
	for _, key := range config.PublicKeys {
		switch key.(type) {
		case *rsa.PublicKey:
			add(key, "RS256 RS384 RS512 PS256 PS384 PS512")
		case *ecdsa.PublicKey:
			add(key, "ES256 ES384 ES512")
		case ed25519.PublicKey:
			add(key, "EdDSA")
		default:
			a.err = fmt.Errorf("evenstep: JWTConfig.PublicKeys holds a %T; use *rsa.PublicKey, *ecdsa.PublicKey or ed25519.PublicKey", key)
		}
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(jwtLeeway),
		jwt.WithIssuer(config.Issuer), jwt.WithJSONNumber(),
	}
	if config.Audience != "" {
		options = append(options, jwt.WithAudience(config.Audience))
	}
	a.parser = jwt.NewParser(options...)
	return a
}

type jwtAuth struct {
	parser *jwt.Parser
	keys   jwt.VerificationKeySet
	attrs  []string
	err    error
}

func (a *jwtAuth) check() error { return a.err }

func (a *jwtAuth) Authenticate(_ context.Context, login Login) (Identity, error) {
	if a.err != nil {
		return Identity{}, a.err
	}
	claims := jwt.MapClaims{}
	_, err := a.parser.ParseWithClaims(login.Token, claims, func(*jwt.Token) (any, error) { return a.keys, nil })
	subject, _ := claims["sub"].(string)
	if err == nil && (subject == "" || len(subject) > maxUserID) {
		err = errors.New(`the "sub" claim is missing or too long`)
	}
	if err != nil {
		return Identity{}, fmt.Errorf("%w: %w", wire.ErrAuthFailed, err)
	}
	who := Identity{UserID: subject}
	for _, name := range a.attrs {
		if value := claims[name]; value != nil {
			if who.Attrs == nil {
				who.Attrs = make(map[string]string, len(a.attrs))
			}
			who.Attrs[name] = fmt.Sprint(value)
		}
	}
	return who, nil
}
