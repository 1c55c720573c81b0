package evenstep

import (
	"context"
	"errors"
	"net/netip"

	"github.com/evenstep/evenstep/wire"
)

// An Authenticator turns a login into a user. It is called concurrently, and
// its context ends when the client gives up or runs out of time.
//
// To refuse a login, return wire.ErrAuthFailed or another *wire.Error, wrapped
// or not; the client gets it and stops, unless its type is wire.System. Any
// other error means that the check itself failed: it is logged, and the client
// tries again.
type Authenticator interface {
	Authenticate(ctx context.Context, login Login) (Identity, error)
}

// AuthFunc makes an [Authenticator] of a function.
type AuthFunc func(ctx context.Context, login Login) (Identity, error)

// Authenticate calls f.
func (f AuthFunc) Authenticate(ctx context.Context, login Login) (Identity, error) {
	return f(ctx, login)
}

// A Login is what a client presents.
type Login struct {
	// Token is at most 16 KiB, and empty if the client has none.
	Token string
	Addr  netip.Addr
	// Version is that of the client's schema, or 0.
	Version uint32
}

// An Identity is who a client turned out to be.
type Identity struct {
	// UserID has 1 to 256 bytes. A user has one session at a time.
	UserID string
	// Attrs are readable from the session and from its seats in rooms. The map
	// must not change afterwards.
	Attrs map[string]string
	// Credential, if set, is a token of at most 4 KiB that the client keeps and
	// presents at later logins.
	Credential string
}

// FirstOf tries each authenticator in turn, until one answers with anything
// but wire.ErrAuthFailed.
func FirstOf(auths ...Authenticator) Authenticator { return firstOf(auths) }

type firstOf []Authenticator

func (auths firstOf) Authenticate(ctx context.Context, login Login) (Identity, error) {
	refusals := []error{wire.ErrAuthFailed}
	for _, auth := range auths {
		who, err := auth.Authenticate(ctx, login)
		if !errors.Is(err, wire.ErrAuthFailed) {
			return who, err
		}
		refusals = append(refusals, err)
	}
	return Identity{}, errors.Join(refusals...)
}

func (auths firstOf) check() error {
	var errs []error
	for _, auth := range auths {
		errs = append(errs, checkAuth(auth))
	}
	return errors.Join(errs...)
}

// checkAuth lets a server refuse to start with one of our own authenticators
// that could only fail.
func checkAuth(auth Authenticator) error {
	if c, ok := auth.(interface{ check() error }); ok {
		return c.check()
	}
	return nil
}
