package onetimecode_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/onetimecode"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

const (
	secret = "thirty-two bytes, for tests only"
	day    = 24 * time.Hour
)

func TestACodeWorksOnceAndItsCredentialAfterwards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		game := serve(t, secret, codes.Redeem)
		code := codes.Issue("ann")
		credential := game.admits(code, "ann")
		game.refuses(code)
		game.admits(credential, "ann")
	})
}

func TestACodeExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		game := serve(t, secret, codes.Redeem)
		prompt, late := codes.Issue("ann"), codes.Issue("bob")
		time.Sleep(119 * time.Second)
		game.admits(prompt, "ann")
		time.Sleep(2 * time.Second)
		game.refuses(late)
	})
}

func TestOneOfManyRacingLoginsWinsACode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		game := serve(t, secret, codes.Redeem)
		code := codes.Issue("ann")
		var refused atomic.Int32
		var logins sync.WaitGroup
		for range 16 {
			logins.Go(func() {
				if _, _, err := game.login(code); errors.Is(err, wire.ErrAuthFailed) {
					refused.Add(1)
				}
			})
		}
		logins.Wait()
		if n := refused.Load(); n != 15 {
			t.Errorf("%d of 16 logins were refused, want 15", n)
		}
	})
}

func TestACredentialIsRenewedByUseAndExpiresWithout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		game := serve(t, secret, codes.Redeem)
		first := game.admits(codes.Issue("ann"), "ann")
		time.Sleep(29 * day)
		renewed := game.admits(first, "ann")
		time.Sleep(2 * day)
		game.refuses(first)
		game.admits(renewed, "ann")
	})
}

func TestACredentialIsGoodOnlyWhereItsSecretIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		credential := serve(t, secret, codes.Redeem).admits(codes.Issue("ann"), "ann")
		serve(t, secret, codes.Redeem).admits(credential, "ann")
		other := serve(t, strings.ToUpper(secret), codes.Redeem)
		other.refuses(credential)
		other.refuses("")
	})
}

func TestALoginOutlastsAnOutageOfThePlatform(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var codes onetimecode.Codes
		back := time.Now().Add(3 * time.Second)
		game := serve(t, secret, func(ctx context.Context, code string) (string, error) {
			if time.Now().Before(back) {
				return "", errors.New("the platform is down")
			}
			return codes.Redeem(ctx, code)
		})
		game.admits(codes.Issue("ann"), "ann")
	})
}

func TestAShortSecretIsRefused(t *testing.T) {
	if _, err := onetimecode.Auth([]byte(secret[1:]), new(onetimecode.Codes).Redeem); err == nil {
		t.Error("a secret of 31 bytes was accepted")
	}
}

type game struct {
	t      *testing.T
	server *evensteptest.Server
}

func serve(t *testing.T, secret string, redeem onetimecode.Redeem) game {
	t.Helper()
	auth, err := onetimecode.Auth([]byte(secret), redeem)
	if err != nil {
		t.Fatal(err)
	}
	srv := evenstep.NewServer(evenstep.Config{Auth: auth, Logger: slog.New(slog.DiscardHandler)})
	return game{t, evensteptest.Serve(t, srv)}
}

// login logs in and out again.
func (g game) login(token string) (userID, credential string, err error) {
	issued := make(chan string, 1)
	config, _ := g.server.NewLink(netsim.Profile{})
	config.Token, config.OnCredential = token, func(credential string) { issued <- credential }
	c := client.New(config)
	defer c.Close()
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	if err := c.Connect(ctx); err != nil {
		return "", "", err
	}
	return c.UserID(), <-issued, nil
}

func (g game) admits(token, want string) (credential string) {
	g.t.Helper()
	userID, credential, err := g.login(token)
	if err != nil || userID != want {
		g.t.Fatalf("logged in as %q with the error %v, want %q", userID, err, want)
	}
	return credential
}

func (g game) refuses(token string) {
	g.t.Helper()
	if userID, _, err := g.login(token); !errors.Is(err, wire.ErrAuthFailed) {
		g.t.Errorf("logged in as %q with the error %v, want auth_failed", userID, err)
	}
}
