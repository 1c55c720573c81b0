// Package onetimecode is an example to copy: an authenticator that exchanges a
// one-time code, from a platform's login or the game's web site, for a user and
// a credential that the client keeps.
//
// It imports only Evenstep's public packages.
package onetimecode

import (
	"context"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

// credentialLife is how long a player may stay away without needing a new code.
const credentialLife = 30 * 24 * time.Hour

// audience keeps out other tokens that are signed with the same secret.
const audience = "onetimecode"

// Redeem spends a code and returns its user. It is [Codes.Redeem], or a call to
// a platform. It refuses a code with wire.ErrAuthFailed; after any other error
// the client tries again.
type Redeem func(ctx context.Context, code string) (userID string, err error)

// Auth accepts a code, or a credential from an earlier login. Each login gets a
// fresh credential, signed with secret, which is at least 32 random bytes.
//
// If the connection breaks between spending a code and the login's answer, the
// client is refused when it retries, and must fetch a new code. Forgiving that
// would let whoever saw the code use it too.
func Auth(secret []byte, redeem Redeem) (evenstep.Authenticator, error) {
	if len(secret) < 32 {
		return nil, errors.New("onetimecode: the secret needs at least 32 random bytes")
	}
	credentials := evenstep.JWT(evenstep.JWTConfig{Secret: secret, Audience: audience})
	return evenstep.AuthFunc(func(ctx context.Context, login evenstep.Login) (evenstep.Identity, error) {
		who, err := credentials.Authenticate(ctx, login)
		if errors.Is(err, wire.ErrAuthFailed) {
			who.UserID, err = redeem(ctx, login.Token)
		}
		if err != nil {
			return evenstep.Identity{}, err
		}
		who.Credential, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
			Subject:   who.UserID,
			Audience:  jwt.ClaimStrings{audience},
			ExpiresAt: jwt.NewNumericDate(time.Now().Add(credentialLife)),
		}).SignedString(secret)
		return who, err
	}), nil
}
